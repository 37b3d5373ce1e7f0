"""The cores that the loader's threads get, where an OpenMP runtime pins the main thread."""

import ctypes.util
import json
import os
import sys

import pytest

CORES = sorted(os.sched_getaffinity(0))
pytestmark = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")

SCRIPT = """
import ctypes, json, os, pathlib, sys
import seekless

{prepare}
main = sorted(os.sched_getaffinity(0))
loader = seekless.Loader(sys.argv[1], 8, seekless.transforms.CenterCrop(8), threads=2)
for batch in loader:
    pass
workers = [
    sorted(os.sched_getaffinity(int(task.name)))
    for task in pathlib.Path("/proc/self/task").iterdir()
    if (task / "comm").read_text().startswith("seekless-")
]
default = seekless.Loader(sys.argv[1], decode=False).stats()["threads"]
assert sorted(os.sched_getaffinity(0)) == main, "the main thread was moved"
print(json.dumps(dict(main=main, workers=workers, default=default)))
"""
TORCH = "import torch; torch.ones(1 << 20).sum()"


@pytest.fixture
def threads_after(run, pack_path):
    def threads_after(prepare, **variables):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")} | variables
        return json.loads(run(sys.executable, "-c", SCRIPT.format(prepare=prepare), pack_path, env=environment).stdout)

    return threads_after


@pytest.fixture
def load_libgomp():
    library = ctypes.util.find_library("gomp")
    if library is None:
        pytest.skip("there is no libgomp")
    return f"ctypes.CDLL({library!r}).omp_get_num_places()"


@pytest.mark.parametrize("runtime", ["torch", "libgomp"])
def test_workers_get_every_core_though_the_main_thread_is_pinned(threads_after, runtime, request):
    prepare = TORCH if runtime == "torch" else request.getfixturevalue("load_libgomp")
    found = threads_after(prepare, OMP_PROC_BIND="true")
    if found["main"] == CORES:
        pytest.skip("this OpenMP runtime did not pin the main thread")
    assert len(found["workers"]) >= 3
    assert all(cores == CORES for cores in found["workers"])
    assert found["default"] == threads_after("")["default"]


@pytest.mark.parametrize("pinned", [False, True])
def test_the_users_own_binding_holds(threads_after, load_libgomp, pinned):
    variables = {"OMP_PROC_BIND": "true"} if pinned else {}
    found = threads_after(f"os.sched_setaffinity(0, {CORES[-1:]}); {load_libgomp}", **variables)
    assert len(found["workers"]) >= 3
    assert all(cores == CORES[-1:] for cores in found["workers"])
    assert found["default"] == 1
