"""Under `seekless run`, each way to read an image gives what it gives without it, as do PyTorch's loaders."""

import shutil
import sys

import numpy as np
import pytest
from launched import Launcher, blank
from packing import picture, saved, write_folder
from PIL import Image

# Prints what each way of reading gives for each file.
READERS = """
import hashlib, os, pathlib, pickle, warnings
import cv2, numpy, torch, torchvision.io
from PIL import Image, ImageFile, ImageOps, JpegImagePlugin

def pillow(file, *edits):
    with Image.open(file) as image:
        facts = type(image).__name__, isinstance(image, JpegImagePlugin.JpegImageFile), image.format, image.filename
        facts += image.mode, image.size, sorted(image.info), dict(image.getexif())
        for edit in edits:
            image = edit(image) or image
        return facts, numpy.asarray(image), numpy.asarray(image.convert("RGB").resize((9, 9)))

def opened(path, **options):
    with open(path, "rb", **options) as file:
        return pillow(file), file.closed

def with_setting(module, name, value, path):
    before = getattr(module, name)
    setattr(module, name, value)
    try:
        return pillow(path)
    finally:
        setattr(module, name, before)

def after_chdir(path):
    os.chdir("data")
    try:
        return pillow("../data/" + os.path.relpath(path, "data"))
    finally:
        os.chdir("..")

scripted = torch.jit.script(torchvision.io.read_file)
WAYS = {
    "str": pillow,
    "bytes": lambda path: pillow(os.fsencode(path)),
    "Path": lambda path: pillow(pathlib.Path(path).absolute()),
    "open file": opened,
    "raw file": lambda path: opened(path, buffering=0),
    "other folder": after_chdir,
    "linked folder": lambda path: pillow("link" + path[4:]),
    "linked file": lambda path: pillow("links/" + os.path.basename(path)),
    "upright": lambda path: pillow(path, ImageOps.exif_transpose),
    "thumbnail": lambda path: pillow(path, lambda image: image.thumbnail((8, 8))),
    "verify": lambda path: Image.open(path).verify(),
    "pickled": lambda path: b"seekless" in pickle.dumps([Image.open, cv2.imread, Image.open(path).convert("RGB")]),
    "truncated": lambda path: with_setting(ImageFile, "LOAD_TRUNCATED_IMAGES", True, path),
    "too large": lambda path: with_setting(Image, "MAX_IMAGE_PIXELS", 50, "data/a/intact.jpg"),
    "cv2": cv2.imread,
    "cv2 unchanged": lambda path: cv2.imread(path, cv2.IMREAD_UNCHANGED),
    "cv2 grey": lambda path: cv2.imread(filename=path, flags=cv2.IMREAD_GRAYSCALE),
    "cv2 reduced": lambda path: cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_2),
    "read_file": lambda path: torchvision.io.read_file(path).numpy(),
    "read_image": lambda path: torchvision.io.read_image(path).numpy(),
}

def digest(value):
    if isinstance(value, numpy.ndarray):
        return value.shape, value.dtype, hashlib.sha256(value.tobytes()).hexdigest()[:8]
    return [*map(digest, value)] if isinstance(value, tuple) else value

warnings.simplefilter("ignore")
for path in [*sorted(map(str, pathlib.Path("data").glob("*/*"))), "data/a/absent.jpg"]:
    for name, way in WAYS.items():
        try:
            print(path, name, digest(way(path)))
        except Exception as error:
            print(path, name, type(error).__name__)
"""

# The same comparison as for seekless.torch's own classes, with torchvision's and PyTorch's on both sides.
DRAWN_LOADERS = """
import hashlib, sys, warnings
import drop_in, test_drop_in_property
warnings.simplefilter("ignore")
for seed in range(60):
    *result, last = test_drop_in_property.run(seed, drop_in.sides(sys.argv[1], None)[0])
    last = sorted(last.items()) if isinstance(last, dict) else last
    print(seed, result, hashlib.sha256(repr(last).encode()).hexdigest())
"""

FOLDER_EPOCHS = """
import hashlib, os, sys
import torch
from drop_in import centre, plain
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

def show(loader):
    print(hashlib.sha256(repr(plain(list(loader))).encode()).hexdigest(), flush=True)
"""


@pytest.fixture
def launch(run, tmp_path):
    return Launcher(run, tmp_path)


