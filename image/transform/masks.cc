#include "image/transform/masks.h"

#include <algorithm>
#include <climits>
#include <numeric>
#include <optional>

#include "image/transform/padding.h"
#include "image/transform/sampling_grid.h"

namespace seekless::image {
namespace {

// The column or row of a move's input that shows at `position`, or nothing for constant padding.
std::optional<int> PositionBefore(const Move& move, bool is_row, int position) {
  const int length = is_row ? move.input.height : move.input.width;
  if (const auto* crop = std::get_if<CropMove>(&move.what)) {
    position += is_row ? crop->box.top : crop->box.left;
    if (crop->mode == transforms::PaddingMode::kConstant && (position < 0 || position >= length)) return std::nullopt;
    return RepeatedPosition(position, length, crop->mode);
  }
  if (const auto* resize = std::get_if<ResizeMove>(&move.what)) {
    return NearestBefore(position, length, is_row ? resize->size.height : resize->size.width,
                         resize->mask_filter.value_or(resize->filter));
  }
  const auto* flip = std::get_if<FlipMove>(&move.what);
  return flip && flip->is_vertical == is_row ? length - 1 - position : position;
}

// The least range that holds the positions which are not padding. It is empty if all are.
std::pair<int, int> RangeOf(std::span<const int32_t> positions) {
  std::pair<int, int> range = {INT_MAX, 0};
  for (const int32_t position : positions) {
    if (position >= 0) range = {std::min(range.first, position), std::max(range.second, position + 1)};
  }
  return range;
}

template <typename T>
T* RoomFor(std::vector<T>& buffer, size_t count, const MemoryClaim& claim) {
  if (claim) claim(count * sizeof(T));
  if (buffer.size() < count) buffer.resize(count);
  return buffer.data();
}

}  // namespace

int NearestBefore(int position, int before, int after, Interpolation filter) {
  if (before == after) return position;
  const float scale = static_cast<float>(before) / static_cast<float>(after);
  const float center = filter == Interpolation::kNearestExact ? 0.5f : 0;
  return std::min(static_cast<int>((static_cast<float>(position) + center) * scale), before - 1);
}

void MaskMover::Trace(const Stretch& stretch) {
  for (const bool is_row : {false, true}) {
    std::vector<int32_t>& positions = is_row ? rows_ : columns_;
    positions.resize(is_row ? stretch.output.height : stretch.output.width);
    std::iota(positions.begin(), positions.end(), 0);
    for (int i = static_cast<int>(stretch.moves.size()) - 1; i >= 0; --i) {
      for (int32_t& position : positions) {
        if (position >= 0) position = PositionBefore(stretch.moves[i], is_row, position).value_or(~i);
      }
    }
  }
}

template <typename Out, typename Pick>
void MaskMover::Gather(const Stretch& stretch, const Pick& pick, Out* out) const {
  const int32_t* const columns = columns_.data();
  const size_t width = columns_.size();
  const Pick local_pick = pick;  // which stores of bytes cannot alias
  for (size_t y = 0; y < rows_.size(); ++y, out += width) {
    const int32_t row = rows_[y];
    if (y > 0 && row == rows_[y - 1]) {
      std::copy_n(out - width, width, out);
      continue;
    }
    for (size_t x = 0; x < width; ++x) {
      const int32_t padded_by = ~std::min(row, columns[x]);  // where two moves padded, the later one
      out[x] = static_cast<Out>(padded_by < 0 ? local_pick(columns[x], row)
                                              : std::get<CropMove>(stretch.moves[padded_by].what).background.mask);
    }
  }
}

template <typename Out>
void MaskMover::Render(const MaskSource& source, const Stretch& stretch, const int32_t* before_warp, Out* out,
                       const MemoryClaim& claim) {
  Trace(stretch);
  if (stretch.warp) {
    const WarpMove& warp = std::get<WarpMove>(stretch.warp->what);
    const auto pick = [grid = SamplingGrid(warp, stretch.input), before_warp, fill = warp.background.mask](int x,
                                                                                                           int y) {
      const ptrdiff_t at = grid.At(x, y);
      return at < 0 ? fill : before_warp[at];
    };
    return Gather(stretch, pick, out);
  }
  const auto [left, right] = RangeOf(columns_);
  const auto [top, bottom] = RangeOf(rows_);
  const Box box = left < right && top < bottom ? Box{left, top, right, bottom} : Box{};
  uint8_t* const room = RoomFor(decoded_, PixelsOf(box.size()) * source.planes, claim);
  const Planes part = Planes::Dense(room, source.planes, box.size());
  if (box != Box{}) decoder_.Decode(source.tiles, stretch.input, box, part);
  const auto low_byte = [part, box](int x, int y) { return part.Row(0, y - box.top) + (x - box.left); };
  const auto narrow = [low_byte](int x, int y) -> int { return *low_byte(x, y); };
  const auto wide = [low_byte, part](int x, int y) { return *low_byte(x, y) | low_byte(x, y)[part.plane_stride] << 8; };
  source.planes == 1 ? Gather(stretch, narrow, out) : Gather(stretch, wide, out);
}

void MaskMover::Run(const MaskSource& source, const Geometry& geometry, std::byte* out, int out_bytes,
                    const MemoryClaim& claim) {
  const auto is_warp = [](const Move& move) { return std::holds_alternative<WarpMove>(move.what); };
  std::span<const Move> rest = geometry.moves();
  const Move* warp = nullptr;
  Size input = geometry.layout().size;
  const int32_t* before_warp = nullptr;
  for (size_t turn = 0;; ++turn) {
    const auto next_warp = std::find_if(rest.begin(), rest.end(), is_warp);
    if (next_warp == rest.end()) break;
    int32_t* const whole = RoomFor(between_warps_[turn % 2], PixelsOf(next_warp->input), claim);
    Render(source, {{rest.begin(), next_warp}, warp, input, next_warp->input}, before_warp, whole, claim);
    warp = &*next_warp;
    input = warp->input;
    before_warp = whole;
    rest = {next_warp + 1, rest.end()};
  }
  const Stretch last = {rest, warp, input, geometry.size()};
  if (out_bytes == 1) return Render(source, last, before_warp, reinterpret_cast<uint8_t*>(out), claim);
  if (out_bytes == 4) return Render(source, last, before_warp, reinterpret_cast<int32_t*>(out), claim);
  Render(source, last, before_warp, reinterpret_cast<int64_t*>(out), claim);
}

}  // namespace seekless::image
