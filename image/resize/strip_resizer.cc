#include "image/resize/strip_resizer.h"

#include <bit>

#include "image/resize/kernels.h"

namespace seekless::image {

void StripResizer::Start(const Axis& across, const Axis& down, bool flip, const Planes& out) {
  out_ = out;
  flip_ = flip;
  next_output_ = 0;
  only_copies_ = across.in_size == across.out_size && down.in_size == down.out_size;
  if (only_copies_) return;

  // Each axis is forgotten while it changes, in case memory runs out half-way.
  if (down != down_) {
    down_ = {};
    rows_.Compute(down);
    down_ = down;
  }
  const bool may_use_dots = rows_.max_taps() <= DotFilter::kMostTapsDown;
  if (across != across_ || flip != plan_flips_ || (uses_dots_ && !may_use_dots)) {
    across_ = {};
    columns_.Compute(across);
    uses_dots_ = may_use_dots && dots_.Plan(columns_, Reach(across).first, flip);
    if (!uses_dots_) plan_.Compute(columns_, Reach(across).first, flip);
    across_ = across;
    plan_flips_ = flip;
  }
  next_input_ = Reach(down).first;
  PrepareRing();
}

void StripResizer::PrepareRing() {
  const size_t rows = std::bit_ceil<size_t>(rows_.max_taps());
  const size_t row_octets = static_cast<size_t>(out_.channels) * (uses_dots_ ? dots_.octets() : plan_.octets);
  if (ring_.size() <= rows * row_octets) ring_.resize(rows * row_octets + 1);
  const size_t to_cache_line = reinterpret_cast<uintptr_t>(ring_.data()) / sizeof(Octet) % 2;
  ring_mask_ = static_cast<int>(rows - 1);
  ring_rows_.resize(2 * rows);
  for (size_t i = 0; i < rows; ++i) ring_rows_[i] = ring_rows_[rows + i] = &ring_[to_cache_line + i * row_octets];
}

void StripResizer::Feed(const Planes& strip) {
  Planes fed = out_;
  fed.channels = strip.channels;
  const int first_output = next_output_;
  if (only_copies_) {
    Copy(strip, fed);
  } else {
    Filter(strip, fed);
  }
  if (strip.channels == out_.channels) return;
  const Planes written = out_.Crop({0, first_output, out_.width, next_output_});
  Planes first_plane = written;
  first_plane.plane_stride = 0;
  Planes other_planes = written;
  other_planes.data = written.Row(1, 0);
  --other_planes.channels;
  CopyPlanes(first_plane, false, other_planes);
}

void StripResizer::Copy(const Planes& strip, const Planes& out) {
  CopyPlanes(strip, flip_, out.Crop({0, next_output_, out.width, next_output_ + strip.height}));
  next_output_ += strip.height;
}

void StripResizer::Filter(const Planes& strip, const Planes& out) {
  for (int y = 0; y < strip.height && next_output_ < out.height; ++y) {
    const int input = next_input_++;
    if (input < rows_.taps(next_output_).first) continue;
    if (uses_dots_) {
      dots_.Across(strip, y, ring_rows_[(input - 1) & ring_mask_], ring_rows_[input & ring_mask_]);
    } else {
      FilterAcross(plan_, strip, y, ring_rows_[input & ring_mask_]);
    }
    for (; next_output_ < out.height && rows_.taps(next_output_).end() <= next_input_; ++next_output_) {
      const Taps taps = rows_.taps(next_output_);
      (uses_dots_ ? DotFilter::Down : FilterDown)(
          {&ring_rows_[taps.first & ring_mask_], static_cast<size_t>(taps.count)}, rows_.weights(next_output_), out,
          next_output_);
    }
  }
}

}  // namespace seekless::image