def odd_files():
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = Image.fromarray(np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8))
    return {
        "a/plain.jpg": picture("plain", (41, 30)),
        "a/turned.jpg": picture("turned", (41, 30), exif=exif),
        "a/progressive.jpg": picture("progressive", (41, 30), progressive=True),
        "a/grey.jpg": saved(photo.convert("L"), "JPEG"),
        "a/cmyk.jpg": saved(photo.convert("CMYK"), "JPEG"),
        "a/png.jpg": saved(photo),
        "b/alpha.png": saved(photo.convert("RGBA")),
        "b/palette.png": saved(photo.quantize(200), transparency=2),
        "b/deep.png": saved(np.arange(1200, dtype=np.uint16).reshape(30, 40) * 50),
        "b/raw.bmp": saved(photo.convert("L"), "BMP"),
        "b/turned.tif": saved(photo, "TIFF", exif=exif),
        "b/lossy.webp": saved(photo, "WEBP"),
    }


def test_every_reader_gets_the_files_own_result(launch):
    pytest.importorskip("cv2")
    good = odd_files()
    others = {
        "a/intact.jpg": picture("intact"),
        "a/cut.jpg": picture("cut", (200, 200))[:-900],
        "a/text.jpg": b"no image",
    }
    data = write_folder(launch.folder / "data", good | others)
    (data / "b").rename(launch.folder / "elsewhere")
    (data / "b").symlink_to(launch.folder / "elsewhere")
    (launch.folder / "link").symlink_to("data")
    (launch.folder / "links").mkdir()
    for path in (data / "a").iterdir():
        (launch.folder / "links" / path.name).symlink_to(path)
    script = launch.script(READERS)
    expected = launch.plainly(*script).stdout
    launch("true", data=["data"])
    blank(*(data / name for name in good))
    assert launch(*script, data=["data"]).stdout.splitlines() == expected.splitlines()
    assert launch.report()["notes"] == []


def test_drawn_datasets_samplers_and_collate_functions_give_what_they_gave(launch, image_folder):
    data = shutil.copytree(image_folder, launch.folder / "data")
    script = launch.script(DRAWN_LOADERS)
    expected = launch.plainly(*script, "data").stdout
    launch("true", data=["data"])
    blank(*data.rglob("*.jpg"))
    assert launch(*script, "data", data=["data"]).stdout.splitlines() == expected.splitlines()
    assert all(loader["from_pack"] == loader["samples"] for loader in launch.report()["loaders"])


def test_an_image_folder_has_pillows_pixels_for_every_kind_of_file(launch):
    write_folder(launch.folder / "data", odd_files())
    script = launch.script(FOLDER_EPOCHS + "show(DataLoader(ImageFolder('data', centre()), 1))")
    assert launch(*script, data=["data"]).stdout == launch.plainly(*script).stdout
    assert launch.report()["loaders"][0]["from_pack"] == len(odd_files())


def test_an_image_folder_follows_changes_to_its_files_and_to_itself(launch, make_image_folder):
    original = make_image_folder(samples=300, sides=(20, 30))
    script = launch.script(
        FOLDER_EPOCHS
        + """
loader = DataLoader(ImageFolder("data", centre()), 16)
show(loader)
loader.dataset.transform = centre(6)
loader.dataset.samples[3] = loader.dataset.samples[200]
show(loader)
with open("data/class1/00001.jpg", "wb") as file:
    file.write(open("data/class2/00002.jpg", "rb").read())
show(loader)
"""
    )

    def prepare():
        shutil.rmtree(launch.folder / "data", ignore_errors=True)
        return shutil.copytree(original, launch.folder / "data")

    def change(data):
        write_folder(data, {"class0/00000.jpg": picture("edited"), "class3/new.jpg": picture("new")})
        (data / "class4/00004.jpg").unlink()

    change(prepare())
    expected = launch.plainly(*script).stdout
    data = prepare()
    launch("true", data=["data"])
    change(data)
    assert launch(*script, data=["data"]).stdout == expected
    (loader,) = launch.report()["loaders"]
    assert (loader["samples"], loader["from_pack"]) == (900, 900 - 2 - 2 - 3)
    assert any("new or changed" in reason for reason in loader["reasons"])


@pytest.mark.parametrize("harm", ["damage", "removal"])
def test_a_mirror_that_fails_in_mid_run_changes_no_batch(launch, image_folder, harm):
    script = launch.script(
        FOLDER_EPOCHS
        + """
import pathlib
transforms = centre(), centre(8, lambda image: image)
loaders = [DataLoader(ImageFolder(sys.argv[1], transform), 8, num_workers=1) for transform in transforms]
for shard in pathlib.Path("cache").rglob("shard-*"):
    if sys.argv[2] == "removal":
        shard.unlink()
    else:
        with shard.open("r+b") as file:
            file.seek(shard.stat().st_size // 2)
            file.write(bytes(9000))
for loader in loaders:
    show(loader)
"""
    )
    expected = launch.plainly(*script, image_folder, harm).stdout
    assert launch(*script, image_folder, harm, data=[image_folder]).stdout == expected
    report = launch.report()
    assert report["notes"] and all(loader["from_pack"] < loader["samples"] == 101 for loader in report["loaders"])


