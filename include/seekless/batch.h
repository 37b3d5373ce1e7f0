// What a Reader delivers, and the memory that it lives in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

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

  // One element, or one for each of the transform's Views. None without decoding.
  std::span<const Images> views() const { return views_; }
  const Images& images() const { return views_.at(0); }
  // What ReaderOptions::defer_normalization has left to do for each view, or nothing.
  std::span<const Normalization> deferred_normalization() const { return deferred_; }
  // The stored files. None with decoding.
  std::span<const EncodedFile> files() const { return files_; }

 private:
  friend class reader::DecodePool;

  std::vector<int64_t> ids_;
  std::vector<int64_t> labels_;
  std::vector<Images> views_;
  std::vector<Normalization> deferred_;
  std::vector<EncodedFile> files_;
};

}  // namespace seekless
