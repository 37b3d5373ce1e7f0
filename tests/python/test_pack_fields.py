"""Fields from files beside the images, in folders and archives."""

import io
import json
import pickle
import shlex

import numpy as np
import pytest
from packing import Contents, files_of, npy, picture, saved, tar_bytes, write_file, write_folder, zip_bytes
from PIL import Image, ImageOps

import seekless

MASKS = ("--images", "img/*.jpg", "--field", "mask:mask=seg/*.png")


@pytest.fixture
def pack(run, tmp_path):
    """pack(files, *options, status=0): the Contents of a pack of them, with its `path` and `notes`; or the error."""

    def pack(files, *options, status=0):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        sources = files if isinstance(files, list) else [write_folder(folder / "source", files)]
        result = run("pack-imagenet", *sources, folder / "pack", "--json", *options, status=status)
        if status in (1, 2):
            assert not (folder / "pack").exists()
            return result.stderr
        contents = Contents(folder / "pack")
        contents.path, contents.notes = folder / "pack", "\n".join(json.loads(result.stdout)["notes"])
        return contents

    return pack


def indices(seed, size=(16, 12), below=256, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, below, size[::-1]).astype(dtype)


def with_palette(array):
    image = Image.fromarray(array).convert("P")
    image.putpalette(np.random.default_rng(0).permutation(768).astype(np.uint8).tolist())
    return image


def pairs(count=6, size=(16, 12)):
    files = {f"img/part{i % 2}/{i}.jpg": picture(str(i), size) for i in range(count)}
    return files | {f"seg/part{i % 2}/{i}.png": saved(with_palette(indices(i, size))) for i in range(count)}


@pytest.mark.parametrize("form", ["folder", "tar", "zip", "two archives"])
def test_masks_meet_their_images(pack, tmp_path, form):
    files = pairs(size=(150, 70))
    halves = [{name: data for name, data in files.items() if name.startswith(top)} for top in ("img", "seg")]
    archives = {
        "tar": {"a.tgz": tar_bytes(dict(reversed(files.items())), "w:gz", prefix="devkit/2012/")},
        "zip": {"a.zip": zip_bytes(files)},
        "two archives": {"a.zip": zip_bytes(halves[0]), "b.tar": tar_bytes(halves[1])},
    }.get(form, {})
    sources = [write_file(tmp_path / name, data) for name, data in archives.items()]
    contents = pack(sources or files, *MASKS, "--shard-size", "20KiB")
    assert contents.manifest["shard_count"] > 1 and contents.classes == [] and contents.notes == ""
    assert list(contents.values) == sorted(halves[0])
    for sample in seekless.Pack(contents.path):
        expected = np.asarray(Image.open(io.BytesIO(files[sample.path.replace("img", "seg").replace("jpg", "png")])))
        assert np.array_equal(contents.values[sample.path]["mask"], expected)
        assert np.array_equal(sample.fields["mask"], expected) and sample.fields["mask"].dtype == np.uint8


def test_the_bytes_depend_on_neither_threads_nor_memory_nor_parts(pack, run, tmp_path):
    source = write_folder(tmp_path / "source", pairs(12, (64, 64)))
    options = (*MASKS, "--shard-size", "20KiB")
    whole = pack([source], *options, "--threads", "1")
    for part in ("0/2", "1/2", "1/2"):
        run("pack-imagenet", source, tmp_path / "p", *options, "--part", part, "--threads", "3", "--memory", "1MiB")
    assert files_of(tmp_path / "p") == files_of(whole.path)


def test_every_form_of_mask_keeps_its_indices(pack):
    grey, few, wide = indices(1), indices(2, below=4), indices(3, below=65536, dtype=np.uint16)
    forms = {
        "grey": (saved(grey), grey),
        "alpha": (saved(np.dstack([grey, few])), grey),
        "rgb": (saved(np.dstack([grey] * 3)), grey),
        "rgba": (saved(np.dstack([grey] * 3 + [few])), grey),
        "red": (saved(np.dstack([grey, grey * 0, grey * 0])), grey),
        "red tiff": (saved(np.dstack([grey, grey * 0, grey * 0]), "TIFF"), grey),
        "opaque and blank": (saved(np.dstack([grey * 0, grey * 0 + 255]), "TIFF"), grey * 0),
        "two bits": (saved(with_palette(few), bits=2), few),
        "one bit": (saved(few > 1), few > 1),
        "gif": (saved(with_palette(grey), "GIF", optimize=False), grey),
        "bmp": (saved(with_palette(grey), "BMP"), grey),
        "rgb bmp": (saved(np.dstack([grey] * 3), "BMP"), grey),
        "tiff": (saved(with_palette(grey), "TIFF", compression="tiff_lzw"), grey),
        "rgb tiff": (saved(np.dstack([grey] * 3), "TIFF"), grey),
        "one bit tiff": (saved(few > 1, "TIFF"), few > 1),
        "wide": (saved(wide), wide),
        "wide tiff": (saved(wide, "TIFF"), wide),
    }
    files = {f"img/{name}.jpg": picture(name) for name in forms}
    opened = seekless.Pack(pack(files | {f"seg/{name}.png": form[0] for name, form in forms.items()}, *MASKS).path)
    assert len(opened) == len(forms) and opened.fields["mask"].dtype == "int32"
    for sample in opened:
        assert np.array_equal(sample.fields["mask"], forms[sample.path[4:-4]][1]), sample.path


