"""cache_dir in Python, in front of a folder. tests/reader/cache_dir_test.cc and remote/cache_cases.py have the rest."""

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
