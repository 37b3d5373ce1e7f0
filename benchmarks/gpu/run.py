"""Tests and measures Seekless on this machine, and writes seekless-report.txt and seekless-report.json.

It needs Python 3.12 or later with NumPy, Pillow, pytest, torch and torchvision, and no network. It installs nothing.
A part that fails or runs out of time does not stop the others, and the exit status is then 1.
"""

import argparse
import contextlib
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True  # the bundle stays as it came

from parts import PARTS  # noqa: E402
from parts.job import Job, Results  # noqa: E402
from report import write_report  # noqa: E402

BUNDLE = Path(__file__).resolve().parent
ROOM_IN_MEMORY = 12 << 30  # for the packs, and for the batches of a DataLoader's workers
CLOSING_SECONDS = 10  # for removing the packs
LOG_LINES = 60


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(), help="the report's folder (the current one)")
    parser.add_argument("--only", nargs="+", choices=PARTS, metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--limit", type=float, default=480, metavar="SECONDS", help="for the whole run (%(default)s)")
    parser.add_argument("--brief", action="store_true", help="run everything at a size that says nothing about speed")
    parser.add_argument(
        "--device", choices=["cuda", "cpu"], default="cuda", help="cpu rehearses feeding and training without a GPU"
    )
    args = parser.parse_args()
    if args.limit <= CLOSING_SECONDS:
        parser.error(f"--limit must be over {CLOSING_SECONDS} seconds")
    try:
        args.out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=args.out).close()
    except OSError as error:
        parser.error(f"cannot write the report in {args.out.resolve()}: {error.strerror}. Name another folder in --out")
    return args


def check_platform(wheel: str) -> None:
    """Otherwise every part would fail, with a missing symbol or a file that cannot be run."""
    if tags := re.search(r"-cp3(\d+)-abi3-manylinux_2_\d+_(\w+)\.whl", wheel):
        minor, machine = int(tags[1]), tags[2]
        if sys.version_info < (3, minor) or machine != platform.machine():
            sys.exit(
                f"This bundle is for Python 3.{minor} or later on {machine}, but this is {platform.python_version()} "
                f"on {platform.machine()}. Use another Python, or build the bundle on this architecture."
            )


def unpack(work: Path) -> dict[str, str]:
    """Returns the environment in which the bundle's package and programs come before any others."""
    (wheel,) = BUNDLE.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(work / "site")
    commands = work / "site" / "seekless.scripts"
    for command in commands.iterdir():
        command.chmod(0o755)
    with tarfile.open(BUNDLE / "programs.tar.gz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(work)

    def first_in(variable: str, *folders: Path) -> str:
        return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(variable)]))

    # The benchmarks are of one process, even inside a job step of many.
    launchers = ("SLURM_", "OMPI_", "PMI_", "RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE")
    # These would move threads off the cores that a benchmark confines them to.
    pinning = ("OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY")
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(launchers + pinning)},
        "PATH": first_in("PATH", commands),
        "PYTHONPATH": first_in("PYTHONPATH", work / "site", BUNDLE),
        "SEEKLESS_PYTHON": sys.executable,
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        # This is `work`, so a killed part leaves nothing. Its real path may be too long for a DataLoader's sockets.
        "TMPDIR": "/proc/self/cwd",
    }


@contextlib.contextmanager
def scratch_folders() -> Iterator[tuple[Path, Path]]:
    """One for programs, and one for data: in memory if there is room, so that no disk is measured."""
    memory = Path("/dev/shm")
    has_room = os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > ROOM_IN_MEMORY
    with (
        tempfile.TemporaryDirectory(prefix="seekless-", ignore_cleanup_errors=True) as work,
        tempfile.TemporaryDirectory(prefix="seekless-", dir=memory if has_room else work) as data,
    ):
        yield Path(work), Path(data)


def run_part(name: str, job: Job, environment: dict[str, str], seconds: float) -> dict[str, Any]:
    """Runs it in a process of its own, so that a crash or a hang costs only what it had not yet recorded."""
    start = time.monotonic()
    log, problem = job.work / f"{name}.log", None
    command = [sys.executable, "-m", "parts", name, job.to_json()]
    with log.open("w") as output:
        process = subprocess.Popen(
            command, stdout=output, stderr=output, env=environment, cwd=job.work, start_new_session=True
        )
    try:
        if status := process.wait(seconds):
            problem = f"it ended with status {status}"
    except subprocess.TimeoutExpired:
        problem = f"it was stopped after its {seconds:.0f} seconds"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    part = Results.load(job.results_file(name))
    if problem:
        part["failed"].append(problem)
    if part["failed"]:
        part["log"] = log.read_text(errors="replace").splitlines()[-LOG_LINES:]
    status = "failed" if part["failed"] else "passed" if part["tables"] else "skipped"
    return {"status": status, "seconds": round(time.monotonic() - start, 1), **part}


def main() -> int:
    start = time.monotonic()
    args = parse_arguments()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # through the clean-up
    names = [name for name in PARTS if name in (args.only or PARTS)]
    report = {
        "bundle": json.loads((BUNDLE / "about.json").read_text()),
        "brief": args.brief,
        "device": args.device,
        "parts": {name: {"status": "not run"} for name in names},
    }
    check_platform(report["bundle"]["wheel"])
    with scratch_folders() as (work, data):
        job = Job(BUNDLE, work, data, args.device, args.brief)
        environment = unpack(work)
        for number, name in enumerate(names):
            # A part may take twice its share of the time that is left, since most need less than theirs.
            share = PARTS[name].seconds / sum(PARTS[later].seconds for later in names[number:])
            left = args.limit - CLOSING_SECONDS - (time.monotonic() - start)
            print(f"{name} ...", end=" ", file=sys.stderr, flush=True)
            report["parts"][name] = run_part(name, job, environment, max(left, 0) * min(2 * share, 1))
            print(report["parts"][name]["status"], file=sys.stderr)
            report["seconds"] = round(time.monotonic() - start, 1)
            text = write_report(report, args.out)
    print(f"\n{text}", end="")
    return any(part["status"] == "failed" for part in report["parts"].values())


if __name__ == "__main__":
    sys.exit(main())
