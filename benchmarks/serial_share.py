"""The CPU time of each kind of thread while packing and reading in RAM, and the cores that the serial ones allow."""

import collections
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

import harness

import seekless
from seekless import transforms as T

# These grow in number with the cores.
POOLS = {"seekless-decode", "seekless-pack", "seekless-copy", "seekless-source"}


def measure(title: str, images: int, work: Callable[[], object]) -> None:
    """A thread's time can only be read while it lives, so a watcher looks every few milliseconds."""
    latest: dict[str, tuple[str, int]] = {}
    done = threading.Event()

    def look() -> None:
        for task in Path("/proc/self/task").iterdir():
            try:
                latest[task.name] = (
                    (task / "comm").read_text().strip(),
                    int((task / "schedstat").read_text().split()[0]),
                )
            except (OSError, IndexError):  # it has just ended
                continue

    def watch() -> None:
        while not done.wait(0.01):
            look()

    look()
    before = dict(latest)
    watcher = threading.Thread(target=watch)
    watcher.start()
    work()
    done.set()
    watcher.join()
    look()
    del latest[str(watcher.native_id)]
    times: collections.Counter[str] = collections.Counter()
    for task, (name, nanoseconds) in latest.items():
        times["the caller" if task == str(os.getpid()) else name] += nanoseconds - before.get(task, ("", 0))[1]
    print(title)
    for name, nanoseconds in times.most_common():
        share = nanoseconds / times.total()
        limit = "" if name in POOLS or share == 0 else f", which allows {1 / share:,.0f} cores"
        print(f"  {name}: {nanoseconds / images / 1000:.1f} µs an image, {share:.1%}{limit}")
    sys.stdout.flush()


def main() -> None:
    arguments = harness.make_parser(__doc__, copies=20).parse_args()
    with harness.scratch_folder(arguments.ram) as ram:
        source = harness.copy_dataset(arguments.folder, ram / "source", arguments.copies)
        images = sum(path.is_file() for path in source.rglob("*"))
        measure("Packing", images, lambda: seekless.convert(source, ram / "pack", progress=False))
        loader = seekless.Loader(ram / "pack", 256, [T.RandomResizedCrop(224), T.RandomHorizontalFlip()], shuffle=True)
        harness.epoch_rate(loader)
        measure(
            "Reading", images * arguments.rounds, lambda: [harness.epoch_rate(loader) for _ in range(arguments.rounds)]
        )


if __name__ == "__main__":
    main()
