// The unfinished work on a pack, from its first file to the commit.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "converter/notice.h"
#include "converter/part.h"
#include "converter/workspace/lock.h"
#include "converter/workspace/terms.h"
#include "format/manifest.h"
#include "system/file.h"

namespace seekless::converter {

inline constexpr std::string_view kTermsName = "plan";

struct Permissions {
  bool force = false;   // to drop unfinished work under other terms, and unless `append` to replace a pack
  bool append = false;  // the pack is expected to be there
};

// Owns the work folder inside the pack's. Its states, each of which a later run takes up:
//   no terms    whatever it holds is left over, and is removed
//   terms       buckets and checkpoints grow, and then shards are finished one by one
//   a manifest  the pack is whole, and only has to move into place
class Workspace {
 public:
  // Locks `part`, and begins or resumes. Throws Error if another converter is at it, or, without `force`, if there is a
  // finished pack or unfinished work under other terms.
  Workspace(system::FileSystem& fs, Path pack, const Terms& terms, Part part, Permissions may, const Notice& notice,
            std::chrono::milliseconds turn_patience);

  const Path& folder() const { return folder_; }
  bool is_closed() const { return is_closed_; }
  bool resumed() const { return resumed_; }
  bool HoldsWholePack() const;
  // The same for a pack's folder, before any lock is taken.
  static bool HoldsWholePack(const Path& pack);

  // The digests of all parts' finished shards, by number.
  std::map<uint32_t, format::Digest> FinishedShards() const;
  Path FinishedShardPath(uint32_t number, const format::Digest& digest) const;
  std::vector<Path> FinishedShardPaths(Part part) const;
  Path DraftShardPath(uint32_t number) const;
  // The draft must be complete and synced.
  void FinishShard(uint32_t number, const format::Digest& digest);

  // Returns how many parts are unfinished. No other part gets past this call until this object is gone.
  int FinishPart();

  // These come after FinishPart, and each ends the work.
  void PublishAndClose();
  void Discard();

 private:
  void BeginOrResume(const Terms& terms, Permissions may, const Notice& notice);
  std::optional<std::string> ReadTerms() const;
  Path DoneMark() const;
  void Empty();
  void Close();

  system::FileSystem& fs_;
  Path pack_;
  Path folder_;
  Part part_;
  bool created_pack_folder_;
  WorkLock lock_;
  bool resumed_ = false;
  bool is_closed_ = false;
};

}  // namespace seekless::converter