def test_a_sample_with_a_bad_or_missing_mask_is_left_out_and_named(pack):
    bad = {
        "x1": (picture("a", format="PNG"), "true colour"),
        "x2": (saved(indices(1), "JPEG"), "it is a JPEG"),
        "x3": (saved(indices(1, (16, 13))), "16 x 13, but the image is 16 x 12"),
        "x4": (saved(indices(1))[:-40], "damaged PNG"),
        "x5": (saved(indices(1, below=999, dtype=np.uint16)), "above 255"),
        "x6": (saved(indices(1, dtype=np.float32), "TIFF"), "whole numbers"),
        "x7": (None, "no such file"),
    }
    for channels, format in [(1, "PNG"), (3, "PNG"), (1, "TIFF"), (3, "TIFF"), (3, "BMP")]:
        pixels = np.dstack([indices(1) * 0] * channels + [indices(1, below=2) * 255])
        bad[f"x{channels}{format}"] = (saved(pixels, format), "only its alpha")
    files = pairs(16) | {f"img/{name}.jpg": picture(name) for name in bad} | {"seg/orphan.png": saved(indices(1))}
    contents = pack(files | {f"seg/{name}.png": data for name, (data, _) in bad.items() if data}, *MASKS, status=3)
    assert len(contents.records) == 16 and '"seg/orphan.png"' in contents.notes
    for name, (_, cause) in bad.items():
        found = contents.left_out[f"img/{name}.jpg"]
        assert cause in found and f"seg/{name}.png" in found


@pytest.mark.parametrize(
    "options, status, message",
    [
        (["--images", "imgs/*.jpg"], 1, 'no image fits --images "imgs/*.jpg"'),
        ([*MASKS[:3], "mask:mask=seg/*.PNG"], 1, 'would have "seg/part0/0.PNG"'),
        (MASKS[2:], 1, 'would have "seg/img/part0/0.png"'),
        (["--images", "seg/*.png", "--field", "mask:mask=img/*.jpg"], 1, "it is a JPEG"),
        (["--field", "a:image=*.jpg", "--field", "b:mask=*.png"], 1, "no image is left"),
        (["--images", "*/*.jpg"], 2, "exactly one *"),
        (["--field", "mask:mask=seg"], 2, "must come from files"),
        (["--field", "age:float"], 2, "needs a table as --labels"),
        (["--field", "age:real"], 2, "NAME:KIND"),
        (["--field", "label:text=*.txt"], 2, "another name"),
        (["--field", "a:text=*.txt", "--field", "a:json=*.json"], 2, "twice"),
    ],
)
def test_a_mistake_stops_the_run_at_once(pack, options, status, message):
    assert message in pack(pairs(2), *options, status=status)


def test_class_folders_stay_classes_and_claimed_files_are_no_samples(pack):
    files = {"cat/1.png": picture("1", format="PNG"), "dog/1.png": picture("2", format="PNG"), "eel/": b""}
    files |= {f"{name}/1_mask.png": saved(indices(1)) for name in ("cat", "dog")}
    files |= {f"texts/{name}/1.txt": name.encode() for name in ("cat", "dog")}
    contents = pack(files, "--field", "mask:mask=*_mask.png", "--field", "caption:text=texts/*.txt")
    assert contents.classes == ["cat", "dog", "eel"] and contents.labels == {"cat/1.png": 0, "dog/1.png": 1}
    assert contents.values["dog/1.png"]["caption"] == "dog"


