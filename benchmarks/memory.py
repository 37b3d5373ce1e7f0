"""The peak memory of an epoch, for a pack and for one ten times its size, with a 128 MiB window."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import copy_dataset, epoch_rate, make_pack, make_parser, pack_bytes, scratch_folder

import seekless
from seekless import transforms as T

WINDOW_MIB = 128
BATCH_SIZE = 256
BATCHES_IN_FLIGHT = 5  # four in the loader, and the one that the trainer holds


def mebibytes(field: str) -> float:
    match = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert match
    return int(match[1]) / 1024


def measure(pack: Path) -> tuple[float, float]:
    """The process's peak, and how much of it Python and NumPy took before the loader was made."""
    before = mebibytes("VmRSS")
    transform = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    loader = seekless.Loader(pack, BATCH_SIZE, transform, shuffle=True, window_bytes=WINDOW_MIB << 20, cache_bytes=0)
    epoch_rate(loader)
    return mebibytes("VmHWM"), before


def main() -> None:
    arguments = make_parser(__doc__).parse_args()
    batches = BATCHES_IN_FLIGHT * BATCH_SIZE * 3 * 224 * 224 / 2**20
    print(f"the window + 192 MiB + {BATCHES_IN_FLIGHT} batches is {WINDOW_MIB + 192 + batches:.0f} MiB")
    with scratch_folder(arguments.scratch) as scratch:
        source = copy_dataset(arguments.folder, scratch / "once", arguments.copies)
        for folder in source.iterdir():
            for copy in range(10):
                link = scratch / "tenfold" / folder.name / f"{folder.name}-{copy}"
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(folder)
        for name in ("once", "tenfold"):
            pack = make_pack(scratch / name, scratch / f"{name}.pack")
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh_process:
                peak, before = fresh_process.submit(measure, pack).result()
            print(f"{pack_bytes(pack) / 1e9:.2f} GB: {peak - before:.0f} MiB at the peak, above Python's {before:.0f}")


if __name__ == "__main__":
    main()
