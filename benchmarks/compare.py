"""Runs Seekless beside torchvision, DALI on CPU, FFCV and other loaders, on the same images, transform and cores.

    benchmarks/install-peers
    python benchmarks/compare.py FOLDER                      from RAM
    python benchmarks/compare.py FOLDER --disk /mnt/data     from your own disk, cold
    python benchmarks/compare.py FOLDER --simulated-disk     from the simulated hard disk, cold (needs root)

The images are copied to a temporary folder there, and written in each loader's format: seven times their size in all.
Before each cold run, those files and no others are dropped from the page cache, with posix_fadvise.

A run is one whole epoch. On a cold disk, the peers whose rate is even through an epoch run for about --seconds, after
brief trials have chosen their settings. Nothing runs between a contender's turns, and its start-up is not timed.
Use taskset to choose the cores. A peer that is not installed, or that fails, is reported as missing.
"""

import argparse
import contextlib
import dataclasses
import json
import math
import platform
import signal
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import harness
from peers import storage
from peers.contender import TINY_SIDE, TRANSFORMS, Job, Settings
from peers.process import CONTENDERS, ContenderError, Process, default_environments

TRIAL_BATCHES = 4


class Runner:
    """Takes one contender through its stages. After a failure it does nothing, and its result holds the cause."""

    def __init__(self, name: str, job: Job, total: int, arguments: argparse.Namespace) -> None:
        self.result: dict[str, Any] = {"name": name, "title": CONTENDERS[name].title, "runs": [], "idle": []}
        self._job = job
        self._images = total
        self._seconds = arguments.seconds
        self._overrides = {key: value for peer, key, value in arguments.set if peer == name}
        self._process = Process(name, arguments.environments, arguments.verbose, arguments.timeout)

    def convert(self) -> None:
        with self._stage("converting"):
            reply = self._process.ask("open", job=dataclasses.asdict(self._job))
            self.result["version"] = reply["version"]
            self._bounded = self._job.cold and reply["steady"]
            candidates = [{**settings, **self._overrides} for settings in reply["candidates"]]
            self._candidates = [each for index, each in enumerate(candidates) if each not in candidates[:index]]

    def start(self) -> None:
        if "missing" in self.result:
            return
        with self._stage("starting"):
            best = self._candidates[0]
            if self._bounded:
                rates = [self._trial(settings) for settings in self._candidates]
                best = self._candidates[rates.index(max(rates))]
                self._images = min(self._images, math.ceil(max(rates) * self._seconds))
            if not self._bounded or best != self._candidates[-1]:
                self._process.ask("start", settings=best)
            self.result["settings"] = best

    def run(self) -> float:
        if "missing" not in self.result:
            with self._stage(None):
                reply = self._run(self._images)
                self.result["images"] = reply["images"]
                self.result["runs"].append(reply["rate"])
                self.result["idle"].append(reply["idle"])
                return reply["rate"]
        return math.nan

    def close(self) -> None:
        self._process.close()

    def _trial(self, settings: Settings) -> float:
        self._process.ask("start", settings=settings)
        rate = self._run(min(self._images, TRIAL_BATCHES * self._job.batch_size))["rate"]
        print(f"  trial of {json.dumps(settings)}: {rate:,.0f} images/s", file=sys.stderr)
        return rate

    def _run(self, images: int) -> dict[str, Any]:
        if self._job.cold:
            storage.evict(Path(self._job.folder))
        return self._process.ask("run", images=images)

    @contextlib.contextmanager
    def _stage(self, doing: str | None) -> Iterator[None]:
        if doing:
            print(f"{self.result['name']}: {doing}", file=sys.stderr)
        try:
            yield
        except ContenderError as error:
            if self.result["name"] == "seekless":
                raise SystemExit(f"Seekless failed, so there is nothing to compare with: {error}") from None
            self.result["missing"] = str(error)
            print(f"{self.result['name']}: missing: {json.dumps(str(error), ensure_ascii=False)}", file=sys.stderr)
            self.close()