def test_endless_loaders_streams_and_a_scripts_own_patches(launch, image_folder):
    timm = pytest.importorskip("timm.data.loader")
    data = shutil.copytree(image_folder, launch.folder / "data")
    script = launch.script(
        FOLDER_EPOCHS
        + f"""
from PIL import Image, ImageOps
from {timm.__name__} import MultiEpochsDataLoader

class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return iter(ImageFolder("data", centre()))

class Looking(ImageFolder):
    def __getitem__(self, index):
        assert torch.utils.data.get_worker_info().dataset is self
        return super().__getitem__(index)

endless = MultiEpochsDataLoader(ImageFolder("data", centre()), 8, shuffle=True, num_workers=1)
for epoch in range(3):
    print(sorted(image.sum().item() for images, _ in endless for image in images))
show(DataLoader(Stream(), 8))
persistent = DataLoader(Looking("data", centre()), 8, num_workers=1, persistent_workers=True)
show(persistent)
show(persistent)
persistent._iterator._shutdown_workers()

unpatched = Image.open
Image.open = lambda file: ImageOps.invert(unpatched(file))
show(DataLoader(ImageFolder("data", centre()), 8))
"""
    )
    expected = launch.plainly(*script).stdout
    launch("true", data=["data"])
    blank(*data.rglob("*.jpg"))
    assert launch(*script, data=["data"]).stdout == expected
    endless, stream, *_ = loaders = launch.report()["loaders"]
    assert [loader["from_pack"] for loader in loaders] == [303, 101, 202, 101]
    assert endless["sequential"] and endless["reasons"] == []
    assert not stream["sequential"] and "Nothing reads ahead" in stream["reasons"][0]


def test_a_pipeline_that_does_not_work_gives_way_to_pytorchs_own_code(launch, image_folder):
    script = launch.script(
        FOLDER_EPOCHS
        + """
from seekless._pipeline import served
for name in ("SampledEpoch", "find_contents"):  # the first is called for the first batch, and the second by iter()
    delattr(served, name)
    show(DataLoader(ImageFolder(sys.argv[1], centre()), 8, num_workers=1, persistent_workers=True))
"""
    )
    assert launch(*script, image_folder, data=[image_folder]).stdout == launch.plainly(*script, image_folder).stdout
    loaders = launch.report()["loaders"]
    assert [(loader["samples"], "own code" in loader["reasons"][0]) for loader in loaders] == [(101, True)] * 2


def test_what_is_pickled_under_the_launcher_loads_without_seekless(launch, image_folder):
    saving = launch.script(
        FOLDER_EPOCHS
        + """
loader = DataLoader(ImageFolder(sys.argv[1], centre()), 8, shuffle=True)
list(loader)
torch.save([loader.dataset, loader.sampler, loader], "saved.pt")
print([type(each).__name__ for each in (loader, loader.dataset, loader.sampler, loader.batch_sampler)])
"""
    )
    assert (
        launch(*saving, image_folder, data=[image_folder]).stdout
        == "['DataLoader', 'ImageFolder', 'RandomSampler', 'BatchSampler']\n"
    )
    loading = "import sys, torch; sys.modules['seekless'] = None; "
    loading += "print(len([*torch.load('saved.pt', weights_only=False)[2]]))"
    assert launch.plainly(sys.executable, "-c", loading).stdout == "13\n"


def test_install_serves_this_process_and_its_spawned_workers_beside_other_patches(launch, image_folder):
    data = shutil.copytree(image_folder, launch.folder / "data")
    script = launch.script(
        FOLDER_EPOCHS
        + """
from PIL import Image

def patch():
    before = Image.open
    Image.open = lambda *arguments, **keywords: before(*arguments, **keywords)

def same(image):
    return image

if __name__ == "__main__":
    patch()
    if sys.argv[1:]:
        import seekless.torch
        installation = seekless.torch.install("data")
    patch()
    dataset = ImageFolder("data", centre(8, same))
    show(DataLoader(dataset, 8))
    show(DataLoader(dataset, 8, num_workers=1, multiprocessing_context="spawn"))
    if sys.argv[1:]:
        assert [loader["from_pack"] for loader in installation.report()["loaders"]] == [101, 101]
"""
    )
    expected = launch.plainly(*script).stdout
    launch("true", data=["data"])
    blank(*data.rglob("*.jpg"))
    result = launch.plainly(*script, "install")
    assert result.stdout == expected
    assert result.stderr.count("seekless run: the report\n") == 1
