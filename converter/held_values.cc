#include "converter/held_values.h"

#include "format/fields.h"
#include "format/hash.h"

namespace seekless::converter {

HeldRecord ValueComparer::Summarize(const format::Record& record) {
  HeldRecord held{record.SourceFile(scratch_), record.size};
  format::ByteReader file_checksums(record.value_sources);
  for (size_t number = 0; number < description_.fields.size(); ++number) {
    const Field& field = description_.fields[number];
    const format::Bytes stored = format::FindValue(description_.fields, number, record);
    HeldRecord::Value& value = held.values.emplace_back();
    if (format::ComesFromFiles(field)) value.file_checksum = file_checksums.Get<uint64_t>();
    if (field.kind != FieldKind::kImage) {
      value.checksum = ChecksumOfStored(field, stored, record.size);
      continue;
    }
    const format::Record second = format::ParseSecondImage(stored, record.size);
    value.checksum = second.SourceFile(scratch_).checksum;
    if (held.scale == 1) held.scale = std::max(record.size.width / second.size.width, 1);
  }
  return held;
}

bool ValueComparer::IsSame(const HeldRecord& held, const StoredPicture& picture, size_t field,
                           const SourcedValue& value) try {
  const HeldRecord::Value& expected = held.values[field];
  const uint64_t given = format::Checksum(value.bytes);
  if ((value.fit ? value.fit->source_checksum : given) == expected.file_checksum) return true;
  const Field& form = description_.fields[field];
  if (form.kind == FieldKind::kImage) {
    return expected.checksum == (value.fit && value.fit->original.bytes > 0 ? value.fit->original.checksum : given);
  }
  const Size kept{picture.size.width / held.scale * held.scale, picture.size.height / held.scale * held.scale};
  return expected.checksum ==
         ChecksumOfStored(form, preparer_.Encode(form, value, {picture, kept, held.size}), held.size);
} catch (const CorruptDataError&) {
  return false;
}

// A mask is known by its indices, since another version of zstd may compress them otherwise.
uint64_t ValueComparer::ChecksumOfStored(const Field& field, format::Bytes value, Size size) {
  if (field.kind != FieldKind::kMask) return format::Checksum(value);
  const image::Planes mask = tiles_.DecodeWhole(value, size, format::MaskPlanes(field), mask_);
  return format::Checksum({mask.Row(0, 0), mask.Row(mask.channels, 0)});
}

}  // namespace seekless::converter
