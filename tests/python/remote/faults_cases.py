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
from faulty_proxy import FAULTS, answer, page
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


PAGES = [page("\n<html>Try later</html>" * 9000), page("Try later"), page("Try later", states_length=False)]
ODD_ANSWERS = [answer(404), answer(410), answer(403), answer(400, "ThrottlingException"), *PAGES]


@pytest.mark.parametrize("folder", ["", "/no-ranges"])
@pytest.mark.filterwarnings("ignore:.*ignores Range")
def test_one_odd_answer_is_not_damage(web, local, expected, folder):
    reads = [(lambda pack: epoch(pack, on_damage="replace"), expected), (lambda pack: pack[7], seekless.Pack(local)[7])]
    for odd, (read, right) in itertools.product(ODD_ANSWERS, reads):
        pack, faults = seekless.Pack(f"{web.url}{folder}/noise"), iter([odd] * (5 if odd == answer(404) else 1))
        web.fault = lambda request, faults=faults: next(faults, None)
        assert read(pack) == right and next(faults, None) is None


@pytest.mark.parametrize("odd", [answer(404), *PAGES], ids=["404", "html", "text", "chunks"])
def test_one_odd_answer_does_not_fail_the_verifier(web, run, odd):
    seen = set()

    def first_of_each_range(request):
        key = request.line, request.headers["range"]
        return odd if request.is_for_shard and not (key in seen or seen.add(key)) else None

    web.fault = first_of_each_range
    run("verify-shards", f"{web.url}/jpegs")
    assert seen


@pytest.mark.parametrize(
    ("fault", "words"),
    [("trickle", "hardly anything arrived"), (PAGES[0], "a web page"), (PAGES[1], "other bytes")],
    ids=["trickle", "html", "text"],
)
def test_a_lasting_trickle_or_page_ends_the_epoch_and_replaces_nothing(web, monkeypatch, fault, words):
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "1")
    pack = seekless.Pack(f"{web.url}/noise")
    web.fault = lambda request: fault
    error = refusal(seekless.IoError, lambda: epoch(pack, indices=[3], on_damage="replace"))
    assert words in str(error) and error.errno == errno.ETIMEDOUT


def test_a_login_page_is_named_at_the_start(web):
    web.fault = lambda request: page("<html>Log in</html>")
    assert "a web page in place of the file" in str(refusal(seekless.IoError, lambda: seekless.Pack(f"{web.url}/p")))


def test_a_connection_that_trickles_is_given_up(web, expected, monkeypatch):
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "4")  # which makes one second a stall
    pack, faults = seekless.Pack(f"{web.url}/noise"), iter(["trickle"])
    web.fault = lambda request: next(faults, None)
    assert epoch(pack) == expected


@pytest.mark.parametrize("header", ['RateLimit: "day";r=90;t=8000, "resolvers";r=0;t=2', "Retry-After: 2"])
def test_a_used_up_quota_is_left_alone_until_it_returns(web, local, header):
    pack, times = seekless.Pack(f"{web.url}/noise"), []

    def refuse_once(request):
        times.append(time.monotonic())
        return answer(429, headers=f"{header}\r\n") if len(times) == 1 else None

    web.fault = refuse_once
    assert pack[7] == seekless.Pack(local)[7] and times[1] - times[0] >= 2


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
    web.take_requests()
    refusal(seekless.CorruptDataError, lambda: pack[error.sample])
    assert sum(request.is_for_shard for request in web.requests) == 1  # the loss is not doubted for each sample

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
