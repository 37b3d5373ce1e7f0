// What a Reader delivers, and the memory that it lives in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "seekless/fields.h"
#include "seekless/types.h"

namespace seekless {

// Provides the memory that a Reader decodes into. Implement it to get batches in pinned memory, for example.
class BatchAllocator {
 public:
  virtual ~BatchAllocator() = default;

  // Returns at least `bytes`, aligned to 64. The memory is in use until the last copy of the pointer is gone. A Reader
  // calls this, and drops its pointers, only inside its own methods and destructor: never on its threads.
  virtual std::shared_ptr<std::byte> Allocate(size_t bytes) = 0;
};

// The images of a batch, or of one of its views. They lie without gaps, as count x channels x height x width, or with
// the channels last.
struct Images {
  std::shared_ptr<std::byte> data;  // This is the pointer that the allocator returned.
  size_t count = 0;
  Shape shape;
  DataType dtype = DataType::kUint8;
  bool channels_last = false;

  size_t bytes() const { return count * shape.elements() * ElementBytes(dtype); }
};

// An array that holds the numbers of several samples, in C order.
struct Values {
  std::shared_ptr<std::byte> data;  // This is the pointer that the allocator returned.
  size_t bytes = 0;
  std::string dtype;           // The type has NumPy's name, such as "int64".
  std::vector<int64_t> shape;  // The first axis counts the samples.

  // T must be the type that `dtype` names.
  template <typename T>
  std::span<const T> As() const {
    return {reinterpret_cast<const T*>(data.get()), bytes / sizeof(T)};
  }
};

// One field's values for all the samples of a batch. `kind` says which one of the later members holds them.
struct Target {
  std::string name;
  FieldKind kind = FieldKind::kInt;
  Values values;                   // It holds an int, float, tags or array field.
  std::vector<std::string> texts;  // It holds a text or json field.
  // A mask field has one array of count x height x width for each of Batch::views.
  std::vector<Values> masks;
  std::vector<Images> images;  // An image field has one element for each of Batch::views.
  // The boxes in view v of sample i are at index v * Batch::size() + i.
  std::vector<std::vector<LabelledBox>> boxes;
  // Where the arrays of this batch differ in shape, they are here, one for each sample, and not in `values`.
  std::vector<Array> arrays;
};

struct EncodedFile {
  std::vector<uint8_t> data;
  int orientation = 1;  // Decoding should apply this EXIF orientation.
  uint32_t repeat = 0;  // This number tells apart the copies of a sample in one epoch.
};

namespace reader {
class DecodePool;
}

// A batch stays valid for as long as the caller holds it, even after the Reader is gone.
class Batch {
 public:
  Batch() = default;
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  size_t size() const { return ids_.size(); }
  std::span<const int64_t> ids() const { return ids_; }
  std::span<const int64_t> labels() const { return labels_; }

  // Returns one element, or one for each view if the transform has Views. It is empty if ReaderOptions::decode is
  // false. If ReaderOptions::stack is false, each element holds one image, and view v of sample i is at v * size() + i.
  std::span<const Images> views() const { return views_; }
  const Images& images() const { return views_.at(0); }
  // Returns what ReaderOptions::defer_normalization has left for the caller to do to each view. It may be empty.
  std::span<const Normalization> deferred_normalization() const { return deferred_; }
  // Returns one Target for each name in ReaderOptions::targets. If ReaderOptions::decode is false, the values are not
  // transformed, and each sample's mask or second image is an element of its own.
  std::span<const Target> targets() const { return targets_; }
  // Returns the stored image files if ReaderOptions::decode is false. Otherwise it is empty.
  std::span<const EncodedFile> files() const { return files_; }

 private:
  friend class reader::DecodePool;

  std::vector<int64_t> ids_;
  std::vector<int64_t> labels_;
  std::vector<Images> views_;
  std::vector<Normalization> deferred_;
  std::vector<EncodedFile> files_;
  std::vector<Target> targets_;
};

}  // namespace seekless
