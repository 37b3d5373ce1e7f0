"""Finds this process's place in a distributed job."""

import os
import re
import sys
from typing import NamedTuple

from seekless._errors import UsageError


class Placement(NamedTuple):
    rank: int = 0
    world_size: int = 1
    local_ranks: int = 1


# The variables for rank, world size and ranks on this machine: torchrun and Ray, Open MPI, MPICH, and srun. A Slurm
# batch script has SLURM_NTASKS too, but is one process, so only a step's variables count.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    ("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"),
)
_USUAL_RANKS_PER_MACHINE = 8


def _number(variable: str) -> int:
    # Slurm writes "4(x2)" for four tasks on each of two nodes.
    match = re.fullmatch(r"\s*(\d{1,7})([(,].*)?\s*", os.environ[variable])
    if not match:
        raise UsageError(f"the environment variable {variable} is {os.environ[variable]!r}, which is no rank or count")
    return int(match[1])


def _launched() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    for rank, world_size, _ in _LAUNCHERS:
        if rank in os.environ and world_size in os.environ:
            return _number(rank), _number(world_size)
    return 0, 1


def _local_ranks(world_size: int) -> int:
    for rank, size, local in _LAUNCHERS:
        if rank in os.environ and size in os.environ and local in os.environ and _number(size) >= world_size:
            return max(1, _number(local))
    return min(world_size, _USUAL_RANKS_PER_MACHINE)


def find_placement(distributed: bool | None, given: tuple[int, int] | None, shuffle: bool) -> Placement:
    """`given` is the user's rank and world size."""
    if distributed is False:
        return Placement()
    rank, world_size = given or _launched()
    if world_size == 1:
        return Placement(rank)
    if not (given or distributed or shuffle):
        raise UsageError(
            f"this process is rank {rank} of {world_size}, and the loader does not shuffle. Pass distributed=True to "
            "give each rank a share of the samples, or distributed=False to read all of them here"
        )
    return Placement(rank, world_size, _local_ranks(world_size))
