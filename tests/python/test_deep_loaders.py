"""Stored pixels through the loaders, against torchvision's v2 on tensors."""

import pickle

import numpy as np
import pytest
import torch
from deep_support import assert_same_bits, scene, tensor, tiff
from packing import saved, write_folder
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F

import seekless
import seekless.torch
from seekless import transforms as T

SIZE = (90, 300)
COUNT = 4
MEAN, STD = [0.1, 0.2, 0.3, 0.4, 0.5], [0.5, 0.4, 0.3, 0.2, 0.7]
BOTH_CHOICES = r'images/\d.tif.*5 bands of uint16.*pixels="stored".*pixels="rgb"'


def mask_of(seed):
    return np.random.default_rng(seed).integers(0, 9, SIZE, np.uint8)


@pytest.fixture(scope="module")
def packs(make_pack, tmp_path_factory):
    """For each type, a pack and its images. Every other one is tiled."""
    found = {}
    for number, dtype in enumerate(("uint16", "int16", "float32", "uint8")):
        images = [scene(dtype, 5, SIZE, seed) for seed in range(COUNT)]
        if dtype == "float32":
            images[1][40, 150, 2] = np.nan
        files = {f"images/{i}.tif": tiff(image) for i, image in enumerate(images)}
        files |= {f"masks/{i}.png": saved(mask_of(i)) for i in range(COUNT)}
        files |= {f"depth/{i}.png": saved(scene("uint16", 1, SIZE, i)[..., 0]) for i in range(COUNT)}
        options = ["--images=images/*.tif", "--field=mask:mask=masks/*.png", "--field=depth:image=depth/*.png"]
        pack = make_pack(write_folder(tmp_path_factory.mktemp(dtype), files), *options, *["--tile"][number % 2 :])
        found[dtype] = pack, torch.stack(list(map(tensor, images)))
    return found


def load(pack, steps, **options):
    [batch] = seekless.torch.Loader(pack, COUNT, steps, pixels="stored", **options)
    return batch


def by_torchvision(steps, images):
    """PyTorch can neither flip nor pad uint16, so that is moved as int32."""
    wide = images.dtype == torch.uint16 and not any(isinstance(step, v2.ToDtype) for step in steps)
    result = torch.stack([v2.Compose(steps)(image.to(torch.int32) if wide else image) for image in images])
    return result.to(torch.uint16) if wide else result


def assert_equal(ours, theirs, within=0.0):
    assert ours.dtype == theirs.dtype
    torch.testing.assert_close(ours.double(), theirs.double(), atol=within, rtol=0, equal_nan=True)


TO_FLOAT = v2.ToDtype(torch.float32, scale=True)
EXACT = {
    "crop": [v2.ToImage(), v2.CenterCrop((33, 140))],
    "flips": [v2.RandomHorizontalFlip(1), v2.CenterCrop((31, 41)), v2.RandomVerticalFlip(1)],
    "padding crop": [v2.CenterCrop((101, 20))],
    "fills": [v2.Pad((1, 2, 3, 4), 7), v2.RandomHorizontalFlip(1), v2.Pad(2, [1, 2, 3, 4, 5]), v2.Pad(3, 0, "edge")],
    "mirrors": [v2.CenterCrop(20), v2.Pad(5, 0, "reflect"), v2.Pad((7, 2), 0, "symmetric")],
    "nearest": [v2.RandomHorizontalFlip(1), v2.Resize((37, 411), InterpolationMode.NEAREST)],
    "nearest exact": [v2.Pad(2, 9), v2.Resize((111, 70), InterpolationMode.NEAREST_EXACT)],
    "floats": [v2.ToDtype(torch.float32), v2.Pad(2, -1000), v2.Normalize([3], [2])],
    "normalised": [TO_FLOAT, v2.Pad(1), v2.Normalize(MEAN, STD), v2.Pad(2), v2.Normalize(STD, MEAN), v2.CenterCrop(99)],
    "float16": [TO_FLOAT, v2.Normalize(MEAN, STD), v2.ToDtype(torch.float16)],
    "bfloat16": [TO_FLOAT, v2.ToDtype(torch.bfloat16)],
}


@pytest.mark.parametrize("name", EXACT)
def test_steps_equal_torchvisions(packs, name):
    for pack, images in packs.values():
        expected = by_torchvision(EXACT[name], images)
        for channels_last in (False, True):
            assert_equal(load(pack, EXACT[name], channels_last=channels_last)[0], expected)


