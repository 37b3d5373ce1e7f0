"""ResNet-50 in bfloat16 and channels last, on each feed, and the fewest cores on which Seekless keeps it busy."""

import functools
import statistics

import torch
import torchvision

from parts.feeds import Feed, Feeds, Step
from parts.job import Job, Results
from parts.machine import CPUS, on_cores

SYNTHETIC = "synthetic data"
TOLERANCE = 0.03
SECONDS = 2.5
CORE_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 32, 48, 64)


def make_step(device: torch.device) -> Step:
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet50().to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)

    def step(images: torch.Tensor, labels: torch.Tensor) -> None:
        with torch.autocast(device.type, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def fewest_cores(job: Job, results: Results, feeds: Feeds, step: Step, synthetic: float) -> int | None:
    for cores in sorted({min(count, len(CPUS)) for count in CORE_COUNTS}):
        feed = Feed(functools.partial(feeds.seekless, cores))
        with on_cores(cores):
            runs = [feeds.rate(feed, step, SECONDS)]
            # Only a close case is worth the time of more runs.
            if not job.brief and runs[0] > (1 - 3 * TOLERANCE) * synthetic:
                runs += [feeds.rate(feed, step, SECONDS) for _ in range(2)]
        cells = feeds.cells(runs, SYNTHETIC, synthetic)
        results.set("Seekless and the trainer, confined together", f"cores={cores}", cells)
        if statistics.median(runs) >= (1 - TOLERANCE) * synthetic:
            return cores
    return None


def measure(job: Job, results: Results) -> None:
    feeds = Feeds(job)
    torch.set_num_threads(1)  # idle OpenMP threads spin on the cores that are being counted
    step = make_step(feeds.device)
    # cuDNN tries its algorithms in the first steps, during which a feed would get ahead.
    feeds.rate(Feed(feeds.synthetic), step, 1)

    table = f"ResNet-50 on {feeds.device} in batches of {feeds.batch_size}, on all cores"
    medians = feeds.compare(results, table, {SYNTHETIC: Feed(feeds.synthetic), **feeds.contenders()}, step, SECONDS)
    if SYNTHETIC in medians and "Seekless" in medians:
        cores = fewest_cores(job, results, feeds, step, medians[SYNTHETIC])
        results.set(f"Within {TOLERANCE:.0%} of {SYNTHETIC}", "Seekless", {"fewest cores": cores or "not reached"})
