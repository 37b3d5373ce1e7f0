"""Four ways to the same batches on a device: random crops and flips, normalised, in bfloat16 and channels last."""

import itertools
import statistics
import time
from collections.abc import Callable, Generator
from typing import Any, NamedTuple

import torch
from torch.utils.data import DataLoader, RandomSampler
from torchvision import transforms
from torchvision.datasets import ImageFolder
from torchvision.io import ImageReadMode, decode_jpeg, read_file
from torchvision.transforms import v2

import seekless.torch
from parts.dataset import folder_and_pack
from parts.job import Job, Results
from parts.machine import CPUS, need_torch_device
from seekless import transforms as T

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
WORKER_SECONDS = 30  # workers that cannot deliver, as when /dev/shm is full, may only fall silent
MAX_WORKERS = 32  # each keeps two batches in shared memory

Batches = Generator[tuple[torch.Tensor, torch.Tensor], None, None]
Step = Callable[[torch.Tensor, torch.Tensor], None]


class Feed(NamedTuple):
    batches: Callable[[], Batches]  # without end
    burst: int = 1  # how many batches arrive together. Only whole bursts are timed.


def join_files(samples: list[tuple[torch.Tensor, int]]) -> tuple[torch.Tensor, list[int], torch.Tensor]:
    """One tensor for all files, since each that leaves a worker takes a file descriptor."""
    files, labels = zip(*samples, strict=True)
    return torch.cat(files), [len(file) for file in files], torch.tensor(labels)


class Feeds:
    def __init__(self, job: Job) -> None:
        need_torch_device(job.device)
        self.device = torch.device(job.device)
        self._on_gpu = job.device == "cuda"
        self._brief = job.brief
        self.side = 32 if job.brief else 224
        if job.brief or not self._on_gpu:
            self.batch_size = 4
        else:
            self.batch_size = 256 if torch.cuda.get_device_properties(0).total_memory > 20 << 30 else 64
        self._folder, self._pack = folder_and_pack(job) if self._on_gpu else folder_and_pack(job, 256)
        self._mean, self._std = (255 * torch.tensor(values, device=self.device).view(3, 1, 1) for values in (MEAN, STD))

    def contenders(self) -> dict[str, Feed]:
        workers = min(len(CPUS), MAX_WORKERS)
        return {
            "Seekless": Feed(lambda: self.seekless(len(CPUS))),
            f"DataLoader, {workers} workers, pinned": Feed(lambda: self._pillow(workers), burst=workers),
            "torchvision's decode_jpeg on the device": Feed(self._decoded_on_device),
        }

    def seekless(self, threads: int) -> Batches:
        transform = [T.RandomResizedCrop(self.side), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
        options = {"device": self.device, "dtype": torch.bfloat16, "channels_last": True, "threads": threads}
        loader = seekless.torch.Loader(self._pack, self.batch_size, transform, shuffle=True, drop_last=True, **options)
        try:
            while True:
                yield from loader
        finally:
            loader.close()

    def synthetic(self) -> Batches:
        levels = torch.randint(256, (self.batch_size, 3, self.side, self.side), dtype=torch.uint8, device=self.device)
        yield from itertools.repeat((self._normalize(levels), torch.randint(64, levels.shape[:1], device=self.device)))

    def _data_loader(self, dataset: ImageFolder, **options: Any) -> DataLoader[Any]:
        # One endless epoch spares it the restarts, which at ImageNet's size would not matter.
        sampler = RandomSampler(dataset, replacement=True, num_samples=1 << 30)
        return DataLoader(dataset, self.batch_size, sampler=sampler, timeout=WORKER_SECONDS, **options)

    def _pillow(self, workers: int) -> Batches:
        """As bytes, which are normalised on the device: faster than the usual floats."""
        steps = [transforms.RandomResizedCrop(self.side), transforms.RandomHorizontalFlip(), transforms.PILToTensor()]
        dataset = ImageFolder(self._folder, transforms.Compose(steps))
        for images, labels in self._data_loader(dataset, num_workers=workers, pin_memory=self._on_gpu):
            yield self._normalize(images.to(self.device, non_blocking=True)), labels.to(self.device, non_blocking=True)

    def _decoded_on_device(self) -> Batches:
        crop, flip = v2.RandomResizedCrop(self.side), v2.RandomHorizontalFlip()
        dataset = ImageFolder(self._folder, loader=read_file)
        for files, sizes, labels in self._data_loader(dataset, num_workers=2, collate_fn=join_files):
            images = decode_jpeg(list(files.split(sizes)), ImageReadMode.RGB, self.device)
            batch = torch.stack([flip(crop(image)) for image in images])
            yield self._normalize(batch), labels.to(self.device, non_blocking=True)

    def _normalize(self, levels: torch.Tensor) -> torch.Tensor:
        values = levels.contiguous(memory_format=torch.channels_last).float()
        return values.sub_(self._mean).div_(self._std).bfloat16()

    def _check(self, images: torch.Tensor, labels: torch.Tensor) -> None:
        """A feed that did less than the others would get a rate that it does not deserve."""
        is_channels_last = images.is_contiguous(memory_format=torch.channels_last)
        found = (images.shape, images.dtype, is_channels_last, images.device.type, labels.shape, labels.device.type)
        shape, device = (self.batch_size, 3, self.side, self.side), self.device.type
        if found != (shape, torch.bfloat16, True, device, shape[:1], device):
            raise ValueError(f"the batch's shape, type, channels last, device and labels are {found}")
        if not (images.abs().max() < 3 and images.float().std() > 0):
            raise ValueError("the batch does not hold normalised pictures")

    def _now(self) -> float:
        if self._on_gpu:
            torch.cuda.synchronize()
        return time.perf_counter()

    def rate(self, feed: Feed, step: Step, seconds: float) -> float:
        """Batches a second, from when the feed is in its stride until the device has finished."""
        batches = feed.batches()

        def run_burst() -> None:
            for _ in range(feed.burst):
                step(*next(batches))

        try:
            self._check(*next(batches))
            # Two bursts are what a DataLoader fetches ahead.
            for _ in range(1 if self._brief else max(2, 4 // feed.burst)):
                run_burst()
            bursts, start = 0, self._now()
            while bursts == 0 or time.perf_counter() - start < (0 if self._brief else seconds):
                run_burst()
                bursts += 1
            return bursts * feed.burst / (self._now() - start)
        finally:
            batches.close()

    def compare(
        self, results: Results, table: str, feeds: dict[str, Feed], step: Step, seconds: float
    ) -> dict[str, float]:
        """Runs the feeds in turn, and records and returns their medians. One that fails is left out from then on."""
        runs: dict[str, list[float]] = {name: [] for name in feeds}
        medians: dict[str, float] = {}
        first = next(iter(feeds))
        for finished in range(1 if self._brief else 3):
            for name in (name for name in feeds if len(runs[name]) == finished):
                with results.attempt(name):
                    runs[name].append(self.rate(feeds[name], step, seconds))
                    medians[name] = statistics.median(runs[name])
                    results.set(table, name, self.cells(runs[name], first, medians.get(first)))
        return medians

    def cells(self, runs: list[float], baseline_name: str, baseline: float | None) -> dict[str, Any]:
        median = statistics.median(runs)
        return {
            "batches a second": median,
            "images a second": median * self.batch_size,
            f"times {baseline_name}": baseline and median / baseline,
            "runs": runs,
        }