def test_webdataset_members_stay_with_their_sample_where_a_key_recurs(pack, tmp_path):
    captions = ['two\r\nlines, "quoted"\n', "", "猫 🐈", None, "again"]
    tars = [[], []]
    for number, caption in enumerate(captions):
        members = [("0.jpg", picture(str(number))), ("0.json", json.dumps({"n": number}).encode())]
        tars[number >= 3] += members + ([] if caption is None else [("0.txt", caption.encode())])
    sources = [write_file(tmp_path / f"{i}.tar", tar_bytes(members)) for i, members in enumerate(tars)]
    options = ["--field", "caption:text=*.txt", "--field", "meta:json=*.json", "--field", "raw:text=*.json"]
    opened = seekless.Pack(pack(sources, *options, status=3).path)
    assert [sample.fields["meta"]["n"] for sample in opened] == [0, 1, 2, 4]
    for sample in pickle.loads(pickle.dumps(list(opened))):
        number = json.loads(sample.fields["raw"])["n"]
        assert (sample.data, sample.fields["caption"]) == (picture(str(number)), captions[number])


def test_two_images_cannot_share_a_file(pack):
    files = {name: picture(name) for name in ("a.jpg", "a.jpeg", "b.jpg")} | {"a.txt": b"whose?", "b.txt": b"mine"}
    contents = pack(files, "--field", "caption:text=*.txt", status=3)
    assert list(contents.values) == ["b.jpg"] and "a.jpeg" in contents.left_out["a.jpg"]


def test_arrays_and_small_text_files(pack):
    array = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    arrays = {
        "a": array[0],
        "b": array,
        "c": np.asfortranarray(array),
        "d": array.astype(">f4"),
        "e": array,
        "f": array,
    }
    files = {f"{name}.npy": npy(value) for name, value in arrays.items()}
    for name in arrays:
        files |= {f"{name}.jpg": picture(name), f"{name}.age": b"007\n", f"{name}.json": '"é"'.encode("utf-16")}
    files |= {"d.json": b'[NaN, Infinity, "NaN"]'}
    files |= {"e.json": b"[" * 100 + b"]" * 100, "f.json": b'"caf\xe9"'}
    contents = pack(files, "--field", "x:array=*.npy", "--field", "age:int=*.age", "--field", "j:json=*.json", status=3)
    assert "float32 (3, 4), but the pack's arrays are float32 (2, 3, 4)" in contents.left_out["a.jpg"]
    assert "nests" in contents.left_out["e.jpg"] and "--encoding" in contents.left_out["f.jpg"]
    assert list(contents.values) == ["b.jpg", "c.jpg", "d.jpg"]
    for sample in seekless.Pack(contents.path):
        assert np.array_equal(sample.fields["x"], array) and sample.fields["age"] == 7
        assert sample.fields["j"] == ([None, "Infinity", "NaN"] if sample.path == "d.jpg" else "é")


def test_yolo_files(pack):
    texts = {
        "box": "3 0.5 0.5 0.25 0.5\r\n\r\n0 0.25 0.25 0.5 0.5",
        "polygon": "1 0.5 0.25 0.75 0.5 0.25 1\n",
        "empty": "",
        "pixels": "1 8 6 4 4",
        "score": "1 0.5 0.5 0.1 0.1 0.9",
    }
    files = {f"{name}.jpg": picture(name) for name in [*texts, "missing"]}
    files |= {f"{name}.txt": text.encode() for name, text in texts.items()}
    contents = pack(files, "--field", "b:boxes=*.txt", "--yolo", "polygon", status=3)
    assert {path: values["b"] for path, values in contents.values.items()} == {
        "box.jpg": [(6, 3, 10, 9, 3, 0), (0, 0, 8, 6, 0, 0)],
        "polygon.jpg": [(4, 3, 12, 12, 1, 0)],
        "empty.jpg": [],
        "missing.jpg": [],
    }
    assert "line 1" in contents.left_out["pixels.jpg"] and "found 5" in contents.left_out["score.jpg"]
    assert seekless.Pack(contents.path)[1].fields["b"]["boxes"].shape == (0, 4)


