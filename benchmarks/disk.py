"""Reads a pack from the cold simulated hard disk, and compares with that disk's sequential rate. Needs root.

Every loader shuffles and, unless the case says otherwise, has a 128 MiB window and no cache.
"""

import multiprocessing
import shutil
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import alternate, copy_dataset, epoch_rate, make_pack, make_parser, pack_bytes, scratch_folder
from simulated_disk import SimulatedDisk, sequential_rate

import seekless
from seekless import transforms as T

RANKS = 8
RANK_EPOCHS = 3


def make_loader(pack: Path | list[Path], decode: bool = True, **options: Any) -> seekless.Loader:
    transform = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()] if decode else None
    options = {"shuffle": True, "window_bytes": 128 << 20, "cache_bytes": 0, **options}
    return seekless.Loader(pack, 256, transform, decode=decode, **options)


@dataclass
class Setup:
    source: Path
    disk: SimulatedDisk
    pack: Path
    scratch: Path
    rounds: int

    def cold(self, measure: Callable[[], float]) -> Callable[[], float]:
        def run() -> float:
            self.disk.slow()
            return measure()

        return run

    def sequential_images(self) -> float:
        return sequential_rate(self.pack, 1 << 30) / pack_bytes(self.pack) * len(seekless.Pack(self.pack))

    def compare_with_sequential(self, name: str, measure: Callable[[], float]) -> None:
        contenders = {name: self.cold(measure), "sequential": self.cold(self.sequential_images)}
        rate, limit = alternate(contenders, self.rounds, warm_up=False).values()
        megabytes = limit * pack_bytes(self.pack) / len(seekless.Pack(self.pack)) / 1e6
        print(f"{name}: {rate:,.0f} images/s, {rate / limit:.1%} of the sequential {limit:,.0f} ({megabytes:.0f} MB/s)")


def one_process(setup: Setup) -> None:
    setup.compare_with_sequential("one process, decoding", lambda: epoch_rate(make_loader(setup.pack)))


def default_window(setup: Setup) -> None:
    """Give it a pack of several windows. The cache is off, as it nearly is for a pack far larger than the memory."""
    middles = []

    def epoch() -> float:
        loader = make_loader(setup.pack, window_bytes=1 << 30)
        start = time.perf_counter()
        times = [time.perf_counter() for _ in loader]
        first, last = len(times) // 4, len(times) * 3 // 4
        middles.append((last - first) * loader.batch_size / (times[last] - times[first]))
        return len(loader.pack) / (times[-1] - start)

    setup.compare_with_sequential("the default window, a whole cold epoch", epoch)
    print(f"  in the steady state, the epoch's middle half: {statistics.median(middles):,.0f} images/s")


def read_as_rank(pack: Path, rank: int, barrier: Any) -> None:
    loader = make_loader(pack, decode=False, rank=rank, world_size=RANKS)
    for _ in range(RANK_EPOCHS):
        barrier.wait()
        epoch_rate(loader)
    barrier.wait()


def eight_processes(setup: Setup) -> None:
    overheads = []

    def measure() -> float:
        barrier = multiprocessing.Barrier(RANKS + 1)
        ranks = [multiprocessing.Process(target=read_as_rank, args=(setup.pack, i, barrier)) for i in range(RANKS)]
        for process in ranks:
            process.start()
        barrier.wait()
        start = time.perf_counter()
        for _ in range(RANK_EPOCHS):
            barrier.wait()
        seconds = time.perf_counter() - start
        for process in ranks:
            process.join()
        overheads.append(setup.disk.counters().bytes / RANK_EPOCHS / pack_bytes(setup.pack))
        return RANK_EPOCHS * len(seekless.Pack(setup.pack)) / seconds

    setup.compare_with_sequential(f"{RANKS} processes, {RANK_EPOCHS} epochs, decode=False", measure)
    print(f"  they read {max(overheads):.3f} times the pack's bytes an epoch")


def half_cached(setup: Setup) -> None:
    hit_rates = []

    def second_epoch() -> float:
        loader = make_loader(setup.pack, cache_bytes=pack_bytes(setup.pack) // 2)
        epoch_rate(loader)
        rate = epoch_rate(loader)
        hit_rates.append(loader.stats()["cache_hit_bytes"] / loader.stats()["bytes_read"])
        return rate

    def uncached_second_epoch() -> float:
        loader = make_loader(setup.pack)
        epoch_rate(loader)
        return epoch_rate(loader)

    contenders = {"half cached": setup.cold(second_epoch), "no cache": setup.cold(uncached_second_epoch)}
    cached, uncached = alternate(contenders, setup.rounds, warm_up=False).values()
    print(f"half cached, second epoch: {cached:,.0f} images/s, {cached / uncached:.2f} times as fast as uncached")
    print(f"  hit rates: {', '.join(f'{rate:.0%}' for rate in hit_rates)}")


def all_cached(setup: Setup) -> None:
    setup.disk.slow()
    loader = make_loader(setup.pack, cache_bytes=None)
    first = epoch_rate(loader)
    before = setup.disk.counters().bytes
    later = epoch_rate(loader)
    read = setup.disk.counters().bytes - before
    print(f"default cache: {first:,.0f} images/s, then {later:,.0f}, with {read:,} bytes read in the second epoch")


def two_disks(setup: Setup) -> None:
    setup.disk.fast()
    whole = make_pack(setup.source, setup.disk.path / "small-shards.pack", "--shard-size", "128MiB")
    with SimulatedDisk(setup.scratch / "second", 4) as second:
        spread = setup.scratch / "spread.pack"
        spread.mkdir()
        on_second = sorted(whole.glob("shard-*"))[1::2]
        for file in whole.iterdir():
            (spread / file.name).symlink_to(shutil.copy(file, second.path) if file in on_second else file)

        def on_both() -> float:
            second.slow()
            return epoch_rate(make_loader(spread, decode=False))

        on_one = setup.cold(lambda: epoch_rate(make_loader(whole, decode=False)))
        two, one = alternate({"two": setup.cold(on_both), "one": on_one}, setup.rounds, warm_up=False).values()
    print(f"two disks, decode=False: {two:,.0f} images/s, {two / one:.2f} times as fast as one")


def two_packs(setup: Setup) -> None:
    with SimulatedDisk(setup.scratch / "other", 2 + (pack_bytes(setup.pack) >> 30)) as other:
        packs = [setup.pack, shutil.copytree(setup.pack, other.path / "train.pack")]

        def on_both() -> float:
            other.slow()
            return epoch_rate(make_loader(packs, decode=False))

        on_one = setup.cold(lambda: epoch_rate(make_loader(setup.pack, decode=False)))
        two, one = alternate({"two": setup.cold(on_both), "one": on_one}, setup.rounds, warm_up=False).values()
    print(f"a pack on each of two disks, decode=False: {two:,.0f} images/s, {two / one:.2f} times as fast as one")


CASES = {
    case.__name__: case
    for case in (one_process, default_window, eight_processes, half_cached, all_cached, two_disks, two_packs)
}


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    with scratch_folder(arguments.scratch) as scratch, scratch_folder(arguments.ram) as ram:
        source = copy_dataset(arguments.folder, ram / "source", arguments.copies)
        gibibytes = 2 + (3 * sum(file.stat().st_size for file in source.rglob("*")) >> 30)
        with SimulatedDisk(scratch / "first", gibibytes) as disk:
            setup = Setup(source, disk, make_pack(source, disk.path / "train.pack"), scratch, arguments.rounds)
            for name in arguments.cases:
                CASES[name](setup)


if __name__ == "__main__":
    main()
