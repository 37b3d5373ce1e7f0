// A file system that fails at a chosen step, and knows what a power cut would leave of one folder.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "system/file.h"

namespace seekless::testing {

enum class Fault {
  kKill,        // nothing more happens; a write gets half done
  kDiskFull,    // from then on, nothing can grow
  kFailedSync,  // as on Linux, the file's unsynced writes stay readable, but no later sync saves them
};

// Stands for the death of the process, so no code catches it.
struct Killed {};

// Works on the real files below `root`, all of which are durable at first. For one thread.
class FragileDisk final : public system::FileSystem {
 public:
  explicit FragileDisk(Path root);

  // Steps count from 0, and are the calls that this fault can hit.
  void FailAt(Fault fault, int step);
  // Ends the fault, and returns whether it struck.
  bool Recover();
  // Undoes each write, creation, rename and removal that was not synced, unless `survives` says otherwise.
  void CutPower(const std::function<bool()>& survives);

  std::unique_ptr<system::File> Open(const Path& path, system::Access access) override;
  void Rename(const Path& from, const Path& to) override;
  void Remove(const Path& path) override;
  void CreateDirectory(const Path& path) override;
  void SyncDirectory(const Path& path) override;

 private:
  class FragileFile;
  struct Node;
  using Names = std::map<Path, std::shared_ptr<Node>>;
  enum class Step { kGrow, kSync, kOther };

  // A creation has no `from`, and a removal no `to`.
  struct NameChange {
    Path from;
    Path to;
    std::shared_ptr<Node> node;

    void ApplyTo(Names& names) const;
  };

  void Load();
  void Change(NameChange change);
  bool Strikes(Step step);
  [[noreturn]] void Fail(const Path& path) const;
  void Attempt(Step step, const Path& path);

  Path root_;
  Names visible_;
  Names durable_;
  std::vector<NameChange> unsynced_;
  std::optional<Fault> fault_;
  int steps_left_ = 0;
  bool struck_ = false;
};

}  // namespace seekless::testing
