"""RandAugment and its relatives against torchvision and timm.

A policy has a finite set of outcomes on one image. Each of our results must be one of the reference's, and they must
come as often as the reference's would.
"""

import collections
import itertools
import random

import numpy as np
import pytest
from PIL import Image
from transform_support import load, originals, pack_of, planes

from seekless import transforms as T

stats = pytest.importorskip("scipy.stats")
v1 = pytest.importorskip("torchvision.transforms")
timm_augment = pytest.importorskip("timm.data.auto_augment")

WIDTH, HEIGHT = 53, 38
FILL = (124, 116, 104)
NEAREST, BILINEAR, BICUBIC = v1.InterpolationMode.NEAREST, v1.InterpolationMode.BILINEAR, v1.InterpolationMode.BICUBIC


@pytest.fixture(scope="module", params=["generated", "real"])
def copies(request, make_pack, tmp_path_factory):
    """A pack of many copies of one image, and that image."""
    if request.param == "real":
        image = next(originals(request.getfixturevalue("real_images") / "imagenet-400")).resize((WIDTH, HEIGHT))
    else:
        image = Image.fromarray(np.random.default_rng(0).normal(120, 30, (HEIGHT, WIDTH, 3)).astype(np.uint8))
    return pack_of([image] * 200, make_pack, tmp_path_factory), image


def check_outcomes(pack, step, outcomes, epochs=5):
    """`outcomes` holds (weight, image, tolerance) for all that the reference can give."""
    weights, tolerances = collections.Counter(), collections.Counter()  # by pixels, so equal outcomes count as one
    for weight, image, tolerance in outcomes:
        pixels = planes(image).tobytes()
        weights[pixels] += weight
        tolerances[pixels] = max(tolerances[pixels], tolerance)
    known = list(weights)
    images = np.stack([np.frombuffer(pixels, np.uint8) for pixels in known]).astype(np.int16)

    results = collections.Counter(image.tobytes() for epoch in range(epochs) for image in load(pack, step, epoch))
    for result in [result for result in results if result not in weights]:
        errors = np.abs(images - np.frombuffer(result, np.uint8))
        closest = errors.sum(axis=1).argmin()
        assert errors[closest].max() <= tolerances[known[closest]]
        results[known[closest]] += results.pop(result)
    counts = np.array([results[pixels] for pixels in known])
    expected = np.array([weights[pixels] for pixels in known]) / weights.total() * counts.sum()
    assert counts[expected == 0].sum() == 0
    assert stats.chisquare(counts[expected > 0], expected[expected > 0]).pvalue > 1e-4


def torchvision_outcomes(image, space, name, magnitude_bin, interpolation, fill):
    magnitudes, signed = space[name]
    magnitude = float(magnitudes[magnitude_bin]) if magnitudes.ndim else 0.0
    tolerance = int(interpolation != NEAREST and name.startswith(("Shear", "Rotate")))
    for amount in (magnitude, -magnitude if signed else magnitude):
        yield v1.autoaugment._apply_op(image, name, amount, interpolation, fill), tolerance


@pytest.mark.parametrize(
    ("magnitude", "interpolation", "fill"),
    [(9, NEAREST, None), (15, BILINEAR, FILL), (30, BICUBIC, 255), (0, BILINEAR, None)],
)
def test_rand_augment(copies, magnitude, interpolation, fill):
    pack, image = copies
    step = v1.RandAugment(1, magnitude, interpolation=interpolation, fill=fill)
    space = step._augmentation_space(31, (HEIGHT, WIDTH))
    outcomes = [
        (1, *outcome)
        for name in space
        for outcome in torchvision_outcomes(image, space, name, magnitude, interpolation, fill)
    ]
    check_outcomes(pack, step, outcomes)


