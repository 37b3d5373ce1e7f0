"""Aspect-ratio buckets, against Pillow."""

import json
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
import target_support
import torch
from packing import picture, write_folder
from PIL import Image
from torchvision.transforms import v2

import seekless
import seekless.torch
from seekless import transforms as T

# No image is as wide as the last.
BUCKETS = [(32, 32), (24, 40), (40, 24), (20, 56), (56, 20), (4, 200)]
TARGETS = ["id", "original_size", "crop_top_left"]


def nearest(height, width, buckets=BUCKETS):
    factors = [Fraction(width * h, height * w) for h, w in buckets]
    return min(zip(factors, buckets, strict=True), key=lambda pair: max(pair[0], 1 / pair[0]))[1]


def covering(height, width, bucket):
    scale = max(Fraction(bucket[0], height), Fraction(bucket[1], width))
    return tuple(math.floor(side * scale + Fraction(1, 2)) for side in (height, width))


def expected_pixels(image, top, left):
    bucket = nearest(image.height, image.width)
    resized = image.convert("RGB").resize(covering(image.height, image.width, bucket)[::-1], Image.Resampling.BILINEAR)
    assert 0 <= top <= resized.height - bucket[0] and 0 <= left <= resized.width - bucket[1]
    return np.asarray(resized.crop((left, top, left + bucket[1], top + bucket[0]))).transpose(2, 0, 1)


def make(pack, batch_size=4, **options):
    return seekless.Loader(pack, batch_size, **{"buckets": BUCKETS, "shuffle": True, "target": "id", **options})


def batches_of(loader):
    return [ids.tolist() for _, ids in loader]


@pytest.fixture(scope="module")
def files(image_folder):
    return sorted(image_folder.glob("*/*.jpg"))


def test_sizes_are_heights_and_widths_by_id(pack_path, files, make_pack, tmp_path):
    pack = seekless.Pack(pack_path)
    assert pack.sizes.dtype == np.int64
    assert pack.sizes.tolist() == [list(Image.open(file).size[::-1]) for file in files]
    exif = Image.Exif()
    exif[274] = 6
    source = {"a/0.jpg": b"broken", "a/1.jpg": picture("1", (40, 20), exif=exif), "a/2.jpg": picture("2", (90, 60))}
    options = "--exif-rotate", "--max-short-side", "30"
    other = make_pack(write_folder(tmp_path, source), *options, status=None)
    assert seekless.Pack([other, pack]).sizes.tolist() == [[40, 20], [30, 45], *pack.sizes.tolist()]


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("kind", ["numpy", "torch", "workers"])
def test_images_are_resized_and_cropped_as_in_pillow(pack_path, files, shuffle, kind):
    options = {"buckets": BUCKETS, "shuffle": shuffle, "seed": 1, "target": TARGETS}
    flip = T.RandomHorizontalFlip(p=1)
    if kind == "workers":
        loader = seekless.torch.Loader(pack_path, 4, [np.array, mirrored_tensor], workers=1, **options)
    else:
        loader = (seekless.Loader if kind == "numpy" else seekless.torch.Loader)(pack_path, 4, flip, **options)
    seen, off_centre = [], 0
    for images, targets in loader:
        ids, sizes, corners = (np.asarray(targets[name]) for name in TARGETS)
        assert sizes.dtype == corners.dtype == np.int64 and sizes.shape == corners.shape == (len(ids), 2)
        for pixels, id, size, (top, left) in zip(np.asarray(images), ids, sizes.tolist(), corners, strict=True):
            image = Image.open(files[id])
            assert size == [image.height, image.width]
            np.testing.assert_array_equal(pixels[:, :, ::-1], expected_pixels(image, top, left))
            excess = np.subtract(covering(*size, nearest(*size)), nearest(*size))
            off_centre += [top, left] != [round(each / 2) for each in excess]
        seen += ids.tolist()
    assert sorted(seen) == list(range(101))
    assert off_centre > 40 if shuffle else off_centre == 0


def mirrored_tensor(pixels):
    return torch.from_numpy(pixels).permute(2, 0, 1).flip(2)


