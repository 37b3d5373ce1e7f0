#include "seekless/pack.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "format/fields.h"
#include "format/index.h"
#include "format/joined_index.h"
#include "format/naming_file.h"
#include "format/open.h"
#include "image/codecs/codecs.h"
#include "image/codecs/tiles.h"
#include "image/transform/band_canvas.h"
#include "reader/decode/refusal.h"
#include "reader/decode/stored_image.h"
#include "seekless/internal/launcher.h"

namespace seekless {
namespace {

// Reorders values from the stored order to that of rising ids.
template <typename Out, typename Values>
std::vector<Out> ByRisingId(const format::Index& index, Values values) {
  std::vector<Out> out;
  out.reserve(index.size());
  for (uint32_t id = 0; id < index.manifest().description.id_count; ++id) {
    if (const std::optional<uint32_t> position = index.Find(id)) out.push_back(std::move(values[*position]));
  }
  return out;
}

// Calls `use` with a sample's record and image, and names the sample if either proves damaged.
template <typename Use>
auto WithStoredImage(const format::Index& index, int64_t id, Use use) {
  const uint32_t position = index.PositionOf(id);
  std::vector<uint8_t> buffer;
  std::vector<uint8_t> scratch;
  const format::Record record = index.ReadRecord(position, buffer);
  try {
    return use(record, reader::StoredImage(record, scratch));
  } catch (const UsageError& error) {
    reader::ThrowRefusal(record.path, record.size, error);
  } catch (const CorruptDataError& error) {
    throw index.Damage(position, error.what());
  }
}

bool IsWithinPixelLimit(const Box& box) {
  const int64_t width = int64_t{box.right} - box.left;
  const int64_t height = int64_t{box.bottom} - box.top;
  return width >= 0 && height >= 0 && std::max(width, height) <= image::kMaxPixels &&
         width * height <= image::kMaxPixels;
}

RgbImage DecodeBox(const image::EncodedImage& image, const Box& box) {
  if (!IsWithinPixelLimit(box)) throw CorruptDataError("the image is over 180 megapixels");
  RgbImage out{box.size(), std::vector<uint8_t>(size_t{3} * box.width() * box.height())};
  const Box inside{std::max(box.left, 0), std::max(box.top, 0), std::min(box.right, image.size.width),
                   std::min(box.bottom, image.size.height)};
  if (inside.left >= inside.right || inside.top >= inside.bottom) return out;

  image::PlaneBuffer buffer;
  const image::Planes planes = buffer.Reset(3, inside.size());
  image::Decoder().Decode(image, inside, planes);
  for (int y = 0; y < planes.height; ++y) {
    uint8_t* row =
        &out.pixels[(static_cast<size_t>(inside.top - box.top + y) * box.width() + inside.left - box.left) * 3];
    for (int channel = 0; channel < 3; ++channel) {
      const uint8_t* plane_row = planes.Row(channel, y);
      for (int x = 0; x < planes.width; ++x) row[x * 3 + channel] = plane_row[x];
    }
  }
  return out;
}

void CheckBox(std::optional<Box> box) {
  if (!box || IsWithinPixelLimit(*box)) return;
  throw UsageError(fmt::format("the box ({}, {}, {}, {}) is not (left, top, right, bottom), or is over 180 megapixels",
                               box->left, box->top, box->right, box->bottom));
}

Array DecodeToArray(const image::EncodedImage& image, const Box& box, PixelMode pixels) {
  if (pixels == PixelMode::kRgb) return {"uint8", {box.height(), box.width(), 3}, DecodeBox(image, box).pixels};
  if (!IsWithinPixelLimit(image::WholeOf(image.size))) throw CorruptDataError("the image is over 180 megapixels");
  image::BandCanvas canvas;
  const image::BandCanvas::Claim unbounded;
  canvas.Start(image, unbounded);
  const PixelType type = canvas.stored_type();
  if (image::BytesOf(type, box.size()) > image::kMaxBandsBytes) {
    throw image::PixelsRefused("holds more than the limit of 2 GiB in this box. Decode it in parts");
  }
  Array out{DataTypeName(type.dtype),
            {box.height(), box.width(), type.bands},
            std::vector<uint8_t>(image::BytesOf(type, box.size()))};
  if (out.bytes.empty()) return out;
  canvas.Crop(box, transforms::PaddingMode::kConstant, {});
  canvas.WriteTo({reinterpret_cast<std::byte*>(out.bytes.data()), type.dtype, /*channels_last=*/true});
  return out;
}

Array DecodeWholeMask(const Field& field, format::Bytes tiles, Size size) {
  image::PlaneBuffer buffer;
  const image::Planes planes = image::TileDecoder().DecodeWhole(tiles, size, format::MaskPlanes(field), buffer);
  const size_t step = format::DtypeBytes(field.dtype);
  Array mask{field.dtype, {size.height, size.width}, std::vector<uint8_t>(planes.plane_stride * step)};
  for (int plane = 0; plane < planes.channels; ++plane) {
    const uint8_t* const bytes = planes.Row(plane, 0);
    for (ptrdiff_t i = 0; i < planes.plane_stride; ++i) mask.bytes[i * step + plane] = bytes[i];
  }
  return mask;
}

Array DecodeWholeSecondImage(format::Bytes value, Size first) {
  const format::Record record = format::ParseSecondImage(value, first);
  std::vector<uint8_t> scratch;
  const image::EncodedImage image = reader::StoredImage(record, scratch);
  return DecodeToArray(image, image::WholeOf(record.size),
                       image::BandsOf(image).is_deep ? PixelMode::kStored : PixelMode::kRgb);
}

}  // namespace

struct SampleFields::Stored {
  std::shared_ptr<const format::Index> index;
  uint32_t id = 0;
  Size size;
  std::vector<uint8_t> column_values;
  std::vector<uint8_t> other_values;
};

FieldValue SampleFields::operator[](std::string_view name) const {
  if (!stored_) throw UsageError("this sample was not read from a pack, so it has no fields");
  const format::Index& index = *stored_->index;
  const size_t number = index.NumberOfField(name);
  const Field& field = index.manifest().description.fields[number];
  const format::FieldValues& values = index.ValuesOf(stored_->id);
  const format::Record record{.column_values = stored_->column_values, .other_values = stored_->other_values};
  try {
    if (field.kind == FieldKind::kMask) return DecodeWholeMask(field, values.Find(number, record), stored_->size);
    if (field.kind == FieldKind::kImage) return DecodeWholeSecondImage(values.Find(number, record), stored_->size);
    return values.Parse(number, record);
  } catch (const image::PixelsRefused& error) {
    throw UsageError(fmt::format("the field {} of sample {} {}", field.name, stored_->id, error.what()));
  } catch (const CorruptDataError& error) {
    throw index.Damage(index.PositionOf(stored_->id), error.what());
  }
}

Pack::Pack(const std::filesystem::path& path) : index_(format::OpenIndex(path)) {}

Pack::Pack(const std::filesystem::path& path, const PackOptions& options) : index_(format::OpenIndex(path, options)) {}

Pack::Pack(std::shared_ptr<const Store> store, const PackOptions& options)
    : index_(format::OpenIndex(std::move(store), options)) {}

Pack::Pack(std::shared_ptr<const format::Index> index) : index_(std::move(index)) {}

Pack Pack::Join(std::span<const Pack> packs) {
  std::vector<std::shared_ptr<const format::Index>> indexes;
  for (const Pack& pack : packs) indexes.push_back(pack.index_);
  return Pack(format::JoinIndexes(indexes));
}

std::optional<Pack> Pack::Earlier(std::string_view fingerprint) const {
  std::shared_ptr<const format::Index> earlier = index_->Earlier(fingerprint);
  return earlier ? std::optional(Pack(std::move(earlier))) : std::nullopt;
}

const std::filesystem::path& Pack::path() const { return index_->path(); }
size_t Pack::size() const { return index_->size(); }
int64_t Pack::id_count() const { return index_->manifest().description.id_count; }
const std::vector<std::string>& Pack::classes() const { return index_->manifest().description.classes; }
const std::vector<Field>& Pack::fields() const { return index_->manifest().description.fields; }
std::string Pack::fingerprint() const { return index_->manifest().Fingerprint().Hex(); }

uint64_t Pack::record_bytes() const {
  return std::accumulate(index_->record_bytes().begin(), index_->record_bytes().end(), uint64_t{0});
}

std::vector<int64_t> Pack::Ids() const { return ByRisingId<int64_t>(*index_, index_->ids()); }
std::vector<int64_t> Pack::Labels() const { return ByRisingId<int64_t>(*index_, index_->labels()); }

std::vector<std::string> Pack::Paths() const {
  std::vector<std::string> paths;
  for (uint32_t shard = 0; shard < index_->manifest().shards.size(); ++shard) {
    for (format::Details& details : index_->ReadDetails(shard)) paths.push_back(std::move(details.path));
  }
  return ByRisingId<std::string>(*index_, std::move(paths));
}

std::vector<uint8_t> internal::WhichAreJpegs(const Pack& pack) {
  const format::Index& index = pack.index();
  std::vector<uint8_t> are_jpegs;
  for (uint32_t shard = 0; shard < index.manifest().shards.size(); ++shard) {
    for (const format::Details& details : index.ReadDetails(shard)) are_jpegs.push_back(details.codec == Codec::kJpeg);
  }
  return ByRisingId<uint8_t>(index, std::move(are_jpegs));
}

std::vector<Size> Pack::Sizes() const {
  std::vector<Size> sizes;
  for (uint32_t shard = 0; shard < index_->manifest().shards.size(); ++shard) {
    for (const format::Details& details : index_->ReadDetails(shard)) sizes.push_back(details.size);
  }
  return ByRisingId<Size>(*index_, std::move(sizes));
}

Array Pack::Column(std::string_view name) const {
  const size_t number = index_->NumberOfField(name);
  const Field& field = fields()[number];
  if (!format::IsColumn(field.kind)) {
    throw UsageError(fmt::format("the field \"{}\" is of the kind {}, but only int, float and tags are columns",
                                 field.name, FieldKindName(field.kind)));
  }
  const std::vector<int64_t> ids = Ids();
  const uint64_t row_bytes = format::ArrayBytes(field);
  Array column{field.dtype, {std::ssize(ids)}, std::vector<uint8_t>(ids.size() * row_bytes)};
  column.shape.insert(column.shape.end(), field.shape.begin(), field.shape.end());
  for (uint32_t shard = 0, position = 0; shard < index_->manifest().shards.size(); ++shard) {
    const std::vector<format::Details> samples = index_->ReadDetails(shard);
    format::NamingFile(index_->ShardPath(shard).parent_path(), [&] {
      for (const format::Details& details : samples) {
        const uint32_t id = index_->ids()[position++];
        const size_t row = std::lower_bound(ids.begin(), ids.end(), id) - ids.begin();
        index_->ValuesOf(id).ExpandColumn(number, details.column_values, column.bytes.data() + row * row_bytes);
      }
    });
  }
  return column;
}

bool Pack::Contains(int64_t id) const { return index_->Find(id).has_value(); }

Sample Pack::Read(int64_t id) const {
  return WithStoredImage(*index_, id, [this](const format::Record& record, const image::EncodedImage& image) {
    Sample sample{record.id,  record.label,     std::string(record.path), reader::FileOfImage(image),
                  image.size, image.orientation};
    sample.fields.stored_ = std::make_shared<SampleFields::Stored>(
        SampleFields::Stored{index_,
                             record.id,
                             record.size,
                             {record.column_values.begin(), record.column_values.end()},
                             {record.other_values.begin(), record.other_values.end()}});
    return sample;
  });
}

RgbImage Pack::Decode(int64_t id, std::optional<Box> box) const {
  CheckBox(box);
  return WithStoredImage(*index_, id, [&](const format::Record&, const image::EncodedImage& image) {
    image::RefuseIfDeep(image);
    return DecodeBox(image, box.value_or(image::WholeOf(image.size)));
  });
}

Array Pack::Decode(int64_t id, std::optional<Box> box, PixelMode pixels) const {
  CheckBox(box);
  return WithStoredImage(*index_, id, [&](const format::Record&, const image::EncodedImage& image) {
    return DecodeToArray(image, box.value_or(image::WholeOf(image.size)), pixels);
  });
}

bool Pack::IsDeep(int64_t id) const {
  return WithStoredImage(*index_, id, [](const format::Record&, const image::EncodedImage& image) {
    return image::BandsOf(image).is_deep;
  });
}

}  // namespace seekless
