"""A plain PyTorch script under `seekless run`, first only measured and then fed from a pack."""

import json
import subprocess
import sys
from pathlib import Path

from parts.dataset import BRIEF_IMAGES, IMAGES, image_folder
from parts.job import Job, Results
from parts.machine import CPUS, need_torch_device

MAX_WORKERS = 8  # as scripts commonly have it


def measure(job: Job, results: Results) -> None:
    need_torch_device(job.device)
    is_small = job.brief or job.device == "cpu"
    folder, report = image_folder(job, BRIEF_IMAGES if is_small else IMAGES), job.work / "run.json"
    side, batch_size, seconds = (32, 4, 0) if is_small else (224, 64, 8)
    numbers = map(str, (side, batch_size, min(len(CPUS), MAX_WORKERS), seconds))
    script = [sys.executable, Path(__file__).with_name("plain_script.py"), folder, job.device, *numbers]
    checksums = set()
    for name, options in (("without --data", []), ("with --data", ["--data", folder])):
        command = ["seekless", "run", "--packs", job.data / "mirrors", "--report", report, *options, "--", *script]
        printed = json.loads(subprocess.check_output(command))
        train = json.loads(report.read_text())["loaders"][0]
        checksums.add(printed["checksum"])
        cells = {
            "images a second": printed["rate"],
            "share from the pack": train["from_pack"] / train["samples"],
            "wait share": train["wait_share"],
            "verdict": train["verdict"],
            "expected gain": train["expected_gain"],
        }
        results.set(f"ResNet-50 on {job.device} in batches of {batch_size}, under seekless run", name, cells)
    if len(checksums) > 1:
        results.fail("the validation batches from the pack differ from those from the files")