@pytest.mark.parametrize("seed", range(12))
def test_ranks_take_equal_steps_and_resume_with_other_sizes(pack_path, seed):
    random = np.random.default_rng(seed)
    pack = seekless.Pack(pack_path)
    ids = np.sort(random.permutation(101)[: random.integers(70, 102)])
    # With so small a window, most records wait for their batch outside it.
    options = {"indices": ids, "seed": seed, "shuffle": seed % 4 > 0, "window_bytes": 1 << int(random.integers(12, 20))}
    world_size, batch_size = int(random.integers(1, 6)), int(random.integers(3, 6))
    seen = []
    for rank in range(world_size):
        loader = make(pack, batch_size, rank=rank, world_size=world_size, **options)
        length, _ = len(loader), batches_of(loader)
        order, batches = loader.order().tolist(), []
        for _, batch in loader:
            batches.append(batch.tolist())
            if len(batches) == 2:
                state = json.loads(json.dumps(loader.state_dict()))
        assert len(batches) == length == len(make(pack, batch_size, rank=0, world_size=world_size, **options))
        assert [id for batch in batches for id in batch] == order
        assert all(len({nearest(*pack.sizes[id].tolist()) for id in batch}) == 1 for batch in batches)
        loader.load_state_dict(state)
        assert batches_of(pickle.loads(pickle.dumps(loader))) == batches[2:]
        seen += batches[0] + batches[1]
    counts = set()
    for rank in range(3):
        loader = make(pack, 4, rank=rank, world_size=3, **options)
        loader.load_state_dict(state)
        counts.add(len(batches := batches_of(loader)))
        seen += [id for batch in batches for id in batch]
    assert len(counts) == 1 and sorted(seen) == ids.tolist()


def test_a_state_needs_the_same_aspect_ratios(pack_path):
    loader = make(pack_path)
    next(iter(loader))
    state, plain = loader.state_dict(), make(pack_path, buckets=None, stack=False)
    for other, saved in [(make(pack_path, buckets=BUCKETS[:3]), state), (plain, state), (loader, plain.state_dict())]:
        with pytest.raises(seekless.UsageError, match="other buckets"):
            other.load_state_dict(saved)
    with pytest.raises(seekless.UsageError, match="more steps than the epoch"):
        loader.load_state_dict(state | {"stages": [{"world_size": 1, "batch_size": 4, "steps": len(loader) + 1}]})
    doubled = make(pack_path, buckets=2 * np.array(BUCKETS))
    doubled.load_state_dict(state)
    assert batches_of(doubled) == batches_of(make(pack_path))[1:]


@pytest.mark.parametrize("options", [{"weights": np.arange(101)}, {"repeats": 3}, {"repeats": 2, "drop_last": True}])
def test_drawn_epochs_keep_their_length(pack_path, options):
    loader = make(pack_path, decode=False, **options)
    for _ in range(4):
        sizes = list(map(len, batches_of(loader)))
        assert len(sizes) == len(loader)
        assert set(sizes) == {4} if "drop_last" in options else sum(sizes) == 101


def test_masks_boxes_and_second_images_follow(target_pack):
    names = [*TARGETS, "mask", "twin", "boxes"]
    for images, targets in make(target_pack, target=names):
        for i, id in enumerate(targets["id"]):
            source, (top, left), bucket = target_support.SOURCES[id], targets["crop_top_left"][i], images.shape[2:]
            size = covering(*source.mask.shape, bucket)
            np.testing.assert_array_equal(targets["twin"][i], expected_pixels(source.twin, top, left))
            mask = v2.functional.resize_mask(torch.from_numpy(source.mask), list(size))
            np.testing.assert_array_equal(targets["mask"][i], mask[top : top + bucket[0], left : left + bucket[1]])
            boxes = source.boxes * np.tile(np.divide(size, source.mask.shape)[::-1], 2) - [left, top, left, top]
            np.testing.assert_allclose(targets["boxes"][i]["boxes"], boxes.clip(0, bucket[::-1] * 2), atol=0.01)
    for images, quarters in make(target_pack, target="quarter"):
        assert np.array_equal(images.shape[2:], np.multiply(quarters.shape[2:], 4))


