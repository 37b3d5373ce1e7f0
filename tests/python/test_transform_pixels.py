"""Each step at fixed parameters against torchvision, within the tolerances of docs/reference/transforms.md."""

import itertools

import numpy as np
import pytest
from PIL import Image
from transform_support import difference, load, originals, pack_of, planes

import seekless
from seekless import transforms as T

torch = pytest.importorskip("torch")
v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")

WIDTH, HEIGHT = 131, 97
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@pytest.fixture(scope="module", params=["generated", "real"])
def sample(request, make_pack, tmp_path_factory):
    """A pack of images of one size, and those images."""
    if request.param == "real":
        photos = originals(request.getfixturevalue("real_images") / "imagenet-400")
        images = [photo.resize((WIDTH, HEIGHT)) for photo in itertools.islice(photos, 12)]
    else:
        noise = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), dtype=np.uint8)
        images = [Image.fromarray(pixels) for pixels in (noise, noise // 128 * 255, noise * 0, noise * 0 + 255)]
    return pack_of(images, make_pack, tmp_path_factory), images


def fixed(value):
    return (value, value)


# Each takes a module of transforms, and so builds ours or theirs.
EXACT = [
    lambda t: [t.CenterCrop((50, 64))],
    lambda t: [t.CenterCrop((96, 128))],
    lambda t: [t.CenterCrop((100, 60))],
    lambda t: [t.CenterCrop((150, 150))],
    lambda t: [t.RandomHorizontalFlip(1)],
    lambda t: [t.RandomHorizontalFlip(1), t.CenterCrop(40)],
    lambda t: [t.RandomVerticalFlip(1), t.RandomHorizontalFlip(0)],
    lambda t: [t.Pad((1, 2, 3, 4), fill=(10, 20, 30))],
    lambda t: [t.Pad((5, 0), padding_mode="edge")],
    lambda t: [t.Pad(7, padding_mode="reflect")],
    lambda t: [t.CenterCrop(5), t.Pad(13, padding_mode="reflect")],
    lambda t: [t.CenterCrop(5), t.Pad(13, padding_mode="symmetric")],
    lambda t: [t.RandomCrop((HEIGHT + 6, WIDTH + 4), padding=(1, 2, 3, 4), fill=7)],
    lambda t: [t.Resize((40, 200), t.InterpolationMode.NEAREST)],
    lambda t: [t.Grayscale()],
    lambda t: [t.Grayscale(3)],
    lambda t: [t.Grayscale(), t.Pad(2, fill=9), t.Grayscale(3)],
    lambda t: [t.RandomGrayscale(1)],
    lambda t: [t.Grayscale(), t.RandomGrayscale(1)],
    lambda t: [t.RandomSolarize(128, 1)],
    lambda t: [t.RandomSolarize(0, 1), t.RandomSolarize(77.5, 1), t.RandomSolarize(10, 0)],
    *[
        lambda t, name=name, factor=factor: [t.ColorJitter(**{name: fixed(factor)})]
        for name in ("brightness", "contrast", "saturation")
        for factor in (0, 0.37, 1.6, 1e6)
    ],
    lambda t: [t.Grayscale(), t.ColorJitter(contrast=fixed(1.4), saturation=0.5, hue=0.5)],
    lambda t: [t.RandomApply([t.Grayscale(3)], 1), t.RandomApply([t.RandomSolarize(9, 1)], 0)],
    lambda t: [t.RandomChoice([t.RandomVerticalFlip(1), t.Compose([t.Grayscale(3), t.RandomSolarize(9, 1)])], [0, 1])],
    *[lambda t, factor=factor: [t.RandomAdjustSharpness(factor, 1)] for factor in (0, 2.5, 1e6)],
    *[lambda t, bits=bits: [t.RandomPosterize(bits, 1)] for bits in (1, 3, 8)],
    lambda t: [t.ColorJitter(fixed(0.6)), t.RandomAutocontrast(1), t.RandomEqualize(0)],
    lambda t: [t.ColorJitter(fixed(0.6)), t.RandomEqualize(1), t.RandomInvert(0)],
    lambda t: [t.Grayscale(), t.RandomInvert(1), t.RandomAdjustSharpness(3, 0), t.RandomPosterize(1, 0)],
    lambda t: [t.RandomOrder([t.RandomInvert(1), t.RandomVerticalFlip(1), t.CenterCrop(41)])],
]
WITHIN_ONE = [
    *[lambda t, turn=turn: [t.ColorJitter(hue=fixed(turn))] for turn in (-0.5, -0.1, 0.002, 0.23)],
    lambda t: [t.GaussianBlur(23, 2)],
    lambda t: [t.GaussianBlur(23, 0.1)],
    lambda t: [t.GaussianBlur((3, 9), 1.3)],
    lambda t: [t.CenterCrop(20), t.Grayscale(), t.GaussianBlur(39, 30)],
]
RESIZES = [
    lambda t: [t.Resize(50)],
    lambda t: [t.Resize([150], t.InterpolationMode.BICUBIC)],
    *[lambda t, size=size: [t.Resize(size, t.InterpolationMode.LANCZOS)] for size in (7, 60, (97, 300))],
    *[
        lambda t, name=name: [t.RandomHorizontalFlip(1), t.Resize(32, t.InterpolationMode[name])]
        for name in ("BOX", "HAMMING")
    ],
    lambda t: [t.RandomHorizontalFlip(1), t.Resize(140, t.InterpolationMode.LANCZOS), t.CenterCrop(33)],
    lambda t: [t.Resize(90, max_size=100)],
    lambda t: [t.Resize((31, 200))],
    lambda t: [t.Resize(60), t.CenterCrop(41), t.Resize(70)],
    lambda t: [t.Grayscale(), t.RandomHorizontalFlip(1), t.Resize(60)],
    lambda t: [t.RandomResizedCrop((30, 40), scale=fixed(2), ratio=(0.5, 0.9))],
    lambda t: [t.RandomResizedCrop(30, scale=fixed(2), ratio=(2, 3), interpolation=t.InterpolationMode.BICUBIC)],
]


@pytest.mark.parametrize(
    ("steps", "tolerance"),
    [(steps, tolerance) for tolerance, group in enumerate([EXACT + RESIZES, WITHIN_ONE]) for steps in group],
    ids=lambda value: repr(value(T)) if callable(value) else None,
)
def test_a_step_gives_torchvisions_levels(sample, steps, tolerance):
    pack, images = sample
    ours = load(pack, steps(T))
    theirs = np.stack([planes(v1.Compose(steps(v1))(image)) for image in images])
    assert ours.dtype == np.uint8
    assert difference(ours, theirs) <= tolerance
    assert np.abs(ours.astype(float) - theirs).mean() <= 0.1
    for module in (v1, v2):
        np.testing.assert_array_equal(load(pack, module.Compose(steps(module))), ours)


def test_hue_over_the_whole_colour_cube(make_pack, tmp_path_factory):
    """A hue that rounds to the next step is six levels off, and only some colours are near such a tie."""
    colours = np.arange(0, 1 << 24, 7, dtype="<u4")[: 1536 * 1536]
    image = Image.fromarray(colours.view(np.uint8).reshape(1536, 1536, 4)[..., :3])
    ours = load(pack_of([image], make_pack, tmp_path_factory), T.ColorJitter(hue=fixed(0.1)))
    assert difference(ours[0], planes(v1.functional.adjust_hue(image, 0.1))) <= 1


@pytest.mark.parametrize(
    ("theirs", "tolerance"),
    [
        ([v1.ToTensor()], 0),
        ([v1.ToTensor(), v1.Normalize(MEAN, STD)], 0),
        ([v1.Grayscale(), v1.ToTensor(), v1.Normalize((0.5,), (0.5,))], 0),
        ([v1.ToTensor(), v1.Pad(3), v1.Normalize(0.5, 2), v1.RandomHorizontalFlip(1), v1.CenterCrop(9)], 0),
        ([v1.ToTensor(), v1.Normalize(MEAN, STD), v1.Normalize(STD, MEAN)], 1e-5),
        ([v1.PILToTensor(), v1.ConvertImageDtype(torch.float32)], 1e-7),
        ([v1.ToTensor(), v1.Resize(50)], 1.01 / 255),
        ([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD), v2.ToPureTensor()], 0),
        ([v2.ToImage(), v2.ToDtype(torch.float32)], 0),
        ([v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([124, 116, 104], [58, 57, 57])], 0),
        ([v2.ToImage(), v2.ToDtype(torch.float32), v2.ToDtype(torch.float32, scale=True)], 0),
        ([v2.ToImage(), v2.ToDtype(torch.uint8, scale=True)], 0),
        ([v2.Grayscale(), v2.RGB(), v2.RGB(), v2.PILToTensor()], 0),
        ([v2.Resize(None, max_size=60), v2.RGB(), v2.PILToTensor()], 2),
    ],
    ids=lambda value: "+".join(type(step).__name__ for step in value) if isinstance(value, list) else None,
)
@pytest.mark.parametrize("channels_last", [False, True])
def test_values_are_torchvisions(sample, theirs, tolerance, channels_last):
    pack, images = sample
    ours = load(pack, theirs, channels_last=channels_last)
    expected = np.stack([planes(v1.Compose(theirs)(image)) for image in images])
    if ours.shape != expected.shape:
        ours = ours.transpose(0, 3, 1, 2)
    assert ours.dtype == expected.dtype
    assert difference(ours, expected) <= tolerance


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("channels_last", [False, True])
def test_half_precision_is_float32_rounded_once(sample, dtype, channels_last):
    import seekless.torch

    pack, _ = sample
    # The second and third channels reach float16's subnormals and its infinity.
    steps = [T.ToTensor(), T.RandomErasing(1, value="random"), T.Normalize(MEAN, (0.2, 3000, 5e-6))]
    wide, _ = next(iter(seekless.torch.Loader(pack, 64, transform=steps)))
    for options in ({"transform": steps, "dtype": dtype}, {"transform": [*steps, T.ToDtype(dtype)]}):
        narrow, _ = next(iter(seekless.torch.Loader(pack, 64, channels_last=channels_last, **options)))
        assert narrow.dtype == dtype
        assert torch.equal(narrow, wide.to(dtype))


def test_validation_crops_of_real_images(real_images, real_pack_path):
    theirs = v1.Compose([v1.Resize(256), v1.CenterCrop(224)])
    for ours, image in zip(load(real_pack_path, theirs), originals(real_images / "imagenet-400"), strict=True):
        assert np.array_equal(ours, planes(theirs(image)))


def test_a_transform_must_give_one_size(pack_path):
    for steps in (None, [T.Resize(32)]):
        with pytest.raises(seekless.UsageError):
            seekless.Loader(pack_path, 8, transform=steps)
