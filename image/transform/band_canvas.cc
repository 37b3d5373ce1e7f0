#include "image/transform/band_canvas.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <type_traits>
#include <utility>

#include "image/cost.h"
#include "image/transform/kernels/warp.h"
#include "image/transform/masks.h"
#include "image/transform/padding.h"

namespace seekless::image {
namespace {

// The range of the positions that are not padding. It is empty if all are.
std::pair<int, int> SpanOfPositions(const std::vector<int>& positions) {
  int first = INT32_MAX;
  int end = 0;
  for (const int position : positions) {
    if (position < 0) continue;
    first = std::min(first, position);
    end = std::max(end, position + 1);
  }
  return {std::min(first, end), end};
}

bool AreConsecutive(const std::vector<int>& positions) {
  return positions.front() >= 0 &&
         std::ranges::adjacent_find(positions, [](int one, int next) { return next != one + 1; }) == positions.end();
}

template <typename Number>
Number OfBand(std::span<const Number> numbers, int band, Number otherwise) {
  return numbers.empty() ? otherwise : numbers[band % numbers.size()];
}

// Drops the lowest bits, and takes halves to the even neighbour.
uint32_t WithoutLowBits(uint32_t bits, int count) {
  return (bits + (bits >> count & 1) + (1U << (count - 1)) - 1) >> count;
}

// Unlike the kernels for photographs, this has to keep NaN.
uint16_t HalfOf(float value, DataType dtype) {
  const uint32_t sign = std::bit_cast<uint32_t>(value) >> 16 & 0x8000;
  const float size = std::abs(value);
  const auto bits = std::bit_cast<uint32_t>(size);
  if (dtype == DataType::kBfloat16) return std::isnan(value) ? 0x7fc0 : sign | WithoutLowBits(bits, 16);
  if (std::isnan(value)) return 0x7e00;
  // float16 has 13 fewer bits of mantissa, an exponent bias of 15 for 127, and below 2^-14 a fixed step of 2^-24.
  if (size < 0x1p-14F) return sign | static_cast<uint32_t>(std::lrint(size * 0x1p24F));
  return sign | std::min(WithoutLowBits(bits - ((127U - 15) << 23), 13), 0x7c00U);
}

void WriteHalves(const Bands& floats, const Destination& destination) {
  const size_t width = floats.size().width;
  const size_t pixel_step = destination.channels_last ? floats.count() : 1;
  const size_t band_step = destination.channels_last ? 1 : PixelsOf(floats.size());
  for (int band = 0; band < floats.count(); ++band) {
    for (int y = 0; y < floats.size().height; ++y) {
      const float* const from = floats.Row<float>(band, y);
      uint16_t* const to = reinterpret_cast<uint16_t*>(destination.data) + band * band_step + y * width * pixel_step;
      for (size_t x = 0; x < width; ++x) to[x * pixel_step] = HalfOf(from[x], destination.dtype);
    }
  }
}

void CheckBandsCanBeMade(PixelType type, Size size) {
  if (PixelsOf(size) <= kMaxPixels && BytesOf(type, size) <= kMaxBandsBytes) return;
  throw UsageError(
      fmt::format("a step makes {} x {} pixels in {}, over the limit of {} megapixels or {} GiB; crop it first",
                  size.width, size.height, DescribePixels(type), kMaxPixels / 1'000'000, kMaxBandsBytes >> 30));
}

}  // namespace

void BandCanvas::Start(const EncodedImage& image, const Claim& claim) {
  decoder_.Start(image);
  stored_size_ = image.size;
  claim_ = &claim;
  claimed_for_buffers_ = {};
  claimed_for_decoder_ = claimed_for_resizer_ = 0;
  Restart();
}

void BandCanvas::Restart() {
  base_.reset();
  dtype_ = stored_type().dtype;
  ShowWhole(stored_size_);
}

void BandCanvas::Crop(const Box& box, transforms::PaddingMode mode, std::span<const int> fill) {
  if (PixelsOf(box.size()) > kMaxPixels) CheckBandsCanBeMade(type(), box.size());
  const bool is_inside = box.left >= 0 && box.top >= 0 && box.right <= size().width && box.bottom <= size().height;
  const bool fills = mode == transforms::PaddingMode::kConstant && !is_inside;
  if (fills && fill_ && !std::ranges::equal(*fill_, fill)) Made();
  if (fills) fill_ = fill;
  const auto crop = [&](std::vector<int>& positions, int begin, int end) {
    const int length = static_cast<int>(positions.size());
    positions_.clear();
    for (int at = begin; at < end; ++at) {
      positions_.push_back(fills && (at < 0 || at >= length) ? kPadding
                                                             : positions[RepeatedPosition(at, length, mode)]);
    }
    positions = positions_;
  };
  crop(columns_, box.left, box.right);
  crop(rows_, box.top, box.bottom);
}

void BandCanvas::Resize(Size new_size, Interpolation filter) {
  if (new_size == size()) return;
  CheckBandsCanBeMade(type(), new_size);
  if (IsNearest(filter)) {
    const auto pick = [&](std::vector<int>& positions, int length) {
      positions_.clear();
      for (int at = 0; at < length; ++at) {
        positions_.push_back(positions[NearestBefore(at, static_cast<int>(positions.size()), length, filter)]);
      }
      positions = positions_;
    };
    pick(columns_, new_size.width);
    pick(rows_, new_size.height);
    return;
  }
  CheckBandsCanBeMade({1, DataType::kFloat32}, {new_size.width, size().height});
  ClaimUpTo(BandResizer::BytesToRun(size(), new_size), claimed_for_resizer_);
  const Bands in = Made();
  const Bands out = SpareBands(new_size);
  resizer_.Run(in, filter, out);
  Adopt(out);
}

void BandCanvas::Flip(bool is_vertical) { std::ranges::reverse(is_vertical ? rows_ : columns_); }

void BandCanvas::MakeFloat(bool scale) {
  if (dtype_ == DataType::kFloat32) return;
  const double largest = dtype_ == DataType::kUint8 ? UINT8_MAX : dtype_ == DataType::kInt16 ? INT16_MAX : UINT16_MAX;
  Add({.factor = static_cast<float>(scale ? 1 / largest : 1)});
  dtype_ = DataType::kFloat32;
}

void BandCanvas::Normalize(std::span<const float> mean, std::span<const float> std) { Add({1, mean, std}); }

void BandCanvas::WriteTo(const Destination& destination) {
  CheckBandsCanBeMade(type(), size());
  auto* const bytes = reinterpret_cast<uint8_t*>(destination.data);
  if (destination.dtype != dtype_) return WriteHalves(Made(), destination);
  if (destination.channels_last) return InterleaveBands(Made(), bytes);
  const int row_bytes = size().width * static_cast<int>(ElementBytes(dtype_));
  Render({Planes::Dense(bytes, type().bands, {row_bytes, size().height}), dtype_});
}

// Padding that is there already has to go through the arithmetic too.
void BandCanvas::Add(const Arithmetic& arithmetic) {
  if (fill_) Made();
  arithmetic_.push_back(arithmetic);
}

void BandCanvas::ClaimUpTo(uint64_t bytes, uint64_t& claimed) const {
  if (bytes > claimed && *claim_) (*claim_)(bytes - std::exchange(claimed, bytes));
}

Bands BandCanvas::SpareBands(Size size) {
  CheckBandsCanBeMade(type(), size);
  ClaimUpTo(BytesOf(type(), size), claimed_for_buffers_[spare_]);
  return Bands::In(buffers_[spare_], type(), size);
}

void BandCanvas::Adopt(const Bands& bands) {
  base_ = bands;
  spare_ ^= 1;
  ShowWhole(bands.size());
}

void BandCanvas::ShowWhole(Size size) {
  columns_.resize(size.width);
  rows_.resize(size.height);
  std::iota(columns_.begin(), columns_.end(), 0);
  std::iota(rows_.begin(), rows_.end(), 0);
  arithmetic_.clear();
  fill_.reset();
}

// Does all that has been noted. The result is not in the spare buffer.
Bands BandCanvas::Made() {
  if (arithmetic_.empty() && AreConsecutive(columns_) && AreConsecutive(rows_)) {
    base_ = Source({columns_.front(), rows_.front(), columns_.back() + 1, rows_.back() + 1});
    const Bands made = *base_;
    ShowWhole(made.size());
    return made;
  }
  const Bands out = SpareBands(size());
  Render(out);
  Adopt(out);
  return out;
}

Bands BandCanvas::Source(const Box& box) {
  if (base_) return base_->Crop(box);
  ClaimUpTo(decoder_.BytesToDecode(box), claimed_for_decoder_);
  return decoder_.Decode(box);
}

void BandCanvas::Render(const Bands& out) {
  const auto [left, right] = SpanOfPositions(columns_);
  const auto [top, bottom] = SpanOfPositions(rows_);
  const Box region = left < right && top < bottom ? Box{left, top, right, bottom} : Box{0, 0, 1, 1};
  const Bands source = Source(region);
  WithNumberType(source.dtype, [&]<typename In>(In) {
    for (int band = 0; band < out.count(); ++band) {
      if (out.dtype == source.dtype) {  // NOLINT(bugprone-branch-clone): the branches are alike only for floats
        RenderBand<In, In>(source, region, band, out);
      } else {
        RenderBand<In, float>(source, region, band, out);
      }
    }
  });
}

template <typename In, typename Out>
void BandCanvas::RenderBand(const Bands& source, const Box& region, int band, const Bands& out) const {
  const auto fill = static_cast<Out>(fill_ ? OfBand(*fill_, band, 0) : 0);
  const size_t width = columns_.size();
  const int* const columns = columns_.data();
  const bool is_run = AreConsecutive(columns_);
  const bool is_blank = std::ranges::max(columns_) == kPadding;
  for (int y = 0; y < out.size().height; ++y) {
    auto* const to = out.Row<Out>(band, y);
    if (rows_[y] == kPadding || is_blank) {
      std::fill_n(to, width, fill);
      continue;
    }
    const auto* const from = source.Row<In>(band, rows_[y] - region.top);
    if (is_run) {
      std::copy_n(from, width, to);
    } else {
      for (size_t x = 0; x < width; ++x) to[x] = from[std::max(columns[x] - region.left, 0)];
    }
    if constexpr (std::is_floating_point_v<Out>) {
      for (const Arithmetic& step : arithmetic_) {
        const float factor = step.factor;
        const float mean = OfBand(step.mean, band, 0.0F);
        const float std = OfBand(step.std, band, 1.0F);
        for (size_t x = 0; x < width; ++x) to[x] = (to[x] * factor - mean) / std;
      }
    }
    for (size_t x = 0; fill_ && x < width; ++x) to[x] = columns[x] == kPadding ? fill : to[x];
  }
}

}  // namespace seekless::image
