// Decodes stored images, to find what a checksum cannot: a record that was wrong when it was written.
#pragma once

#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "format/hash.h"
#include "format/record.h"
#include "seekless/verify.h"

namespace seekless::maintain {

class DeepCheck {
 public:
  // Decoding takes about `memory_bytes` at most, unless one image needs more.
  DeepCheck(int threads, uint64_t memory_bytes) : threads_(threads), memory_bytes_(memory_bytes) {}

  // Keeps a copy of the record, and once enough are waiting, decodes them while the caller reads on.
  void Add(const format::Record& record);
  // Finishes the records that were added, and returns their problems in that order, without the file's name.
  std::vector<Problem> TakeProblems();

 private:
  struct Waiting {
    format::Record record;  // refers to the next three
    std::vector<char> path;
    std::vector<uint8_t> entry_points;
    std::vector<uint8_t> data;
  };

  void DecodeWaiting();
  void AwaitDecoding();
  std::vector<Problem> Decode(const std::vector<Waiting>& batch) const;

  const int threads_;
  const uint64_t memory_bytes_;
  std::vector<Waiting> waiting_;
  uint64_t waiting_bytes_ = 0;
  std::future<std::vector<Problem>> decoding_;
  std::vector<Problem> problems_;
};

}  // namespace seekless::maintain
