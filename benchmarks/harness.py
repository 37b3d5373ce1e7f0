"""What the benchmark scripts share: arguments, copies of a dataset, alternating runs and reports."""

import argparse
import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any


def make_parser(description: str | None, copies: int = 1) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="an ImageFolder")
    parser.add_argument("--copies", type=int, default=copies, help="how often to copy each image (%(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="alternating runs of each contender (%(default)s)")
    parser.add_argument("--ram", type=Path, default=Path("/dev/shm"), help="a folder in memory (%(default)s)")
    parser.add_argument("--scratch", type=Path, help="a folder on a fast disk (the temporary folder)")
    return parser


@contextlib.contextmanager
def scratch_folder(parent: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="seekless-benchmark-", dir=parent) as folder:
        yield Path(folder)


def copy_dataset(source: Path, target: Path, copies: int) -> Path:
    """Writes each image of an ImageFolder `copies` times, as separate files in its class."""
    for image in sorted(path for path in source.glob("*/**/*") if path.is_file()):
        folder = target / image.parent.relative_to(source)
        folder.mkdir(parents=True, exist_ok=True)
        for copy in range(copies):
            shutil.copyfile(image, folder / f"{image.stem}_{copy}{image.suffix}")
    return target


def write_jpegs(source: Path, target: Path, side: int | None = None, **options: Any) -> Path:
    """Writes each image of an ImageFolder as a new JPEG, with Pillow's `options`, and as a square if given a `side`."""
    from PIL import Image

    for path in source.glob("*/**/*"):
        if path.suffix.lower() in Image.registered_extensions():
            jpeg = target / f"{path.relative_to(source)}.jpg"
            jpeg.parent.mkdir(parents=True, exist_ok=True)
            with Image.open(path) as image:
                image.convert("RGB").resize((side, side) if side else image.size).save(jpeg, **options)
    return target


def make_pack(source: Path, pack: Path, *options: str) -> Path:
    subprocess.run(["pack-imagenet", source, pack, "--quiet", *options], check=True)
    return pack


def pack_bytes(pack: Path) -> int:
    return sum(file.stat().st_size for file in pack.iterdir())


def cores() -> int:
    return len(os.sched_getaffinity(0))


def epoch_rate(loader: Iterable[Any]) -> float:
    """Images a second over one whole pass. A batch's second element is its labels."""
    start = time.perf_counter()
    images = sum(len(batch[1]) for batch in loader)
    return images / (time.perf_counter() - start)


def alternate(contenders: Mapping[str, Callable[[], float]], rounds: int, warm_up: bool = True) -> dict[str, float]:
    """Runs the contenders in turn, so that the machine's moods hit all alike, and returns each one's median."""
    if warm_up:
        for run in contenders.values():
            run()
    results: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, run in contenders.items():
            results[name].append(run())
    for name, values in results.items():
        print(f"  runs of {name}: {', '.join(f'{value:,.1f}' for value in values)}", file=sys.stderr)
    return {name: statistics.median(values) for name, values in results.items()}


def report(title: str, rates: Mapping[str, float], unit: str = "images/s") -> None:
    """Prints each rate, and how many times as fast the first is."""
    print(title)
    first_name, first = next(iter(rates.items()))
    for name, rate in rates.items():
        ratio = "" if name == first_name else f"   {first_name} is {first / rate:.2f} times as fast"
        print(f"  {name:<{max(map(len, rates))}} {rate:>10,.0f} {unit}{ratio}", flush=True)
