"""Pack.open and Pack.read, beside Pillow on the source files. It needs no torch, so it runs with any Pillow."""

import copy
import io
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from packing import saved, write_folder
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps, JpegImagePlugin, PngImagePlugin

import seekless


def seen(image):
    """What a script can see of an image. It reads the pixels."""
    described = (type(image).__name__, image.format, image.mode, image.size)
    return *described, image.tobytes(), image.getpalette(), repr(sorted(image.info.items(), key=repr))


def any_box(draw, image):
    width, height = image.size
    beyond = draw.choice([0, 0, 0, 9])
    left, right = sorted(draw.randint(-beyond, width + beyond) for _ in range(2))
    top, bottom = sorted(draw.randint(-beyond, height + beyond) for _ in range(2))
    return left, top, right + draw.choice([0, 0, 0.5]), bottom


def any_size(draw, image):
    width, height = image.size
    sizes = [(draw.randint(1, 150), draw.randint(1, 150)), (width // 2, height // 2), (width, draw.randint(1, 90))]
    return draw.choice([*sizes, (min(width * 2, 300), height), (width * 2 // 3, height * 2 // 5)])


def any_radius(draw):
    pairs = [(0, 1.5)] if tuple(map(int, Image.__version__.split(".")[:2])) >= (10, 1) else []
    return draw.choice([draw.uniform(0, 2), draw.uniform(0, 2), draw.uniform(0, 40), draw.randint(0, 3), *pairs])


def set_pixel(image):
    image.load()[0, 0] = image.getpixel((image.width - 1, image.height - 1))


# Each takes a generator and an image. Those that return no image work in place, or only look.
DEFERRED = [
    lambda draw, image: image.crop(any_box(draw, image)),
    lambda draw, image: image.resize(any_size(draw, image), draw.choice([None, *range(6)])),
    lambda draw, image: image.resize(any_size(draw, image), draw.randrange(6)),
    lambda draw, image: image.convert(draw.choice(["RGB", "RGB", "L"])),
    lambda draw, image: image.transpose(draw.choice([0, 0, *range(7)])),
    lambda draw, image: image.filter(ImageFilter.GaussianBlur(any_radius(draw))),
    lambda draw, image: ImageOps.solarize(image, draw.randrange(256)),
    lambda draw, image: image.copy(),
]
OTHERS = [
    lambda draw, image: image.resize(any_size(draw, image), draw.randrange(6), any_box(draw, image)),
    lambda draw, image: image.resize(any_size(draw, image), reducing_gap=2),
    lambda draw, image: image.convert(draw.choice(["RGBA", "1", "P", "HSV", None])),
    lambda draw, image: image.rotate(draw.choice([90, 180, 17]), expand=True),
    lambda draw, image: image.filter(ImageFilter.SMOOTH),
    lambda draw, image: image.point([level * 1.5 for level in range(256)] * len(image.getbands())),
    lambda draw, image: ImageEnhance.Contrast(image).enhance(1.3),
    lambda draw, image: ImageOps.exif_transpose(image),
    lambda draw, image: Image.fromarray(np.array(image)),
    lambda draw, image: image.split()[0],
    lambda draw, image: copy.copy(image),
    lambda draw, image: copy.deepcopy(image),
    lambda draw, image: pickle.loads(pickle.dumps(image)),
    lambda draw, image: image.paste(7, tuple(map(int, any_box(draw, image)))),
    lambda draw, image: image.paste(image.crop((0, 0, 9, 9)), (3, 4)),
    lambda draw, image: image.thumbnail(any_size(draw, image)),
    lambda draw, image: image.putalpha(99),
    lambda draw, image: image.draft(draw.choice(["L", "RGB", None]), (image.width // 4 + 1, image.height // 4 + 1)),
    lambda draw, image: ImageDraw.Draw(image).line(any_box(draw, image), fill=1),
    lambda draw, image: set_pixel(image),
    lambda draw, image: image.info.update(note=draw.random()),
    lambda draw, image: dict(image.getexif()).keys(),
    lambda draw, image: np.asarray(image).tobytes(),
    lambda draw, image: image == image.copy(),
]


def history(image, seed):
    """Grows a tree of images by random operations, and returns all that came of them."""
    draw, images, results = random.Random(seed), [image], []
    for _ in range(draw.randint(1, 9)):
        operation = draw.choice(DEFERRED if draw.random() < 0.75 else OTHERS)
        try:
            result = operation(draw, draw.choice([images[-1], images[-1], draw.choice(images)]))
        except (ValueError, OSError, TypeError, IndexError, ZeroDivisionError, NotImplementedError) as error:
            result = type(error)
        if isinstance(result, Image.Image) and 0 in result.size:  # older releases of Pillow crash on empty images
            result = seen(result)
        (images if isinstance(result, Image.Image) else results).append(result)
    draw.shuffle(images)
    return results, list(map(seen, images))


def check_histories(folder, pack, seeds):
    for path in pack.paths:
        try:
            with Image.open(folder / path) as image:
                image.load()
        except (OSError, ValueError, SyntaxError) as error:
            with pytest.raises(type(error)):
                pack.open(path).load()
            continue
        for seed in (f"{path} {number}" for number in range(seeds)):
            with open(folder / path, "rb") as file:
                is_same = history(pack.open(path), seed) == history(Image.open(file), seed)
            assert is_same, seed


def test_any_operations_give_pillows_results(image_folder, pack_path):
    check_histories(image_folder, seekless.Pack(pack_path), seeds=10)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["imagenet-400", "formats", "coco-24/train2017"])
def test_any_operations_give_pillows_results_on_real_files(real_images, make_pack, name):
    pack = seekless.Pack(make_pack(real_images / name, status=None))
    assert len(pack) >= 24
    check_histories(real_images / name, pack, seeds=1 if name == "imagenet-400" else 3)


def test_pngs_webps_and_progressive_jpegs_are_deferred_where_the_result_is_pillows(make_pack, tmp_path):
    noise = Image.frombytes("RGB", (12, 9), random.Random(0).randbytes(324)).resize((61, 47))
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "noise")
    png = saved(noise, pnginfo=text)
    text_at, pixels_at, end_at = (png.index(name) - 4 for name in (b"tEXt", b"IDAT", b"IEND"))
    deferred = {
        "a/colour.png": png,
        "a/grey.png": saved(noise.convert("L")),
        "a/progressive.jpg": saved(noise, "JPEG", progressive=True),
        "a/progressive grey.jpg": saved(noise.convert("L"), "JPEG", progressive=True),
        "a/lossy.webp": saved(noise, "WEBP"),
        "a/lossless.webp": saved(noise, "WEBP", lossless=True),
    }
    progressive = deferred["a/progressive.jpg"]
    others = {
        "b/last scans missing.jpg": progressive[: progressive.rindex(b"\xff\xc4", 0, -300)] + b"\xff\xd9",
        "b/longer than it says.webp": deferred["a/lossless.webp"] + b"more",
        "b/late text.png": png[:text_at] + png[pixels_at:end_at] + png[text_at:pixels_at] + png[end_at:],
        "b/transparent.png": saved(noise, transparency=(1, 2, 3)),
        "b/palette.png": saved(noise.convert("P")),
        "b/frames.png": saved(noise, save_all=True, append_images=[noise.rotate(9)]),
        "b/animation.webp": saved(noise, "WEBP", save_all=True, append_images=[noise.rotate(9)]),
        "b/cmyk.jpg": saved(noise.convert("CMYK"), "JPEG", progressive=True),
    }
    folder = write_folder(tmp_path, deferred | others)
    pack = seekless.Pack(make_pack(folder))
    assert {path for path in pack.paths if "_work" in vars(pack.open(path).convert("RGB"))} == set(deferred)
    check_histories(folder, pack, seeds=40)
    with pack.open("a/colour.png") as image:
        image.crop((0, 0, 5, 5))
    assert image.text == {"Title": "noise"}


def test_a_file_is_found_by_its_id_or_its_path(image_folder, pack_path):
    pack = seekless.Pack(pack_path)
    contents = (image_folder / pack.paths[7]).read_bytes()
    assert pack.read(7) == pack.read(pack.paths[7]) == pack.read(f"./{pack.paths[7]}") == contents
    assert seekless.Pack([pack, pack]).read(101 + 7) == contents
    with pytest.raises(KeyError, match=r"has no file 'gone\.jpg'"):
        pack.open("gone.jpg")
    with pytest.raises(IndexError):
        pack.open(101)
    with pytest.raises(seekless.UsageError, match="several files called"):
        seekless.Pack([pack, pack]).open(pack.paths[7])


def test_it_looks_like_a_file_that_pillow_opened(image_folder, pack_path):
    pack = seekless.Pack(pack_path)
    with pack.open(3) as image, Image.open(image_folder / pack.paths[3]) as expected:
        assert isinstance(image, JpegImagePlugin.JpegImageFile)
        assert (image.format, image.filename, image.quantization) == ("JPEG", pack.paths[3], expected.quantization)
        part, expected_part = image.crop((1, 2, 30, 20)), expected.crop((1, 2, 30, 20))
    assert seen(image) == seen(expected)
    unread = pack.open(3)
    unread.close()
    with pytest.raises(ValueError, match="closed image"):
        unread.crop((0, 0, 5, 5))
    assert expected_part == part


def test_a_pickle_loads_without_seekless(pack_path, run):
    image = seekless.Pack(pack_path).open(3)
    pickled = pickle.dumps([image.resize((5, 6)), image])
    script = "import pickle, sys; sys.modules['seekless'] = None; print(pickle.loads(sys.stdin.buffer.read())[0].size)"
    assert run(sys.executable, "-c", script, input=pickled, text=False, errors=None).stdout == b"(5, 6)\n"


def test_pillows_limit_on_pixels_holds(pack_path, monkeypatch):
    pack = seekless.Pack(pack_path)
    image = pack.open(0)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for attempt in (lambda: pack.open(0), lambda: image.crop((0, 0, 30, 30))):
        with pytest.raises(Image.DecompressionBombError):
            attempt()


def test_nothing_is_decoded_until_it_is_needed_and_views_share_one_decoding(pack_path):
    pack, counts = seekless.Pack(pack_path), []
    for id in range(3):
        image = pack.open(id).convert("RGB")
        views = [image.crop((shift, 0, 30, 30)).resize((8, 8), Image.Resampling.BOX) for shift in range(10)]
        assert image._work.decodings() == 0
        for view in views:
            view.load()
        counts.append(image._work.decodings())
    assert counts[0] <= 2
    assert counts[1:] == [1, 1]


def test_threads_may_share_an_image_that_has_no_pixels_yet(image_folder, pack_path):
    pack = seekless.Pack(pack_path)
    with ThreadPoolExecutor(4) as threads:
        for path in pack.paths[:20]:
            image, expected = (each.resize((400, 400)) for each in (pack.open(path), Image.open(image_folder / path)))
            assert set(threads.map(Image.Image.tobytes, [image] * 4)) == {expected.tobytes()}


def test_a_very_long_chain_of_operations_works(pack_path):
    image = seekless.Pack(pack_path).open(0).crop((0, 0, 9, 9))
    expected = np.asarray(image)
    for _ in range(20_000):
        image = image.transpose(Image.Transpose.ROTATE_90)
    assert np.array_equal(image, expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_pack_that_turns_images_upright_does_so_once(make_pack, tmp_path, kind, mode):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "a maker"
    file = io.BytesIO()
    Image.linear_gradient("L").resize((40, 24)).convert(mode).save(file, kind, exif=exif)
    (tmp_path / "a").mkdir()
    (tmp_path / f"a/0.{kind}").write_bytes(file.getvalue())
    image = ImageOps.exif_transpose(seekless.Pack(make_pack(tmp_path, "--exif-rotate")).open(0))
    assert seen(image) == seen(ImageOps.exif_transpose(Image.open(file)))
    assert dict(image.getexif()) == {0x010F: "a maker"}


@pytest.mark.parametrize("number", range(6))
def test_resizes_follow_the_order_of_passes_of_pillow_13(image_folder, pack_path, number):
    pack = seekless.Pack(pack_path)
    original = Image.open(image_folder / pack.paths[0]).convert("RGB").crop((0, 0, 30, 30))
    seekless._native.pillow.follow_version(13)
    try:
        for width, height in [(25, 20), (25, 19), (40, 29), (9, 40), (30, 7)]:
            is_down_first = 30 - height > max(2 * (30 - width), 0)
            halfway = original.resize((30, height) if is_down_first else (width, 30), number)
            ours = pack.open(pack.paths[0]).convert("RGB").crop((0, 0, 30, 30)).resize((width, height), number)
            assert ours.tobytes() == halfway.resize((width, height), number).tobytes(), (width, height)
    finally:
        seekless._native.pillow.follow_version(int(Image.__version__.partition(".")[0]))
