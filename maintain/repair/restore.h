// Makes damaged records again from the source.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "converter/fields/sample_preparer.h"
#include "maintain/repair/plan.h"
#include "maintain/repair/source_values.h"
#include "maintain/source_files.h"
#include "maintain/verify/inventory.h"

namespace seekless::maintain {

// A listed sample is restored only if its new record has the listed checksum. An unlisted one has nothing to compare
// with, so it is restored only if the source has the ids and labels of all the samples that the pack still knows.
class Restorer {
 public:
  Restorer(system::FileSystem& fs, const Inventory& inventory, const RepairOptions& options, Path spool_path);

  // Call for each shard.
  void Compare(const ShardCheck& check);
  // Spools the records that the plans lack, or says why not. Throws Error if the source is not this pack's.
  void Restore(std::vector<ShardPlan>& plans);

  const system::File* spool() const { return spool_.get(); }
  // Whether no sample was left to compare the source with, so that only the manifest's digests can vouch for it.
  bool source_is_untried() const { return compared_ == 0; }
  // The converter's order within a shard.
  uint32_t OrderOf(uint32_t id) const { return places_.at(id).order; }

 private:
  struct Place {
    uint32_t shard = 0;
    uint32_t order = 0;
  };

  // The file of a field, which waits in the spool for its image.
  struct SpooledFile {
    uint64_t offset = 0;
    uint64_t bytes = 0;
    std::string problem;
  };

  int32_t LabelOf(const converter::ListedImage& image) const;
  void FindPlaces();
  void PlaceUnlisted(std::vector<ShardPlan>& plans) const;
  void SpoolFieldFiles(std::span<const size_t> numbers);
  std::vector<converter::SourcedValue> ReadValues(size_t number) const;
  bool Spool(PlannedSample& sample, size_t number, const converter::FileContents& contents,
             converter::SamplePreparer& preparer);
  // Returns the offset.
  uint64_t AppendToSpool(format::Bytes bytes);

  system::FileSystem& fs_;
  const Inventory& inventory_;
  SourceFiles source_;
  SourceValues values_;
  std::unordered_map<std::string, int32_t> labels_;  // by class name, composed
  uint64_t compared_ = 0;
  uint64_t found_ = 0;
  bool ids_agree_;
  std::vector<Place> places_;  // by id, if the ids agree

  converter::SamplePreparer preparer_;
  format::Description lossy_description_;  // for the records that release 0.2.0 cut into tiles with a loss
  converter::SamplePreparer lossy_preparer_{lossy_description_};
  std::map<converter::FileKey, SpooledFile> field_files_;
  Path spool_path_;
  std::unique_ptr<system::File> spool_;
  uint64_t spool_bytes_ = 0;
  std::vector<uint8_t> encoded_;
};

}  // namespace seekless::maintain
