"""Loaders among processes: ranks, forks, signals and what is left behind."""

import gc
import multiprocessing
import os
import signal
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import interrupted_trainer
import numpy as np
import pytest

import seekless
from seekless import transforms as T
from seekless._pipeline.batches.arrays import Arrays


def make(pack, batch_size=4, **options):
    return seekless.Loader(pack, batch_size, T.RandomResizedCrop(8), with_ids=True, **{"shuffle": True, **options})


def ids_of(loader):
    return [id for *_, ids in loader for id in ids.tolist()]


@pytest.mark.parametrize("shuffle", [True, False])
def test_one_shard_on_eight_ranks_gives_equal_counts_and_each_sample_once(pack_path, shuffle):
    ranks = [make(pack_path, shuffle=shuffle, rank=rank, world_size=8) for rank in range(8)]
    assert {len(list(loader)) for loader in ranks} == {len(loader) for loader in ranks} == {4}
    assert sorted(id for loader in ranks for id in ids_of(loader)) == list(range(101))


def test_an_unshuffled_loader_runs_uneven_where_it_must(pack_path):
    ranks = [make(pack_path, 1, shuffle=False, indices=[5, 6], rank=rank, world_size=3) for rank in range(3)]
    assert [len(loader) for loader in ranks] == [len(ids_of(loader)) for loader in ranks] == [1, 1, 0]


def read_as_rank(loader, rank, results):
    os.environ.update(RANK=str(rank), WORLD_SIZE="2")
    results.put(ids_of(loader))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_loader_that_ran_before_the_workers_started_splits_by_their_ranks(pack_path, method):
    loader = make(pack_path)
    running = iter(loader)
    first = next(running)[2].tolist()
    context = multiprocessing.get_context(method)
    results = context.Queue()
    workers = [context.Process(target=read_as_rank, args=(loader, rank, results)) for rank in range(2)]
    for worker in workers:
        worker.start()
    shares = [results.get(timeout=120) for _ in workers]
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0, 0]
    assert sorted(shares[0] + shares[1]) == sorted(first + ids_of(running)) == list(range(101))


def resources():
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd")), pages * os.sysconf("SC_PAGESIZE")


def test_a_thousand_abandoned_iterators_leave_nothing(pack_path):
    def abandon(count):
        loader = make(pack_path)
        for _ in range(count):
            next(iter(loader))

    abandon(50)
    threads, descriptors, memory = resources()
    abandon(1000)
    after = resources()
    assert after[0] <= threads and after[1] <= descriptors
    assert after[2] - memory < 20 << 20  # one kept window or set of batches each time would be hundreds


def test_another_thread_may_save_the_state_during_an_epoch(pack_path):
    loader = make(pack_path, 1)
    ids = []
    reading = threading.Thread(target=lambda: ids.extend(ids_of(loader)))
    reading.start()
    steps = [0]
    while reading.is_alive():
        steps.append(sum(stage["steps"] for stage in loader.state_dict()["stages"]))
    assert steps == sorted(steps) and len(ids) == 101


@pytest.mark.parametrize("kind", ["numpy", "torch"])
def test_threads_that_share_an_iterator_take_turns(pack_path, monkeypatch, kind):
    loader = interrupted_trainer.make(pack_path, kind, 4)
    views = Arrays.views
    monkeypatch.setattr(Arrays, "views", lambda *given: (time.sleep(0.002), views(*given))[1])  # to overlap
    with ThreadPoolExecutor(3) as pool:
        shares = list(pool.map(ids_of, [iter(loader)] * 3))
    assert sorted(id for share in shares for id in share) == list(range(101))
    assert (loader.step, loader.state_dict()["ended"]) == (26, True)


def test_ctrl_c_ends_a_stalled_loop_and_the_process(run, pack_copy):
    # A dead file server: no read on a reading thread ever returns.
    stall = pack_copy.parent / "stall.c"
    stall.write_text(
        "#define _GNU_SOURCE\n#include <sys/syscall.h>\n#include <unistd.h>\n"
        "ssize_t pread(int fd, void* out, size_t bytes, off_t offset) {\n"
        "  while (gettid() != getpid()) sleep(1000);\n"
        "  return syscall(SYS_pread64, fd, out, bytes, offset);\n}\n"
    )
    run("cc", "-shared", "-fPIC", stall, "-o", stall.with_suffix(".so"))
    script = f"""
        import os, signal, threading, seekless
        loader = seekless.Loader({str(pack_copy)!r}, 8, decode=False)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        list(loader)
    """
    environment = {**os.environ, "LD_PRELOAD": str(stall.with_suffix(".so"))}
    result = run(sys.executable, "-c", textwrap.dedent(script), env=environment, status=-signal.SIGINT, timeout=60)
    assert "KeyboardInterrupt" in result.stderr


def test_reading_writes_no_file_and_imports_no_torch(run, pack_copy):
    before = sorted(pack_copy.iterdir())
    script = f"""
        import os, sys, seekless
        list(seekless.Loader({str(pack_copy)!r}, 8, seekless.transforms.CenterCrop(8), shuffle=True))
        print("torch" in sys.modules, "/dev/shm" in open("/proc/self/maps").read(), flush=True)
        os.kill(os.getpid(), 9)
    """
    assert run(sys.executable, "-c", textwrap.dedent(script), status=-9).stdout.split() == ["False", "False"]
    assert sorted(pack_copy.iterdir()) == before


def test_the_process_ends_cleanly_while_a_daemon_thread_is_reading(run, pack_path):
    script = f"""
        import threading, seekless
        loader = seekless.Loader({str(pack_path)!r}, 1, decode=False)
        reading = threading.Event()
        def read():
            while True:
                for _ in loader:
                    reading.set()
        threading.Thread(target=read, daemon=True).start()
        reading.wait()
    """
    assert run(sys.executable, "-c", textwrap.dedent(script)).stderr == ""


def test_code_that_runs_inside_an_allocation_may_save_the_state(pack_path):
    seen = []

    def allocate(size):
        seen.append(loader.state_dict()["epoch"])
        with pytest.raises(seekless.UsageError, match="from inside"):
            loader.close()
        memory = np.empty(size, np.uint8)
        return memory, memory.ctypes.data

    class Allocating(seekless.Loader):
        def _reader_options(self):
            return {**super()._reader_options(), "allocate": allocate}

    loader = Allocating(pack_path, 50, T.CenterCrop(8))
    assert sum(1 for _ in loader) == 3 and seen == [0, 0, 0]
    loader = None
