// Aspect-ratio buckets: which one an image goes to, and the step that makes it fit.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "seekless/transforms.h"
#include "seekless/types.h"

namespace seekless::internal {

inline constexpr size_t kMaxBuckets = 4096;

// Throws UsageError for too many buckets, for an impossible size, and for two with the same aspect ratio.
void CheckBuckets(std::span<const Size> buckets);

// The place of the bucket whose aspect ratio differs from the image's by the smallest factor, which is the one that
// crops the least. The first wins a tie. Saved states depend on this choice, so it never changes.
size_t NearestBucket(std::span<const Size> buckets, Size image);

// The smallest size with the image's aspect ratio, to the nearest pixel, that covers the bucket.
Size CoveringSize(Size bucket, Size image);

// Resizes an image to cover its bucket, and crops it to that, at random or in the centre. It must be the first step.
Transform FitToBucket(std::vector<Size> buckets, bool crops_at_random);

}  // namespace seekless::internal
