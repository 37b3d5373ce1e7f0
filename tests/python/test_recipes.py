"""Runs docs/guide/recipes.md as it is written, `seekless preview`, and the Mixup example."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import seekless

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "guide" / "recipes.md").read_text()
PRELUDE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
RECIPES = {
    heading.split("`")[1] if "`" in heading else heading: code
    for heading, code in re.findall(r"^## ([^\n]*)\n\n```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE)
}
SIDES = {
    "resnet": [224],
    "validation": [224],
    "torchvision-v2": [176],
    "deit": [224],
    "simclr": [224, 224],
    "dino": [224] * 2 + [96] * 8,
    "cifar": [32],
}
GROWING = "A resolution that grows"
FIRST_TILE = (12, 37)  # left, top


@pytest.fixture(scope="module")
def small_pack(make_pack, make_image_folder):
    return make_pack(make_image_folder(samples=12, classes=3, sides=(32, 32)))


def run_recipe(name, pack):
    pytest.importorskip("torch")
    names = {}
    exec(PRELUDE + re.sub(r'"\w+\.pack"', repr(str(pack)), RECIPES[name]), names)
    return names


def as_views(images):
    return images if isinstance(images, tuple) else (images,)


def test_every_recipe_on_the_page_is_tested():
    assert set(RECIPES) == {*SIDES, GROWING}
    assert PAGE.count("```python") == len(RECIPES) + 1


@pytest.mark.parametrize("name", SIDES)
def test_a_recipe_gives_its_shapes(small_pack, name):
    images, _ = next(iter(run_recipe(name, small_pack)["loader"]))
    assert [tuple(view.shape) for view in as_views(images)] == [(12, 3, side, side) for side in SIDES[name]]
    assert all(view.isfinite().all() and view.min() < 0 < view.max() for view in as_views(images))


def test_the_resolution_grows(small_pack):
    names = run_recipe(GROWING, small_pack)
    assert tuple(names["images"].shape) == (12, 3, 224, 224)


@pytest.mark.parametrize("name", SIDES)
def test_the_preview_shows_what_the_page_gives(run, small_pack, tmp_path, name):
    transform = run_recipe(name, small_pack)["transform"]
    run("seekless", "preview", small_pack, tmp_path / "out.png", "--recipe", name, "--count", 12, "--columns", 1)
    sheet = np.asarray(Image.open(tmp_path / "out.png")).astype(int)
    images, _, ids = next(iter(seekless.Loader(small_pack, 12, transform, with_ids=True)))
    normalize = next(step for step in transform if isinstance(step, seekless.transforms.Normalize))

    left, top = FIRST_TILE
    pitch = (len(sheet) - top) // 12
    for view in as_views(images)[:3]:
        expected = (view[ids.argsort()].transpose(0, 2, 3, 1) * normalize.std + normalize.mean).clip(0, 1) * 255
        side = expected.shape[1]
        zoom = max(1, 128 // side)
        shown = np.stack([sheet[top + row * pitch :: zoom, left::zoom][:side, :side] for row in range(12)])
        assert np.abs(shown - expected).max() <= 0.51
        left += side + 4


def test_a_plain_preview_shows_whole_images_above_captions(run, pack_path, tmp_path):
    result = run("seekless", "preview", pack_path, tmp_path / "out.png", "--ids", "5")
    assert "1 of 101 samples" in result.stdout
    image = Image.fromarray(seekless.Pack(pack_path).decode(5))
    size = [side * 224 // max(image.size) for side in image.size]
    left, top = FIRST_TILE
    sheet = np.asarray(Image.open(tmp_path / "out.png")).astype(int)[top:, left:]
    assert np.abs(sheet[: size[1], : size[0]] - image.resize(size, Image.Resampling.BILINEAR)).max() <= 2
    assert (sheet[size[1] :] == 0).any()


def test_the_preview_takes_any_class_name(run, make_pack, tmp_path):
    for name in ("猫 \x1b[31m\t", "x" * 200):
        (tmp_path / "images" / name).mkdir(parents=True)
        Image.new("RGB", (1, 300)).save(tmp_path / "images" / name / "é.png")
    run("seekless", "preview", make_pack(tmp_path / "images"), tmp_path / "out.png")
    assert Image.open(tmp_path / "out.png").size == (276, 303)


def test_the_preview_replaces_only_a_preview(run, small_pack, tmp_path):
    out = tmp_path / "photo.png"
    Image.new("RGB", (3, 3)).save(out)
    assert "--force" in run("seekless", "preview", small_pack, out, status=2).stderr
    assert Image.open(out).size == (3, 3)
    run("seekless", "preview", small_pack, out, "--force")
    first = out.read_bytes()
    run("seekless", "preview", small_pack, out, "--recipe", "resnet")
    assert out.read_bytes() != first
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["out.png", "--recipe", "vit"], 2, "dino"),
        (["out.png", "--count", "0"], 2, "--count"),
        (["out.png", "--ids", "3,99"], 2, "99"),
        (["missing/out.png"], 1, "missing/out.png"),
        ([".", "--force"], 2, "not a regular file"),
    ],
)
def test_the_preview_explains_wrong_usage(run, small_pack, tmp_path, arguments, status, words):
    assert words in run("seekless", "preview", small_pack, *arguments, status=status, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_the_preview_goes_on_after_damage(run, pack_copy, tmp_path):
    stored = bytes(seekless.Pack(pack_copy)[7].data)
    shard = next(file for file in pack_copy.iterdir() if stored in file.read_bytes())
    shard.write_bytes(shard.read_bytes().replace(stored, bytes(len(stored))))
    result = run("seekless", "preview", pack_copy, tmp_path / "out.png", "--ids", "6,7,8", status=1)
    assert shard.name in result.stderr
    assert Image.open(tmp_path / "out.png").format == "PNG"


def test_the_mixup_example(run, small_pack):
    pytest.importorskip("torchvision")
    result = run(sys.executable, ROOT / "examples" / "mixup.py", small_pack, "--size", 32, "--batch-size", 6)
    assert re.search(r"loss \d+\.\d+ on targets of shape \[6, 3\]", result.stdout)
