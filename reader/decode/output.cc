#include "reader/decode/output.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "seekless/text.h"

namespace seekless::reader {
namespace {

constexpr Size kAnySourceSize{256, 256};

std::string DescribeImage(const format::Details& image) {
  return fmt::format("{} ({} x {})", Printable(image.path), image.size.width, image.size.height);
}

std::vector<Shape> ShapesOf(const image::Pipeline& pipeline, const format::Details& image) {
  try {
    return pipeline.Shapes(image.size);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("the transform cannot work on {}: {}", DescribeImage(image), error.what()));
  }
}

std::vector<Shape> CommonShapes(const image::Pipeline& pipeline, const Selection& selection) {
  const format::Index& index = selection.index();
  std::set<std::pair<int, int>> sizes_seen;
  std::vector<format::Details> shard_details;
  uint32_t shard_begin = 0;
  format::Details first;
  std::vector<Shape> shapes;
  for (const uint32_t position : selection.positions()) {
    if (position >= shard_begin + shard_details.size()) {
      const uint32_t shard = index.ShardOf(position);
      shard_begin = index.shard_starts()[shard];
      shard_details = index.ReadDetails(shard);
    }
    const format::Details& image = shard_details[position - shard_begin];
    if (!sizes_seen.emplace(image.size.width, image.size.height).second) continue;
    if (shapes.empty()) {
      first = image;
      shapes = ShapesOf(pipeline, image);
    } else if (ShapesOf(pipeline, image) != shapes) {
      throw UsageError(fmt::format(
          "{} and {} come out in different sizes, so they cannot share a batch. Add a step that fixes the size, such "
          "as RandomResizedCrop or CenterCrop, or read the files with decode=False",
          DescribeImage(first), DescribeImage(image)));
    }
  }
  return shapes;
}

}  // namespace

Output::Output(const Selection& selection, const ReaderOptions& options, const std::vector<Transform>& transform)
    : channels_last(options.channels_last) {
  if (!options.decode) {
    if (transform.empty() && !options.dtype && !options.channels_last && !options.reducing_gap) return;
    throw UsageError(
        "decode=False delivers the stored files, so it takes no transform, dtype, channels_last or reducing_gap");
  }
  pipeline.emplace(transform, image::OutputFormat{options.channels_last, options.dtype, options.defer_normalization,
                                                  options.reducing_gap});
  shapes = pipeline->depends_on_source_size() ? CommonShapes(*pipeline, selection) : pipeline->Shapes(kAnySourceSize);
}

}  // namespace seekless::reader
