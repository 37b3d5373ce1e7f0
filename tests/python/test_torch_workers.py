"""workers=N: transforms written in Python."""

import multiprocessing
import random
import time

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import datasets, transforms

import seekless
from seekless.torch import Loader

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

SMALL = transforms.Compose([transforms.Resize((12, 16)), ImageOps.invert, transforms.ToTensor()])


def draws(_image):
    return torch.tensor([torch.rand(1).item(), random.random(), np.random.rand()], dtype=torch.float64)


def test_batches_equal_image_folders_and_follow_the_plan(pack_path, image_folder):
    reference = datasets.ImageFolder(image_folder, SMALL)
    loader = Loader(pack_path, 8, SMALL, workers=2, shuffle=True, with_ids=True, rank=1, world_size=2)
    order, random_state = loader.order().tolist(), torch.get_rng_state()
    batches = list(loader)
    assert len(batches) == len(loader)
    assert torch.cat([ids for _, _, ids in batches]).tolist() == order
    for images, labels, ids in batches:
        expected = torch.utils.data.default_collate([reference[index] for index in ids])
        torch.testing.assert_close([images, labels], expected, rtol=0, atol=0)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert not multiprocessing.active_children()


def test_randomness_follows_the_sample_and_not_the_worker(pack_path):
    one, three = (Loader(pack_path, 8, draws, workers=workers, shuffle=True, repeats=2) for workers in (1, 3))
    first = list(one)
    torch.testing.assert_close(list(three), first, rtol=0, atol=0)
    values = torch.cat([images for images, _ in first + list(one)])
    assert len(values.unique()) == values.numel() == 2 * 101 * 3


def test_the_state_counts_what_was_handed_over_and_not_what_was_fetched(pack_path):
    def make(**options):
        return Loader(pack_path, 20, shuffle=True, **options)

    loader, plain = make(transform=draws, workers=2), make(decode=False)
    batches, states = [], []
    for batch, _ in zip(loader, plain, strict=True):
        assert (loader.step, loader.state_dict()) == (plain.step, plain.state_dict())
        assert loader.state_dict(loader.step - 1) == plain.state_dict(plain.step - 1)
        with pytest.raises(seekless.UsageError, match="batches_consumed"):
            loader.state_dict(loader.step + 1)
        batches.append(batch)
        states.append(loader.state_dict())
    assert loader.state_dict() == plain.state_dict()

    for done in (2, len(batches)):
        loader.load_state_dict(states[done - 1])
        torch.testing.assert_close(list(loader), batches[done:], rtol=0, atol=0)


def test_structures_types_and_memory_formats(pack_path):
    def transform(image):
        return {
            "crops": [SMALL(image), SMALL(image)[:1]],
            "array": np.asarray(image)[0, 0].copy(),
            "width": image.width,
        }

    expected, _ = next(iter(Loader(pack_path, 4, SMALL, workers=1)))
    batch, _ = next(iter(Loader(pack_path, 4, transform, workers=1, dtype=torch.bfloat16, channels_last=True)))
    torch.testing.assert_close(batch["crops"], [expected.bfloat16(), expected[:, :1].bfloat16()], rtol=0, atol=0)
    assert batch["crops"][0].is_contiguous(memory_format=torch.channels_last)
    assert (batch["array"].shape, batch["array"].dtype, batch["width"].shape) == ((4, 3), torch.uint8, (4,))


def test_images_do_not_pass_through_dev_shm(pack_path):
    images, _ = next(iter(Loader(pack_path, 4, SMALL, workers=1)))
    with open("/proc/self/maps") as maps:
        (mapping,) = (line for line in maps if line.startswith(f"{images.data_ptr():x}-"))
    assert "memfd:" in mapping


def test_exif_rotation_is_that_of_the_decode_pool(tmp_path, make_pack):
    (tmp_path / "class").mkdir()
    pixels = np.random.default_rng(0).integers(0, 256, (16, 24, 3), dtype=np.uint8)
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        for extension in ("jpg", "tif"):
            Image.fromarray(pixels).save(tmp_path / "class" / f"{orientation}.{extension}", exif=exif)
    for options in ([], ["--exif-rotate"]):
        pack = seekless.Pack(make_pack(tmp_path, "--accept-layout", *options))
        for images, _, ids in Loader(pack, 1, np.array, workers=1, with_ids=True):
            assert np.array_equal(images[0].numpy(), pack.decode(ids[0]))


def fail(_image):
    raise KeyError("no such luck")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"transform": fail}, KeyError, "no such luck"),
        ({"transform": transforms.CenterCrop(8)}, seekless.UsageError, "returns a PIL image"),
        ({"transform": transforms.ToTensor()}, seekless.UsageError, "the same size"),
        ({"transform": SMALL, "dtype": "uint8"}, seekless.UsageError, "contradicts the transform"),
    ],
)
def test_a_workers_error_reaches_the_trainer(pack_path, options, error, message):
    loader = Loader(pack_path, 4, workers=1, shuffle=True, **options)
    state, order = loader.state_dict(), loader.order().tolist()
    with pytest.raises(error, match=message):
        next(iter(loader))
    assert not multiprocessing.active_children()
    assert (loader.step, loader.state_dict(), loader.order().tolist()) == (0, state, order)


def test_damage_is_raised_at_its_own_batch(pack_copy):
    pack = seekless.Pack(pack_copy)
    victim = Loader(pack, decode=False).order()[45]
    shard = max(pack_copy.iterdir(), key=lambda file: file.stat().st_size)
    data = bytearray(shard.read_bytes())
    data[data.index(pack[victim].data) + 700] ^= 1
    shard.write_bytes(data)

    loader = Loader(pack_copy, 10, draws, workers=2)
    with pytest.raises(seekless.CorruptDataError) as caught:
        list(loader)
    assert (caught.value.sample, loader.step) == (victim, 4)


def test_abandoning_an_epoch_ends_its_workers(pack_path):
    loader = Loader(pack_path, 4, draws, workers=2)
    next(iter(loader))
    assert not multiprocessing.active_children()

    for abandon in (loader.close, lambda: loader.load_state_dict(loader.state_dict()), lambda: next(iter(loader))):
        batches = iter(loader)
        next(batches)
        assert len(multiprocessing.active_children()) == 2
        abandon()
        assert not multiprocessing.active_children()
        with pytest.raises(seekless.UsageError, match="abandoned"):
            next(batches)


def test_the_verdict_blames_a_slow_transform_and_not_the_trainer(pack_path):
    def slow(image):
        time.sleep(0.02)
        return draws(image)

    loader = Loader(pack_path, 2, draws, workers=1, indices=range(40))
    loader.set_transform(slow)
    list(loader)
    assert loader.stats()["verdict"] == "decode-bound"
    assert "the number of workers is 1" in loader.stats()["advice"]
