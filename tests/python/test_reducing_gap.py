"""reducing_gap= against Pillow's draft, which is libjpeg's scaled decoding, and its resize of a fractional box."""

import io
import math
import random

import numpy as np
import pytest
from packing import picture, write_folder
from PIL import Image, ImageOps

import seekless
import seekless.torch
from seekless import transforms as T


def read(path, transform, **options):
    loader = seekless.Loader(path, 1000, transform, channels_last=True, with_ids=True, **options)
    ((images, _, ids),) = loader
    return dict(zip(ids.tolist(), images, strict=True))


def with_draft(file, side, size, resample, gap):
    """The upright image's central square of `side`, resized to `size`. Returns the reduction too."""
    image = Image.open(io.BytesIO(file))
    stored = image.size
    reduction = max(n for n in (1, 2, 4, 8) if n == 1 or side >= n * gap * max(size))
    image.draft("RGB", (stored[0] // reduction, stored[1] // reduction))
    assert image.size == tuple(math.ceil(length / reduction) for length in stored)

    # A mask of the real pixels shows where the image starts, once its padding to whole squares is turned with it.
    mask = Image.new("1", (image.width * reduction, image.height * reduction))
    mask.paste(1, (0, 0, *stored))
    mask.info = image.info.copy()
    left, top, right, bottom = ImageOps.exif_transpose(mask).getbbox()
    left += round((right - left - side) / 2)
    top += round((bottom - top - side) / 2)
    box = np.array([left, top, left + side, top + side]) / reduction
    cells = np.concatenate([np.floor(box[:2]), np.ceil(box[2:])])
    part = ImageOps.exif_transpose(image).convert("RGB").crop(tuple(cells))
    return np.asarray(part.resize(size, resample, box=tuple(box - np.tile(cells[:2], 2)))), reduction


@pytest.fixture(scope="module")
def varied_pack(tmp_path_factory, make_pack):
    """Noise in each sampling and orientation, 140 to 160 pixels a side."""
    rng, files = np.random.default_rng(0), {}
    for number in range(32):
        image = Image.fromarray(rng.integers(0, 256, (*rng.integers(140, 161, 2), 3), dtype=np.uint8))
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x0112] = 1 + number // 4
        image = image.convert("L") if number % 4 == 3 else image
        image.save(file, "JPEG", quality=95, subsampling=number % 4 % 3, exif=exif)
        files[f"a/{number}.jpg"] = file.getvalue()
    return make_pack(write_folder(tmp_path_factory.mktemp("varied"), files), "--exif-rotate")


def test_pixels_equal_those_of_pillows_draft(varied_pack):
    pack, rng, reductions = seekless.Pack(varied_pack), random.Random(0), set()
    for _ in range(24):
        side, gap, name = rng.randint(60, 140), rng.choice([1, 1.5, 2]), rng.choice(["BILINEAR", "BICUBIC"])
        size = (rng.randint(1, 12), rng.choice([3, 11, 20, 40]))
        steps = [T.CenterCrop(side), T.Resize(size[::-1], T.InterpolationMode[name]), T.RandomHorizontalFlip(1)]
        for id, image in read(varied_pack, steps, reducing_gap=gap).items():
            expected, reduction = with_draft(pack[id].data, side, size, Image.Resampling[name], gap)
            assert np.array_equal(image, expected[:, ::-1]), (pack[id].path, side, size, name, gap)
            reductions.add(reduction)
    assert reductions == {1, 2, 4, 8}


def test_photographs_stay_close_to_the_exact_pixels(real_pack_path):
    steps = [T.Resize(48), T.CenterCrop(40)]
    exact, reduced = read(real_pack_path, steps), read(real_pack_path, steps, reducing_gap=2)
    assert 0 < np.mean([np.abs(exact[id].astype(int) - reduced[id]).mean() for id in exact]) < 1.5


def test_other_files_and_the_nearest_filter_stay_exact(tmp_path, make_pack, varied_pack):
    files = {"a/1.jpg": picture("1", (90, 90), progressive=True), "a/2.png": picture("2", (90, 90), "PNG")}
    others = make_pack(write_folder(tmp_path, files))
    for path, filter in [(others, T.InterpolationMode.BILINEAR), (varied_pack, T.InterpolationMode.NEAREST)]:
        steps = [T.Resize((9, 9), filter)]
        np.testing.assert_equal(read(path, steps, reducing_gap=1), read(path, steps))


@pytest.mark.parametrize("gap", [0, 0.99, math.nan, True, "2"])
def test_a_wrong_gap_is_refused(pack_path, gap):
    with pytest.raises(seekless.UsageError, match="reducing_gap"):
        seekless.Loader(pack_path, 8, T.Resize((9, 9)), reducing_gap=gap)


def test_it_contradicts_reading_files_and_workers(pack_path):
    with pytest.raises(seekless.UsageError, match="reducing_gap"):
        seekless.torch.Loader(pack_path, transform=np.asarray, workers=1, reducing_gap=2)
    with pytest.raises(seekless.UsageError, match="reducing_gap"):
        seekless.Loader(pack_path, decode=False, reducing_gap=2)
