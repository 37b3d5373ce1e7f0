#include "seekless/internal/sample_transform.h"

#include <fmt/core.h>

#include "format/index.h"
#include "image/pipeline.h"
#include "reader/decode/output.h"
#include "reader/decode/recycling_allocator.h"
#include "reader/decode/stored_image.h"

namespace seekless::internal {
namespace {

constexpr int64_t kMostPixelsToKeepScratchFor = 16 << 20;

std::vector<Images> RunOnOne(const image::Pipeline& pipeline, bool channels_last, const image::EncodedImage& image,
                             const image::SampleKey& key) {
  thread_local image::Pipeline::Workspace workspace;
  thread_local const std::shared_ptr<BatchAllocator> allocator = reader::MakeRecyclingAllocator(0);
  std::vector<Images> views;
  const auto place = [&](size_t, const Shape& shape) {
    Images& view = views.emplace_back(Images{nullptr, 1, shape, pipeline.dtype(), channels_last});
    view.data = allocator->Allocate(view.bytes());
    return view.data.get();
  };
  pipeline.Run(image, key, place, workspace);
  if (int64_t{image.size.width} * image.size.height > kMostPixelsToKeepScratchFor) workspace.FreeMemory();
  return views;
}

}  // namespace

SampleTransform::SampleTransform(const std::vector<Transform>& steps, bool channels_last)
    : pipeline_(std::make_shared<image::Pipeline>(
          steps, image::OutputFormat{.channels_last = channels_last, .allows_random_sizes = true})),
      channels_last_(channels_last) {}

bool SampleTransform::has_views() const { return pipeline_->has_views(); }

std::vector<Images> SampleTransform::Apply(const Pack& pack, int64_t id, std::span<const uint8_t> record,
                                           SampleDraws draws) const {
  const format::Index& index = pack.index();
  const uint32_t position = index.PositionOf(id);
  std::vector<uint8_t> buffer;
  std::vector<uint8_t> scratch;
  format::Record parsed;
  if (record.empty()) parsed = index.ReadRecord(position, buffer);
  try {
    if (!record.empty()) parsed = format::ParseRecordAt(record, index.lineage(), index.location(position));
    if (pipeline_->depends_on_source_size()) pipeline_->Shapes(parsed.size);  // for its refusal
    return RunOnOne(*pipeline_, channels_last_, reader::StoredImage(parsed, scratch),
                    {draws.seed, 0, parsed.id, draws.repeat});
  } catch (const CorruptDataError& error) {
    throw index.Damage(position, error.what());
  } catch (const UsageError& error) {
    reader::ThrowRefusal(parsed.path, parsed.size, error);
  }
}

// Behind a PPM header, pixels are an image like any other.
std::vector<Images> SampleTransform::Apply(Size size, std::span<const uint8_t> rgb, SampleDraws draws) const {
  if (pipeline_->depends_on_source_size()) pipeline_->Shapes(size);
  std::string file = fmt::format("P6 {} {} 255\n", size.width, size.height);
  file.append(reinterpret_cast<const char*>(rgb.data()), rgb.size());
  return RunOnOne(*pipeline_, channels_last_, {.codec = Codec::kPnm, .size = size, .data = format::AsBytes(file)},
                  {draws.seed, 1, 0, draws.repeat});
}

}  // namespace seekless::internal
