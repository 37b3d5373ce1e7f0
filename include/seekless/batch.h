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

// Provides the memory that a Reader decodes into: pinned memory, for example.
class BatchAllocator {
 public:
  virtual ~BatchAllocator() = default;

  // Returns at least `bytes`, aligned to 64. The memory is in use until the last copy of the pointer is gone. A Reader
  // calls this, and drops its pointers, only inside its own methods and destructor: never on its threads.
  virtual std::shared_ptr<std::byte> Allocate(size_t bytes) = 0;
};

// One view of every sample in a batch: count x channels x height x width without gaps, or channels last.
struct Images {
  std::shared_ptr<std::byte> data;  // as the allocator returned it
  size_t count = 0;
  Shape shape;
  DataType dtype = DataType::kUint8;
  bool channels_last = false;

  size_t bytes() const { return count * shape.elements() * ElementBytes(dtype); }
};

// Numbers of several samples, in C order.
struct Values {
  std::shared_ptr<std::byte> data;  // as the allocator returned it
  size_t bytes = 0;
  std::string dtype;           // NumPy's name, such as "int64"
  std::vector<int64_t> shape;  // the samples come first

  // T is the type that `dtype` names.
  template <typename T>
  std::span<const T> As() const {
    return {reinterpret_cast<const T*>(data.get()), bytes / sizeof(T)};
  }
};

// One field of every sample in a batch. The kind says which member holds it.
struct Target {
  std::string name;
  FieldKind kind = FieldKind::kInt;
  Values values;                                // int, float, tags and array
  std::vector<std::string> texts;               // text and json
  std::vector<Values> masks;                    // count x height x width; aligned with Batch::views
  std::vector<Images> images;                   // aligned with Batch::views
  std::vector<std::vector<LabelledBox>> boxes;  // those in view v of sample i are at v * Batch::size() + i
  std::vector<Array> arrays;                    // in place of `values`, where this batch's arrays differ in shape
};

struct EncodedFile {
  std::vector<uint8_t> data;
  int orientation = 1;  // the EXIF orientation that decoding should apply
  uint32_t repeat = 0;  // tells apart the copies of a sample in one epoch
};

namespace reader {
class DecodePool;
}

// Belongs to the caller for as long as the caller holds it, even after the Reader is gone.
class Batch {
 public:
  Batch() = default;
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  size_t size() const { return ids_.size(); }
  std::span<const int64_t> ids() const { return ids_; }
  std::span<const int64_t> labels() const { return labels_; }

  // One element, or one for each of the transform's Views. None without decoding. Without ReaderOptions::stack, each
  // holds one image, and view v of sample i is at v * size() + i.
  std::span<const Images> views() const { return views_; }
  const Images& images() const { return views_.at(0); }
  // What ReaderOptions::defer_normalization has left to do for each view, or nothing.
  std::span<const Normalization> deferred_normalization() const { return deferred_; }
  // One for each of ReaderOptions::targets. Without decoding they are as stored, with masks and images one by one.
  std::span<const Target> targets() const { return targets_; }
  // The stored files. None with decoding.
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
