// The stored forms of fields: their description, a record's values, and tiles.
#include <algorithm>

#include "format/fields.h"
#include "format/limits.h"
#include "format/manifest.h"
#include "image/codecs/tiles.h"
#include "tests/fuzz/harness.h"

namespace seekless::fuzz {
namespace {

constexpr Size kMaskSize = {130, 66};

const std::vector<Field>& Fields() {
  static const std::vector<Field> fields = {
      format::MakeField("a", FieldKind::kTags, {"x", "y"}),
      format::MakeField("b", FieldKind::kFloat),
      format::MakeField("c", FieldKind::kBoxes),
      format::MakeField("d", FieldKind::kText),
      {.name = "e", .kind = FieldKind::kArray, .dtype = "int16", .shape = {kAnyLength, kAnyLength}}};
  return fields;
}

template <typename Parse>
void ParseOrCallDamaged(const Parse& parse) {
  try {
    parse();
  } catch (const CorruptDataError&) {
  } catch (const format::UnsupportedError&) {
  }
}

void DecodeTiles(Bytes tiles, int planes) {
  constexpr Box kCrop{100, 60, 130, 66};
  image::TileDecoder decoder;
  image::PlaneBuffer whole_buffer;
  image::PlaneBuffer crop_buffer;
  const image::Planes crop = crop_buffer.Reset(planes, kCrop.size());
  decoder.Decode(tiles, kMaskSize, kCrop, crop);
  const image::Planes whole = decoder.DecodeWhole(tiles, kMaskSize, planes, whole_buffer).Crop(kCrop);
  Require(std::equal(crop.Row(0, 5), crop.Row(0, 6), whole.Row(0, 5)), "a crop is a part of the whole");
}

}  // namespace

std::vector<Buffer> Seeds() {
  std::vector<Buffer> seeds = {ToBuffer(format::EncodeDescription({.fields = Fields()}))};
  for (const int planes : {1, 2}) {
    Buffer indices(planes * image::PixelsOf(kMaskSize));
    std::fill_n(indices.begin(), 500, 3);
    seeds.push_back(image::EncodeTiles(image::Planes::Dense(indices.data(), planes, kMaskSize)));
  }
  format::ValueWriter values;
  values.Add(Fields()[0], format::EncodeTags({1, 0}));
  values.Add(Fields()[1], Buffer(4));
  values.Add(Fields()[2], format::EncodeBoxes(std::vector<LabelledBox>(2)));
  values.Add(Fields()[3], format::AsBytes("text"));
  values.Add(Fields()[4], format::EncodeArray(Fields()[4], {"int16", {2, 3}, Buffer(12)}));
  format::Record record;
  values.AttachTo(record);
  seeds.push_back(ToBuffer(record.column_values));
  seeds.push_back(ToBuffer(record.other_values));
  return seeds;
}

void Fuzz(Bytes input) {
  ParseOrCallDamaged([&] { format::ParseDescription(format::AsText(input)); });
  for (const int planes : {1, 2}) ParseOrCallDamaged([&] { DecodeTiles(input, planes); });
  for (size_t number = 0; number < Fields().size(); ++number) {
    ParseOrCallDamaged([&] {
      format::ParseValue(Fields()[number],
                         format::FindValue(Fields(), number, {.column_values = input, .other_values = input}));
    });
  }
}

}  // namespace seekless::fuzz
