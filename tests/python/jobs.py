"""Starts distributed jobs that stay on this machine's loopback."""

import functools
import os
import socket
import subprocess
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent
EXAMPLES = TESTS.parent.parent / "examples"

# A network of loopback alone, and a process namespace that takes every descendant down with the job.
ISOLATED = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
ISOLATED += ["sh", "-ec", 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up; "$@"; exit', "sh"]


@functools.cache
def can_isolate():
    try:
        return subprocess.run([*ISOLATED, "true"], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def environment(**variables):
    """For a job on the CPU, in which the examples and the tests' modules can be imported."""
    path = os.pathsep.join([str(TESTS), str(EXAMPLES), *filter(None, [os.environ.get("PYTHONPATH")])])
    fixed = {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1", "PYTHONPATH": path}
    return {**os.environ, **fixed, **{name: str(value) for name, value in variables.items()}}


def torchrun(*arguments):
    """The command that runs a script on two ranks."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return [*(ISOLATED if can_isolate() else []), sys.executable, "-m", "torch.distributed.run", *options, *arguments]
