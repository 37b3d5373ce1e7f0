#pragma once

namespace seekless::internal {

// How many cores this process has to itself, where `ranks` like it run on the machine.
int CoresOfRank(int ranks);

}  // namespace seekless::internal
