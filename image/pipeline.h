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
#include "image/transform/draws.h"
#include "image/transform/followers.h"
#include "seekless/transforms.h"
#include "seekless/types.h"

namespace seekless::image {

struct OutputFormat {
  bool channels_last = false;
  std::optional<DataType> dtype;       // replaces the floating-point type that the transform ends in
  bool defer_normalization = false;    // where only ToTensor and Normalize remain, stop at uint8
  std::optional<double> reducing_gap;  // see Decoder::Render
  bool allows_random_sizes = false;    // otherwise, steps that may end in one size or another are refused
  Followers followers;                 // steps that these could not follow are refused
  std::optional<PixelMode> pixels;     // without it, a deep image is refused
  // Of stored pixels, as dtype() and Shapes() take it. An image may have another, and is then checked when it comes.
  std::optional<PixelType> stored_type;
};

// All that a sample's random draws depend on.
struct SampleKey {
  uint64_t seed = 0;
  uint64_t epoch = 0;
  uint64_t id = 0;
  uint64_t repeat = 0;
};

// The steps before Views draw from stream 0, and view i from stream i + 1. Without Views, all draw from stream 0.
Draws DrawsFor(const SampleKey& key, size_t stream);

// Throws CorruptDataError for the size of an image that has no pixels, or too many.
void CheckPixelCount(Size size);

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

  // What Run needs where fields follow the image.
  struct Company {
    Layout layout;
    // Called after each view is written. Only a sample's first image needs it.
    std::function<void(size_t view, const Geometry& geometry)> follow;
  };

  // Throws UsageError for steps, or an order of them, that cannot work.
  Pipeline(const std::vector<Transform>& steps, const OutputFormat& format);
  ~Pipeline();

  // Whether the steps hold Views, even with a single view.
  bool has_views() const;
  size_t view_count() const;
  // Whether the steps make a view's masks int64.
  bool has_int64_masks(size_t view) const;
  // The type of the values that Run writes.
  DataType dtype() const;
  // The same for stored pixels of this type. Throws UsageError if the steps cannot work on them.
  DataType DtypeFor(PixelType stored) const;
  // What is left to do for each view, or nothing where Run does it all.
  std::span<const Normalization> deferred() const;

  // False if every source size gives the same shapes and none can fail.
  bool depends_on_source_size() const;
  // The shape of each view, or nothing where the draws decide. Throws UsageError if the steps cannot work on an image
  // of this size.
  std::vector<Shape> Shapes(Size source) const;

  // Writes the views in order. Throws CorruptDataError if the image cannot be decoded, and UsageError if it is sound
  // but the steps cannot work on it. A second image goes through the same steps with the same draws: run it with the
  // key and the layout of the first.
  void Run(const EncodedImage& image, const SampleKey& key, const Placer& place, Workspace& workspace,
           const MemoryClaim& claim = {}, const Company* company = nullptr) const;

 private:
  struct Program;
  std::unique_ptr<const Program> program_;
};

}  // namespace seekless::image
