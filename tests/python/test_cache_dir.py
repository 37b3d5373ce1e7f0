"""cache_dir in Python, in front of a folder. tests/reader/cache_dir_test.cc and remote/cache_cases.py have the rest."""

import os
import pickle

import pytest

import seekless


def hit_share(loader):
    list(loader)
    return loader.stats()["cache_dir_hit_bytes"] / loader.stats()["bytes_read"]


def test_a_copy_keeps_the_folder_after_a_change_of_directory(pack_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loader = seekless.Loader([seekless.Pack(pack_path), pack_path], 8, decode=False, cache_dir="made/here")
    monkeypatch.chdir("/")
    list(loader)
    assert hit_share(pickle.loads(pickle.dumps(loader))) == 1
    assert hit_share(seekless.Loader(pack_path, 8, decode=False, cache_dir=tmp_path / "made/here")) == 1
    assert hit_share(seekless.Loader(pack_path, 8, decode=False)) == 0


def modes_after_filling(pack_path, cache, umask):
    before = os.umask(umask)
    try:
        list(seekless.Loader(pack_path, 8, decode=False, cache_dir=f"{cache}/"))
    finally:
        os.umask(before)
    return {path.stat().st_mode & 0o777 for path in cache.rglob("*")}


def test_a_new_folder_is_private_and_an_open_copy_is_closed(pack_path, tmp_path):
    assert modes_after_filling(pack_path, tmp_path / "cache", umask=0) == {0o700, 0o600}
    assert (tmp_path / "cache").stat().st_mode & 0o777 == 0o700
    for path in (tmp_path / "cache").iterdir():
        path.chmod(0o755)
    assert modes_after_filling(pack_path, tmp_path / "cache", umask=0) == {0o700, 0o600}


@pytest.mark.parametrize(
    ("mode", "inside"),
    [(0o755, {0o700, 0o600}), (0o1777, {0o700, 0o600}), (0o775, {0o770, 0o660}), (0o777, {0o777, 0o666})],
)
def test_the_copy_is_shared_with_those_who_may_write_to_the_folder(pack_path, tmp_path, mode, inside):
    tmp_path.chmod(mode)
    assert modes_after_filling(pack_path, tmp_path, umask=0o022) == inside
    assert tmp_path.stat().st_mode & 0o7777 == mode


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"cache_dir_bytes": 5}, "cache_dir_bytes needs a cache_dir"),
        ({"cache_dir": ""}, "must be a folder's path"),
        ({"cache_dir": True}, "must be a folder's path"),
        ({"cache_dir": "s3://bucket/cache"}, "is a URL"),
        ({"cache_dir": "c", "cache_dir_bytes": -1}, "cache_dir_bytes"),
        ({"cache_dir": "/dev/null/c"}, "cache_dir cannot be used: cannot create /dev/null/c"),
    ],
)
def test_a_folder_that_cannot_work_is_refused(pack_path, tmp_path, monkeypatch, options, complaint):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(seekless.Error, match=complaint):
        seekless.Loader(pack_path, **options)
    assert not list(tmp_path.iterdir())
