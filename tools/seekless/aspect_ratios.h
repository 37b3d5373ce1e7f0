// What `seekless info` says about the shapes of a pack's images, and about how they would fill some buckets.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/json_output.h"
#include "seekless/types.h"

namespace seekless::tools {

// Each text is HEIGHTxWIDTH. Throws UsageError for any other, and for buckets that a loader would refuse.
std::vector<Size> ParseBuckets(const std::vector<std::string>& texts);

// How many of the images are nearest to each of the usual aspect ratios.
std::string AspectRatiosText(std::span<const Size> images);
Json AspectRatiosJson(std::span<const Size> images);

// There is at least one bucket.
void PrintBuckets(std::span<const Size> buckets, std::span<const Size> images);
Json BucketsJson(std::span<const Size> buckets, std::span<const Size> images);

}  // namespace seekless::tools
