#include "reader/cuda/normalize_job.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "image/transform/output.h"
#include "seekless/error.h"

namespace seekless::cuda::internal {
namespace {

void CheckNormalizable(const Images& images, const Normalization& normalization) {
  if (images.dtype != DataType::kUint8 || normalization.dtype == DataType::kUint8) {
    throw UsageError(
        "Upload: a Normalization turns uint8 images into floating point. Pass the Batch's "
        "deferred_normalization(), or none.");
  }
  const Shape& shape = images.shape;
  if (shape.channels > static_cast<int>(kMaxChannels) || shape.elements() > std::numeric_limits<int32_t>::max()) {
    throw UsageError(
        fmt::format("Upload: cannot normalise images of {} x {} x {}: the limits are 3 channels and 2^31 "
                    "elements",
                    shape.channels, shape.height, shape.width));
  }
  for (int c = 0; c < shape.channels; ++c) {
    if (!std::isfinite(normalization.mean[c]) || !std::isfinite(1 / normalization.std[c])) {
      throw UsageError(fmt::format("Upload: cannot normalise channel {} with mean {} and std {}", c,
                                   normalization.mean[c], normalization.std[c]));
    }
  }
}

// Has the decode pool's own code convert an image in which every channel counts from 0 to 255.
template <typename Bits>
void FillTable(const Normalization& normalization, NormalizeJob& job) {
  image::PlaneBuffer buffer;
  const image::Planes ramps = buffer.Reset(kMaxChannels, {.width = kByteValues, .height = 1});
  std::iota(ramps.data, ramps.data + kTableEntries, uint8_t{0});

  image::ValueMap values{.dtype = normalization.dtype, .scale = image::ValueMap::Scale::kDivide};
  std::copy_n(normalization.mean, job.channels, values.mean.begin());
  std::copy_n(normalization.std, job.channels, values.std.begin());
  Bits results[kTableEntries];
  image::WriteImage(ramps, values, {.data = reinterpret_cast<std::byte*>(results), .dtype = normalization.dtype});
  std::copy_n(results, kTableEntries, job.table);
}

}  // namespace

NormalizeJob PlanNormalization(const Images& images, const Normalization& normalization) {
  CheckNormalizable(images, normalization);
  const Shape& shape = images.shape;
  NormalizeJob job{.images = images.count,
                   .elements_per_image = static_cast<uint32_t>(shape.elements()),
                   .channels = static_cast<uint32_t>(shape.channels),
                   .channel_stride = images.channels_last ? 1 : static_cast<uint32_t>(shape.height * shape.width),
                   .output_bytes = static_cast<uint32_t>(ElementBytes(normalization.dtype))};
  if (job.output_bytes == sizeof(uint32_t)) {
    FillTable<uint32_t>(normalization, job);
  } else {
    FillTable<uint16_t>(normalization, job);
  }
  return job;
}

}  // namespace seekless::cuda::internal
