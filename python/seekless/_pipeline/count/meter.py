"""Adds what only Python sees to the reader's stats."""

import collections
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_type_hints

from seekless import _native
from seekless._pack import Pack
from seekless._pipeline.items import Tally
from seekless._stats import Stats

_SHARE_WORTH_NAMING = 0.1  # of the time, for a Python step


@dataclass
class Meter:
    """The stages fill in what they choose, and the epoch adds each batch."""

    reader: _native.Reader | None = None
    made_in: Literal["decode pool", "workers", "this process"] = "decode pool"
    workers: int = 0
    worker_ids: list[int] = field(default_factory=list)
    packs: Sequence[Pack] = ()
    native: Sequence[str] = ()
    python: Sequence[str] = ()
    reasons: list[str] = field(default_factory=list)
    why_no_pool: str = ""  # one of the reasons
    total: Tally = field(default_factory=Tally)
    _sweep: Stats | None = None
    _step_seconds: collections.Counter[str] = field(default_factory=collections.Counter)
    _started: float = field(default_factory=time.perf_counter)
    _seconds: float = 0.0
    _first_wait: float = 0.0  # it includes starting up, so the verdict leaves it out
    _later_waits: float = 0.0

    def add(self, tally: Tally, waited: float) -> None:
        if self._seconds:
            self._later_waits += waited
        else:
            self._first_wait = waited
        self._seconds = time.perf_counter() - self._started
        self._step_seconds.update(tally.step_seconds)
        samples, from_pack, own_reads, _, seconds = self.total
        self.total = Tally(
            samples + tally.samples,
            from_pack + tally.from_pack,
            own_reads + tally.own_reads,
            {},
            seconds + tally.seconds,
        )

    def add_sweep(self, stats: Stats) -> None:
        """Of a reader that only filled the cache, for a dataset that reads for itself."""
        self._sweep = stats
        stats["reading"] = "swept"

    def stats(self) -> Stats:
        stats: Stats = {name: kind() for name, kind in get_type_hints(Stats).items()}  # type: ignore[assignment]
        if (native := self._sweep if self.reader is None else self.reader.stats()) is not None:
            stats.update(native)
        stats["reading"] = stats["reading"] or "scattered"
        stats["sequential"] = stats["reading"] == "swept" or (
            stats["reading"] == "runs" and 2 * self.total.own_reads <= self.total.samples
        )
        stats["from_pack"], stats["made_in"], stats["reasons"] = self.total.from_pack, self.made_in, list(self.reasons)
        stats["native"], stats["python"] = list(self.native), list(dict.fromkeys([*self.python, *self._step_seconds]))
        for name, seconds in self._step_seconds.most_common(1):
            stats["costliest_step"], stats["costliest_share"] = name, seconds / max(self.total.seconds, seconds, 1e-9)
        if self.made_in != "decode pool":
            self._judge(stats)
        return stats

    def _judge(self, stats: Stats) -> None:
        """The reader takes the dataset's code for the trainer, so its times and its verdict need correcting."""
        if not self._seconds:
            stats["verdict"], stats["advice"] = "unknown", "No batch has been delivered yet."
            return
        stats["images"], stats["seconds"] = self.total.samples, self._seconds
        stats["images_per_second"] = self.total.samples / self._seconds
        stats["wait_seconds"] = self._first_wait + self._later_waits
        waited = self._later_waits / max(self._seconds - self._first_wait, 1e-9)
        waits_for_storage = stats["verdict"] in ("disk-bound", "network-bound")
        if waits_for_storage and stats["wait_seconds"] >= _native.NEGLIGIBLE_TRAINER_WAIT * self._seconds:
            return
        if waited < _native.NEGLIGIBLE_TRAINER_WAIT:
            stats["verdict"] = "trainer-bound"
            stats["advice"] = (
                "The loader keeps up, and the trainer hardly waits. Only a faster training step would help."
            )
            return
        stats["verdict"] = "decode-bound"
        stats["advice"] = (
            f"The code that makes the samples is the limit: the trainer waits {waited:.0%} of the time for it, "
            f"and the number of workers is {self.workers}. If some cores are idle, use more workers."
        )
        if stats["costliest_step"] and stats["costliest_share"] >= _SHARE_WORTH_NAMING:
            stats["advice"] += f" The step {stats['costliest_step']} takes {stats['costliest_share']:.0%} of that time."
