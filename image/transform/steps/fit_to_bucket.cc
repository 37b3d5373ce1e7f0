#include "image/transform/steps/fit_to_bucket.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "image/transform/step.h"
#include "seekless/error.h"
#include "seekless/internal/buckets.h"

namespace seekless::image {
namespace {

class FitToBucketStep final : public Step {
 public:
  FitToBucketStep(std::vector<Size> buckets, bool crops_at_random)
      : Step("buckets"), buckets_(std::move(buckets)), crops_at_random_(crops_at_random) {
    if (buckets_.empty()) Refuse("give at least one size");
    internal::CheckBuckets(buckets_);
  }

  void Check(Signature& image) const override {
    NeedResizable(image, kFilter);
    for (Size& size : image.sizes) size = BucketOf(size);
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const Geometry& geometry = canvas.geometry();
    const Size bucket = BucketOf(geometry.size());
    const Size covering = internal::CoveringSize(bucket, geometry.size());
    const Size size = geometry.OnGrid(WholeSize(covering.width, covering.height));
    Make(ResizeMove{size, kFilter}, canvas);
    const Size excess = {std::max(size.width - bucket.width, 0), std::max(size.height - bucket.height, 0)};
    const int top = crops_at_random_ ? draws.Below(excess.height + 1) : RoundToEven(excess.height / 2.0);
    const int left = crops_at_random_ ? draws.Below(excess.width + 1) : RoundToEven(excess.width / 2.0);
    Make(CropMove{geometry.ShiftedToGrid({left, top, left + bucket.width, top + bucket.height})}, canvas);
  }

 private:
  static constexpr Interpolation kFilter = Interpolation::kBilinear;

  Size BucketOf(Size image) const { return buckets_[internal::NearestBucket(buckets_, image)]; }

  std::vector<Size> buckets_;
  bool crops_at_random_;
};

}  // namespace

bool StartsWithFitToBucket(const std::vector<Transform>& steps) {
  return !steps.empty() && dynamic_cast<const FitToBucketStep*>(&steps.front().step()) != nullptr;
}

Box BucketCropOf(const Geometry& geometry) { return std::get<CropMove>(geometry.moves()[1].what).box; }

}  // namespace seekless::image

namespace seekless::internal {

void CheckBuckets(std::span<const Size> buckets) {
  if (buckets.size() > kMaxBuckets) {
    throw UsageError(fmt::format("there are {} buckets, but the limit is {}", buckets.size(), kMaxBuckets));
  }
  const auto describe = [](Size size) { return fmt::format("(height {}, width {})", size.height, size.width); };
  std::map<std::pair<int, int>, Size> by_ratio;
  for (const Size bucket : buckets) {
    if (std::min(bucket.width, bucket.height) < 1 || std::max(bucket.width, bucket.height) > image::kMaxStepSide) {
      throw UsageError(fmt::format("the bucket {} needs sides from 1 to {}", describe(bucket), image::kMaxStepSide));
    }
    const int divisor = std::gcd(bucket.width, bucket.height);
    const auto [earlier, is_new] = by_ratio.try_emplace({bucket.width / divisor, bucket.height / divisor}, bucket);
    if (is_new) continue;
    throw UsageError(
        fmt::format("the buckets {} and {} have the same aspect ratio, so no image would go to the second. Remove one, "
                    "or use a loader for each resolution",
                    describe(earlier->second), describe(bucket)));
  }
}

// Whole numbers make the choice the same on every machine.
size_t NearestBucket(std::span<const Size> buckets, Size image) {
  size_t nearest = 0;
  __uint128_t nearest_larger = 1;  // the factor is larger / smaller, which starts as infinite
  __uint128_t nearest_smaller = 0;
  for (size_t i = 0; i < buckets.size(); ++i) {
    const auto wide = static_cast<uint64_t>(int64_t{image.width} * buckets[i].height);
    const auto high = static_cast<uint64_t>(int64_t{image.height} * buckets[i].width);
    const uint64_t larger = std::max(wide, high);
    const uint64_t smaller = std::min(wide, high);
    if (larger * nearest_smaller >= nearest_larger * smaller) continue;
    nearest = i;
    nearest_larger = larger;
    nearest_smaller = smaller;
  }
  return nearest;
}

Size CoveringSize(Size bucket, Size image) {
  const auto covering = [](int side, int64_t times, int64_t over, int least) {
    const int64_t scaled = (2 * times * side + over) / std::max<int64_t>(2 * over, 1);
    return static_cast<int>(std::clamp<int64_t>(scaled, least, INT32_MAX));
  };
  return {covering(image.width, bucket.height, image.height, bucket.width),
          covering(image.height, bucket.width, image.width, bucket.height)};
}

Transform FitToBucket(std::vector<Size> buckets, bool crops_at_random) {
  return image::MakeTransform<image::FitToBucketStep>(std::move(buckets), crops_at_random);
}

}  // namespace seekless::internal
