#include "image/transform/canvas.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "image/cost.h"
#include "image/transform/boxes.h"
#include "seekless/error.h"

namespace seekless::image {

std::optional<Zoom> ZoomBetween(Size first, Size second) {
  if (std::min({first.width, first.height, second.width, second.height}) <= 0) return std::nullopt;
  const Zoom zoom = {std::max(second.width / first.width, 1), std::max(first.width / second.width, 1)};
  const auto fits = [zoom](int64_t side, int64_t other) { return side * zoom.times == other * zoom.over; };
  return fits(first.width, second.width) && fits(first.height, second.height) ? std::optional(zoom) : std::nullopt;
}

void Canvas::Start(const EncodedImage& image, const Layout& layout, std::optional<double> reducing_gap,
                   const MemoryClaim& claim) {
  const std::optional<Zoom> zoom = ZoomBetween(layout.size, image.size);
  if (!zoom) throw CorruptDataError("a second image's size is no whole multiple or fraction of the first one's");
  zoom_ = *zoom;
  geometry_.Start(layout);
  bands_ = nullptr;
  claim_ = &claim;
  claimed_ = {};
  encoded_ = &image;
  reducing_gap_ = reducing_gap;
  owns_base_ = false;
  spare_ = 0;
  pending_ = Unscaled(WholeOf(image.size));
  recolorings_.clear();
  values_ = {};
  patches_.clear();
}

void Canvas::Start(const EncodedImage& image, const Layout& layout, BandCanvas& bands) {
  static const MemoryClaim kUnused;
  Start(image, layout, std::nullopt, kUnused);
  bands_ = &bands;
}

void Canvas::Start(const Planes& pixels) {
  static const MemoryClaim kUnbounded;
  Start({.size = pixels.size()}, {pixels.size()}, std::nullopt, kUnbounded);
  encoded_ = nullptr;
  base_ = pixels;
  base_region_ = WholeOf(pixels.size());
}

void Canvas::StartFrom(Canvas& part, const Box& region, Size size) {
  bands_ = nullptr;
  claim_ = part.claim_;
  claimed_ = {};
  encoded_ = nullptr;
  base_ = part.Pixels();
  base_region_ = region;
  owns_base_ = false;
  spare_ = 0;
  pending_ = Unscaled(WholeOf(size));
  recolorings_.clear();
  values_ = part.values_;
  patches_ = part.patches_;
  geometry_ = part.geometry_;
  zoom_ = part.zoom_;
}

std::span<const LabelledBox> Canvas::Boxes() {
  boxes_.assign(geometry_.layout().boxes.begin(), geometry_.layout().boxes.end());
  MoveBoxes(geometry_, boxes_);
  return boxes_;
}

void Canvas::Crop(const Box& box) {
  const int width = size().width;
  const Box unmirrored = pending_.flip ? Box{width - box.right, box.top, width - box.left, box.bottom} : box;
  pending_.window = Nested(pending_.window, unmirrored);
}

void Canvas::Resize(Size new_size, Interpolation filter) {
  if (new_size == size()) return;
  // These filters break ties towards one side, so they cannot change places with a mirror.
  const bool is_lopsided = filter == Interpolation::kNearest || filter == Interpolation::kBox;
  if (pending_.scaled != pending_.source.size() || (pending_.flip && is_lopsided)) Pixels();
  pending_ = {Nested(pending_.source, pending_.window), new_size, WholeOf(new_size), filter, pending_.flip};
  pending_.order = transforms_pass_order;
}

void Canvas::Mirror() { pending_.flip = !pending_.flip; }

// Resize(256) makes two billion pixels of 30000 x 1.
bool Canvas::IsBlownUp() const {
  constexpr int64_t kManyPixels = 32'000'000;
  return PixelsOf(size()) > kManyPixels && PixelsOf(pending_.scaled) > PixelsOf(pending_.source.size());
}

void Canvas::ForEachPart(const std::function<void(const Planes&)>& read) {
  if (!IsBlownUp()) return read(Pixels());
  // Each part may decode the source again, so no part is made smaller than the source.
  const int64_t part_pixels = std::max<int64_t>(PixelsOf(pending_.source.size()), 1 << 20);
  const Box whole = pending_.window;
  const bool is_wide = whole.width() > whole.height();
  const int length = static_cast<int>(std::max<int64_t>(part_pixels / std::min(whole.width(), whole.height()), 1));
  const Size part = is_wide ? Size{length, whole.height()} : Size{whole.width(), length};
  for (int top = whole.top; top < whole.bottom; top += part.height) {
    for (int left = whole.left; left < whole.right; left += part.width) {
      pending_.window = {left, top, std::min(left + part.width, whole.right),
                         std::min(top + part.height, whole.bottom)};
      const Planes out = SpareBuffer(channels(), size());
      Render(out);
      read(out);
    }
  }
  pending_.window = whole;
}

Planes Canvas::Pixels() {
  const bool up_to_date = owns_base_ && !pending_.flip && pending_.source == base_region_ &&
                          pending_.scaled == base_.size() && pending_.window == base_region_;
  if (!up_to_date) {
    const Planes out = SpareBuffer(channels(), size());
    Render(out);
    Adopt(out);
  }
  return base_;
}

Planes Canvas::Replace(int channels, Size size) {
  Adopt(SpareBuffer(channels, size));
  return base_;
}

void Canvas::WriteTo(const Destination& destination) {
  if (destination.dtype == DataType::kUint8 && !destination.channels_last && !owns_base_ && recolorings_.empty()) {
    Render(Planes::Dense(reinterpret_cast<uint8_t*>(destination.data), channels(), size()));
    return;
  }
  const Planes pixels = Pixels();
  WriteImage(pixels, values_, destination);
  for (const Patch& patch : patches_) WritePatch(patch, pixels.channels, pixels.size(), destination);
}

PlaneBuffer& Canvas::scratch() {
  ClaimUpTo(channels() * PixelsOf(size()), claimed_.scratch);
  return scratch_;
}

void Canvas::ClaimUpTo(uint64_t bytes, uint64_t& claimed) const {
  if (bytes > claimed && *claim_) (*claim_)(bytes - std::exchange(claimed, bytes));
}

Planes Canvas::SpareBuffer(int channels, Size size) {
  const int64_t pixels = PixelsOf(size);
  if (pixels > kMaxPixels) {
    throw UsageError(fmt::format(
        "a step needs all of it at {} x {} pixels, over the limit of {}; crop it first, or give Resize a max_size",
        size.width, size.height, kMaxPixels));
  }
  ClaimUpTo(channels * pixels, claimed_.buffers[spare_]);
  const int plane_bytes = static_cast<int>(pixels) + kPlaneSlack;
  uint8_t* data = buffers_[spare_].Reset(channels, {plane_bytes, 1}).data;
  return {data, channels, size.width, size.height, size.width, plane_bytes};
}

void Canvas::Adopt(const Planes& planes) {
  encoded_ = nullptr;
  base_ = planes;
  base_region_ = WholeOf(planes.size());
  owns_base_ = true;
  spare_ ^= 1;
  recolorings_.clear();
  pending_ = Unscaled(WholeOf(planes.size()));
}

void Canvas::Render(const Planes& out) {
  if (encoded_) {
    ClaimUpTo(Decoder::BytesToRender(*encoded_, pending_, reducing_gap_), claimed_.decoder);
    decoder_.Render(*encoded_, pending_, out, reducing_gap_);
  } else {
    resampler_.Run(base_, base_region_, pending_, out);
  }
  for (const auto& change : recolorings_) change(out);
}

}  // namespace seekless::image