def measure(arguments: argparse.Namespace) -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        source = arguments.folder
        if arguments.transform == "tiny":
            tiny = stack.enter_context(harness.scratch_folder(arguments.scratch))
            source = harness.write_jpegs(source, tiny, TINY_SIDE, quality=90)
        # The files, the pack, and at most one more copy for each peer that has a format.
        formats = 2 + len(
            {"webdataset", "dali-tfrecord", "ffcv", "litdata", "turboloader"}.intersection(arguments.peers)
        )
        size = formats * arguments.copies * sum(path.stat().st_size + 4096 for path in source.glob("*/**/*"))
        parent = arguments.scratch if arguments.simulated_disk else arguments.disk or arguments.ram
        folder, filled = stack.enter_context(storage.workplace(parent, size, arguments.simulated_disk))
        print(f"copying and packing the images in {folder}", file=sys.stderr)
        total = storage.fill(source, folder, arguments.copies)
        place = "simulated-disk" if arguments.simulated_disk else "disk" if arguments.disk else "ram"
        job = Job(str(folder), arguments.transform, arguments.batch_size, harness.cores(), cold=place != "ram")

        runners = {}
        for name in dict.fromkeys(["seekless", *arguments.peers]):
            runners[name] = stack.enter_context(contextlib.closing(Runner(name, job, total, arguments)))
            runners[name].convert()
        filled()
        for runner in runners.values():
            runner.start()
        print("timing", file=sys.stderr)
        runs = {name: runner.run for name, runner in runners.items() if "missing" not in runner.result}
        medians = harness.alternate(runs, arguments.rounds, warm_up=False)

    for name, runner in runners.items():
        if "missing" not in runner.result:
            runner.result.update(median=medians[name], seekless_ratio=medians["seekless"] / medians[name])
    return {
        "storage": place,
        "transform": job.transform,
        "images": total,
        "batch_size": job.batch_size,
        "cores": job.cores,
        "processor": processor(),
        "contenders": [runner.result for runner in runners.values()],
    }


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def report(results: dict[str, Any]) -> None:
    place = {"ram": "RAM", "disk": "a cold disk", "simulated-disk": "a cold hard disk (simulated)"}[results["storage"]]
    harness.report(
        f"{TRANSFORMS[results['transform']]}\n{results['images']:,} images from {place}, in batches of "
        f"{results['batch_size']}, on {results['cores']} cores of {results['processor']}",
        {each["name"]: each["median"] for each in results["contenders"] if "median" in each},
    )
    for each in results["contenders"]:
        if "missing" in each:
            print(f"{each['name']} is missing: {json.dumps(each['missing'], ensure_ascii=False)}")
        else:
            settings = ", ".join(f"{key}={value}" for key, value in each["settings"].items())
            run = f"{each['images']:,} images a run, with the cores {statistics.median(each['idle']):.0%} idle"
            print(f"{each['name']}: {each['version']}; {settings}; {run}")


def setting(text: str) -> tuple[str, str, Any]:
    target, _, value = text.partition("=")
    name, _, key = target.partition(".")
    if name not in CONTENDERS or not key:
        raise ValueError(text)
    return name, key, json.loads(value)


def parse_arguments() -> argparse.Namespace:
    peers = list(CONTENDERS)[1:]
    parser = harness.make_parser(__doc__)
    disks = parser.add_mutually_exclusive_group()
    disks.add_argument("--disk", type=Path, metavar="FOLDER", help="read from the disk that holds this folder")
    disks.add_argument("--simulated-disk", action="store_true", help="read from a simulated hard disk, in --scratch")
    add = parser.add_argument
    add("--transform", choices=TRANSFORMS, default="train", help="; ".join(map(": ".join, TRANSFORMS.items())))
    add("--peers", nargs="*", choices=peers, default=peers, metavar="PEER", help=f"some of {', '.join(peers)} (all)")
    add("--batch-size", type=int, default=64, help="images in a batch (%(default)s)")
    add("--seconds", type=float, default=8, help="a cold run's length, for peers with an even rate (%(default)s)")
    add("--set", type=setting, action="append", default=[], metavar="NAME.KEY=JSON", help="as in ffcv.num_workers=4")
    add("--environments", type=Path, default=default_environments(), help="what install-peers made (%(default)s)")
    add("--json", type=Path, metavar="FILE", help="write the results there too, for chart.py")
    add("--timeout", type=float, default=3600, help="seconds for a contender to convert, start or run (%(default)s)")
    add("--verbose", action="store_true", help="show what the contenders print")
    arguments = parser.parse_args()
    for option in ("copies", "rounds", "batch_size", "seconds", "timeout"):
        if not 0 < getattr(arguments, option) < 1e9:
            parser.error(f"--{option.replace('_', '-')} must be above 0 and below 1e9")
    if not any(path.is_file() for path in arguments.folder.glob("*/**/*")):
        parser.error(f"{arguments.folder} is no ImageFolder: it needs a folder of images for each class")
    for folder in (arguments.disk, arguments.scratch, arguments.ram, arguments.json and arguments.json.parent):
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    if arguments.disk and not storage.can_be_cold(arguments.disk):
        parser.error(f"the files in {arguments.disk} cannot be dropped from memory; name a folder on another disk")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    # Either signal must unmount the disk and remove the copies.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = measure(arguments)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"compare.py: {error}")
    report(results)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
