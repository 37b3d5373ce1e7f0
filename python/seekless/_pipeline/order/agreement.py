"""Stops the ranks of a Loader when they would take their shares of different orders."""

import collections
import contextlib
import functools
import json
import os
import uuid
from collections.abc import Mapping
from typing import Any

from seekless._errors import UsageError
from seekless._pipeline.order import job

PATIENCE_SECONDS = 3.0
"""How long a rank waits to hear from another as an epoch begins. One that comes later still finds a difference."""
_PATIENCE_FOR_SEED_SECONDS = 60.0

# A rank's n-th loader is compared with the n-th of the others. Shuffled and unshuffled ones are counted apart.
_loaders_seen: collections.Counter[bool] = collections.Counter()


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


def _settings(signature: str) -> dict[str, Any]:
    """What a plan's signature covers, by the names that the user knows."""
    plan = json.loads(signature)
    names = {"subset": "the digest of indices and classes", "weights": "the digest of weights"}
    settings = {names.get(name, name): value for name, value in ({"order": "stored"} | plan["settings"]).items()}
    return {"the plan's version": plan["plan_version"], "the pack": plan["pack"], **settings, **plan["stages"][0]}


def _has_met(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether the first has seen the second in its present pass, and in the same epoch."""
    return bool(one["met"].get(str(other["rank"])) == other["passes"])


def _conflict(mine: Mapping[str, Any], other: Mapping[str, Any], steps: int) -> str:
    """Why the two notes do not fit together after this many of my steps, or ""."""
    ranks = mine["rank"], other["rank"]
    if mine["signature"] != other["signature"]:
        ours, theirs = _settings(mine["signature"]), _settings(other["signature"])
        cause = "; ".join(
            f"{name} is {value} on rank {ranks[0]} and {theirs.get(name)} on rank {ranks[1]}"
            for name, value in ours.items()
            if value != theirs.get(name)
        )
        remedy = "Give every rank the same settings, and one seed rather than seed + rank"
    else:
        may_be_behind = other["start"] == mine["earlier_start"] and other["refused"] != mine["start"]
        has_left = other["earlier_start"] == mine["start"] and steps <= other["earlier_steps"]
        is_ahead = has_left and (steps > 0 or _has_met(other, mine))
        if other["start"] in (None, mine["start"]) or may_be_behind or is_ahead:
            return ""
        cause = "rank {} starts epoch {} at step {}, and rank {} epoch {} at step {}".format(
            ranks[0], *mine["start"], ranks[1], *other["start"]
        )
        remedy = "Call set_epoch with the same number, and load_state_dict with the same state, on every rank"
    return (
        f"the ranks plan different epochs: {cause}. Each would take its share of another order, so some samples would "
        f"come twice and others never. {remedy}. A loader that is meant to read alone takes distributed=False"
    )


class Agreement:
    """One loader's part in the comparison. Every rank compares its note with rank 0's, and rank 0 with all others."""

    def __init__(self, shuffle: bool) -> None:
        self._shuffle = shuffle
        self._note: dict[str, Any] = {"earlier_start": None, "earlier_steps": 0, "passes": 0, "met": {}}
        self._store: Any = None  # while an epoch is being read together
        self._is_alone = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Agreement, (self._shuffle,)  # another process has compared nothing yet

    @functools.cached_property
    def _name(self) -> str:
        _loaders_seen[self._shuffle] += 1
        return f"{self._shuffle}/{_loaders_seen[self._shuffle]}"

    def first_seed(self, rank: int, world_size: int, own: int) -> int:
        """Rank 0's, unless it does not come. Ranks without a process group cannot ask, and all take 0."""
        if (store := job.store_of(rank, world_size)) is None:
            return 0
        key = f"seed/{self._name}"
        job.wait_until(lambda: rank == 0 or store.check([key]), _PATIENCE_FOR_SEED_SECONDS)
        return int(store.compare_set(key, "", str(own)))

    def begin(self, rank: int, world_size: int, signature: str, epoch: int, step: int) -> None:
        """Raises UsageError if another rank has other settings, or is in another epoch."""
        self._store, self._process, self._posted_under = job.store_of(rank, world_size), os.getpid(), ""
        start = [epoch, step] if self._shuffle else []  # without shuffling, every epoch has the same shares
        restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT")
        self._note |= {"rank": rank, "signature": signature, "start": start, "refused": None, "restarts": restarts}
        # After a look at one batch, this is still the pass in which the others have met this rank.
        self._note["passes"] += start != self._note["earlier_start"] or self._note["earlier_steps"] > 1
        self._others = range(1, world_size) if rank == 0 else range(1)
        if self._store is not None:
            with contextlib.suppress(RuntimeError):  # the rank that held the store has ended
                job.wait_until(self._has_heard, 0 if self._is_alone else PATIENCE_SECONDS)
                self._is_alone = not self._exchange()
            self.check(0)

    def check(self, steps: int) -> None:
        """Another rank may leave the epoch early, so this looks again after 1, 2, 4 and more steps."""
        if self._store is None or steps & (steps - 1):
            return
        with contextlib.suppress(RuntimeError):
            for other in self._exchange():
                if conflict := _conflict(self._note, other, steps):
                    self._post(refused=other["start"])
                    self._store = None  # the note stays, for the other rank to find
                    raise UsageError(conflict)

    def leave(self, steps: int) -> bool:
        """Returns whether the epoch was read in a process group."""
        if self._store is None or self._process != os.getpid():
            return False
        with contextlib.suppress(RuntimeError):
            self._post(start=None, earlier_start=self._note["start"], earlier_steps=steps)
        self._store = None
        return True

    def _has_heard(self) -> bool:
        mine, notes = self._note, self._exchange()
        # A conflict with a note that may be from before a restart is worth waiting out.
        if any(_conflict(mine, other, 0) and other["restarts"] == mine["restarts"] for other in notes):
            return True
        fitting = [other for other in notes if not _conflict(mine, other, 0)]
        seen = [other for other in fitting if other["start"] == mine["start"]]
        seen += [other for other in fitting if other["start"] is None and _has_met(other, mine)]  # after a look
        if (met := mine["met"] | {str(other["rank"]): other["passes"] for other in seen}) != mine["met"]:
            self._post(met=met)
        return sum(other in seen or _has_met(other, mine) for other in fitting) == len(self._others)

    def _exchange(self) -> list[Any]:
        """The others' notes. The key changes if this rank mistook an earlier attempt for the present one."""
        key = f"{_attempt(self._store, self._note['rank'])}/{self._name}"
        if key != self._posted_under:
            self._posted_under = key
            self._post()
        keys = (f"{key}/{rank}" for rank in self._others)
        return [json.loads(self._store.get(each)) for each in keys if self._store.check([each])]

    def _post(self, **changes: Any) -> None:
        self._note |= changes
        self._store.set(f"{self._posted_under}/{self._note['rank']}", json.dumps(self._note))