@pytest.mark.parametrize(
    "line, form",
    [
        ("0 .5 .5 .2 .2 .45 .45 .55 .55", "pose"),
        ("0 .5 .5 .2 .2 .45 .45 2 0 0 0", "pose"),
        ("0 .5 .5 .2 .2 .57", "prediction"),
        ("0 .5 .5 .2 .2 .91 17", "prediction"),
        ("0 .5 .4 .6 .5 .5 .6 .4 .5", "polygon"),
    ],
)
def test_a_long_yolo_line_needs_its_form(pack, line, form):
    # With many files before it, the line is found only while the shards are written.
    names = [f"{number:02}" for number in range(20 if form == "polygon" else 1)]
    files = {f"{name}.jpg": picture(name, (100, 100)) for name in names} | {f"{name}.txt": b"" for name in names}
    files[f"{names[-1]}.txt"] = line.encode()
    error = pack(files, "--field", "b:boxes=*.txt", status=1)
    assert f"{names[-1]}.txt: line 1" in error and f"--yolo {form}" in error
    boxes = pack(files, "--field", "b:boxes=*.txt", "--yolo", form).values[f"{names[-1]}.jpg"]["b"]
    np.testing.assert_allclose(boxes, [(40, 40, 60, 60, 0, 0)], atol=1e-4)


def test_images_of_several_extensions(pack):
    names = ["images/a.jpg", "images/b.JPG", "images/c.png", "images/d.1.jpeg"]
    files = {name: picture(name) for name in names}
    files |= {f"labels/{stem}.txt": b"0 .5 .5 .5 .5" for stem in ("a", "b", "c", "d.1")}
    field = ("--field", "b:boxes=labels/*.txt")
    assert "--images 'images/*.*'" in pack(files, "--images", "images/*.jpg", *field, status=1)
    assert pack(files, "--images", "images/*.*", *field).values == {
        name: {"b": [(4, 3, 12, 9, 0, 0)]} for name in names
    }


@pytest.mark.parametrize("options", [[], ["--tile"], ["--max-short-side", "100"]])
def test_an_image_is_cut_to_fit_a_small_one_that_was_rounded_down(pack, options):
    large, small, mask = (
        np.dstack([indices(c, (62, 91)) for c in range(3)]),
        indices(3, (15, 22)),
        indices(4, (62, 91)),
    )
    files = {"HR/a.png": saved(large), "LR/a.png": saved(small), "seg/a.png": saved(mask), "a.txt": b"0 .5 .5 1 1"}
    fields = [f"--field={field}" for field in ("small:image=LR/*.png", "mask:mask=seg/*.png", "b:boxes=*.txt")]
    opened = seekless.Pack(pack(files, "--images", "HR/*.png", *fields, *options).path)
    assert np.array_equal(opened.decode(0), large[:88, :60]) and np.array_equal(
        opened[0].fields["mask"], mask[:88, :60]
    )
    assert np.array_equal(opened[0].fields["small"][..., 0], small)
    assert opened[0].fields["b"]["boxes"].tolist() == [[0, 0, 62, 91]]


def test_an_image_is_not_cut_where_that_would_lose_bits(pack):
    larges = {"a": indices(1, (62, 91)), "b": indices(2, (62, 91), 4096, np.uint16)}
    files = {f"HR/{name}.png": saved(large) for name, large in larges.items()}
    files |= {f"LR/{name}.png": saved(indices(3, (15, 22))) for name in larges}
    left_out = pack(files, "--images", "HR/*.png", "--field", "small:image=LR/*.png", status=3).left_out
    assert list(left_out) == ["HR/b.png"] and "60 x 88" in left_out["HR/b.png"]


