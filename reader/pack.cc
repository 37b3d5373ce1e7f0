#include "seekless/pack.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "format/index.h"
#include "image/codecs/codecs.h"
#include "reader/decode/stored_image.h"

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

}  // namespace

Pack::Pack(const std::filesystem::path& path)
    : index_(std::make_shared<format::Index>(system::FileSystem::Default(), path)) {}

Pack::Pack(std::shared_ptr<const format::Index> index) : index_(std::move(index)) {}

const std::filesystem::path& Pack::path() const { return index_->path(); }
size_t Pack::size() const { return index_->size(); }
const std::vector<std::string>& Pack::classes() const { return index_->manifest().description.classes; }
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

bool Pack::Contains(int64_t id) const { return index_->Find(id).has_value(); }

Sample Pack::Read(int64_t id) const {
  return WithStoredImage(*index_, id, [](const format::Record& record, const image::EncodedImage& image) {
    return Sample{record.id,  record.label,     std::string(record.path), {image.data.begin(), image.data.end()},
                  image.size, image.orientation};
  });
}

RgbImage Pack::Decode(int64_t id, std::optional<Box> box) const {
  if (box && !IsWithinPixelLimit(*box)) {
    throw UsageError(
        fmt::format("the box ({}, {}, {}, {}) is not (left, top, right, bottom), or is over 180 megapixels", box->left,
                    box->top, box->right, box->bottom));
  }
  return WithStoredImage(*index_, id, [&](const format::Record&, const image::EncodedImage& image) {
    return DecodeBox(image, box.value_or(Box{0, 0, image.size.width, image.size.height}));
  });
}

}  // namespace seekless
