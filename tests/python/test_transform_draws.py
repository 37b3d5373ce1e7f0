"""The random parameters follow torchvision's distributions, and depend on nothing but the sample's key."""

import itertools
import random

import numpy as np
import pytest
from PIL import Image
from transform_support import coordinates, load, pack_of, planes

import seekless
from seekless import transforms as T

torch = pytest.importorskip("torch")
stats = pytest.importorskip("scipy.stats")
v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")
timm_data = pytest.importorskip("timm.data")

WIDTH, HEIGHT = 48, 30
COPIES, EPOCHS = 250, 6
IMAGE = coordinates(WIDTH, HEIGHT)
SIGNIFICANCE = 1e-4


@pytest.fixture(scope="module")
def pack(make_pack, tmp_path_factory):
    return pack_of([IMAGE] * COPIES, make_pack, tmp_path_factory)


def draws(pack, transform):
    return np.concatenate([load(pack, transform, epoch) for epoch in range(EPOCHS)])


def assert_same_distribution(pack, steps, measure):
    """`measure` turns a stack of results into rows of parameters."""
    torch.manual_seed(0)
    random.seed(0)
    transform = v1.Compose(steps)
    theirs = np.stack([planes(transform(IMAGE)) for _ in range(COPIES * EPOCHS)])
    ours = draws(pack, transform)
    for number, samples in enumerate(zip(measure(ours.astype(float)), measure(theirs.astype(float)), strict=True)):
        assert stats.ks_2samp(*samples, method="asymp").pvalue > SIGNIFICANCE, f"parameter {number}"


def crop_box(results):
    left, top = results[:, 0, 0, 0], results[:, 1, 0, 0]
    width, height = results[:, 0, -1, -1] - left + 1, results[:, 1, -1, -1] - top + 1
    return left, top, width, height, width * height, width / height


def channel_means(results):
    return *results.mean(axis=(2, 3)).T, results.std(axis=(1, 2, 3)).round(6), results[:, 0, 0, 0], results[:, 1, 0, 0]


def warped_axes(results):
    """Where three points around the middle came from."""
    return [results[:, channel, y, x].round() for channel in (0, 1) for x, y in ((24, 15), (32, 15), (24, 21))]


def erased_box(results):
    erased = results[:, 2] != results[:, 2, [0, -1]][..., [0, -1]].reshape(-1, 4).max(axis=1)[:, None, None]
    columns, rows = erased.any(axis=1), erased.any(axis=2)
    return columns.argmax(axis=1), rows.argmax(axis=1), columns.sum(axis=1), rows.sum(axis=1), erased.sum(axis=(1, 2))


@pytest.mark.parametrize("options", [{}, {"scale": (0.05, 0.4)}, {"scale": (0.7, 1), "ratio": (0.5, 1.3)}])
def test_random_resized_crop(pack, options):
    # Enlarging by the nearest pixel keeps the corners of the crop.
    step = v1.RandomResizedCrop(64, interpolation=v1.InterpolationMode.NEAREST, **options)
    assert_same_distribution(pack, [step], crop_box)


@pytest.mark.parametrize(
    ("steps", "measure"),
    [
        ([v1.RandomCrop((20, 40))], crop_box),
        ([v1.RandomCrop((HEIGHT, WIDTH), padding=4)], channel_means),
        ([v2.RandomCrop((40, 30), padding=(0, 1, 5, 2), pad_if_needed=True, padding_mode="reflect")], channel_means),
        ([v1.RandomHorizontalFlip(0.3), v1.RandomVerticalFlip(0.8)], crop_box),
        ([v1.RandomGrayscale(), v1.RandomSolarize(20, 0.3)], channel_means),
        ([v1.ColorJitter(brightness=0.4)], channel_means),
        ([v1.ColorJitter(1.5, 0.8, (0.5, 2), 0.2)], channel_means),
        ([v1.RandomApply([v1.RandomVerticalFlip(1), v1.Grayscale(3)], 0.7)], channel_means),
        (
            [v1.RandomChoice([v1.Grayscale(3), v1.RandomSolarize(9, 1), v1.RandomVerticalFlip()], [5, 1, 2])],
            channel_means,
        ),
        ([v1.RandomRotation((-10, 70))], warped_axes),
        ([v2.RandomAffine(20, (0.2, 0.1), (0.8, 1.5), (-5, 20, 0, 10))], warped_axes),
        ([v1.RandomPerspective(0.4, 0.7)], warped_axes),
        ([v1.RandomOrder([v1.RandomInvert(0.8), v1.RandomPosterize(3, 0.7), v1.RandomEqualize(0.4)])], channel_means),
        ([v1.Pad(2), v1.GaussianBlur(5)], lambda results: [results[:, 2, 1, 9] // 4]),
        ([v1.ToTensor(), v1.RandomErasing()], erased_box),
        ([v1.PILToTensor(), v2.RandomErasing(0.9, (0.3, 0.9), (0.2, 1), value=(1, 2, 3))], erased_box),
        ([v1.ToTensor(), timm_data.random_erasing.RandomErasing(0.8, max_count=3, device="cpu")], erased_box),
    ],
    ids=lambda value: "+".join(type(step).__name__ for step in value) if isinstance(value, list) else "",
)
def test_parameters_follow_the_reference(pack, steps, measure):
    assert_same_distribution(pack, steps, measure)


def test_color_jitter_takes_every_order_equally_often(make_pack, tmp_path_factory):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 3), dtype=np.uint8))
    factors = {"brightness": 1.5, "contrast": 0.6, "saturation": 1.9, "hue": 0.2}
    outcomes = []
    for order in itertools.permutations(factors):
        result = image
        for name in order:
            result = getattr(v1.functional, f"adjust_{name}")(result, factors[name])
        outcomes.append(planes(result).astype(np.int16))
    step = T.ColorJitter(**{name: (factor, factor) for name, factor in factors.items()})
    ours = draws(pack_of([image] * 100, make_pack, tmp_path_factory), step)
    errors = np.abs(ours[:, None] - np.stack(outcomes)).max(axis=(2, 3, 4))
    assert errors.min(axis=1).max() <= 2
    assert stats.chisquare(np.bincount(errors.argmin(axis=1), minlength=24)).pvalue > SIGNIFICANCE


