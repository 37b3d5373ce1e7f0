#include "seekless/aspect_ratios.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string_view>

#include "common/units.h"
#include "seekless/error.h"
#include "seekless/internal/buckets.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

constexpr Size kUsualRatios[] = {{1, 3}, {1, 2}, {9, 16}, {2, 3}, {3, 4}, {1, 1},
                                 {4, 3}, {3, 2}, {16, 9}, {2, 1}, {3, 1}};

struct Filling {
  Size bucket;
  uint64_t samples = 0;
  uint64_t enlarged = 0;  // images that are smaller than the bucket
  double cropped = 0;     // the mean share of an image that the crop removes
};

std::vector<Filling> Fill(std::span<const Size> buckets, std::span<const Size> images) {
  std::vector<Filling> fillings;
  for (const Size bucket : buckets) fillings.push_back({bucket});
  for (const Size image : images) {
    Filling& filling = fillings[internal::NearestBucket(buckets, image)];
    const Size bucket = filling.bucket;
    const Size resized = internal::CoveringSize(bucket, image);
    ++filling.samples;
    filling.enlarged += image.width < bucket.width || image.height < bucket.height;
    filling.cropped += 1 - 1.0 * bucket.width * bucket.height / resized.width / resized.height;
  }
  for (Filling& filling : fillings) filling.cropped /= std::max<uint64_t>(filling.samples, 1);
  return fillings;
}

double Percent(uint64_t part, uint64_t whole) { return 100.0 * part / std::max<uint64_t>(whole, 1); }

std::string RatioText(Size ratio) { return fmt::format("{}:{}", ratio.width, ratio.height); }

bool ParseSide(std::string_view text, int& side) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), side);
  return error == std::errc() && end == text.data() + text.size();
}

}  // namespace

std::vector<Size> ParseBuckets(const std::vector<std::string>& texts) {
  std::vector<Size> buckets;
  for (const std::string_view text : texts) {
    const size_t x = text.find('x');
    Size& bucket = buckets.emplace_back();
    if (x == text.npos || !ParseSide(text.substr(0, x), bucket.height) ||
        !ParseSide(text.substr(x + 1), bucket.width)) {
      throw UsageError(fmt::format("--buckets has \"{}\", but takes a list of HEIGHTxWIDTH, such as 1024x1024,896x1152",
                                   Printable(text)));
    }
  }
  internal::CheckBuckets(buckets);
  return buckets;
}

std::string AspectRatiosText(std::span<const Size> images) {
  std::string text;
  for (const Filling& filling : Fill(kUsualRatios, images)) {
    if (filling.samples == 0) continue;
    text +=
        fmt::format("{}{} at {}", text.empty() ? "" : ", ", FormatCount(filling.samples), RatioText(filling.bucket));
  }
  return text + " (the nearest width:height)";
}

Json AspectRatiosJson(std::span<const Size> images) {
  Json counts = Json::object();
  for (const Filling& filling : Fill(kUsualRatios, images)) counts[RatioText(filling.bucket)] = filling.samples;
  return counts;
}

void PrintBuckets(std::span<const Size> buckets, std::span<const Size> images) {
  fmt::print("\nHeight   Width      Samples    Share   Cropped away   Enlarged\n");
  for (const Filling& filling : Fill(buckets, images)) {
    fmt::print("{:>6}{:>8}{:>13}{:>8.1f}%{:>14.1f}%{:>11}\n", filling.bucket.height, filling.bucket.width,
               FormatCount(filling.samples), Percent(filling.samples, images.size()), 100 * filling.cropped,
               FormatCount(filling.enlarged));
  }
}

Json BucketsJson(std::span<const Size> buckets, std::span<const Size> images) {
  Json list = Json::array();
  for (const Filling& filling : Fill(buckets, images)) {
    list.push_back({{"height", filling.bucket.height},
                    {"width", filling.bucket.width},
                    {"samples", filling.samples},
                    {"cropped_share", filling.cropped},
                    {"enlarged", filling.enlarged}});
  }
  return list;
}

}  // namespace seekless::tools
