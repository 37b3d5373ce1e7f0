"""`seekless preview` on fields, against the guide's recipes, and the examples that train with targets."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from target_support import SOURCES

import seekless
from seekless import transforms as T

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "guide" / "masks-boxes-captions.md").read_text()
RECIPES = dict(re.findall(r"^## \w+: `(\w+)`\n.*?^(transform = \[.*?^\])", PAGE, re.DOTALL | re.MULTILINE))


def first_tile(run, pack, tmp_path, *options):
    run("seekless", "preview", pack, tmp_path / "out.png", *options)
    return np.asarray(Image.open(tmp_path / "out.png")).astype(int)[37:, 12:]


@pytest.mark.parametrize("name", ["segmentation", "ssd"])
def test_the_preview_draws_the_targets_that_the_page_gives(run, make_pack, tmp_path, name):
    source = tmp_path / "source"
    source.mkdir()
    SOURCES[4].twin.save(source / "a.bmp")
    mask = np.zeros_like(SOURCES[4].mask)
    mask[30:100, 50:140] = 7
    Image.fromarray(mask).save(source / "a.png")
    (source / "a.txt").write_text("1 0.5 0.5 0.6 0.7\n")
    pack = make_pack(source, "--images=*.bmp", "--field=mask:mask=*.png", "--field=boxes:boxes=*.txt")
    names = {"T": T}
    exec(RECIPES[name], names)
    levels = [step for step in names["transform"] if not isinstance(step, T.ToTensor | T.Normalize)]
    (image,), targets = next(iter(seekless.Loader(pack, 1, levels, target=["mask", "boxes"])))

    side = image.shape[1]
    changed = (first_tile(run, pack, tmp_path, "--recipe", name)[:side, :side] != image.transpose(1, 2, 0)).any(axis=2)
    ((left, top, right, bottom),) = targets["boxes"][0]["boxes"].clip(0, side - 1).astype(int)
    expected = targets["mask"][0] != 0
    expected[top : bottom + 1, [left, right]] = expected[[top, bottom], left:right] = True
    expected[top : top + 13, left : left + 6] = True  # the label
    assert 0 < expected.mean() < 1 and np.mean(changed != expected) < 0.0005


def test_the_preview_shows_every_kind(run, target_pack, tmp_path):
    short, long = (first_tile(run, target_pack, tmp_path, "--ids", id) for id in (0, 7))
    assert short.shape[1] > 4 * 224 > short.shape[0]  # three second images
    assert (long[168 + 30 :] == 0).sum() > (short[168 + 30 :] == 0).sum() > 0  # only the second has a caption
    result = run("seekless", "preview", target_pack, tmp_path / "out.png", "--recipe", "deit", "--count", 1)
    assert "cannot follow the recipe deit" in result.stderr


@pytest.mark.parametrize(
    ("example", "arguments"),
    [("train_segmentation.py", ["--size=48", "--classes=200"]), ("train_detection.py", ["--classes=11"])],
)
def test_an_example_trains(make_pack, tmp_path, monkeypatch, capsys, example, arguments):
    pytest.importorskip("torchvision")
    for number, source in enumerate(SOURCES[:4]):
        source.twin.save(tmp_path / f"{number}.jpg")
        Image.fromarray(source.mask).save(tmp_path / f"{number}.png")
        (tmp_path / f"{number}.txt").write_text("3 0.5 0.5 0.4 0.6\n10 0.2 0.3 0.2 0.2\n" if number else "")
    pack = make_pack(tmp_path, "--images=*.jpg", "--field=mask:mask=*.png", "--field=boxes:boxes=*.txt")
    monkeypatch.setattr("sys.argv", [example, str(pack), "--batch-size=2", *arguments])
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")
    assert re.fullmatch(r"(epoch 0 step [12]: loss \d+\.\d+\n){2}", capsys.readouterr().out)


def test_a_plain_preview_rounds_its_size_for_a_smaller_second_image(run, tmp_path):
    item = {"image": np.full((48, 72, 3), (200, 0, 0), np.uint8), "small": np.full((12, 18, 3), (0, 0, 200), np.uint8)}
    seekless.convert([item], tmp_path / "pack", fields={"small": "image"})
    sheet = first_tile(run, tmp_path / "pack", tmp_path)
    assert [(sheet == color).all(axis=2).sum() for color in [(200, 0, 0), (0, 0, 200)]] == [224 * 148] * 2
