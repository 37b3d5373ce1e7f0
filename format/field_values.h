// Finds a pack's values in its records. Those of a joined pack's part may hold more fields, and other tags.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "format/record.h"
#include "seekless/fields.h"

namespace seekless::format {

// `number` is a place in `wanted`. Methods throw CorruptDataError with the cause alone.
class FieldValues {
 public:
  FieldValues() = default;
  // Both must outlive it. Each of `wanted` is among `stored`, and has all the tags that it has there.
  FieldValues(std::span<const Field> wanted, std::span<const Field> stored);

  // As FindValue.
  Bytes Find(size_t number, const Record& record) const;
  // As ExpandColumnValue, from a record's or the index's `column_values`.
  void ExpandColumn(size_t number, Bytes column_values, uint8_t* out) const;
  // As ParseValue.
  FieldValue Parse(size_t number, const Record& record) const;

 private:
  struct Match {
    size_t stored_number = 0;
    std::vector<uint32_t> tag_places;  // among the wanted tags, by stored tag
  };

  std::span<const Field> wanted_;
  std::span<const Field> stored_;
  std::vector<Match> matches_;
};

}  // namespace seekless::format
