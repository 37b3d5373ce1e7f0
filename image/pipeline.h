// A transform, checked and compiled: from a stored image to its place in a batch.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "image/decoder.h"
#include "image/transform/canvas.h"
#include "seekless/transforms.h"
#include "seekless/types.h"

namespace seekless::image {

struct OutputFormat {
  bool channels_last = false;
  std::optional<DataType> dtype;       // replaces the floating-point type that the transform ends in
  bool defer_normalization = false;    // where only ToTensor and Normalize remain, stop at uint8
  std::optional<double> reducing_gap;  // see Decoder::Render
  bool allows_random_sizes = false;    // otherwise, steps that may end in one size or another are refused
};

// All that a sample's random draws depend on.
struct SampleKey {
  uint64_t seed = 0;
  uint64_t epoch = 0;
  uint64_t id = 0;
  uint64_t repeat = 0;
};

// Immutable, so threads share it.
class Pipeline {
 public:
  // One thread's scratch memory. Once it has grown, Run allocates nothing.
  class Workspace {
   public:
    Workspace();
    ~Workspace();

    void FreeMemory();

   private:
    friend class Pipeline;
    struct Scratch;
    std::unique_ptr<Scratch> scratch_;
  };

  // Returns the memory that a view of this shape is written to.
  using Placer = std::function<std::byte*(size_t view, const Shape& shape)>;

  // Throws UsageError for steps, or an order of them, that cannot work.
  Pipeline(const std::vector<Transform>& steps, const OutputFormat& format);
  ~Pipeline();

  // Whether the steps hold Views, even with a single view.
  bool has_views() const;
  // The type of the values that Run writes.
  DataType dtype() const;
  // What is left to do for each view, or nothing where Run does it all.
  std::span<const Normalization> deferred() const;

  // False if every source size gives the same shapes and none can fail.
  bool depends_on_source_size() const;
  // The shape of each view, or nothing where the draws decide. Throws UsageError if the steps cannot work on an image
  // of this size.
  std::vector<Shape> Shapes(Size source) const;

  // Writes the views in order. Throws CorruptDataError if the image cannot be decoded, and UsageError if it is sound
  // but the steps cannot work on it.
  void Run(const EncodedImage& image, const SampleKey& key, const Placer& place, Workspace& workspace,
           const MemoryClaim& claim = {}) const;

 private:
  struct Program;
  std::unique_ptr<const Program> program_;
};

}  // namespace seekless::image
