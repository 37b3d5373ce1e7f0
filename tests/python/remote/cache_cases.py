"""cache_dir in front of a server."""

import itertools
import multiprocessing
import shutil
import signal
import sys
import time

from remote_support import FILES, digests, epoch, in_forks

import seekless


def size_of(folder):
    """Whichever is more of the files' lengths and the space that they take."""
    files = [file.stat() for file in folder.rglob("*")]
    return max(sum(file.st_size for file in files), sum(file.st_blocks * 512 for file in files))


def test_half_a_cache_halves_the_fetches(s3, local, shard_bytes, tmp_path):
    loader = seekless.Loader("s3://private/noise", **FILES, cache_dir=tmp_path / "c", cache_dir_bytes=shard_bytes // 2)
    here = seekless.Loader(local, **FILES)
    for number in range(3):
        assert digests(loader) == digests(here)
        fetched, stats = s3.take_shard_bytes(), loader.stats()
        assert size_of(tmp_path / "c") <= shard_bytes // 2
        assert number == 0 or (fetched <= 0.55 * shard_bytes and stats["cache_dir_hit_bytes"] >= 0.45 * shard_bytes)


def test_eight_ranks_fill_one_cache_that_then_serves_any_address(s3, web, run, local, shard_bytes, tmp_path):
    ranks = [{"rank": rank, "world_size": 8, "cache_dir": tmp_path / "c"} for rank in range(8)]
    found = in_forks(*(lambda rank=rank: epoch("s3://private/noise", **rank) for rank in ranks))
    assert found == [epoch(local, **rank | {"cache_dir": None}) for rank in ranks]
    assert s3.take_shard_bytes() <= 1.03 * shard_bytes and size_of(tmp_path / "c") <= 1.02 * shard_bytes

    script = "import seekless, sys; print(sum(len(b[1]) for b in seekless.Loader(sys.argv[1], 8, shuffle=True, seed=5, "
    script += "decode=False, cache_dir=sys.argv[2])))"
    assert run(sys.executable, "-c", script, f"{web.url}/noise", tmp_path / "c").stdout == "400\n"
    assert web.requests and not any(request.is_for_shard for request in web.requests)


def test_eight_ranks_stay_within_the_limit(web, local, expected, shard_bytes, tmp_path):
    cache = {"cache_dir": tmp_path, "cache_dir_bytes": shard_bytes // 3}
    in_forks(*(lambda seed=seed: epoch(f"{web.url}/noise", seed=seed, **cache) for seed in range(8)))
    assert 0.95 * (shard_bytes // 3) < size_of(tmp_path) <= shard_bytes // 3
    assert epoch(f"{web.url}/noise", **cache) == expected


def test_a_zeroed_cache_is_fetched_in_chunks_and_counts_as_the_network(web, expected, shard_bytes, tmp_path):
    pack = seekless.Pack(f"{web.url}/noise", cache_dir=tmp_path)
    web.take_requests()
    epoch(pack)
    to_fill = len(web.take_requests())
    for copy in tmp_path.glob("*/*.part"):
        held = copy.read_bytes()
        copy.write_bytes(held[:4096].ljust(len(held), b"\0"))  # the first block says what it holds
    loader = seekless.Loader(pack, **FILES)
    assert digests(loader) == expected and len(web.take_requests()) <= 2 * to_fill
    stats = loader.stats()
    assert stats["network_bytes"] >= 0.95 * shard_bytes and stats["cache_dir_hit_bytes"] < 0.05 * shard_bytes
    assert epoch(pack) == expected and web.take_shard_bytes() == 0


def test_a_full_disk_and_a_kill_cost_only_speed(web, run, expected, tmp_path):
    url = f"{web.url}/noise"
    run("mount", "-t", "tmpfs", "-o", "size=5m", "none", tmp_path)
    try:
        for cache in ("first", "first", "second"):
            assert epoch(url, cache_dir=tmp_path / cache, cache_dir_bytes=1 << 30) == expected
        assert shutil.disk_usage(tmp_path).free == 0
    finally:
        run("umount", "--lazy", tmp_path)

    child = multiprocessing.get_context("fork").Process(target=lambda: epoch(url, cache_dir=tmp_path))
    arrivals = itertools.count()
    web.fault = lambda request: "stall" if next(arrivals) > 20 else None
    child.start()
    deadline = time.monotonic() + 60
    while len(list(tmp_path.glob("*/*"))) < 3 and time.monotonic() < deadline:
        time.sleep(0.001)
    child.kill()
    child.join()
    web.fault = lambda request: None
    assert child.exitcode == -signal.SIGKILL and epoch(url, cache_dir=tmp_path) == expected
    web.take_requests()
    assert epoch(url, cache_dir=tmp_path) == expected and web.take_shard_bytes() == 0
