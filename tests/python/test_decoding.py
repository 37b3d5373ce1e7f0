"""The region decoder and the resize against Pillow itself."""

import io
import random

import numpy as np
import PIL
import pytest
from PIL import Image

import seekless
from seekless import transforms as T


def pillow_image(sample):
    return Image.open(io.BytesIO(sample.data)).convert("RGB")


@pytest.fixture(params=["pack_path", "real_pack_path"])
def any_pack_path(request):
    return request.getfixturevalue(request.param)


def test_any_box_equals_pillows_crop(any_pack_path):
    pack, rng = seekless.Pack(any_pack_path), random.Random(0)
    for sample_id in pack.ids.tolist():
        image = pillow_image(pack[sample_id])
        left, right = sorted(rng.sample(range(image.width + 1), 2))
        top, bottom = sorted(rng.sample(range(image.height + 1), 2))
        box = (left, top, right, bottom)
        assert np.array_equal(pack.decode(sample_id, box=box), image.crop(box)), (pack[sample_id].path, box)


@pytest.mark.parametrize("size", [(224, 224), (13, 50)])
@pytest.mark.parametrize("name", ["NEAREST", "BILINEAR", "BICUBIC"])
def test_resizing_equals_pillows(any_pack_path, name, size):
    pack = seekless.Pack(any_pack_path)
    transform = [T.Resize(size[::-1], interpolation=T.InterpolationMode[name])]
    some = pack.ids[:: len(pack) // 40].tolist()
    loader = seekless.Loader(any_pack_path, 64, transform=transform, indices=some, with_ids=True)
    ((images, _, ids),) = loader
    for image, sample_id in zip(images, ids.tolist(), strict=True):
        expected = pillow_image(pack[sample_id]).resize(size, Image.Resampling[name])
        assert np.array_equal(image.transpose(1, 2, 0), expected), pack[sample_id].path


def test_a_very_tall_image_is_resized_in_pillows_order(tmp_path, make_pack):
    if tuple(map(int, PIL.__version__.split(".")[:2])) < (12, 3):
        pytest.skip("older versions of Pillow may always resize horizontally first")
    (tmp_path / "tall" / "noise").mkdir(parents=True)
    noise = np.random.default_rng(0).integers(0, 256, (900, 7, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "tall" / "noise" / "0.jpg")
    path = make_pack(tmp_path / "tall")
    ((images, _),) = seekless.Loader(path, 1, transform=[T.Resize((300, 20))])
    expected = pillow_image(seekless.Pack(path)[0]).resize((20, 300), Image.Resampling.BILINEAR)
    assert np.array_equal(images[0].transpose(1, 2, 0), expected)
