// The cores that the process's threads may run on.
#pragma once

#include <sched.h>

#include <optional>

namespace seekless::system {

// The calling thread's affinity mask, which taskset, numactl and Slurm set. Where an OpenMP runtime has pinned the
// thread to one of its places, as OMP_PROC_BIND asks, it is all of those places. Nothing if the kernel does not say.
std::optional<cpu_set_t> AllowedCores();

}  // namespace seekless::system