def test_rand_augment_chains_its_operations_on_one_channel(copies):
    pack, image = copies
    space = v1.RandAugment()._augmentation_space(31, (HEIGHT, WIDTH))

    def once(image):
        return [result for name in space for result, _ in torchvision_outcomes(image, space, name, 9, NEAREST, None)]

    outcomes = [(1, second, 0) for first in once(image.convert("L")) for second in once(first)]
    check_outcomes(pack, [T.Grayscale(), T.RandAugment()], outcomes, epochs=20)


@pytest.mark.parametrize(("bins", "interpolation"), [(31, NEAREST), (7, BILINEAR)])
def test_trivial_augment_wide(copies, bins, interpolation):
    pack, image = copies
    step = v1.TrivialAugmentWide(bins, interpolation)
    space = step._augmentation_space(bins)
    outcomes = [
        (1, *outcome)
        for name, magnitude_bin in itertools.product(space, range(bins))
        for outcome in torchvision_outcomes(image, space, name, magnitude_bin, interpolation, None)
    ]
    check_outcomes(pack, step, outcomes, epochs=20)


@pytest.mark.parametrize("policy", list(v1.AutoAugmentPolicy))
def test_auto_augment(copies, policy):
    pack, image = copies
    step = v1.AutoAugment(policy)
    space = step._augmentation_space(10, (HEIGHT, WIDTH))

    def stage(image, name, p, magnitude_bin):
        applied = torchvision_outcomes(image, space, name, magnitude_bin, NEAREST, None)
        return [(1 - p, image), *((p / 2, result) for result, _ in applied)]

    outcomes = [
        (p_first * p_second, result, 0)
        for first, second in step.policies
        for p_first, between in stage(image, *first)
        for p_second, result in stage(between, *second)
    ]
    check_outcomes(pack, step, outcomes, epochs=30)


@pytest.mark.parametrize(
    ("config", "filters"),
    [
        ("rand-m9-n1-inc1", [Image.BICUBIC]),
        ("rand-m3-n1-p0.9", [Image.BILINEAR, Image.BICUBIC]),
        ("rand-m14-mmax13-n1-p1-inc1", [Image.BILINEAR]),
        ("rand-m14-n1-p1-inc0", [Image.NEAREST]),
        ("rand-m7-n1-p1-tweights", [Image.BICUBIC]),
    ],
)
def test_timm_rand_augment(copies, monkeypatch, config, filters):
    pack, image = copies
    outcomes = []
    for resample, sign in itertools.product(filters, (1, -1)):
        monkeypatch.setattr(timm_augment, "_randomly_negate", lambda value, sign=sign: sign * value)
        reference = timm_augment.rand_augment_transform(config, {"img_mean": FILL, "interpolation": resample})
        weights = np.ones(len(reference.ops)) if reference.choice_weights is None else reference.choice_weights
        for weight, op in zip(weights, reference.ops, strict=True):
            p, op.prob = op.prob, 1
            tolerance = int(resample != Image.NEAREST and op.name.startswith(("Shear", "Rotate", "Translate")))
            outcomes += [(weight * p, op(image), tolerance), (weight * (1 - p), image, 0)]
    step = T.TimmRandAugment(config, filters[0] if len(filters) == 1 else "random", FILL)
    check_outcomes(pack, step, outcomes, epochs=10)


@pytest.mark.parametrize("config", ["rand-m9-mstd0.5-inc1", "rand-m6-n1-p1-mstd4", "rand-n3-mstd101-tweights"])
def test_timm_magnitude_noise_and_layers(copies, config):
    pack, image = copies
    random.seed(0)
    np.random.seed(0)
    reference = timm_augment.rand_augment_transform(config, {"img_mean": FILL})
    theirs = np.stack([planes(reference(image)) for _ in range(1000)])
    ours = np.concatenate([load(pack, reference, epoch) for epoch in range(10)])
    change = [
        np.abs(results.astype(np.int16) - planes(image)).mean(axis=(1, 2, 3)).round(1) for results in (ours, theirs)
    ]
    assert stats.ks_2samp(*change).pvalue > 1e-4
