"""What a user of the build system meets: the CMake package, a missing library, and other libraries in the process."""

import os
import sys
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent.parent


def test_the_cpp_example_builds_against_the_installed_package(run, pack_path, tmp_path):
    build = os.environ.get("SEEKLESS_BUILD_DIR")
    if not build:
        pytest.skip("SEEKLESS_BUILD_DIR does not name a finished build, as it does under scripts/test")
    run("cmake", "--install", build, "--prefix", tmp_path / "installed")
    prefix = (tmp_path / "installed").rename(tmp_path / "moved")
    assert {path.name for path in (prefix / "bin").iterdir()} == {"pack-imagenet", "verify-shards", "seekless"}

    run(
        "cmake", "-S", ROOT / "examples" / "cpp", "-B", tmp_path / "example", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}"
    )
    run("cmake", "--build", tmp_path / "example")
    assert "epoch 1: 101 images in 2 batches" in run(tmp_path / "example" / "read_pack", pack_path).stdout


def test_one_message_names_the_packages_of_all_missing_libraries(run, tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("hwy", "JPEG", "CLI11")]
    result = run("cmake", "-S", ROOT, "-B", tmp_path, "-GNinja", *hidden, status=1)
    assert "sudo apt-get install libhwy-dev libjpeg-dev libcli11-dev\n" in result.stderr


IMPORT_ORDER_SCRIPT = """
import hashlib, importlib, io, sys
for name in sys.argv[2:]:
    importlib.import_module(name)
import numpy, PIL.Image, seekless, torch, torchvision

pack, digest = seekless.Pack(sys.argv[1]), hashlib.sha256()
for sample in range(len(pack)):
    data, ours = pack[sample].data, pack.decode(sample)
    assert (ours == numpy.asarray(PIL.Image.open(io.BytesIO(data)).convert("RGB"))).all()
    digest.update(ours.tobytes())
    digest.update(torchvision.io.decode_image(torch.frombuffer(bytearray(data), dtype=torch.uint8)).numpy().tobytes())
print(digest.hexdigest())
"""


def test_the_order_of_imports_makes_no_difference(run, make_image_folder, make_pack):
    folder = make_image_folder(samples=6, classes=1)
    # These go through the libraries of which Pillow and torchvision have copies of their own.
    with Image.open(folder / "class0" / "00000.jpg") as image:
        image.save(folder / "class0" / "progressive.jpg", progressive=True)
        image.save(folder / "class0" / "lossless.png")
        image.save(folder / "class0" / "lossless.webp", lossless=True)
    command = [sys.executable, "-c", IMPORT_ORDER_SCRIPT, make_pack(folder)]
    others = ["PIL._imaging", "PIL._webp", "torchvision"]
    assert run(*command, "seekless", *others).stdout == run(*command, *others, "seekless").stdout


def test_the_numpy_example_reads_an_epoch(run, pack_path):
    assert run(sys.executable, ROOT / "examples" / "read_epoch.py", pack_path).stdout.startswith("Read 101 images in ")
