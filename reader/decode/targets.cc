#include "reader/decode/targets.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/fields.h"
#include "reader/decode/refusal.h"
#include "reader/decode/stored_image.h"
#include "seekless/text.h"

namespace seekless::reader {
namespace {

template <typename Examine>
void ExamineFirstSoundRecord(const Selection& selection, const Examine& examine) {
  constexpr size_t kMaxRecordsTried = 100;
  const std::span<const uint32_t> positions = selection.positions();
  std::vector<uint8_t> buffer;
  // Spread out, since damage comes in stretches.
  const size_t stride = positions.size() / kMaxRecordsTried + 1;
  for (size_t i = 0; i < positions.size(); i += stride) {
    format::Record record;
    try {
      record = selection.index().ReadRecord(positions[i], buffer);
      return examine(record);
    } catch (const CorruptDataError&) {
      if (i + stride >= positions.size()) throw;
    } catch (const UsageError& error) {
      ThrowRefusal(record.path, record.size, error);
    }
  }
}

}  // namespace

std::vector<ChosenField> ChooseFields(const Pack& pack, std::span<const std::string> names) {
  std::vector<ChosenField> chosen;
  for (const std::string& name : names) {
    if (std::count(names.begin(), names.end(), name) > 1) {
      throw UsageError(fmt::format("the target \"{}\" is named twice. Name it once", Printable(name)));
    }
    const bool is_field = format::FindField(pack.fields(), name).has_value();
    if (name == "path") {
      chosen.push_back({.field = format::MakeField(name, FieldKind::kText), .built_in = BuiltIn::kPath});
    } else if (name == "original_size" && !is_field) {
      chosen.push_back(
          {.field = format::MakeField(name, FieldKind::kInt, {"height", "width"}), .built_in = BuiltIn::kOriginalSize});
    } else if (name == "crop_top_left" && !is_field) {
      chosen.push_back(
          {.field = format::MakeField(name, FieldKind::kInt, {"top", "left"}), .built_in = BuiltIn::kCropTopLeft});
    } else {
      const size_t number = pack.index().NumberOfField(name);
      chosen.push_back({pack.fields()[number], number});
    }
  }
  return chosen;
}

image::Followers FollowersAmong(std::span<const ChosenField> chosen) {
  image::Followers followers;
  for (const ChosenField& each : chosen) {
    const FieldKind kind = each.field.kind;
    followers.masks |= kind == FieldKind::kMask;
    followers.byte_masks |= kind == FieldKind::kMask && format::MaskPlanes(each.field) == 1;
    followers.second_images |= kind == FieldKind::kImage;
    followers.box_fields += kind == FieldKind::kBoxes;
  }
  return followers;
}

PixelType FindStoredType(const Selection& selection) {
  PixelType type;
  std::vector<uint8_t> scratch;
  ExamineFirstSoundRecord(
      selection, [&](const format::Record& record) { type = image::StoredTypeOf(StoredImage(record, scratch)); });
  return type;
}

void ExamineSecondImages(const Selection& selection, std::optional<PixelMode> pixels, std::span<ChosenField> chosen) {
  std::vector<uint8_t> scratch;
  ExamineFirstSoundRecord(selection, [&](const format::Record& record) {
    for (ChosenField& each : chosen) {
      if (each.field.kind != FieldKind::kImage) continue;
      const format::Bytes value = selection.index().ValuesOf(record.id).Find(*each.number, record);
      const format::Record second = format::ParseSecondImage(value, record.size);
      each.zoom = image::ZoomBetween(record.size, second.size).value();
      if (pixels != PixelMode::kStored) continue;
      each.stored_type = InField(each.field.name, [&] { return image::StoredTypeOf(StoredImage(second, scratch)); });
    }
  });
}

Values MasksOf(const Field& field, bool is_int64, size_t count, Size size) {
  const std::string dtype = is_int64 ? "int64" : field.dtype;
  return {nullptr,
          count * image::PixelsOf(size) * format::DtypeBytes(dtype),
          dtype,
          {static_cast<int64_t>(count), size.height, size.width}};
}

Values NumbersOf(const Field& field, size_t count) {
  Values values = {nullptr, count * format::ArrayBytes(field), field.dtype, {static_cast<int64_t>(count)}};
  for (const int64_t length : field.shape) values.shape.push_back(length);
  return values;
}

}  // namespace seekless::reader