def test_erased_values(pack):
    normalize = T.Normalize((0.5, 0.25, 0), (2, 4, 0.5))
    whole = load(pack, [T.ToTensor(), normalize])
    for steps, value in (
        ([normalize, T.RandomErasing(1, value=(5, 6, 7))], (5, 6, 7)),
        ([T.RandomErasing(1, value=(5, 6, 7)), normalize], (2.25, 1.4375, 14)),
    ):
        erased = load(pack, [T.ToTensor(), *steps])
        inside = np.broadcast_to(erased[:, 2:] != 2, erased.shape)
        assert inside.any(axis=(1, 2, 3)).all()
        np.testing.assert_array_equal(erased, np.where(inside, np.reshape(value, (3, 1, 1)), whole))


def test_erasing_noise_is_standard_normal_and_independent(pack):
    erased = load(pack, [T.ToTensor(), T.RandomErasing(1, value="random")])
    noise = erased.transpose(1, 0, 2, 3)[:, erased[:, 2] != 1]
    assert stats.kstest(noise.ravel(), "norm").pvalue > SIGNIFICANCE
    assert abs(noise.std() - 1) < 0.01
    correlations = np.corrcoef([*noise, np.roll(noise[0], 1)])
    assert np.abs(correlations - np.eye(4)).max() < 0.02


def test_views_draw_independently_and_share_what_comes_before(pack):
    crop = T.RandomCrop(8)
    first, second, third = load(pack, [T.RandomVerticalFlip(), T.Views(crop, crop, []), T.Pad(1, padding_mode="edge")])
    assert (first.shape, third.shape) == ((COPIES, 3, 10, 10), (COPIES, 3, HEIGHT + 2, WIDTH + 2))
    assert stats.pearsonr(first[:, 0, 0, 0].astype(float), second[:, 0, 0, 0]).pvalue > SIGNIFICANCE
    flipped = [view[:, 1, 0, 0] > view[:, 1, -1, 0] for view in (first, second, third)]
    assert 0.35 < flipped[0].mean() < 0.65
    assert (flipped[0] == flipped).all()


def test_output_is_the_same_for_any_thread_count_and_across_a_resume(pack_path):
    colour = [T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8), T.RandomGrayscale(0.2), T.GaussianBlur(9)]
    policies = T.RandomChoice(
        [T.RandAugment(), T.TrivialAugmentWide(), T.AutoAugment(), T.TimmRandAugment("rand-mstd1")]
    )
    views = T.Views([T.RandomResizedCrop(32), colour], [T.RandomCrop(24, padding=4), policies])
    transform = [views, T.RandomHorizontalFlip(), T.ToTensor(), T.RandomErasing(value="random")]

    def loader(threads):
        return seekless.Loader(pack_path, 16, transform=transform, shuffle=True, seed=3, threads=threads)

    def contents(batches):
        return [[view.tobytes() for view in images] for images, _ in batches]

    one, eight = loader(1), loader(8)
    expected = contents(one) + contents(one)
    assert contents(eight) + contents(eight) == expected

    interrupted = loader(2)
    before = contents(itertools.islice(interrupted, 3))
    resumed = loader(8)
    resumed.load_state_dict(interrupted.state_dict())
    assert before + contents(resumed) + contents(resumed) == expected
