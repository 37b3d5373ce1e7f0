#pragma once

namespace seekless::internal {

// A trainer that waits for less than this share of its time is itself the limit.
inline constexpr double kNegligibleTrainerWait = 0.05;

}  // namespace seekless::internal
