"""Rotations, affine maps and perspectives against torchvision on PIL images."""

import itertools
import random

import numpy as np
import pytest
from PIL import Image
from transform_support import difference, load, pack_of, planes

import seekless
from seekless import transforms as T

v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")

FILTERS = [v1.InterpolationMode(name) for name in ("nearest", "bilinear", "bicubic")]


def noise(width, height):
    return Image.fromarray(np.random.default_rng(width).integers(0, 256, (height, width, 3), dtype=np.uint8))


def any_fixed_warp(draw):
    """The name and arguments of a step that draws nothing. Round numbers put many pixels on ties."""
    angle = draw.choice([0, 30, 45, 90, -90, 180, 450, draw.uniform(-200, 200), draw.uniform(-5, 5)])
    options = {
        "degrees": (angle, angle),
        "interpolation": draw.choice(FILTERS),
        "center": draw.choice([None, None, (0, 0), (draw.uniform(-9, 70), draw.randrange(50))]),
        "fill": draw.choice([0, 200, (1, 2, 3)]),
    }
    if draw.random() < 0.5:
        return "RandomRotation", {**options, "expand": draw.random() < 0.5}
    scale = draw.choice([1, 0.5, 2, 0.8, 1.2, 0.001, draw.uniform(0.3, 3)])
    x, y = (draw.choice([0, 0, 45, draw.uniform(-60, 60)]) for _ in range(2))
    return "RandomAffine", {**options, "scale": (scale, scale), "shear": draw.choice([None, (x, x), (x, x, y, y)])}


def test_fixed_rotations_and_affine_maps(make_pack, tmp_path_factory):
    images = [noise(61, 40), noise(32, 32), noise(1, 5), noise(150, 97)]
    pack = pack_of(images, make_pack, tmp_path_factory)
    draw = random.Random(0)
    for _ in range(250):
        name, options = any_fixed_warp(draw)
        theirs = getattr(v1, name)(**options)
        step = getattr(draw.choice([T, v1, v2]), name)(**options)
        for (ours,), _, (id,) in seekless.Loader(pack, 1, transform=step, with_ids=True, threads=1):
            tolerance = 0 if options["interpolation"] is FILTERS[0] else 1
            assert difference(ours, planes(theirs(images[id]))) <= tolerance, (name, options, id)


@pytest.mark.parametrize("interpolation", FILTERS, ids=str)
@pytest.mark.parametrize(("size", "distortion", "shifts"), [((11, 7), 0.5, (3, 2)), ((64, 45), 0.05, (2, 2))])
def test_a_perspective_is_one_that_torchvision_draws(
    make_pack, tmp_path_factory, interpolation, size, distortion, shifts
):
    image = noise(*size)
    right, bottom = size[0] - 1, size[1] - 1
    corners = [(0, 0), (right, 0), (right, bottom), (0, bottom)]
    places = [[(abs(x - dx), abs(y - dy)) for dx in range(shifts[0]) for dy in range(shifts[1])] for x, y in corners]
    outcomes = list(itertools.product(*places))
    theirs = np.stack([planes(v1.functional.perspective(image, corners, to, interpolation, 9)) for to in outcomes])

    pack = pack_of([image] * 60, make_pack, tmp_path_factory)
    seen = set()
    for ours in load(pack, v2.RandomPerspective(distortion, 1, interpolation, 9)):
        wrong = (
            (np.abs(theirs.astype(np.int16) - ours) > (interpolation is not FILTERS[0])).any(axis=1).sum(axis=(1, 2))
        )
        assert wrong.min() == 0
        seen.update(enumerate(outcomes[wrong.argmin()]))
    assert len(seen) == 4 * shifts[0] * shifts[1]


def test_a_crop_after_a_drawn_size_cannot_pad_normalised_values(pack_path):
    steps = [T.CenterCrop(20), T.RandomRotation(9, expand=True), T.ToTensor(), T.Normalize(0.5, 1), T.CenterCrop(40)]
    with pytest.raises(seekless.UsageError, match=r"CenterCrop: .* before ToTensor"):
        load(pack_path, steps)
