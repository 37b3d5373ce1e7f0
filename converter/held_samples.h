// The samples of a source that the growing pack has already. An append passes over those that are the same in every
// respect. It changes no sample, so for any other it throws UnusableSourceError.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "converter/growing_pack.h"
#include "converter/held_values.h"
#include "converter/samples/callers_source.h"
#include "converter/source/listing.h"

namespace seekless::converter {

class HeldSamples {
 public:
  HeldSamples(const GrowingPack& pack, ListingProgress progress);

  // For sources that are listed first. Marks the images whose paths the pack has.
  void PassOver(Listing& listing);
  // Compares those, once they have their labels and values. For that it reads their files, and only their records.
  void RequireSame(const Listing& listing, const ValueSources& values, const Sources& sources,
                   const std::vector<std::string>& classes);

  // For a caller's samples, one by one. The first whose path the pack has makes it read the whole pack.
  // A sample keeps its class unless a label file replaces it.
  Holding Compare(const GivenSample& sample, const ValueSources& value_sources, bool keeps_its_class);
  // Notes a sample that was found to be held, perhaps by a run that was interrupted.
  void TakeUp(const std::string& path);

  // By position in the pack. It is empty if the source has none of the pack's samples.
  const std::vector<bool>& is_in_source() const { return is_in_source_; }

 private:
  // `positions` are rising.
  void ReadRecords(const std::vector<uint32_t>& positions);
  std::string ClassAt(uint32_t position) const;
  void NoteInSource(uint32_t position);
  [[noreturn]] void Refuse(uint32_t position, const std::string& path, const std::string& difference) const;
  [[noreturn]] void RefuseValue(uint32_t position, const std::string& path, size_t field) const;

  const GrowingPack& pack_;
  const ListingProgress progress_;
  ValueComparer comparer_;
  std::vector<std::pair<size_t, uint32_t>> listed_;  // the place in the listing and the position of each held image
  std::vector<HeldRecord> records_;                  // by position, as far as they have been read
  std::vector<bool> is_in_source_;
};

}  // namespace seekless::converter
