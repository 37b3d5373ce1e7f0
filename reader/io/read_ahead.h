#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "reader/io/access.h"
#include "reader/io/load.h"
#include "seekless/pack.h"

namespace seekless::reader {

// Reads a schedule's chunks into bounded memory, ahead of their use, and then the start of the next epoch's. It owns
// the schedules, and all that changes while they are read.
class ReadAhead {
 public:
  // Called on a thread that may outlive this object, so it owns all that it uses.
  using WholeEpochPlanner = std::function<Plan(uint64_t epoch)>;

  ReadAhead(const Pack& pack, const Access& access, int decode_threads, Schedule first, WholeEpochPlanner planner);
  ReadAhead(const ReadAhead&) = delete;
  // Leaves behind a thread that is stuck in a read, to end by itself.
  ~ReadAhead();

  // Moves on to the next epoch, once every delivery of this one is released. No other call may overlap with it.
  void Advance();
  void Cancel();

  // The rest is thread-safe, and refers to the current epoch.

  // These two are valid until Advance.
  const Schedule& schedule() const;
  const ReadCounters& counters() const;

  // Waits for a record's chunk, adds the time that took to `waited`, and returns the bytes unchecked. They are empty if
  // the record has stayed in the cache.
  format::Bytes Record(uint32_t read, std::chrono::nanoseconds& waited);
  // Reads such a record, from `offset` on. Throws IoError.
  void Fetch(uint32_t read, uint64_t offset, std::span<uint8_t> out, std::chrono::nanoseconds& waited);
  // Call it while handling a record's CorruptDataError. It throws the IoError, if any, that left zeros in the record's
  // chunk. Otherwise it is Index::FetchAgain, which it counts as a read.
  format::Record FetchAgain(uint32_t read, std::vector<uint8_t>& buffer, std::chrono::nanoseconds& waited);
  // A chunk's memory is reused once all of its deliveries are released.
  void Release(std::span<const Delivery> deliveries);

 private:
  class Engine;
  std::shared_ptr<Engine> engine_;
};

}  // namespace seekless::reader
