"""Images that are very thin, very large, or each of its own size."""

import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms as tv

import seekless
import seekless.torch
from seekless import transforms as T


@pytest.fixture
def pack_of(tmp_path, make_pack):
    def pack_of(image, name="0.png", copies=1, **options):
        (tmp_path / "a").mkdir()
        image.save(tmp_path / "a" / name, **options)
        for copy in range(1, copies):
            (tmp_path / "a" / f"{copy}-{name}").hardlink_to(tmp_path / "a" / name)
        return make_pack(tmp_path)

    return pack_of


def noise(width, height):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8))


def only_image(pack, steps, **options):
    [(images, _)] = seekless.Loader(pack, 1, steps, channels_last=True, **options)
    return images[0]


@pytest.mark.parametrize("size", [(520, 1), (1, 520)])
def test_colour_steps_on_a_blown_up_image_give_torchvisions_pixels(pack_of, size):
    def steps(t):
        return [
            t.Resize(256),
            t.ColorJitter(brightness=(1.3, 1.3)),
            t.RandomHorizontalFlip(1),
            t.ColorJitter(contrast=(0.4, 0.4)),
            t.RandomSolarize(120, 1),
            t.CenterCrop(300),
        ]

    image = noise(*size)
    assert np.array_equal(only_image(pack_of(image), steps(T)), np.asarray(tv.Compose(steps(tv))(image)))


def test_an_image_may_be_blown_up_to_billions_of_pixels_before_its_crop(pack_of):
    def steps(t):
        return [t.Resize(256), t.ColorJitter(saturation=(0.5, 0.5)), t.RandomGrayscale(0), t.CenterCrop(224)]

    image = noise(30000, 1)
    pack = pack_of(image)
    # The crop sees only the middle, and torchvision would need 16 GB for the rest.
    expected = tv.Compose(steps(tv))(image.crop((14996, 0, 15004, 1)))
    assert np.array_equal(only_image(pack, steps(T)), np.asarray(expected))

    for on_damage in ["raise", "replace"]:
        with pytest.raises(seekless.UsageError, match=r"a/0.png \(30000 x 1\).*crop it first"):
            only_image(pack, [T.Resize(256), T.GaussianBlur(3), T.CenterCrop(224)], on_damage=on_damage)


def test_batches_of_one_keep_each_images_size(pack_path, image_folder):
    pack = seekless.Pack(pack_path)
    transform = tv.Compose([tv.Resize(32), tv.ToTensor()])
    shapes = set()
    for images, _, ids in seekless.torch.Loader(pack, 1, transform, shuffle=True, with_ids=True):
        assert torch.equal(images[0], transform(Image.open(image_folder / pack[int(ids[0])].path)))
        shapes.add(images.shape)
    assert len(shapes) > 20
    with pytest.raises(seekless.UsageError, match="batch_size=1"):
        seekless.Loader(pack, 2, transform)


def test_batches_of_one_may_draw_their_sizes(pack_path):
    scales = T.RandomChoice([T.Resize((8, 8)), T.Resize((12, 16))])
    loader = seekless.Loader(pack_path, 1, T.Views(scales, T.CenterCrop(5)))
    assert {(first.shape, second.shape) for (first, second), _ in loader} == {
        ((1, 3, 8, 8), (1, 3, 5, 5)),
        ((1, 3, 12, 16), (1, 3, 5, 5)),
    }


def test_images_too_large_for_the_budget_take_turns(pack_of):
    image = noise(6, 5).resize((5000, 4800), Image.Resampling.NEAREST)
    pack = pack_of(image, "0.bmp", copies=4)
    steps = [T.RandomVerticalFlip(1), T.CenterCrop(16)]
    [(images, _)] = seekless.Loader(pack, 4, steps, threads=4, window_bytes=1, channels_last=True)
    assert (images == np.asarray(tv.CenterCrop(16)(image))[::-1]).all()


UNDER_A_LIMIT = """
import resource, sys
import seekless

loader = seekless.Loader(sys.argv[1], 1, seekless.transforms.Resize((8, 8)), threads={threads}, on_damage="replace")
pages = int(open("/proc/self/statm").read().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (130 << 20), resource.RLIM_INFINITY))
try:
    list(loader)
except Exception as error:
    print(type(error).__name__, error)
"""


@pytest.mark.parametrize(
    ("name", "options"),
    [("0.jpg", {"progressive": True, "subsampling": 0}), ("0.webp", {"lossless": True, "method": 0, "quality": 0})],
)
def test_a_codec_without_memory_is_no_damage(pack_of, run, monkeypatch, name, options):
    # The result fits under the limit, and the library's own working memory does not.
    # With few colours, a lossless WebP would have a palette, and need far less.
    pack = pack_of(noise(50, 40).resize((5000, 4000), Image.Resampling.NEAREST), name, **options)
    monkeypatch.setenv("MALLOC_ARENA_MAX", "1")
    said = run(sys.executable, "-c", UNDER_A_LIMIT.format(threads=1), pack).stdout
    assert said.startswith("MemoryError out of memory: asked for ")
    assert f"a/{name} (5000 x 4000). Lower threads (now 1) or window_bytes" in said


def test_too_many_threads_are_named(pack_path, run):
    said = run(sys.executable, "-c", UNDER_A_LIMIT.format(threads=4000), pack_path).stdout
    assert "cannot start 4000 threads" in said
    assert "Lower threads" in said
