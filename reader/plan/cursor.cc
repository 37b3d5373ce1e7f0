#include "reader/plan/cursor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "seekless/error.h"

namespace seekless::reader {

uint64_t Progress::Steps() const {
  uint64_t steps = 0;
  for (const Stretch& stretch : stretches) steps += stretch.steps;
  return steps;
}

Progress Progress::ContinuedAs(uint64_t world_size, uint64_t batch_size) const {
  Progress next = *this;
  std::erase_if(next.stretches, [](const Stretch& stretch) { return stretch.steps == 0; });
  if (next.stretches.empty() || next.stretches.back().world_size != world_size ||
      next.stretches.back().batch_size != batch_size) {
    next.stretches.push_back({world_size, batch_size, 0});
  }
  return next;
}

Progress Progress::RewoundTo(uint64_t steps) const {
  if (steps > Steps()) {
    throw UsageError(
        fmt::format("batches_consumed is {}, but only {} batches of epoch {} were handed over", steps, Steps(), epoch));
  }
  Progress earlier{epoch, stretches, ended && steps == Steps()};
  for (Stretch& stretch : earlier.stretches) {
    stretch.steps = std::min(stretch.steps, steps);
    steps -= stretch.steps;
  }
  return earlier;
}

Progress Cursor::Upcoming() const {
  if (chosen_) return *chosen_;
  return used_ ? Progress{running_.epoch + 1} : running_;
}

void Cursor::Start(Progress progress) {
  restored_ = restored_ && progress.epoch == running_.epoch;
  running_ = std::move(progress);
  chosen_.reset();
  used_ = false;
}

void Cursor::Move() {
  used_ = moved_since_choice_ = true;
  restored_ = false;
}

void Cursor::CountBatch() {
  ++running_.stretches.back().steps;
  Move();
}

void Cursor::End() {
  running_.ended = true;
  Move();
}

void Cursor::SetEpoch(uint64_t epoch) {
  chosen_ = restored_ && epoch == running_.epoch ? running_ : Progress{epoch};
  moved_since_choice_ = false;
}

void Cursor::Restore(Progress progress) {
  running_ = std::move(progress);
  chosen_.reset();
  used_ = running_.ended;
  restored_ = true;
}

}  // namespace seekless::reader
