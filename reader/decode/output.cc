#include "reader/decode/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "image/transform/steps/fit_to_bucket.h"
#include "seekless/internal/buckets.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/internal/wording.h"

namespace seekless::reader {
namespace {

constexpr Size kAnySourceSize{256, 256};

std::vector<Shape> ShapesOf(const image::Pipeline& pipeline, const format::Details& image) {
  try {
    return pipeline.Shapes(image.size);
  } catch (const UsageError& error) {
    ThrowRefusal(image.path, image.size, error);
  }
}

// Nothing if they differ, and may.
std::vector<Shape> CommonShapes(const image::Pipeline& pipeline, const Selection& selection, bool may_differ) {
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
    if (sizes_seen.size() == 1) {
      first = image;
      shapes = ShapesOf(pipeline, image);
    } else if (ShapesOf(pipeline, image) != shapes) {
      shapes.clear();
      if (may_differ) continue;
      throw UsageError(
          fmt::format("{} and {} come out in different sizes, so they cannot share a batch. Add a step that fixes the "
                      "size, such as RandomResizedCrop or CenterCrop. To keep each image's own size, use batch_size=1 "
                      "or {}. To get the files undecoded, use {}",
                      DescribeImage(first.path, first.size), DescribeImage(image.path, image.size),
                      internal::Setting("stack", false), internal::Setting("decode", false)));
    }
  }
  return shapes;
}

// An image of a bucket's own size stands for all that go to it. Nothing if the draws decide any of the shapes.
std::vector<std::vector<Shape>> ShapesByBucket(const image::Pipeline& pipeline, std::span<const Size> buckets) {
  std::vector<std::vector<Shape>> shapes;
  for (const Size bucket : buckets) shapes.push_back(ShapesOf(pipeline, {.path = "a bucket's images", .size = bucket}));
  if (std::ranges::any_of(shapes, [](const std::vector<Shape>& each) { return each.empty(); })) shapes.clear();
  return shapes;
}

void CheckCropIsKnown(std::span<const ChosenField> fields, const std::vector<Transform>& steps) {
  if (std::ranges::count(fields, BuiltIn::kCropTopLeft, &ChosenField::built_in) == 0) return;
  if (image::StartsWithFitToBucket(steps)) return;
  throw UsageError(
      "the target crop_top_left says where an image was cropped to its bucket, so it needs a loader that has buckets "
      "and decodes. One bucket gives all images one size");
}

}  // namespace

Output::Output(const Selection& selection, const ReaderOptions& options, const std::vector<Transform>& transform)
    : pack(selection.pack()),
      fields(ChooseFields(pack, options.targets)),
      followers(FollowersAmong(fields)),
      channels_last(options.channels_last),
      pixels(options.pixels) {
  std::vector<Transform> steps = transform;
  if (options.decode && !options.buckets.empty()) {
    steps.insert(steps.begin(), internal::FitToBucket(options.buckets, options.shuffle));
  }
  CheckCropIsKnown(fields, steps);
  if (!options.decode) {
    if (transform.empty() && !options.dtype && !options.channels_last && !options.reducing_gap) return;
    throw UsageError(internal::Setting("decode", false) +
                     " delivers the stored files, so it takes no transform, dtype, channels_last or reducing_gap");
  }
  const bool alone = options.batch_size == 1 || !options.stack;
  // What is deferred is done to the views alone, and second images must end like them.
  const bool defers = options.defer_normalization && !followers.second_images;
  const bool is_stored = pixels == PixelMode::kStored;
  pipeline.emplace(
      steps, image::OutputFormat{options.channels_last, options.dtype, defers, options.reducing_gap, alone, followers,
                                 pixels, is_stored ? std::optional(FindStoredType(selection)) : std::nullopt});
  if (options.buckets.empty()) {
    shapes = pipeline->depends_on_source_size() ? CommonShapes(*pipeline, selection, alone)
                                                : pipeline->Shapes(kAnySourceSize);
  } else {
    bucket_shapes = ShapesByBucket(*pipeline, options.buckets);
    if (!bucket_shapes.empty()) shapes = bucket_shapes.front();
  }
  if (!options.stack || (alone && (followers.second_images || is_stored))) shapes.clear();
  if (followers.second_images && !shapes.empty()) ExamineSecondImages(selection, pixels, fields);
}

Output::Output(Pack of, std::span<const std::string> targets, const std::optional<std::vector<Transform>>& transform,
               bool is_channels_last, std::optional<PixelMode> pixel_mode)
    : pack(std::move(of)),
      fields(ChooseFields(pack, targets)),
      followers(FollowersAmong(fields)),
      channels_last(is_channels_last),
      pixels(pixel_mode) {
  CheckCropIsKnown(fields, transform.value_or(std::vector<Transform>()));
  if (!transform) return;
  pipeline.emplace(
      *transform,
      image::OutputFormat{
          .channels_last = channels_last, .allows_random_sizes = true, .followers = followers, .pixels = pixels});
}

size_t Output::FixedArrayCount() const {
  size_t count = shapes.size();
  for (const ChosenField& chosen : fields) {
    count += internal::About(chosen.field.kind).is_picture() ? shapes.size() : !chosen.field.dtype.empty();
  }
  return count;
}

}  // namespace seekless::reader
