"""Starts a contender's process, in the Python environment that has it, and talks to it."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple


class Entry(NamedTuple):
    title: str
    implementation: str  # MODULE.CLASS in this package
    environment: str | None  # as install-peers names it


CONTENDERS = {
    "seekless": Entry("Seekless", "seekless.Seekless", None),
    "torchvision": Entry("torchvision, Pillow", "torchvision.Torchvision", "torchvision"),
    "torchvision-v2": Entry("torchvision, own decoder", "torchvision.TorchvisionV2", "torchvision"),
    "torchcodec": Entry("TorchCodec", "torchcodec.TorchCodec", "torchcodec"),
    "webdataset": Entry("WebDataset", "webdataset.WebDataset", "torchvision"),
    "dali-files": Entry("DALI on CPU, files", "dali.DaliFiles", "dali"),
    "dali-tfrecord": Entry("DALI on CPU, TFRecord", "dali.DaliTfrecord", "dali"),
    "ffcv": Entry("FFCV, 500 px q90", "ffcv.Ffcv", "ffcv"),
    "litdata": Entry("LitData", "litdata.LitData", "streaming"),
    "turboloader": Entry("TurboLoader, no antialiasing", "turboloader.TurboLoader", "threaded"),
    "spdl": Entry("SPDL", "spdl.Spdl", "threaded"),
}


class ContenderError(Exception):
    """Why a contender is missing from the results."""


def default_environments() -> Path:
    """Where install-peers puts them."""
    cache = os.environ.get("SEEKLESS_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "seekless"
    return Path(os.environ.get("SEEKLESS_PEERS") or Path(cache) / "peers").expanduser()


class Process:
    def __init__(self, name: str, environments: Path, verbose: bool, timeout: float) -> None:
        self._timeout = timeout
        entry = CONTENDERS[name]
        # A limit on threads that was meant for something else must not hold a contender back.
        variables = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
        python = Path(sys.executable)
        if entry.environment and (installed := environments / entry.environment / "bin/python").exists():
            python = installed
            variables["LD_LIBRARY_PATH"] = str(installed.parents[1] / "lib")  # where SPDL's wheel finds FFmpeg
        search_path = [str(Path(__file__).resolve().parents[1]), os.environ.get("PYTHONPATH")]
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
        # Killed workers would leave their temporary files behind.
        self._temporary = tempfile.TemporaryDirectory(prefix="seekless-peer-")
        variables["TMPDIR"] = self._temporary.name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [python, "-m", "peers.serve", entry.implementation],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if verbose else self._log,
            env=variables,
            text=True,
            start_new_session=True,
        )

    def ask(self, request: str, **arguments: Any) -> dict[str, Any]:
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps([request, arguments]), file=self._process.stdin, flush=True)
        if not select.select([self._process.stdout], [], [], self._timeout)[0]:
            raise ContenderError(f"it gave no answer in {self._timeout:g} seconds; --timeout allows more")
        line = self._process.stdout.readline()
        if not line:
            status = self._process.wait()
            self._log.seek(0)
            last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise ContenderError(f"its process ended with status {status}. {last_words}")
        reply = json.loads(line)
        if "error" in reply:
            raise ContenderError(reply["error"])
        return reply

    def close(self) -> None:
        """Ends it and its workers, and returns once they have closed their files."""
        if self._log.closed:
            return
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        self._log.close()
        self._temporary.cleanup()
