"""Facts about the machine, and the choice of its cores."""

import contextlib
import importlib
import os
import platform
import subprocess
from collections.abc import Iterator
from pathlib import Path

from parts.job import Job, Results, Skip


def gpus() -> list[str]:
    """As the driver lists them, whether or not a program can use them."""
    try:
        query = ["nvidia-smi", "--query-gpu=name,memory.total,driver_version", "--format=csv,noheader"]
        return subprocess.run(query, capture_output=True, text=True, check=True).stdout.splitlines()
    except (OSError, subprocess.CalledProcessError):
        return []


def no_device(user: str) -> Exception:
    """What to raise when `user` finds no CUDA device. On a machine that has one, that must not pass for a skip."""
    if not gpus():
        return Skip("this machine has no GPU")
    return RuntimeError(
        f"nvidia-smi lists a GPU, but {user} cannot use it. Check CUDA_VISIBLE_DEVICES, and that the driver is new "
        f"enough for the CUDA version of {user}"
    )


def need_torch_device(device: str) -> None:
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise no_device(f"PyTorch {torch.__version__}")


def cpu_info(key: str) -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next((line.partition(":")[2].strip() for line in lines if line.startswith(key)), "")


def usable_cpus() -> list[int]:
    """Those of this process, with one thread of every physical core before the second of any."""

    def thread_number(cpu: int) -> int:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return int(siblings.exists() and siblings.read_text().replace("-", ",").split(",")[0].strip() != str(cpu))

    return sorted(os.sched_getaffinity(0), key=lambda cpu: (thread_number(cpu), cpu))


CPUS = usable_cpus()  # before an OpenMP runtime can pin this thread


@contextlib.contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Confines every thread of this process, and all that it starts."""

    def confine(cpus: list[int]) -> None:
        for thread in os.listdir("/proc/self/task"):
            with contextlib.suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread), cpus)

    confine(CPUS[:count])
    try:
        yield
    finally:
        confine(CPUS)


def describe(job: Job, results: Results) -> None:
    def note(name: str, value: object) -> None:
        results.set("This machine", name, {"is": value})

    quota = Path("/sys/fs/cgroup/cpu.max")
    note("processor", cpu_info("model name") or platform.machine())
    note("cores", len(CPUS))
    note("CPU quota and period", quota.read_text().strip() if quota.exists() else "unknown")
    note("GiB of memory", os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30)
    note("GPUs, with memory and driver", gpus() or "none")
    note("system", platform.platform())
    note("data folder", str(job.data))
    note("Python", platform.python_version())
    for name in ("numpy", "PIL", "pytest", "torch", "torchvision"):
        with results.attempt(f"importing {name}"):
            note(name, importlib.import_module(name).__version__)
    note("seekless", importlib.import_module("seekless").__file__)
