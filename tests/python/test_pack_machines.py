"""pack-imagenet on file servers, and on machines with little to spare."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess

import pytest
from packing import Contents, files_of, picture, pictures, write_file, write_folder

# Every byte-range lock succeeds and binds nobody, or fails as on a file system that has none.
LOCKS_THAT_BIND_NOBODY = """
#include <errno.h>
#include <linux/fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
int fcntl(int file, int command, struct flock* range) {
  if (command < F_OFD_GETLK || command > F_OFD_SETLKW) return syscall(SYS_fcntl, file, command, range);
  range->l_type = F_UNLCK;
  errno = ENOLCK;
  return RESULT;
}
"""


@pytest.mark.parametrize("lock_result", [0, -1])
def test_parts_that_start_together_need_no_locks(tmp_path, run, make_pack, lock_result):
    code = write_file(tmp_path / "locks.c", LOCKS_THAT_BIND_NOBODY)
    run("cc", "-shared", "-fPIC", f"-DRESULT={lock_result}", code, "-o", tmp_path / "locks.so")
    environment = {**os.environ, "LD_PRELOAD": str(tmp_path / "locks.so")}
    source = write_folder(tmp_path / "source", pictures(*(f"{number % 2}/{number}.jpg" for number in range(12))))
    wanted = files_of(make_pack(source, "--shard-size", "2KiB"))
    for attempt in range(5):
        command = ["pack-imagenet", source, tmp_path / f"{attempt}", "--shard-size", "2KiB", "-q", "--json", "--part"]
        parts = [
            subprocess.Popen([*command, f"{part}/4"], stdout=subprocess.PIPE, env=environment) for part in range(4)
        ]
        summaries = [part.communicate(timeout=120)[0] for part in parts]
        assert [part.returncode for part in parts] == [0] * 4
        assert sorted(json.loads(summary)["unfinished_parts"] for summary in summaries) == [0, 1, 2, 3]
        assert all(("has no locks" in summary.decode()) == (lock_result == -1) for summary in summaries)
        assert files_of(tmp_path / f"{attempt}") == wanted


def test_part_that_runs_again_after_the_commit_has_nothing_to_do(tmp_path, run, image_folder):
    source = shutil.copytree(image_folder, tmp_path / "source")
    command = ["pack-imagenet", source, tmp_path / "pack", "--shard-size", "64KiB", "--json", "--part"]
    *_, last = (json.loads(run(*command, part).stdout) for part in ("0/2", "0/2", "1/2"))
    whole = files_of(tmp_path / "pack")
    again = json.loads(run(*command, "0/2").stdout)
    assert (again["fingerprint"], again["samples"]) == (last["fingerprint"], 101) and "nothing to do" in again["notes"][
        0
    ]
    assert "--force" in run(*command, "0/2", "--seed", "1", status=1).stderr
    for file in source.glob("*/*.jpg"):
        file.write_bytes(file.read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    assert "--force" in run(*command, "0/2", status=1).stderr
    assert files_of(tmp_path / "pack") == whole
    (tmp_path / "pack/shard-00000.bin").unlink()
    assert "verify-shards" in run(*command, "0/2", status=1).stderr


def run_under_lease(run, path, *command):
    """Holds a lease as a file server does, and gives it up when asked."""
    asked = []
    with open(path, "r+b") as file:

        def give_up(*_):
            asked.append(fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK))

        before = signal.signal(signal.SIGIO, give_up)
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        except OSError:
            pytest.skip("this file system has no leases")
        else:
            run(*command)
        finally:
            signal.signal(signal.SIGIO, before)
    assert asked


def test_files_under_a_lease_are_waited_for(tmp_path, run):
    source = write_folder(tmp_path / "source", {**pictures("1.jpg"), "1.cls": b"0"})
    pack = tmp_path / "pack"
    for name in ("1.jpg", "1.cls"):
        run_under_lease(run, source / name, "pack-imagenet", source, pack, "--force")
        assert Contents(pack).labels == {"1.jpg": 0}
    run_under_lease(run, pack / "shard-00000.bin", "verify-shards", pack)
    run_under_lease(run, source / "1.jpg", "seekless", "extract", pack, source)


def limited_to(mebibytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 20, 8 << 20))
        resource.setrlimit(resource.RLIMIT_AS, (mebibytes << 20, mebibytes << 20))

    return {"preexec_fn": limit, "env": {**os.environ, "MALLOC_ARENA_MAX": "1"}}


def test_lack_of_threads_names_the_setting(tmp_path, run, image_folder):
    said = run("pack-imagenet", image_folder, tmp_path / "pack", "--threads", 200, status=1, **limited_to(400)).stderr
    assert "cannot start 200 threads" in said and "Lower --threads" in said


def test_large_images_take_turns_and_a_lack_of_memory_is_no_bad_file(tmp_path, run):
    large = picture("large", (6000, 4000), progressive=True)  # a baseline JPEG is checked without its pixels
    source = write_folder(tmp_path / "source", {f"a/{number}.jpg": large for number in range(6)})
    command = ["pack-imagenet", source, tmp_path / "pack", "--threads", 6]
    said = run(*command, status=1, **limited_to(450)).stderr
    assert "out of memory: decoding a/" in said and "--threads, which is 6, or --memory" in said
    run(*command, "--memory", "256MiB", **limited_to(450))
    assert len(Contents(tmp_path / "pack").samples) == 6