def test_the_transform_may_resize_or_branch(pack_path):
    loader = make(pack_path, transform=T.Views(T.Resize(10), T.CenterCrop(4)), target=TARGETS)
    centred = make(pack_path, target=TARGETS)
    for ((resized, cropped), targets), (whole, same) in zip(loader, centred, strict=True):
        assert resized.shape[2:] == tuple(10 * side // min(whole.shape[2:]) for side in whole.shape[2:])
        np.testing.assert_array_equal(cropped, v2.CenterCrop(4)(torch.from_numpy(whole)))
        np.testing.assert_array_equal(targets["crop_top_left"], same["crop_top_left"])


def test_a_damaged_sample_is_replaced_from_its_own_bucket(pack_copy):
    pack = seekless.Pack(pack_copy)
    data, sizes, shard = pack[33].data, pack.sizes.tolist(), pack_copy / "shard-00000.bin"
    shard.write_bytes(shard.read_bytes().replace(data, data[:-1] + b"\0"))
    whole = sorted(nearest(*size) for size in sizes)
    for decode in (True, False):
        with pytest.warns(RuntimeWarning, match="took its place"):
            ids = [id for (id,) in batches_of(make(pack_copy, 1, on_damage="replace", decode=decode))]
        assert 33 not in ids and sorted(nearest(*sizes[id]) for id in ids) == whole


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"buckets": []}, r"list of \(height, width\)"),
        ({"buckets": (32, 32)}, r"list of \(height, width\)"),
        ({"buckets": [(32, 0)]}, "needs sides from 1 to"),
        ({"buckets": [(32, 1.5)]}, "whole number"),
        ({"buckets": [(32, 48), (64, 96)]}, "same aspect ratio"),
        ({"buckets": None, "target": "crop_top_left"}, "needs a loader that has buckets"),
        ({"decode": False, "target": "crop_top_left"}, "needs a loader that has buckets and decodes"),
        ({"transform": T.RandomCrop(30)}, r"a bucket's images \(40 x 24\).*too small"),
        ({"indices": [0, 1, 2], "rank": 0, "world_size": 4}, "3 samples cannot give 4 ranks"),
    ],
)
def test_refusals(pack_path, options, message):
    with pytest.raises(seekless.UsageError, match=message):
        make(pack_path, **options)


def test_a_field_of_the_pack_keeps_its_name(tmp_path):
    with seekless.Writer(tmp_path / "pack", fields={"original_size": "text"}) as writer:
        writer.add(picture("a"), original_size="large")
    assert next(iter(make(tmp_path / "pack", target="original_size")))[1] == ["large"]


def test_original_size_needs_no_buckets(pack_path):
    dataset = seekless.torch.ImageFolder(pack_path, target="original_size")
    assert dataset[7][1].tolist() == dataset.pack.sizes[7].tolist()


def test_info_shows_how_buckets_fill(pack_path, run):
    option = "--buckets", ",".join(f"{height}x{width}" for height, width in BUCKETS)
    info = json.loads(run("seekless", "info", *option, pack_path, "--json").stdout)
    sizes = seekless.Pack(pack_path).sizes.tolist()
    lines = run("seekless", "info", pack_path, *option).stdout.splitlines()[-len(BUCKETS) :]
    for bucket, row, line in zip(BUCKETS, info["buckets"], lines, strict=True):
        own = [size for size in sizes if nearest(*size) == bucket]
        cropped = [1 - math.prod(bucket) / math.prod(covering(*size, bucket)) for size in own]
        assert (row["height"], row["width"], row["samples"]) == (*bucket, len(own))
        assert row["cropped_share"] == pytest.approx(np.mean(cropped or 0))
        assert row["enlarged"] == sum(height < bucket[0] or width < bucket[1] for height, width in own)
        assert line.split()[:3] == [str(each) for each in (*bucket, len(own))]
    ratios = [tuple(map(int, name.split(":")))[::-1] for name in info["aspect_ratios"]]
    assert list(info["aspect_ratios"].values()) == [sum(nearest(*s, ratios) == r for s in sizes) for r in ratios]
    assert "HEIGHTxWIDTH" in run("seekless", "info", pack_path, "--buckets", "32", status=2).stderr
