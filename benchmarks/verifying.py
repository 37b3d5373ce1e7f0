"""How fast verify-shards reads a pack: in memory and, with --disk (as root), on the simulated hard disk.

python benchmarks/verifying.py IMAGE_FOLDER --copies 30 --disk
"""

import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import harness
from simulated_disk import SimulatedDisk, sequential_rate


def verifying_rate(pack: Path) -> float:
    """Bytes a second, from the command's start to its end."""
    start = time.perf_counter()
    subprocess.run(["verify-shards", pack, "--quiet"], check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    return harness.pack_bytes(pack) / seconds


def measure_on_disk(pack: Path, scratch: Path, rounds: int) -> dict[str, float]:
    with SimulatedDisk(scratch, gibibytes=(harness.pack_bytes(pack) >> 30) + 2) as disk:
        copy = shutil.copytree(pack, disk.path / "pack")

        def cold(rate: Callable[[Path], float]) -> float:
            disk.slow()
            return rate(copy) / 1e6

        contenders = {"verify-shards": lambda: cold(verifying_rate), "plain reads": lambda: cold(sequential_rate)}
        return harness.alternate(contenders, rounds, warm_up=False)


def main() -> None:
    parser = harness.make_parser(__doc__, copies=30)
    parser.add_argument("--disk", action="store_true", help="also measure on the simulated hard disk")
    arguments = parser.parse_args()
    with harness.scratch_folder(arguments.ram) as ram, harness.scratch_folder(arguments.scratch) as scratch:
        source = harness.copy_dataset(arguments.folder, ram / "source", arguments.copies)
        pack = harness.make_pack(source, ram / "pack")
        shutil.rmtree(source)
        size = f"{harness.pack_bytes(pack) / 1e9:.2f} GB"
        rates = harness.alternate({"verify-shards": lambda: verifying_rate(pack) / 1e6}, arguments.rounds)
        harness.report(f"{size} in memory", rates, "MB/s")
        if arguments.disk:
            harness.report(f"{size} on the cold hard disk", measure_on_disk(pack, scratch, arguments.rounds), "MB/s")


if __name__ == "__main__":
    main()
