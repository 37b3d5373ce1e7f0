"""Boxes of PNGs, progressive JPEGs and WebPs, which are decoded without the rest of the image, against Pillow."""

import io
import random
import re

import numpy as np
import pytest
from packing import saved, write_folder
from PIL import Image

import seekless

KINDS = {
    "png": lambda image, rng: saved(
        image.convert(rng.choice(["L", "LA", "P", "RGB", "RGBA"])), "PNG", compress_level=rng.randrange(7)
    ),
    "jpg": lambda image, rng: saved(
        image.convert(rng.choice(["L", "RGB", "RGB", "CMYK"])),
        "JPEG",
        progressive=True,
        quality=rng.randint(5, 100),
        subsampling=rng.randrange(3),
    ),
    "webp": lambda image, rng: saved(
        image.convert(rng.choice(["RGB", "RGB", "RGBA"])),
        "WEBP",
        lossless=rng.random() < 0.25,
        quality=rng.randint(0, 100),
        method=rng.randrange(3),
    ),
}


def noise(rng):
    """Colours that change at some scale, so that every filter and predictor has work."""
    size, grain = (rng.randint(1, 90), rng.randint(1, 90)), rng.randint(1, 6)
    coarse = (-(-size[0] // grain), -(-size[1] // grain))
    return Image.frombytes("RGBA", coarse, rng.randbytes(4 * coarse[0] * coarse[1])).resize(size)


def check_boxes(images, extension, folder, make_pack, rng):
    files = {f"all/{number}.{extension}": KINDS[extension](image, rng) for number, image in enumerate(images)}
    write_folder(folder, files)
    pack = seekless.Pack(make_pack(folder))
    assert len(pack) == len(files)
    for sample_id in pack.ids.tolist():
        expected = Image.open(io.BytesIO(pack[sample_id].data)).convert("RGB")
        for _ in range(8):
            left, right = sorted(rng.sample(range(expected.width + 1), 2))
            top, bottom = sorted(rng.sample(range(expected.height + 1), 2))
            box = (left, top, right, bottom)
            assert np.array_equal(pack.decode(sample_id, box=box), expected.crop(box)), (pack[sample_id].path, box)


@pytest.mark.filterwarnings("ignore:Palette images with Transparency")
@pytest.mark.parametrize("extension", KINDS)
def test_boxes_of_generated_files_equal_pillows(extension, tmp_path, make_pack):
    rng = random.Random(extension)
    check_boxes([noise(rng) for _ in range(80)], extension, tmp_path / "source", make_pack, rng)


@pytest.mark.parametrize("extension", KINDS)
def test_boxes_of_photographs_equal_pillows(extension, real_pack_path, tmp_path, make_pack):
    rng, pack = random.Random(extension), seekless.Pack(real_pack_path)
    small = [sample_id for sample_id in pack.ids.tolist()[:60] if len(pack[sample_id].data) < 200_000]
    photographs = [Image.fromarray(pack.decode(sample_id)) for sample_id in rng.sample(small, 6)]
    check_boxes(photographs, extension, tmp_path / "source", make_pack, rng)


@pytest.mark.parametrize(("extension", "option"), [("jpg", "--rewrite-jpegs"), ("png", "--tile"), ("webp", None)])
def test_the_summary_says_what_files_off_the_fast_path_cost(extension, option, tmp_path, run):
    image = Image.frombytes("RGB", (100, 75), random.Random(0).randbytes(22500)).resize((400, 300))
    source = write_folder(tmp_path / "source", {f"all/{number}.jpg": saved(image, "JPEG") for number in range(8)})
    assert "decoding" not in run("pack-imagenet", source, tmp_path / "fast").stdout
    slow = saved(image, Image.registered_extensions()[f".{extension}"], progressive=True)
    write_folder(source, {f"all/slow {number}.{extension}": slow for number in range(2)})
    summary = run("pack-imagenet", source, tmp_path / "mixed").stdout
    share = re.search(r"About (\d+)% of the decoding time will go to 2 images off the fast path", summary)
    assert 35 < int(share[1]) < 90  # far more than their fifth of the images
    assert re.findall(r"With (\S+), decoding would be up to", summary) == ([option] if option else [])
    if option:
        assert "decoding" not in run("pack-imagenet", source, tmp_path / "better", option).stdout
