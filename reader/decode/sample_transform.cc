#include "seekless/internal/sample_transform.h"

#include <utility>

#include "format/index.h"
#include "reader/decode/output.h"
#include "reader/decode/recycling_allocator.h"
#include "reader/decode/sample_writer.h"
#include "reader/decode/stored_image.h"

namespace seekless::internal {
namespace {

TransformedSample RunOnOne(const reader::Output& output, const format::Record& record, const image::SampleKey& key) {
  thread_local auto scratch = std::make_unique<reader::DecodeScratch>();
  thread_local const std::shared_ptr<BatchAllocator> allocator = reader::MakeRecyclingAllocator(0);
  if (output.pipeline && output.pipeline->depends_on_source_size()) {
    output.pipeline->Shapes(record.size);  // for its refusal
  }
  reader::BatchArrays arrays(output, 1, [](size_t bytes, const Shape&) { return allocator->Allocate(bytes); });
  const image::MemoryClaim unbounded = [](uint64_t) {};
  reader::SampleWriter({output, arrays, 0, *scratch, unbounded, *allocator}, record)
      .Write(reader::StoredImage(record, scratch->file), key);
  if (image::PixelsOf(record.size) > reader::kMostPixelsToKeepScratchFor)
    scratch = std::make_unique<reader::DecodeScratch>();
  return {std::move(arrays.views), std::move(arrays.targets), record.size};
}

}  // namespace

SampleTransform::SampleTransform(Pack pack, const std::optional<std::vector<Transform>>& steps,
                                 std::span<const std::string> targets, bool channels_last,
                                 std::optional<PixelMode> pixels)
    : output_(std::make_shared<reader::Output>(std::move(pack), targets, steps, channels_last, pixels)) {}

bool SampleTransform::has_views() const { return output_->pipeline && output_->pipeline->has_views(); }

bool SampleTransform::ends_in_bfloat16() const { return output_->dtype() == DataType::kBfloat16; }

TransformedSample SampleTransform::Apply(int64_t id, std::span<const uint8_t> record, SampleDraws draws) const {
  const format::Index& index = output_->pack.index();
  const uint32_t position = index.PositionOf(id);
  std::vector<uint8_t> buffer;
  format::Record parsed;
  if (record.empty()) parsed = index.ReadRecord(position, buffer);
  try {
    if (!record.empty()) parsed = index.ParseAt(position, record);
    return RunOnOne(*output_, parsed, {draws.seed, 0, draws.first_id + parsed.id, draws.repeat});
  } catch (const CorruptDataError& error) {
    throw index.Damage(position, error.what());
  } catch (const UsageError& error) {
    reader::ThrowRefusal(parsed.path, parsed.size, error);
  }
}

}  // namespace seekless::internal
