// Packs that are written straight through the format's classes, with any record sizes and without a source.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "seekless/fields.h"
#include "seekless/types.h"

namespace seekless::testing {

struct SyntheticPack {
  std::vector<uint32_t> shard_records = {40, 0, 61};
  uint32_t classes = 5;
  // If set, gives the length of each file, which is then noise. Otherwise each is a JPEG with entry points.
  std::function<size_t(uint32_t id)> noise_bytes;
  uint64_t seed = 0;  // of the content, which the lineage does not depend on
  bool keep_order = false;
  // format::MakeField makes a field. `value` gives its stored bytes, by format/fields.h or image::EncodeTiles.
  std::vector<Field> fields;
  std::function<std::vector<uint8_t>(uint32_t id, const Field& field, Size image_size)> value;

  uint32_t size() const;
  int32_t Label(uint32_t id) const { return static_cast<int32_t>(id % classes); }
  std::string Path(uint32_t id) const;
  std::vector<uint8_t> File(uint32_t id) const;

  // Stores the ids in falling order, so that no id equals its position by design. Returns `pack`.
  std::filesystem::path Write(const std::filesystem::path& pack) const;
};

void FlipByte(const std::filesystem::path& file, uint64_t offset);

}  // namespace seekless::testing