@pytest.mark.parametrize("mode", [InterpolationMode.BILINEAR, InterpolationMode.BICUBIC])
@pytest.mark.parametrize("size", [(31, 47), (90, 211), (133, 300), (200, 701), (1, 1)])
def test_resizes_are_within_a_level(packs, mode, size):
    for dtype, (pack, images) in packs.items():
        steps = [v2.Resize(size, mode)]
        expected = by_torchvision(steps, images.float() if "16" in dtype else images)
        if "16" in dtype:  # where torchvision would let an overshoot wrap around
            expected = expected.round().clamp(np.iinfo(dtype).min, np.iinfo(dtype).max).to(images.dtype)
        assert_equal(load(pack, steps)[0], expected, 1e-6 if dtype == "float32" else 1)
        steps = [TO_FLOAT, *steps, v2.RandomHorizontalFlip(1), v2.Resize(20, mode)]
        assert_equal(load(pack, steps)[0], by_torchvision(steps, images), 2e-6)


def test_random_crops_keep_masks_and_second_images_in_place(packs):
    pack, images = packs["uint16"]
    steps = [v2.RandomHorizontalFlip(), v2.RandomCrop(40), v2.RandomVerticalFlip()]
    places = set()
    for seed in range(4):
        crops, targets = load(pack, steps, target=["mask", "depth"], seed=seed)
        for i, crop in enumerate(crops.numpy()):
            whole = np.concatenate([images[i], mask_of(i)[None], tensor(scene("uint16", 1, SIZE, i))])
            ours = np.concatenate([crop, targets["mask"][i, None], targets["depth"][i]])
            matches = [
                (down, across, y, x)
                for down in (1, -1)
                for across in (1, -1)
                for _, y, x in np.argwhere(whole[:1] == ours[0, ::down, ::across][0, 0])
                if np.array_equal(whole[:, y : y + 40, x : x + 40], ours[:, ::down, ::across])
            ]
            assert len(matches) == 1
            places.add(matches[0])
    assert len(places) == 4 * COUNT and len({place[:2] for place in places}) == 4


def test_masks_follow_resizes_and_take_their_own_fill(packs):
    pack, images = packs["int16"]
    steps = [v2.Pad(3, {tv_tensors.Image: -1024, tv_tensors.Mask: 255}), v2.Resize((50, 77))]
    ours, masks = load(pack, steps, target="mask")
    for i in range(COUNT):
        image, mask = v2.Compose(steps)(tv_tensors.Image(images[i]), tv_tensors.Mask(mask_of(i)))
        assert_equal(ours[i], image, 1)
        assert_equal(masks[i], mask)


def test_random_resized_crop_and_views(packs):
    pack, images = packs["int16"]
    for mode in (InterpolationMode.NEAREST, InterpolationMode.NEAREST_EXACT):
        whole = v2.RandomResizedCrop((40, 70), (1, 1), (300 / 90, 300 / 90), mode)
        (first, second), _ = load(pack, [v2.RandomVerticalFlip(1), T.Views(whole, v2.CenterCrop(9))])
        assert_equal(first, F.resize(images.flip(2), [40, 70], mode))
        assert_equal(second, F.center_crop(images.flip(2), [9]))


def every_loader(pack, steps, **options):
    """For each way to load the pack, a function that gives its one batch."""

    def data_loader(steps, **arguments):
        dataset = seekless.torch.ImageFolder(pack, v2.Compose(steps), **options)
        return seekless.torch.DataLoader(dataset, COUNT, **arguments)

    in_python = [steps[0], v2.Lambda(lambda image: image), *steps[1:]]
    loaders = [
        lambda: seekless.Loader(pack, COUNT, steps, **options),
        lambda: seekless.torch.Loader(pack, COUNT, steps, **options),
        lambda: seekless.torch.Loader(pack, COUNT, in_python, workers=1, **options),
        lambda: data_loader(steps),
        lambda: data_loader(in_python),
        lambda: data_loader([lambda image: image, *steps], num_workers=1),
        lambda: torch.utils.data.DataLoader(pickle.loads(pickle.dumps(data_loader(steps).dataset)), COUNT),
    ]
    return [lambda make=make: torch.as_tensor(next(iter(make()))[0]) for make in loaders]


def test_every_loader_stops_or_delivers_what_was_chosen(packs):
    pack, images = packs["uint16"]
    steps = [v2.CenterCrop(30), v2.ToImage()]
    for batch in every_loader(pack, steps, pixels="stored"):
        assert_equal(batch(), by_torchvision(steps, images))
    grey = (by_torchvision(steps, images)[:, :1].double() / 257).round().to(torch.uint8).expand(-1, 3, -1, -1)
    for batch in every_loader(pack, steps, pixels="rgb"):
        assert_equal(batch(), grey)
    for batch in every_loader(pack, steps):
        with pytest.raises(seekless.UsageError, match=BOTH_CHOICES):
            batch()
    with pytest.raises(seekless.UsageError, match=BOTH_CHOICES):
        next(iter(seekless.Loader(pack, COUNT, steps, on_damage="replace")))


