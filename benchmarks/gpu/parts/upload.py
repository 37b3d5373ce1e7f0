"""The two benchmarks of uploading alone: upload_benchmark in C++, and benchmarks/upload.py."""

import json
import subprocess
import sys

from parts.dataset import folder_and_pack
from parts.job import Job, Results
from parts.machine import need_torch_device, no_device

CPP = "C++: batches of 256 x 3 x 224 x 224, without decoding"
PYTORCH = "PyTorch: decoded and normalised batches of 256"


def record_cpp(results: Results, output: str) -> None:
    for run in json.loads(output)["benchmarks"]:
        cells = {"images a second": run["items_per_second"], "GB a second": run["bytes_per_second"] / 1e9}
        results.set(CPP, run["name"].split("/")[1], cells)


def record_pytorch(results: Results, output: str) -> None:
    header, _, *rows = ([cell.strip() for cell in line.strip("|").split("|")] for line in output.splitlines())
    for name, *cells in rows:
        results.set(PYTORCH, name, dict(zip(header[1:], (float(cell.replace(",", "")) for cell in cells), strict=True)))


def measure(job: Job, results: Results) -> None:
    need_torch_device("cuda")
    with results.attempt("upload_benchmark"):
        command = [job.work / "bin" / "upload_benchmark", "--benchmark_format=json"]
        output = subprocess.check_output(command, text=True)
        if output.startswith("Skipped"):
            raise no_device("upload_benchmark")
        record_cpp(results, output)
    command = [sys.executable, job.bundle / "upload.py", folder_and_pack(job)[1], "--epochs", "2"]
    record_pytorch(results, subprocess.check_output(command, text=True))