def test_boxes_on_a_turned_photograph_that_states_its_stored_size(pack, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    files = {name: picture(name, (100, 40), exif=exif) for name in ("a.jpg", "b.jpg")}
    images = [{"id": name, "file_name": name, "width": 100, "height": 40} for name in files]
    tops = {"a.jpg": 70, "b.jpg": 10}  # the first box fits only the upright picture
    boxes = [{"image_id": name, "category_id": 1, "bbox": [4, top, 16, 20]} for name, top in tops.items()]
    coco = write_file(tmp_path / "c.json", json.dumps({"images": images, "annotations": boxes}))

    def edges(contents):
        return [values["boxes"][0][:4] for values in contents.values.values()]

    unsure = pack(files, "--coco", coco, status=3)
    assert edges(unsure) == [(70, 20, 90, 36)] and "--boxes-on upright" in unsure.left_out["b.jpg"]
    assert edges(pack(files, "--coco", coco, "--boxes-on", "upright")) == [(70, 20, 90, 36), (10, 20, 30, 36)]
    assert edges(pack(files, "--coco", coco, "--boxes-on", "upright", "--exif-rotate"))[1] == (4, 10, 20, 30)
    assert edges(pack(files, "--coco", coco, "--boxes-on", "stored"))[1] == (4, 10, 20, 30)


def bounds(where):
    rows, columns = np.nonzero(where)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def turned_samples(upright):
    """For each orientation, a picture with a white patch, and that patch as a mask, a second image and a box."""
    files, coco = {}, {"images": [], "annotations": []}
    for orientation in range(1, 9):
        patch, exif = np.zeros((48, 80), np.uint8), Image.Exif()
        patch[8:20, 12:40], exif[0x112] = 255, orientation
        noise = indices(orientation, (80, 48), 40)
        file = files[f"{orientation}.jpg"] = saved(np.maximum(patch, noise), "JPEG", quality=98, exif=exif)
        drawn = Image.open(io.BytesIO(file))
        drawn = np.asarray(ImageOps.exif_transpose(drawn) if upright else drawn) > 128
        files |= {f"{orientation}_mask.png": saved(drawn), f"{orientation}_small.png": saved(drawn[::4, ::4])}
        left, top, right, bottom = map(int, bounds(drawn))
        height, width = drawn.shape
        coco["images"] += [{"id": orientation, "file_name": f"{orientation}.jpg", "width": width, "height": height}]
        box = [left, top, right - left, bottom - top]
        coco["annotations"] += [{"image_id": orientation, "bbox": box, "category_id": 1}]
    return files, json.dumps(coco)


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize("options", ["", "--exif-rotate", "--max-short-side 24", "--exif-rotate --max-short-side 24"])
def test_fields_follow_the_image_as_it_is_turned_and_downscaled(pack, tmp_path, upright, options):
    files, coco = turned_samples(upright)
    fields = ["--field", "mask:mask=*_mask.png", "--coco", write_file(tmp_path / "coco.json", coco)]
    fields += ["--field", "small:image=*_small.png"] if upright or "24" not in options else ["--images", "*.jpg"]
    fields += [] if upright else ["--boxes-on", "stored"]
    rotates = "rotate" in options
    contents = pack(files, *fields, *options.split(), status=0 if rotates else 3)
    # Sizes cannot show a mirror or a half turn.
    assert list(contents.left_out) == ([] if rotates else ["2.jpg", "3.jpg", "4.jpg"])
    assert all("--exif-rotate" in cause for cause in contents.left_out.values())
    assert ("EXIF turns 3 of the images" in contents.notes) == rotates
    opened = seekless.Pack(contents.path)
    for sample in opened:
        if sample.path[0] in "234" and not upright:
            continue
        white = opened.decode(sample.id)[..., 0] > 128
        assert min(white.shape) == (24 if "24" in options else 48)
        assert np.array_equal(sample.fields["mask"], white)
        assert sample.fields["boxes"]["boxes"].tolist() == [bounds(white)]
        if "small" in sample.fields:
            small = sample.fields["small"][..., 0] > 128
            assert small.shape == white[::4, ::4].shape
            assert np.abs(np.multiply(bounds(small), 4) - bounds(white)).max() <= (2 if "24" in options else 0)


def test_downscaling_takes_indices_and_keeps_whole_fractions(pack):
    torch = pytest.importorskip("torch")
    mask = indices(1, (123, 93))
    files = {"a.bmp": picture("a", (123, 93), "BMP"), "a.png": saved(mask), "a.jpg": picture("a", (41, 31))}
    fields = ["--field", "mask:mask=*.png", "--field", "small:image=*.jpg"]
    opened = seekless.Pack(pack(files, *fields, "--max-short-side", "32").path)
    assert (opened.decode(0).shape, opened[0].fields["small"].shape) == ((30, 42, 3), (10, 14, 3))
    expected = torch.nn.functional.interpolate(torch.tensor(mask)[None, None], (30, 42), mode="nearest-exact")
    assert np.array_equal(opened[0].fields["mask"], expected[0, 0])


@pytest.mark.parametrize(
    "names, fields",
    [
        (["images/1.jpg", "masks/1.png"], ["mask"]),
        (["HR/1.png", "LR/1.png"], ["second"]),
        (["benign/1.png", "benign/1_mask.png"], ["mask"]),
        (["covid/images/1.png", "covid/masks/1.png"], ["mask"]),
        (["00000/000000000.jpg", "00001/000010000.jpg"], []),
        (["1.input.jpg", "1.seg.png", "1.txt", "1.cls"], ["seg_png", "txt"]),
    ],
)
def test_the_options_that_a_note_proposes_work(pack, names, fields):
    files = {name: saved(indices(1)) if name.endswith("g") else b"0" for name in names}
    advice = pack(files, "--accept-layout").notes.split(", add ")[1].split(". To")[0].splitlines()[0]
    contents = pack(files, *shlex.split(advice))
    assert "look" not in contents.notes
    assert [list(values) for values in contents.values.values()] == ([fields] if fields else [[], []])