def test_image_folder_runs_other_steps_on_the_tensor(packs):
    pack, images = packs["int16"]
    steps = v2.Compose([v2.CenterCrop(30), TO_FLOAT, v2.RandomRotation((90, 90)), v2.Pad(2, 0.5)])
    dataset = seekless.torch.ImageFolder(pack, transforms=steps, target=["mask", "depth"], pixels="stored")
    image, targets = dataset[2]
    depth = tv_tensors.Image(tensor(scene("uint16", 1, SIZE, 2)))
    expected = steps(tv_tensors.Image(images[2]), tv_tensors.Mask(mask_of(2)), depth)
    for ours, theirs in zip((image, targets["mask"], targets["depth"]), expected, strict=True):
        assert_equal(ours, theirs)
    assert "Native: decoding, CenterCrop, ToDtype" in repr(dataset)

    dataset = seekless.torch.ImageFolder(pack, v2.ToDtype(torch.bfloat16), target="mask", pixels="stored")
    assert_equal(dataset[1][0], images[1].to(torch.bfloat16))
    assert_same_bits(dataset[1][1], mask_of(1))
    assert_equal(dataset.loader(dataset.samples[3][0]), images[3])
    assert_same_bits(dataset.pack[2].fields["depth"], scene("uint16", 1, SIZE, 2))


def test_a_deep_second_image_needs_a_choice_and_keeps_its_depth(make_pack, tmp_path):
    depth = scene("uint16", 1, (200, 300))
    files = {"images/1.png": saved(scene("uint8", 3, (200, 300))), "depth/1.png": saved(depth[..., 0])}
    options = ["--images=images/*.png", "--field=depth:image=depth/*.png", "--max-short-side=100"]
    pack = make_pack(write_folder(tmp_path, files), *options)
    with pytest.raises(seekless.UsageError, match=r'images/1.png.*field depth.*1 band of uint16.*pixels="stored"'):
        list(seekless.Loader(pack, target="depth"))
    [(images, depths)] = seekless.torch.Loader(pack, 2, target="depth", pixels="stored")
    assert (images.dtype, images.shape) == (torch.uint8, (1, 3, 100, 150))
    assert_equal(depths[0], F.resize(tensor(depth), [100]), 1)


def test_buckets(packs):
    pack, images = packs["int16"]
    expected = F.center_crop(F.resize(images, [30, 100]), [30, 60])
    for steps, workers in [(None, 0), (v2.Lambda(lambda image: image), 1)]:
        images, _, ids = load(pack, steps, buckets=[(30, 60), (40, 40)], workers=workers, with_ids=True)
        assert_equal(images, expected[ids], 1)


def test_images_of_different_types_share_no_batch(packs):
    both = [packs["uint16"][0], packs["float32"][0]]
    with pytest.raises(seekless.UsageError, match=r"5 bands of float32.*5 bands of uint16.*stack=False"):
        list(seekless.Loader(both, 2 * COUNT, pixels="stored"))
    [(images, _)] = seekless.torch.Loader(both, 2 * COUNT, pixels="stored", stack=False)
    for ours, theirs in zip(images, [*packs["uint16"][1], *packs["float32"][1]], strict=True):
        assert_equal(ours, theirs)
    [(images, _)] = seekless.torch.Loader(both, 2 * COUNT, TO_FLOAT, pixels="stored")
    assert_equal(images, torch.cat([TO_FLOAT(packs["uint16"][1]), packs["float32"][1]]))


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        (v2.ColorJitter(0.1), {}, "ColorJitter: it is for photographs"),
        (v2.RandomRotation(9), {}, "RandomRotation: it is for photographs"),
        ([TO_FLOAT, v2.RandomErasing()], {}, "RandomErasing: it is for photographs"),
        (T.ToTensor(), {}, "ToTensor: it is for uint8.*ToDtype"),
        (v2.ToDtype(torch.uint8, scale=True), {}, "cannot turn uint16 into uint8"),
        (v2.Normalize(MEAN, STD), {}, "needs floating-point"),
        ([TO_FLOAT, v2.Normalize(MEAN[:3], STD[:3])], {}, "mean has 3 values, but the image has 5 channels"),
        (v2.Pad(1, -1), {}, "fill must be between 0 and 65535"),
        (v2.Pad(1, 999), {"target": "mask"}, "fill of a uint8 mask"),
        ([TO_FLOAT, v2.Pad(1, 0.5)], {}, "fill must be whole numbers"),
        (T.Resize(9, "box"), {}, "no box or Hamming"),
        (None, {"dtype": "float32"}, "leave the transform as uint16"),
        (None, {"pixels": "raw"}, "pixels must be"),
    ],
)
def test_refusals(packs, steps, options, message):
    with pytest.raises(seekless.UsageError, match=message):
        seekless.Loader(packs["uint16"][0], 2, steps, **{"pixels": "stored", **options})
