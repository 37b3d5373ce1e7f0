// Decodes stored images and fields, to find what a checksum cannot: a record that was wrong when it was written.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/hash.h"
#include "format/record.h"
#include "seekless/verify.h"
#include "system/byte_budget.h"
#include "system/thread_pool.h"

namespace seekless::maintain {

class DeepCheck {
 public:
  // Decoding takes about `memory_bytes` at most, unless one image needs more.
  DeepCheck(int threads, uint64_t memory_bytes, std::vector<Field> fields);
  ~DeepCheck();

  // Keeps a copy of the record, and once enough are waiting, decodes them while the caller reads on.
  void Add(const format::Record& record);
  // Finishes the records that were added, and returns their problems in that order, without the file's name.
  std::vector<Problem> TakeProblems();

 private:
  class Checker;
  struct Sample {
    format::Record record;  // refers to the next five
    std::vector<char> path;
    std::vector<uint8_t> entry_points;
    std::vector<uint8_t> data;
    std::vector<uint8_t> column_values;
    std::vector<uint8_t> other_values;
    std::string fault;  // empty for a sound image
  };

  void DecodeWaiting();
  void AwaitDecoding();
  void Check(Sample& sample, std::unique_ptr<Checker>& checker);

  const std::vector<Field> fields_;
  const size_t threads_;
  // Half of the memory is the scratch that the threads keep, and half is lent to larger images.
  const uint64_t kept_bytes_per_thread_;
  system::ByteBudget large_images_;
  std::vector<Sample> waiting_;
  uint64_t waiting_bytes_ = 0;
  std::vector<Sample> decoding_;  // belongs to the pool's job until that is collected
  std::vector<Problem> problems_;
  std::vector<std::unique_ptr<Checker>> checkers_;  // one for each thread
  system::ThreadPool pool_;
};

}  // namespace seekless::maintain
