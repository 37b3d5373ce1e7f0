#include "format/field_values.h"

#include <string>
#include <unordered_map>
#include <utility>

#include "format/fields.h"
#include "format/joined_names.h"

namespace seekless::format {

FieldValues::FieldValues(std::span<const Field> wanted, std::span<const Field> stored)
    : wanted_(wanted), stored_(stored) {
  for (const Field& field : wanted) {
    Match& match = matches_.emplace_back(Match{FindField(stored, field.name).value()});
    const std::vector<std::string>& stored_tags = stored[match.stored_number].names;
    if (field.kind != FieldKind::kTags || field.names == stored_tags) continue;
    std::unordered_map<std::string, uint32_t> places;
    for (uint32_t place = 0; place < field.names.size(); ++place) places.emplace(Composed(field.names[place]), place);
    for (uint32_t own = 0; own < stored_tags.size(); ++own) {
      const std::string name = Composed(stored_tags[own]);
      const bool stays = own < field.names.size() && Composed(field.names[own]) == name;  // a name may recur
      match.tag_places.push_back(stays ? own : places.at(name));
    }
  }
}

Bytes FieldValues::Find(size_t number, const Record& record) const {
  return FindValue(stored_, matches_[number].stored_number, record);
}

void FieldValues::ExpandColumn(size_t number, Bytes column_values, uint8_t* out) const {
  const Match& match = matches_[number];
  const Bytes value = FindColumnValue(stored_, match.stored_number, column_values);
  if (match.tag_places.empty()) return ExpandColumnValue(wanted_[number], value, out);
  std::vector<uint32_t> tags = ParseTags(stored_[match.stored_number], value);
  for (uint32_t& tag : tags) tag = match.tag_places[tag];
  ExpandColumnValue(wanted_[number], EncodeTags(std::move(tags)), out);
}

FieldValue FieldValues::Parse(size_t number, const Record& record) const {
  const Field& field = wanted_[number];
  if (!IsColumn(field.kind)) return ParseValue(stored_[matches_[number].stored_number], Find(number, record));
  Array array{field.dtype, field.shape, std::vector<uint8_t>(ArrayBytes(field))};
  ExpandColumn(number, record.column_values, array.bytes.data());
  return array;
}

}  // namespace seekless::format
