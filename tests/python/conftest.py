"""Fixtures that the Python tests share. The commands come from PATH and the package from sys.path."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks PyPI for its latest version
os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def run():
    """run("verify-shards", pack, status=0): runs a command, checks its exit status (unless None) and returns it."""

    def run(*command, status=0, timeout=600, **options):
        command = [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in command]
        options = {"capture_output": True, "text": True, "errors": "replace", **options}
        result = subprocess.run(command, timeout=timeout, **options)
        assert status in (None, result.returncode), (
            f"{' '.join(command)} exited with {result.returncode}, not {status}\n{result.stdout}\n{result.stderr}"
        )
        return result

    return run


def _picture(random, width, height):
    """Smooth colours with some noise, so that it compresses and resizes like a photograph."""
    coarse = Image.fromarray(random.integers(0, 256, (5, 5, 3), dtype=np.uint8))
    smooth = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    return Image.fromarray((smooth + random.normal(0, 6, smooth.shape)).clip(0, 255).astype(np.uint8))


@pytest.fixture(scope="session")
def make_image_folder(tmp_path_factory):
    """make_image_folder(samples, classes, sides): a new ImageFolder of distinct JPEGs, class0/00000.jpg and so on."""

    def make(samples=101, classes=5, sides=(40, 160), seed=0):
        folder = tmp_path_factory.mktemp("images")
        random = np.random.default_rng(seed)
        for number in range(samples):
            path = folder / f"class{number % classes}" / f"{number:05}.jpg"
            path.parent.mkdir(exist_ok=True)
            width, height = random.integers(*sides, size=2, endpoint=True)
            _picture(random, width, height).save(path, quality=90, subsampling=number % 3)
        return folder

    return make


@pytest.fixture(scope="session")
def make_pack(tmp_path_factory, run):
    """make_pack(source, "--keep-order", ...): the path of a new pack."""

    def make(source, *options, status=0):
        pack = tmp_path_factory.mktemp("packs") / "test.pack"
        run("pack-imagenet", source, pack, "--quiet", *options, status=status)
        return pack

    return make


@pytest.fixture(scope="session")
def image_folder(make_image_folder):
    """101 JPEGs in 5 classes, 40 to 160 pixels a side. Shared between tests: do not change it."""
    return make_image_folder()


@pytest.fixture(scope="session")
def pack_path(make_pack, image_folder):
    """A pack of `image_folder`. Shared between tests: change `pack_copy` instead."""
    return make_pack(image_folder)


@pytest.fixture
def pack_copy(pack_path, tmp_path):
    """A copy of `pack_path` for one test to change."""
    return shutil.copytree(pack_path, tmp_path / "copy.pack")


@pytest.fixture(scope="session")
def real_images():
    """The folder that SEEKLESS_TEST_IMAGES names, which holds the ImageFolders imagenet-400 and formats."""
    folder = os.environ.get("SEEKLESS_TEST_IMAGES")
    if not folder:
        pytest.skip("SEEKLESS_TEST_IMAGES is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def real_pack_path(make_pack, real_images):
    """A pack of `real_images`/imagenet-400. Shared between tests: do not change it."""
    return make_pack(real_images / "imagenet-400")


@pytest.fixture(scope="session")
def target_pack(make_pack, tmp_path_factory):
    """A pack of target_support.SOURCES, with a field of every kind. Shared between tests: do not change it."""
    import target_support

    return target_support.write_pack(tmp_path_factory.mktemp("targets"), make_pack)
