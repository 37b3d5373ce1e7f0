"""One DataLoader over all ranks, and the verdict on it."""

import collections
import contextlib
from functools import cached_property
from pathlib import Path

from seekless._run.measure.figures import Figures, Tally
from seekless._run.report import folders

# Below this, a perfect loader would shorten the epoch by less than a fifth.
_NOTABLE_WAIT_SHARE = 0.2
_NOTABLE_BLOCKED_SHARE = 0.4


class LoaderSum:
    def __init__(self, tallies: list[Tally]) -> None:
        self.tallies = tallies
        self.first = tallies[0]
        self.processes = min(len(tallies), self.first.ranks)  # that used it side by side on this machine
        self.figures = Figures()
        for tally in tallies:
            self.figures.add(tally.figures)

    @property
    def from_pack(self) -> int:
        """Where PyTorch's own iterator ran, the share of the files stands for that of the samples."""
        figures = self.figures
        if figures.from_pack or not figures.files:
            return max(0, min(figures.from_pack, figures.samples - figures.files_out_of_date))
        return figures.samples * figures.files_from_pack // figures.files

    @property
    def native(self) -> list[str]:
        """A recipe names decoding even where Pillow has decoded every file."""
        figures = self.figures
        steps = [step for step in figures.native if step != "decoding"]
        return ["decoding", *steps] if figures.pool_samples or figures.decoded_natively else steps

    @property
    def _counts_starts(self) -> bool:
        """An epoch's first batch is left out, unless the epochs are so short that the workers make them at once."""
        return self.figures.batches <= self.figures.epochs * max(1, self.first.workers)

    @property
    def waited_seconds(self) -> float:
        return self.figures.wait_seconds + self.figures.start_seconds * self._counts_starts

    @property
    def timed_samples(self) -> float:
        figures = self.figures
        return figures.samples * (1 if self._counts_starts else 1 - figures.epochs / figures.batches)

    @property
    def wait_share(self) -> float:
        return self.waited_seconds / ((self.waited_seconds + self.figures.step_seconds) or 1)

    @property
    def blocked_seconds(self) -> float:
        """The time in which the makers of batches neither ran nor waited for a core, if there was much of it."""
        figures = self.figures
        blocked = figures.maker_seconds - figures.maker_cpu_seconds - figures.maker_queued_seconds
        return (
            blocked if blocked > max(_NOTABLE_BLOCKED_SHARE * figures.maker_seconds, figures.maker_cpu_seconds) else 0
        )

    @cached_property
    def other_folders(self) -> list[str]:
        """Those that it read and that have no mirror."""
        return folders.common_roots(self.figures.other_folders, self.first.root)

    @cached_property
    def verdict(self) -> str:
        figures = self.figures
        if self.wait_share < _NOTABLE_WAIT_SHARE:
            return "trainer"
        if figures.disk_wait_seconds > figures.wait_seconds / 2:
            return "disk"
        # Makers that are blocked while they read nothing are asleep in the script's own code.
        reads = figures.maker_read_bytes > 0 or any(map(folders.is_on_server, self.other_folders))
        return "disk" if self.blocked_seconds and reads and not figures.sequential_samples else "cpu"

    @property
    def idle_cores(self) -> float:
        """For each rank."""
        figures = self.figures
        wanted = figures.maker_cpu_seconds + figures.maker_queued_seconds + figures.trainer_cpu_seconds
        return self.first.cores - wanted / figures.observed_seconds if figures.observed_seconds else 0


def read_loaders(run_folder: Path) -> list[LoaderSum]:
    """In the order of first use. Each rank's nth loader of a kind is taken to be the same loader."""
    found = []
    for path in run_folder.glob("loader-*"):
        with contextlib.suppress(OSError, ValueError, TypeError):
            found.append((path.name.split("-")[1], Tally.read(path)))
    seen: collections.Counter[tuple[str, str]] = collections.Counter()
    same: dict[tuple[str, int], list[Tally]] = {}
    for process, tally in sorted(found, key=lambda pair: pair[1].first_used):
        seen[process, tally.kind] += 1
        same.setdefault((tally.kind, seen[process, tally.kind]), []).append(tally)
    return [LoaderSum(tallies) for tallies in same.values()]
