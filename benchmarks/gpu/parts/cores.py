"""Reading and packing on 1, 2, 4 ... all cores."""

import shutil
import statistics
import time
from pathlib import Path

import seekless
from parts.dataset import IMAGES, folder_and_pack, image_folder, make_pack
from parts.job import Job, Results
from parts.machine import CPUS, on_cores
from seekless import transforms as T

READING = "Reading: RandomResizedCrop(224) and a flip, to uint8 batches of 256, over whole epochs"
PACKING = "Packing: the whole command"
IMAGES_READ_FOR_A_CORE = 2048
IMAGES_PACKED_FOR_A_CORE = 512


def reading_rate(job: Job, pack: Path, cores: int) -> float:
    transform = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    loader = seekless.Loader(pack, 256, transform, shuffle=True, threads=cores)
    next(iter(loader))  # allocates the batches
    images, start = 0, time.perf_counter()
    while images == 0 or time.perf_counter() - start < (0 if job.brief else 1):
        images += sum(len(labels) for _, labels in loader)
    rate = images / (time.perf_counter() - start)
    loader.close()
    return rate


def packing_rate(job: Job, cores: int) -> float:
    count = 16 if job.brief else min(IMAGES_PACKED_FOR_A_CORE * cores, IMAGES)
    folder, pack = image_folder(job, count), job.data / "timed.pack"
    start = time.perf_counter()
    make_pack(folder, pack, "--threads", str(cores))
    seconds = time.perf_counter() - start
    shutil.rmtree(pack)
    return count / seconds


def measure(job: Job, results: Results) -> None:
    counts = sorted({min(2**power, len(CPUS)) for power in range(len(CPUS).bit_length() + 1)})
    _, pack = folder_and_pack(job, min(IMAGES_READ_FOR_A_CORE * len(CPUS), IMAGES))
    runs: dict[tuple[str, int], list[float]] = {}

    def record(table: str, cores: int, rate: float) -> None:
        rates = runs.setdefault((table, cores), [])
        rates.append(rate)
        median = statistics.median(rates)
        cells = {"images a second": median, "times one core": median / statistics.median(runs[table, 1]), "runs": rates}
        results.set(table, f"cores={cores}", cells)

    for _ in range(1 if job.brief else 3):
        for cores in counts:
            with on_cores(cores):
                record(READING, cores, reading_rate(job, pack, cores))
                record(PACKING, cores, packing_rate(job, cores))
