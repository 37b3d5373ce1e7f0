"""Servers and networks that fail, stall or spoil bytes."""

import contextlib
import errno
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from faulty_proxy import FAULTS, answer
from remote_support import FILES, digests, epoch, refusal

import seekless


def test_faults_of_every_kind_change_no_batch(s3, expected, monkeypatch):
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "8")  # which makes two seconds a stall
    requests, faults = itertools.count(1), itertools.cycle(FAULTS)
    s3.fault = lambda request: None if next(requests) % 4 else next(faults)
    loader = seekless.Loader("s3://private/noise", **FILES)
    assert digests(loader) == expected
    assert {request.fault for request in s3.requests} == {None, *FAULTS}
    assert loader.stats()["read_retries"] >= 5 and loader.stats()["replaced"] == 0


def test_a_cut_body_goes_on_from_the_byte_reached(web, expected, shard_bytes):
    pack, cut = seekless.Pack(f"{web.url}/noise"), set()

    def cut_each_range_once(request):
        end = request.line + request.headers["range"].partition("-")[2]
        return None if end in cut else cut.add(end) or "cut"

    web.fault = cut_each_range_once
    assert epoch(pack) == expected
    assert len(cut) > 20 and web.take_shard_bytes() <= 1.03 * shard_bytes


def test_retries_back_off_and_end(web, monkeypatch):
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "1")
    loader = seekless.Loader(f"{web.url}/noise", **FILES, indices=[3], on_damage="replace")
    web.take_requests()
    web.fault = lambda request: answer(503, "SlowDown")
    error = refusal(seekless.IoError, lambda: list(loader))
    assert "/noise/shard-" in str(error) and "503 SlowDown" in str(error) and error.errno == errno.ETIMEDOUT
    assert 3 <= len(web.requests) <= 9


def test_a_server_that_ignores_ranges_gives_the_same_batches_and_a_warning(web, local):
    options = {"window_bytes": 1 << 20, "rank": 0, "world_size": 4}
    with pytest.warns(RuntimeWarning, match="ignores Range"):
        assert epoch(f"{web.url}/no-ranges/noise", **options) == epoch(local, **options)


def test_bytes_that_are_spoilt_on_the_way_are_not_damage(web, run, pack_path, image_folder, tmp_path):
    def spoil_first_read_of_each_file():
        seen = set()
        web.fault = lambda request: (
            None
            if request.headers["range"] == "bytes=0-0" or request.line in seen
            else seen.add(request.line) or "flip"
        )

    url = f"{web.url}/jpegs"
    for use in (
        lambda: run("verify-shards", url, "--source", image_folder),
        lambda: run("seekless", "extract", url, tmp_path),
        lambda: pytest.fail("differs") if list(seekless.Pack(url)) != list(seekless.Pack(pack_path)) else None,
    ):
        spoil_first_read_of_each_file()
        use()
        assert any(request.fault and request.is_for_shard for request in web.take_requests())
    run("diff", "-r", tmp_path, image_folder)


def test_damage_is_named_and_a_replaced_pack_is_not_damage(web, nginx, run, pack_copy, local):
    link, url = nginx.www / "changing", f"{web.url}/changing"
    link.symlink_to(pack_copy)
    pack, shard = seekless.Pack(url), pack_copy / "shard-00000.bin"
    data = bytearray(shard.read_bytes())
    data[len(data) // 2] ^= 1
    shard.write_bytes(data)
    error = refusal(seekless.CorruptDataError, lambda: epoch(pack))
    assert f"{url}/shard-00000.bin" in str(error)
    problems = json.loads(run("verify-shards", "--json", url, status=1).stdout)["problems"]
    assert [problem["id"] for problem in problems] == [error.sample]
    shard.unlink()
    assert "no such file" in str(refusal(seekless.CorruptDataError, lambda: epoch(pack)))

    link.unlink()
    link.symlink_to(local)
    error = refusal(seekless.Error, lambda: epoch(pack, on_damage="replace"))
    assert type(error) is seekless.Error and "was replaced while it was open" in str(error)


@pytest.mark.parametrize(
    ("stalls", "code"),
    [("manifest", "Pack(url)"), ("shard-", "Pack(url)[0]"), ("shard-", "list(Loader(url, decode=False))")],
)
def test_ctrl_c_ends_a_stalled_read(web, stalls, code):
    stalled = threading.Event()
    web.fault = lambda request: stalled.set() or "stall" if stalls in request.line else None
    script = (
        f"import signal; signal.signal(2, signal.default_int_handler); from seekless import *; url = '{web.url}/noise'"
    )
    with subprocess.Popen([sys.executable, "-c", f"{script}; {code}"], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert stalled.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")  # it would retry for minutes
        finally:
            process.kill()


def test_a_closed_loader_leaves_no_thread_retrying(web):
    def reading_threads():
        names = []
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(OSError):
                names.append((thread / "comm").read_text())
        return names.count("seekless-read\n")

    before, loader = reading_threads(), seekless.Loader(f"{web.url}/noise", **FILES)
    stalled = threading.Event()
    web.fault = lambda request: stalled.set() or "stall"
    loader._reader().start()
    assert stalled.wait(60) and reading_threads() > before
    loader.close()
    deadline = time.monotonic() + 30
    while reading_threads() > before:
        assert time.monotonic() < deadline
        time.sleep(0.05)
