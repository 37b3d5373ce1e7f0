#include "image/jpeg/progressive_decoder.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>

#include "image/jpeg/idct.h"

namespace seekless::image {

YccRegion* ProgressiveDecoder::Decode(std::span<const uint8_t> file, Size size, const Box& box) {
  const std::optional<Frame> frame = ParseProgressiveFrame(file, scans_);
  if (!frame || frame->size != size) return nullptr;
  region_.Reset(*frame, box, /*reduction=*/1);
  ClearCoefficients(*frame);
  for (const Scan& scan : scans_) {
    if (!DecodeScan(*frame, scan, coefficients_, unstuffed_)) return nullptr;
  }
  return Transform(*frame) ? &region_ : nullptr;
}

void ProgressiveDecoder::ClearCoefficients(const Frame& frame) {
  size_t total = kPairCoefficients;  // the inverse DCT may read a pair beyond a band
  for (int c = 0; c < frame.components; ++c) {
    ComponentCoefficients& component = coefficients_[c];
    component.kept = region_.blocks(c);
    component.band_coefficients = ptrdiff_t{kPairCoefficients} * DivideRoundingUp(component.kept.width(), 2);
    total += component.band_coefficients * component.kept.height();
    const int columns = c == 0 ? DivideRoundingUp(frame.size.width, kBlockSide) : frame.mcu_columns();
    component.read = {columns, component.kept.bottom};
    component.nonzero.assign(PixelsOf(component.read), 0);
  }
  constexpr size_t kAlignment = alignof(PairQuantization);
  bands_.assign(total + kAlignment / sizeof(int16_t), 0);
  void* start = bands_.data();
  size_t room = bands_.size() * sizeof(int16_t);
  auto* next = static_cast<int16_t*>(std::align(kAlignment, total * sizeof(int16_t), start, room));
  for (int c = 0; c < frame.components; ++c) {
    coefficients_[c].bands = next;
    next += coefficients_[c].band_coefficients * coefficients_[c].kept.height();
  }
}

bool ProgressiveDecoder::Transform(const Frame& frame) {
  for (int c = 0; c < frame.components; ++c) {
    if (std::ranges::max(frame.component[c].quantization) > std::numeric_limits<int16_t>::max()) return false;
    PairQuantization quantization;
    quantization.Assign(frame.component[c]);
    const Box& kept = coefficients_[c].kept;
    for (int row = kept.top; row < kept.bottom; ++row) {
      int16_t* const band = coefficients_[c].Block(kept.left, row);
      if (!HasOrdinaryEnergy(band, kept.width(), quantization.factors)) return false;
      InverseDct(band, /*blocks=*/0, 0, kept.width(), quantization, kBlockSide,
                 region_.Sample(c, kept.left * kBlockSide, row * kBlockSide), region_.stride(c));
    }
  }
  return true;
}

}  // namespace seekless::image
