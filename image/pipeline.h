// A transform, checked and compiled: from a stored image to its place in a batch.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "image/decoder.h"
#include "seekless/transforms.h"
#include "seekless/types.h"

namespace seekless::image {

struct OutputFormat {
  bool channels_last = false;
  std::optional<DataType> dtype;       // replaces the floating-point type that the transform ends in
  bool defer_normalization = false;    // where only ToTensor and Normalize remain, stop at uint8
  std::optional<double> reducing_gap;  // see Decoder::Render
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
  // One thread's scratch memory. Once it has grown, Run allocates nothing, except around the odd huge image.
  class Workspace {
   public:
    Workspace();
    ~Workspace();

   private:
    friend class Pipeline;
    struct Scratch;
    void FitTo(Size image);
    std::unique_ptr<Scratch> scratch_;
  };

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
  // The shape of each view. Throws UsageError if the steps cannot work on an image of this size.
  std::vector<Shape> Shapes(Size source) const;

  // Writes view i to outputs[i], which has room for shapes[i]. Throws CorruptDataError if the image cannot be decoded
  // or would give other shapes.
  void Run(const EncodedImage& image, const SampleKey& key, std::span<const Shape> shapes,
           std::span<std::byte* const> outputs, Workspace& workspace) const;

 private:
  struct Program;
  std::unique_ptr<const Program> program_;
};

}  // namespace seekless::image
