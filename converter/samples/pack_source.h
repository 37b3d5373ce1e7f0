// A pack as a source.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "converter/source/source.h"
#include "format/index.h"

namespace seekless::converter {

// Its index is its listing, with the ids as ordinals. The records are read in their stored order.
class PackSource final : public Source {
 public:
  PackSource(system::FileSystem& fs, const Path& pack, uint32_t number);

  const SourceTraits& traits() override { return traits_; }
  // Throws CorruptDataError at a damaged record, since a repair may still save it.
  void Scan(const Visitor& visitor) override;

 private:
  format::Index index_;
  uint32_t number_;
  SourceTraits traits_;
};

// Reads a pack's records from front to back, and keeps the current shard open.
class RecordSweep {
 public:
  explicit RecordSweep(const format::Index& index) : index_(index) {}

  // Calls `use` with the record. Throws Index::Damage if it is damaged, or if `use` finds it so.
  void Read(uint32_t position, const std::function<void(const format::Record&)>& use);

 private:
  const format::Index& index_;
  uint32_t shard_ = 0;
  std::unique_ptr<system::ReadableFile> file_;
  std::vector<uint8_t> buffer_;
};

// Opens each path as a pack, or else as OpenFiles does.
Sources OpenSources(const std::vector<Path>& paths, const ListingProgress& progress = {},
                    const std::vector<std::string>& field_endings = {});

}  // namespace seekless::converter
