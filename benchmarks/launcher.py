"""seekless run, on the scripts in benchmarks/scripts. The parts `disk`, `forecast` and `check` need root.

ram       the gain from memory, and what measuring alone costs
disk      each script's rate on the cold simulated hard disk, with a window of a tenth of the pack
forecast  the verdict and the expected gain for a slow disk, a slow transform and a slow trainer
check     the time that the check for changed files takes
"""

import argparse
import functools
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from harness import alternate, copy_dataset, cores, make_parser, pack_bytes, scratch_folder
from PIL import Image
from simulated_disk import SimulatedDisk, sequential_rate

SCRIPTS = Path(__file__).resolve().parent / "scripts"
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
ONE_WORKER = "--workers=1"  # for each of two ranks
COMMANDS = {
    "ImageFolder": [SCRIPTS / "image_folder.py"],
    "timm's default loader": [SCRIPTS / "timm_loader.py"],
    "timm's, without normalising": [SCRIPTS / "timm_loader.py", "--bytes"],
    "CSV with Image.open": [SCRIPTS / "csv_dataset.py"],
    "CSV with cv2.imread": [SCRIPTS / "csv_dataset.py", "--cv2"],
    "mp.spawn": [SCRIPTS / "image_folder.py", "--spawn", ONE_WORKER],
    "timm with repeats and Mixup": [*TORCHRUN, SCRIPTS / "timm_loader.py", ONE_WORKER],
    "Accelerate": [*TORCHRUN, SCRIPTS / "accelerate_loop.py", ONE_WORKER],
    "Trainer": [*TORCHRUN, SCRIPTS / "hugging_face.py", ONE_WORKER],
    "Lightning": [SCRIPTS / "lightning_fit.py", ONE_WORKER],
    "Ray Train": [SCRIPTS / "ray_train.py", ONE_WORKER],
}
LOOPBACK_ONLY = ["unshare", "--map-root-user", "--net", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
STEPS_FROM_FILES = 12  # the rate of a disk that seeks is known by then
BYTES_A_SMALL_FILE = 4096 + 256  # a block and an inode


class Outcome(NamedTuple):
    rate: float  # images a second in training, from before the loader's first use to its last batch
    seconds: float
    validation: list[Any]
    report: dict[str, Any]  # on the training loader
    said: str


class Runner:
    def __init__(self, scratch: Path, data: Path, packs: Path, window_bytes: int | None = None) -> None:
        self.data, self.packs, self._out = data, packs, scratch / "out"
        (scratch / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self._environment = os.environ | {
            "HOME": str(scratch),
            "PYTHONPATH": f"{SCRIPTS}:{os.environ.get('PYTHONPATH', '')}",
            "SEEKLESS_CACHE": str(packs),
            "SCRIPTS_WINDOW_BYTES": str(window_bytes or ""),
            "GLOO_SOCKET_IFNAME": "lo",
            "OMP_NUM_THREADS": "1",
            "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.05",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }

    def mirror(self) -> None:
        subprocess.run(["seekless", "run", "--data", self.data, "--", "true"], env=self._environment, check=True)

    def run(self, name: str, how: str, *options: str) -> Outcome:
        """`how` is "plain", "measured" or "fed"."""
        shutil.rmtree(self._out, ignore_errors=True)
        self._out.mkdir()
        command = [sys.executable, *COMMANDS[name], self.data, self._out, *options]
        if name == "Ray Train":
            command += ["--install"] * (how == "fed")
        elif how != "plain":
            data = ["--data", self.data] * (how == "fed")
            command = ["seekless", "run", *data, "--report", self._out / "report-0.json", "--", *command]
        result = subprocess.run([*LOOPBACK_ONLY, *command], env=self._environment, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{name} failed:\n{result.stderr}")
        records = [json.loads(path.read_text()) for path in self._out.glob("record-*")]
        reports = [json.loads(path.read_text())["loaders"] for path in self._out.glob("report-*")]
        if how == "fed" and any(loader["from_pack"] != loader["samples"] for report in reports for loader in report):
            sys.exit(f"{name} did not get every sample from the pack: {reports}")
        seconds = max(record["trained"] for record in records) - max(record["started"] for record in records)
        validation = sorted(pair for record in records for pair in record["val"])
        rate = sum(len(record["train"]) for record in records) / seconds
        return Outcome(rate, seconds, validation, reports[0][0] if reports else {}, result.stderr)


def write_data(source: Path, data: Path, copies: int) -> Path:
    copy_dataset(source, data / "train", copies)
    for folder in sorted(source.iterdir())[:32]:
        shutil.copytree(folder, data / "val" / folder.name)
    for split in ("train", "val"):
        folders = sorted((data / split).iterdir())
        rows = (f"{path.relative_to(data)},{label}\n" for label, each in enumerate(folders) for path in each.iterdir())
        (data / f"{split}.csv").write_text("image,label\n" + "".join(rows))
    return data


def from_ram(runner: Runner, rounds: int) -> None:
    def rate(name: str, how: str) -> float:
        return runner.run(name, how, f"--workers={cores()}", *["--steps=60"] * (how != "fed")).rate

    runner.mirror()
    for name in ("ImageFolder", "timm's default loader", "timm's, without normalising"):
        ways = ["plain", "measured", "fed"] if name == "ImageFolder" else ["plain", "fed"]
        rates = alternate({how: functools.partial(rate, name, how) for how in ways}, rounds, warm_up=False)
        print(
            name, "".join(f"; {how} {each:,.0f} images/s ({each / rates['plain']:.2f}x)" for how, each in rates.items())
        )


def from_disk(runner: Runner, disk: SimulatedDisk, names: list[str]) -> None:
    (pack,) = runner.packs.glob("mirrors/train-*/*/pack")
    disk.slow()
    sequential = sequential_rate(pack, 1 << 29)
    print(f"The disk's sequential rate is {sequential / 1e6:.0f} MB/s.")
    print("| Script | From the files | With --data | Gain | Of the sequential rate | Bytes read | Verdict |")
    for name in names:
        disk.slow()
        plain = runner.run(name, "plain", f"--steps={STEPS_FROM_FILES}")
        disk.slow()
        fed = runner.run(name, "fed")
        if fed.validation != plain.validation:
            sys.exit(f"{name} validated on other pixels or labels")
        share, read = pack_bytes(pack) / fed.seconds / sequential, disk.counters().bytes / pack_bytes(pack)
        cells = f"{plain.rate:,.0f} | {fed.rate:,.0f} | {fed.rate / plain.rate:.1f}x | {share:.0%} | {read:.2f}x"
        print(f"| {name} | {cells} | {fed.report['verdict']} |", flush=True)


def forecast(title: str, runner: Runner, steps: int | None, *options: str, before_each: Any = lambda: None) -> None:
    """`steps` limits the run from the pack."""
    before_each()
    measured = runner.run("ImageFolder", "measured", f"--steps={steps or STEPS_FROM_FILES * 2}", *options)
    before_each()
    fed = runner.run("ImageFolder", "fed", *[f"--steps={steps}"] * bool(steps), *options)
    print(measured.said, fed.said, file=sys.stderr)
    verdict, expected = measured.report["verdict"], measured.report["expected_gain"]
    print(f"{title}: the verdict is {verdict}. Expected {expected:.1f}x, measured {fed.rate / measured.rate:.1f}x")


def check(scratch: Path, files: int) -> None:
    with SimulatedDisk(scratch / "small-files", 2 + (4 * files * BYTES_A_SMALL_FILE >> 30)) as disk:
        Image.new("L", (8, 8)).save(scratch / "small.jpg")
        content = (scratch / "small.jpg").read_bytes()
        for label in range(1000):
            folder = disk.path / "data" / f"n{label:08}"
            folder.mkdir(parents=True)
            for number in range(files // 1000):
                (folder / f"n{label:08}_{number}.JPEG").write_bytes(content)
        runner = Runner(scratch, disk.path / "data", disk.path / "packs")
        runner.mirror()
        disk.slow()
        for state in ("cold", "warm"):
            start = time.perf_counter()
            runner.mirror()
            print(f"Checking {files:,} files, {state}: {time.perf_counter() - start:.1f} s", flush=True)


def on_disk(arguments: argparse.Namespace, scratch: Path, data: Path) -> None:
    size = sum(path.stat().st_size for path in data.rglob("*"))
    with SimulatedDisk(scratch / "disk", 2 + (3 * size >> 30)) as disk:
        runner = Runner(scratch, shutil.copytree(data, disk.path / "data"), disk.path / "packs", size // 10)
        runner.mirror()
        if "disk" in arguments.parts:
            from_disk(runner, disk, arguments.scripts)
        if "forecast" in arguments.parts:
            forecast("A slow disk", runner, None, before_each=disk.slow)


def main() -> None:
    parser = make_parser(__doc__, copies=30)
    parts = ["ram", "disk", "forecast", "check"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--scripts", nargs="+", choices=COMMANDS, default=list(COMMANDS), help="for the disk")
    parser.add_argument("--files", type=int, default=1_300_000, help="for the check (%(default)s)")
    arguments = parser.parse_args()
    with scratch_folder(arguments.scratch) as scratch, scratch_folder(arguments.ram) as ram:
        runner = Runner(scratch, write_data(arguments.folder, ram / "data", arguments.copies), ram / "packs")
        if "ram" in arguments.parts:
            from_ram(runner, arguments.rounds)
        if "forecast" in arguments.parts:
            runner.mirror()
            forecast("Decoding", runner, None)
            forecast("A slow transform", runner, 20, "--slow-transform")
            forecast("A slow trainer", runner, 20, "--slow-trainer")
        if {"disk", "forecast"} & set(arguments.parts):
            on_disk(arguments, scratch, runner.data)
        if "check" in arguments.parts:
            check(scratch, arguments.files)


if __name__ == "__main__":
    main()
