"""Tells ranks when their plans do not fit together.

They compare notes in torch.distributed's key-value store. A collective would hang a job in which one rank alone reads.
"""

import collections
import functools
import json
import os
import sys
import time
import traceback
import uuid
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import torch.distributed as dist

from seekless._errors import UsageError

PATIENCE_SECONDS = 3.0
"""How long the first rank waits to hear from the others. One that comes later still learns of a difference."""

# A rank's n-th loader is compared with the n-th of the others. Shuffled and unshuffled ones are counted apart.
_loaders_seen: collections.Counter[bool] = collections.Counter()


def calling_lines() -> list[str]:
    """The lines outside Seekless that led here, innermost first, which tell the loaders of one script apart."""
    return [
        f"{os.path.basename(frame.f_code.co_filename)}:{line}"
        for frame, line in traceback.walk_stack(sys._getframe())
        if frame.f_globals.get("__name__", "").partition(".")[0] != "seekless"
    ]


def _store_for(rank: int, world_size: int) -> Any:
    """The job's store, or None where the ranks that share the data are not those of the job."""
    if world_size == 1 or not dist.is_available() or not dist.is_initialized():
        return None
    if (rank, world_size) != (dist.get_rank(), dist.get_world_size()):
        return None
    return dist.PrefixStore(f"seekless/{world_size}", dist.distributed_c10d._get_default_store())


@functools.cache
def _process_name() -> str:
    """Drawn when it is first needed, since a launcher may import this module and then fork the ranks."""
    return uuid.uuid4().hex


def _attempt(store: Any, rank: int) -> int:
    """The number that the job's living ranks file their notes under.

    The store outlives an elastic restart, and each node counts restarts for itself. So a process signs for its rank,
    and if another has signed there, that attempt is over and it begins the next.
    """
    while True:
        attempt = int(store.compare_set("attempt", "", "0"))
        if store.compare_set(f"{attempt}/signed/{rank}", "", _process_name()).decode() == _process_name():
            return attempt
        store.compare_set("attempt", str(attempt), str(attempt + 1))


def _first_posted(store: Any, key: str, note: Mapping[str, Any]) -> Any:
    """Posts `note` unless a rank has posted under `key` before, and returns the note that stands."""
    return json.loads(store.compare_set(key, "", json.dumps(note)))


def _wait_until(condition: Callable[[], bool]) -> None:
    """Or until patience runs out."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    pause = 0.005
    while not condition() and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 0.25)


def _settings(signature: str) -> dict[str, Any]:
    """What a plan's signature covers, by the names that the user knows."""
    plan = json.loads(signature)
    names = {"subset": "the digest of indices and classes", "weights": "the digest of weights"}
    settings = {names.get(name, name): value for name, value in plan["settings"].items()}
    return {"the plan's version": plan["plan_version"], "the pack": plan["pack"], **settings, **plan["stages"][0]}


def _describe(one: Mapping[str, Any], other: Mapping[str, Any]) -> str:
    ones, others = _settings(one["signature"]), _settings(other["signature"])
    cause = "; ".join(
        f"{name} is {value} on rank {one['rank']} and {others.get(name)} on rank {other['rank']}"
        for name, value in ones.items()
        if value != others.get(name)
    )
    return (
        f"the loaders of rank {one['rank']} ({one['lines'][0]}) and rank {other['rank']} ({other['lines'][0]}) "
        f"plan different epochs: {cause}. Each would take its share of another order, so some samples would come "
        "twice and others never. Give every rank the same settings, and one seed rather than seed + rank: each sample "
        "gets its own augmentation anyway. A loader that is meant to read alone takes distributed=False."
    )


class Agreement:
    """One loader's part in the comparison."""

    def __init__(self, lines: list[str], shuffle: bool) -> None:
        self._lines = lines
        self._shuffle = shuffle
        self._number: int | None = None  # among this process's loaders
        self._compared_under: str | None = None
        self._error: str | None = None
        self._epochs_finished = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return Agreement, (self._lines, self._shuffle)  # another process has compared nothing yet

    def check_plan(self, rank: int, world_size: int, signature: str) -> None:
        """Raises UsageError if `signature` is not that of the other ranks."""
        if self._error is None and (store := _store_for(rank, world_size)) is not None:
            if self._number is None:
                self._number = _loaders_seen[self._shuffle]
                _loaders_seen[self._shuffle] += 1
            restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT")
            mine = {"rank": rank, "lines": self._lines, "signature": signature, "restarts": restarts}
            try:
                conflict = None
                while (key := self._key(store, rank)) != self._compared_under:
                    conflict = self._find_conflict(store, key, mine, world_size)
                    self._compared_under = key
            except RuntimeError:
                return  # the rank that held the store has ended
            if conflict is not None and conflict[0]["lines"] == conflict[1]["lines"]:
                self._error = _describe(*conflict)
            elif conflict is not None:
                # Made through different lines, these may be two loaders with different jobs.
                warnings.warn(_describe(*conflict), RuntimeWarning, stacklevel=2)
        if self._error is not None:
            raise UsageError(self._error)

    def _key(self, store: Any, rank: int) -> str:
        """It changes if this rank, which never signed in the attempt before, mistook that one for the present one."""
        return f"{_attempt(store, rank)}/{self._shuffle}/{self._number}"

    def _find_conflict(self, store: Any, key: str, mine: Mapping[str, Any], world_size: int) -> Any:
        """The notes of two ranks that differ, or None."""
        conflict_key, agreed_key = f"{key}/conflict", f"{key}/agreed"

        def is_outdated() -> bool:
            return self._key(store, mine["rank"]) != key

        first = _first_posted(store, f"{key}/plan", mine)
        if first["signature"] != mine["signature"]:
            store.set(conflict_key, json.dumps([first, mine]))
            if first["restarts"] != mine["restarts"]:
                _wait_until(is_outdated)  # that note may be from before a restart
            return first, mine

        store.add(agreed_key, 1)
        _wait_until(lambda: store.add(agreed_key, 0) >= world_size or store.check([conflict_key]) or is_outdated())
        return json.loads(store.get(conflict_key)) if store.check([conflict_key]) else None

    def check_finished_epoch(self, rank: int, world_size: int, epoch: int) -> None:
        """Warns if the other ranks have just finished an epoch of another number. It waits for nobody."""
        if not self._shuffle or self._number is None or (store := _store_for(rank, world_size)) is None:
            return
        self._epochs_finished += 1
        try:
            key = f"{self._key(store, rank)}/epoch/{self._epochs_finished}"
            first = _first_posted(store, key, {"rank": rank, "epoch": epoch})
        except RuntimeError:
            return  # as above
        if first["epoch"] != epoch:
            warnings.warn(
                f"rank {rank} read epoch {epoch} of the loader at {self._lines[0]} where rank {first['rank']} read "
                f"epoch {first['epoch']}. If they read them together, some samples came twice and others never. Call "
                "set_epoch with the same number, and load_state_dict with the same state, on every rank.",
                RuntimeWarning,
                stacklevel=2,
            )
