#include "converter/decoding_time.h"

#include <algorithm>

#include "converter/prepare.h"

namespace seekless::converter {
namespace {

// The nanoseconds that RandomResizedCrop(224) takes, for each byte of the file and each pixel of the whole image. They
// are rounded from photographs on one machine, so only their ratios mean anything.
struct DecodingRate {
  double per_byte = 0;
  double per_pixel = 0;
};

constexpr DecodingRate kWithEntryPoints{2, 0.3};
constexpr DecodingRate kInTiles{0, 3};
constexpr double kNanosecondsToResize = 50'000;

DecodingRate RateOffFastPath(Codec codec) {
  if (codec == Codec::kJpeg) return {13, 0.5};
  if (codec == Codec::kPng) return {3, 3.5};
  if (codec == Codec::kWebp) return {15, 9};
  return {1, 2};
}

double SecondsAt(DecodingRate rate, const format::Details& sample) {
  const auto pixels = static_cast<double>(image::PixelsOf(sample.size));
  return 1e-9 * (kNanosecondsToResize + rate.per_byte * sample.file_bytes + rate.per_pixel * pixels);
}

}  // namespace

void AddToEstimate(const format::Details& sample, DecodingEstimate& estimate) {
  if (sample.has_entry_points || sample.codec >= Codec::kTiles) {
    estimate.seconds += SecondsAt(sample.has_entry_points ? kWithEntryPoints : kInTiles, sample);
    return;
  }
  const double seconds = SecondsAt(RateOffFastPath(sample.codec), sample);
  estimate.seconds += seconds;
  ++estimate.slow_samples;
  estimate.slow_seconds += seconds;
  if (sample.codec == Codec::kJpeg) estimate.saved_by_rewriting += seconds - SecondsAt(kWithEntryPoints, sample);
  if (GainsFromTiles(sample.codec)) estimate.saved_by_tiling += std::max(seconds - SecondsAt(kInTiles, sample), 0.0);
}

}  // namespace seekless::converter
