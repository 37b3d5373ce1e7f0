"""Finds this process's place in a distributed job."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

from seekless._errors import UsageError
from seekless._pipeline.order import slurm


class RankInJob(NamedTuple):
    rank: int = 0
    world_size: int = 1
    local_ranks: int = 1


def _number(variable: str) -> int:
    match = re.fullmatch(r"\s*(\d{1,7})\s*", os.environ[variable])
    if not match:
        raise UsageError(f"the environment variable {variable} is {os.environ[variable]!r}, which is no rank or count")
    return int(match[1])


def _first_number(*variables: str) -> int | None:
    return next((_number(variable) for variable in variables if variable in os.environ), None)


class _Launcher(NamedTuple):
    rank: str  # the names of its variables
    world_size: str
    local_ranks: Callable[[], int | None]


_TORCHRUN = _Launcher("RANK", "WORLD_SIZE", lambda: _first_number("LOCAL_WORLD_SIZE", "LOCAL_SIZE"))  # Ray, DeepSpeed
_OPEN_MPI = _Launcher(
    "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", lambda: _first_number("OMPI_COMM_WORLD_LOCAL_SIZE")
)
_PMI = _Launcher("PMI_RANK", "PMI_SIZE", lambda: _first_number("MPI_LOCALNRANKS"))  # MPICH, and srun --mpi=pmi2
# A batch script has SLURM_NTASKS too, but is one process, so only a step's variables count.
_SRUN = _Launcher("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", slurm.tasks_on_this_node)
_USUAL_RANKS_PER_MACHINE = 8


def _launchers() -> list[_Launcher]:
    """Those that started this process, innermost first."""
    launchers = [_TORCHRUN, _OPEN_MPI, _PMI, _SRUN]
    if slurm.runs_alone():
        launchers.remove(_SRUN)
        if _PMI.local_ranks() is None:  # which only MPICH sets
            launchers.remove(_PMI)
    return [launcher for launcher in launchers if launcher.rank in os.environ and launcher.world_size in os.environ]


def place_in_group() -> tuple[int, int] | None:
    """The rank and the world size, once torch.distributed has a process group."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def launched() -> tuple[int, int]:
    """The rank and the world size."""
    places = ((_number(launcher.rank), _number(launcher.world_size)) for launcher in _launchers())
    return place_in_group() or next(places, (0, 1))


def _check_slurm(rank: int, world_size: int, distributed: bool | None) -> None:
    """Slurm starts the ranks of one job in the same way as the tasks of a sweep, which have nothing to share."""
    if place_in_group() is not None:
        return
    innermost = next(iter(_launchers()), None)
    is_sruns = innermost is _SRUN or (innermost is _PMI and _PMI.local_ranks() is None and _SRUN in _launchers())
    if is_sruns and world_size > 1 and not distributed:
        raise UsageError(
            f"this process is task {rank} of {world_size} that srun started, and there is no process group. Pass "
            "distributed=True if the tasks train one model together, or distributed=False if each trains its own"
        )
    if innermost is None and slurm.runs_alone() and (tasks := _first_number(_SRUN.world_size) or 1) > 1:
        warnings.warn(
            f"this process descends from an srun --pty shell of {tasks} tasks, so the loader takes it to run alone and "
            "reads every sample. Pass distributed=False to confirm that, or rank= and world_size= if all tasks run it",
            RuntimeWarning,
            stacklevel=1,  # one place, so that it shows once
        )


def ranks_on_this_machine(world_size: int) -> int:
    for launcher in _launchers():
        if _number(launcher.world_size) >= world_size and (local_ranks := launcher.local_ranks()) is not None:
            return max(1, local_ranks)
    return min(world_size, _USUAL_RANKS_PER_MACHINE)


def find_rank(distributed: bool | None, given: tuple[int, int] | None, shuffle: bool) -> RankInJob:
    """`given` is the user's rank and world size."""
    if distributed is False:
        return RankInJob()
    rank, world_size = given or launched()
    if not given:
        _check_slurm(rank, world_size, distributed)
    if world_size == 1:
        return RankInJob(rank)
    if not (given or distributed or shuffle):
        raise UsageError(
            f"this process is rank {rank} of {world_size}, and the loader does not shuffle. Pass distributed=True to "
            "give each rank a share of the samples, or distributed=False to read all of them here"
        )
    return RankInJob(rank, world_size, ranks_on_this_machine(world_size))
