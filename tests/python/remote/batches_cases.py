"""A pack at a URL gives what the same pack gives in a folder."""

import itertools
import json
import pickle
import sys
import threading
from pathlib import Path

import jobs
import pytest
from PIL import Image
from remote_support import FILES, ODD_NAME, digests, epoch, in_forks

import seekless
from seekless import transforms as T


def test_batches_equal_the_folders(root, local, pack_path, target_pack):
    crop = {"transform": [T.RandomResizedCrop(24), T.RandomHorizontalFlip()], "decode": True}
    for there, here, options in [
        ("noise", local, {"rank": 1, "world_size": 3}),
        ("noise", local, {"indices": range(0, 400, 7), "shuffle": False}),
        ("noise", local, {"classes": ["class2"], "repeats": 2}),
        (ODD_NAME.replace("%", "%" if root.startswith("s3") else "%25"), pack_path, crop),
        ("fields", target_pack, crop | {"target": list(seekless.Pack(target_pack).fields)}),
    ]:
        assert epoch(f"{root}/{there}", **options) == epoch(here, **options) != []
    assert epoch([f"{root}/jpegs", local, f"{root}/noise/"], **crop) == epoch([pack_path, local, local], **crop)


def test_a_state_goes_between_the_folder_and_the_url(s3, local, expected):
    first = seekless.Loader(local, **FILES)
    start = digests(itertools.islice(first, 5))
    second = seekless.Loader("s3://private/noise", **FILES)
    second.load_state_dict(first.state_dict())
    middle = digests(itertools.islice(second, 3))
    first.load_state_dict(second.state_dict())
    assert start + middle + digests(first) == expected


def test_a_fork_shares_no_connection_with_a_parent_that_is_reading(root, expected):
    loader = seekless.Loader(f"{root}/noise", **FILES)
    batches = iter(loader)
    start = digests([next(batches)])

    def again():
        loader.set_epoch(0)
        return digests(loader)

    assert in_forks(again, again) == [expected] * 2
    assert start + digests(batches) == expected


def test_random_access_and_copies_keep_the_url(s3, pack_path, tmp_path):
    url, here = f"s3://private/{ODD_NAME}", seekless.Pack(pack_path)
    for pack in (seekless.Pack(url), seekless.Pack(Path(url)), seekless.Pack(url + "/", cache_dir=tmp_path)):
        copy = pickle.loads(pickle.dumps(pack))
        assert pack.path == copy.path == url and repr(url) in repr(copy)
        assert copy.paths == here.paths and copy[7] == here[7] and (copy.decode(9) == here.decode(9)).all()
    loader = pickle.loads(pickle.dumps(seekless.Loader(url, **FILES)))
    assert digests(loader) == epoch(pack_path) and loader.pack.path == url and repr(url) in repr(loader)


def test_an_epoch_fetches_the_pack_once_over_all_ranks(s3, local, shard_bytes):
    assert len(list(local.glob("shard-*"))) > 10
    pack = seekless.Pack("s3://private/noise")
    assert len(s3.take_requests()) == 5  # one is for the region
    counted = 0
    for rank in range(4):
        loader = seekless.Loader(pack, **FILES, rank=rank, world_size=4)
        list(loader)
        counted += loader.stats()["network_bytes"]
        loader.close()
    assert 0.98 * shard_bytes < counted <= s3.take_shard_bytes() <= 1.03 * shard_bytes


def test_requests_overlap_and_the_verdict_names_the_network(web):
    together = threading.Barrier(16, timeout=30)
    arrivals = itertools.count()

    def hold_the_first_sixteen(request):
        if request.is_for_shard and next(arrivals) < together.parties:
            together.wait()

    web.fault, web.bytes_per_second = hold_the_first_sixteen, 1e6
    loader = seekless.Loader(f"{web.url}/noise", **FILES | {"window_bytes": 2 << 20})
    list(loader)
    assert not together.broken and next(arrivals) > together.parties
    assert (loader.stats()["verdict"], loader.stats()["io_mode"]) == ("network-bound", "network")


def test_image_folder_and_data_loader(s3, local, tmp_path):
    import torch
    from torchvision import transforms

    from seekless.torch import DataLoader, ImageFolder

    transform = transforms.Compose([transforms.RandomCrop(16), transforms.PILToTensor()])

    def read(dataset, kind=DataLoader, **options):
        torch.manual_seed(0)
        return [(images.tolist(), labels.tolist()) for images, labels in kind(dataset, 50, **options)]

    url = "s3://private/noise"
    here, there = ImageFolder(local, transform), pickle.loads(pickle.dumps(ImageFolder(Path(url), transform)))
    assert there.root == url and there.samples[0] == (f"{url}/class0/0.ppm", 0)
    assert read(there, shuffle=True) == read(here, shuffle=True)
    assert read(there + there, shuffle=True) == read(here + here, shuffle=True)
    few = {"kind": torch.utils.data.DataLoader, "sampler": range(60), "num_workers": 2}
    assert read(there, **few) == read(here, **few)
    with pytest.warns(UserWarning, match="s3://private/noise costs a request.*cache_dir"):
        assert read(there, window_bytes=1 << 14) == read(here)
    s3.take_requests()
    assert read(there) == read(here)
    assert len(s3.take_requests()) < 40  # sorted, and not one for each of 400 samples
    assert read(ImageFolder(url, transform, cache_dir=tmp_path / "cache")) == read(here)
    assert len(s3.take_requests()) < 40


def test_the_commands(s3, run, local, pack_path, tmp_path, image_folder):
    url = "s3://private/jpegs"
    for command in (["info", "--json"], ["ls"]):
        assert run("seekless", *command, url).stdout == run("seekless", *command, pack_path).stdout
    run("seekless", "extract", url, tmp_path / "files")
    run("diff", "-r", tmp_path / "files", image_folder)
    run("seekless", "preview", url, tmp_path / "sheet.png")
    assert Image.open(tmp_path / "sheet.png").width > 224
    for there, here in ((url, pack_path), (f"{url}/shard-00000.bin", pack_path / "shard-00000.bin")):
        reports = [json.loads(run("verify-shards", "--json", "--deep", pack).stdout) for pack in (there, here)]
        assert reports[0] | {"path": 0, "seconds": 0} == reports[1] | {"path": 0, "seconds": 0}
    for command in (["verify-shards", "--repair", url], ["pack-imagenet", image_folder, url]):
        assert "rclone copy" in run(*command, status=2).stderr

    bench = ["seekless", "bench", url, "--seconds=0.1", "--cache-dir", tmp_path / "cache", "--cache-dir-size=1GB"]
    result = json.loads(run(*bench, "--json").stdout)
    assert result["cache_dir_hit_bytes"] == result["bytes_read"] > 0 == result["network_bytes"]
    assert "\nNetwork " in (text := run(*bench).stdout) and "\nCache " in text


def test_the_example_under_torchrun(s3, run, tmp_path, shard_bytes):
    arguments = ["s3://private/noise", "--cache-dir", tmp_path / "cache", "--epochs=2", "--size=16"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    said = run(*launch, jobs.EXAMPLES / "read_remote.py", *arguments, env=jobs.environment()).stdout.splitlines()
    assert [line.split(",")[0] for line in said] == ["epoch 0: 400 images", "epoch 1: 400 images"]
    assert " 0.0 MB from the network" in said[1] and s3.take_shard_bytes() <= 1.03 * shard_bytes
