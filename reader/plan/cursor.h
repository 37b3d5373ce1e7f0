// Where a reader stands, and which epoch comes next.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "reader/plan/plan.h"

namespace seekless::reader {

struct Progress {
  uint64_t epoch = 0;
  std::vector<Stretch> stretches;
  bool ended = false;  // the trainer has asked for a batch after the last

  uint64_t Steps() const;
  // With a last stretch of this world size and batch size.
  Progress ContinuedAs(uint64_t world_size, uint64_t batch_size) const;
  // As it was after `steps`. Throws UsageError for more steps than were taken.
  Progress RewoundTo(uint64_t steps) const;
};

class Cursor {
 public:
  // What a saved state records.
  const Progress& current() const { return chosen_ && !moved_since_choice_ ? *chosen_ : running_; }
  // Where the next Start begins.
  Progress Upcoming() const;

  void Start(Progress progress);
  // These two follow a Start.
  void CountBatch();
  void End();
  void SetEpoch(uint64_t epoch);
  void Restore(Progress progress);

 private:
  void Move();

  Progress running_;
  std::optional<Progress> chosen_;  // by SetEpoch, for the next Start
  bool moved_since_choice_ = false;
  bool used_ = false;      // `running_` has delivered or ended
  bool restored_ = false;  // `running_` is still as Restore left it
};

}  // namespace seekless::reader
