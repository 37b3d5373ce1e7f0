// Decodes one record, with the fields that were asked for, into its place in a batch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "format/record.h"
#include "reader/decode/output.h"
#include "reader/decode/sample_memory.h"
#include "seekless/batch.h"

namespace seekless::reader {

// Gives the memory for one of a batch's arrays. `shape` is that of its images, if it has any, for a message.
using AllocateBuffer = std::function<std::shared_ptr<std::byte>(size_t bytes, const Shape& shape)>;

// A batch's arrays in the making. Those whose shapes vary get their memory from the SampleWriter.
struct BatchArrays {
  BatchArrays(const Output& output, size_t count, const AllocateBuffer& allocate, size_t bucket = 0);
  BatchArrays() = default;

  // Once every sample is written, this moves Target::arrays into Target::values where it can.
  void StackWhereShapesAgree(const AllocateBuffer& allocate);

  size_t count = 0;
  std::vector<Images> views;
  std::vector<Target> targets;
};

// Calls `visit(data, bytes, shape)` for each of the buffers that hold pixels.
template <typename Visit>
void ForEachPixelBuffer(BatchArrays& arrays, const Visit& visit) {
  for (Images& view : arrays.views) visit(view.data, view.bytes(), view.shape);
  for (Target& target : arrays.targets) {
    for (Images& view : target.images) visit(view.data, view.bytes(), view.shape);
    for (Values& masks : target.masks) {
      visit(masks.data, masks.bytes, Shape{1, static_cast<int>(masks.shape[1]), static_cast<int>(masks.shape[2])});
    }
  }
}

// Threads may write to different places of one batch at once. A place may be written again, after damage.
class SampleWriter {
 public:
  struct Context {
    const Output& output;
    BatchArrays& batch;
    size_t place;
    DecodeScratch& scratch;
    const image::MemoryClaim& claim;
    BatchAllocator& own_allocator;  // for shapes that vary
  };

  SampleWriter(const Context& context, const format::Record& record)
      : context_(context), record_(record), values_(context.output.pack.index().ValuesOf(record.id)) {}

  // Without a pipeline it leaves `image` alone, and the fields are as stored. Throws as Pipeline::Run does.
  void Write(const image::EncodedImage& image, const image::SampleKey& key);

 private:
  format::Bytes StoredValue(const ChosenField& chosen) const;
  size_t SlotOf(size_t view) const { return view * context_.batch.count + context_.place; }
  image::Layout ReadFields();
  uint8_t* RowOf(const Target& target) const;
  void WritePair(int64_t first, int64_t second, const Target& target) const;
  void Follow(size_t view, const image::Geometry& geometry);
  void WriteMask(const ChosenField& chosen, size_t view, const image::Geometry& geometry, Target& target);
  void WriteSecondImage(const ChosenField& chosen, const image::Layout& layout, const image::SampleKey& key,
                        Target& target);
  DataType DtypeOf(const image::EncodedImage& image, const image::Pipeline& pipeline,
                   const std::vector<Images>& views) const;
  std::byte* PlaceOf(std::vector<Images>& views, size_t view, const Shape& shape, DataType dtype);
  std::shared_ptr<std::byte> Allocate(size_t bytes);

  const Context context_;
  const format::Record& record_;
  const format::FieldValues& values_;
};

}  // namespace seekless::reader
