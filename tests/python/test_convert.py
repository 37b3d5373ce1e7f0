"""seekless.Writer and seekless.convert."""

import gc
import io
import os
import pickle
import signal
import subprocess
import sys
import time

import every_field
import numpy as np
import pytest
from every_field import pixels
from packing import Contents, files_of, picture, pictures, saved, tar_bytes, write_file, write_folder
from PIL import Image

import seekless

pytestmark = pytest.mark.filterwarnings("ignore:the class .* has no images")


def items_of(folder):
    for path in sorted(folder.glob("*/*")):
        yield {"image": path.read_bytes(), "label": path.parent.name, "path": f"{path.parent.name}/{path.name}"}


def write(pack, items, **options):
    with seekless.Writer(pack, **options) as writer:
        for item in items:
            writer.add(**item)
    return writer.result


@pytest.mark.parametrize(
    "options",
    [{}, {"shard_bytes": 9000, "seed": 3, "memory_bytes": 1 << 20}, {"shard_bytes": 99000, "keep_order": True}],
)
def test_a_folders_files_give_the_folders_pack_by_every_way(image_folder, tmp_path, options):
    from torchvision.datasets import ImageFolder

    seekless.convert(image_folder, tmp_path / "folder", **options)
    assert Contents(tmp_path / "folder").labels == {
        os.path.relpath(path, image_folder): label for path, label in ImageFolder(image_folder).samples
    }
    assert write(tmp_path / "writer", items_of(image_folder), **options).samples == 101
    seekless.convert(items_of(image_folder), tmp_path / "generator", **options)
    with pytest.warns(UserWarning, match="transform is not applied"):
        seekless.convert(ImageFolder(image_folder, transform=lambda _: 1 / 0), tmp_path / "torchvision", **options)
    for way in ("writer", "generator", "torchvision"):
        assert files_of(tmp_path / way) == files_of(tmp_path / "folder"), way


def test_a_subset_of_a_packs_image_folder_keeps_its_files(image_folder, tmp_path):
    from torch.utils.data import Subset
    from torchvision.datasets import ImageFolder

    import seekless.torch

    seekless.convert(image_folder, tmp_path / "whole")
    seekless.convert(Subset(seekless.torch.ImageFolder(tmp_path / "whole"), [9, 50, 3]), tmp_path / "ours")
    seekless.convert(Subset(ImageFolder(image_folder), [9, 50, 3]), tmp_path / "theirs")
    assert files_of(tmp_path / "ours") == files_of(tmp_path / "theirs")


def test_a_subset_keeps_its_files_and_an_overridden_dataset_is_asked(image_folder, tmp_path):
    from torch.utils.data import Subset
    from torchvision.datasets import ImageFolder

    class Flipped(ImageFolder):
        def __getitem__(self, index):
            image, label = super().__getitem__(index)
            return np.asarray(image)[::-1], label

    plain = ImageFolder(image_folder)
    seekless.convert(Subset(Subset(plain, [9, 50, 3]), [2, 1]), tmp_path / "plain")
    seekless.convert(Subset(Flipped(image_folder), [3, 50]), tmp_path / "flipped")
    found = zip(Contents(tmp_path / "plain").samples, Contents(tmp_path / "flipped").samples, (3, 50), strict=True)
    for (_, path, label, file), (_, _, other_label, flipped), index in found:
        assert (str(image_folder / path), label) == plain.samples[index] and other_label == label
        assert file == (image_folder / path).read_bytes()
        assert np.array_equal(pixels(flipped), np.asarray(plain[index][0])[::-1])


@pytest.mark.filterwarnings("ignore:paths recur")
def test_pixels_are_stored_without_loss(tmp_path):
    import torch

    random = np.random.default_rng(0)
    arrays = [random.integers(0, 256, (9, 7, *channels), np.uint8) for channels in [(), (2,), (3,), (4,)]]
    arrays += [random.integers(0, 65536, (9, 7), np.uint16), arrays[2][::-1, ::2]]
    palette = Image.fromarray(arrays[2]).quantize(5)
    changed = Image.open(io.BytesIO(picture("changed")))
    changed.putpixel((0, 0), (1, 2, 3))
    given = [*arrays, Image.fromarray(arrays[3]), torch.from_numpy(arrays[2]).permute(2, 0, 1), palette, changed]
    wanted = [*arrays, arrays[3], arrays[2], np.asarray(palette.convert("RGB")), np.asarray(changed)]
    seekless.convert([(image, 0) for image in given], tmp_path / "pack")
    for (_, _, _, file), array in zip(Contents(tmp_path / "pack").samples, wanted, strict=True):
        assert np.array_equal(pixels(file), array)


def test_a_reused_buffer_and_an_unread_pillow_image(tmp_path):
    buffer = np.zeros((4, 4, 3), np.uint8)
    with seekless.Writer(tmp_path / "pack") as writer:
        for value in range(50):
            buffer[:] = value
            writer.add(buffer, 1)
        writer.add(Image.open(io.BytesIO(picture("kept"))), 11)
    contents = Contents(tmp_path / "pack")
    assert [pixels(file).max() for *_, file in contents.samples[:50]] == list(range(50))
    assert contents.samples[50][2:] == (11, picture("kept")) and contents.classes == [str(n) for n in range(12)]


def test_fields_of_every_kind(tmp_path, run):
    samples = [every_field.sample(number) for number in range(20)]
    write(tmp_path / "pack", samples, fields=every_field.FIELDS, shard_bytes=20000)
    every_field.check(tmp_path / "pack", range(20))
    seekless.convert(iter(samples), tmp_path / "dicts", fields=every_field.FIELDS, shard_bytes=20000)
    assert files_of(tmp_path / "dicts") == files_of(tmp_path / "pack")
    pack = seekless.Pack(tmp_path / "pack")
    seekless.convert(iter(pack), tmp_path / "again", classes=pack.classes, fields=pack.fields)
    every_field.check(tmp_path / "again", range(20))
    run("verify-shards", tmp_path / "pack", "--deep")
    run("seekless", "extract", tmp_path / "pack", tmp_path / "out")
    assert np.array_equal(pixels((tmp_path / "out/fields/mask/b/3.jpg.png").read_bytes()), samples[3]["mask"])
    assert np.array_equal(np.load(tmp_path / "out/fields/vector/b/3.jpg.npy"), samples[3]["vector"])


def test_a_pairs_target_is_the_only_field(tmp_path):
    mask = Image.fromarray(np.arange(192, dtype=np.uint8).reshape(12, 16), "P")
    mask.putpalette([9, 8, 7] * 256)
    wide = np.arange(192).reshape(12, 16) * 300
    seekless.convert([(picture("a"), mask), (picture("b"), wide)], tmp_path / "pack", fields={"mask": "mask"})
    found = [values["mask"] for values in Contents(tmp_path / "pack").values.values()]
    assert np.array_equal(found[0], np.asarray(mask)) and np.array_equal(found[1], wide)


def test_a_pairs_target_may_be_a_detectors_or_a_dict_of_fields(tmp_path):
    boxes = {"boxes": [[1, 2, 3, 4]], "labels": [5], "iscrowd": [1]}
    for name, target in {"bare": boxes, "named": {"boxes": boxes, "label": "a"}}.items():
        seekless.convert([(picture("a"), target)], tmp_path / name, fields={"boxes": "boxes"})
        assert list(Contents(tmp_path / name).values.values()) == [{"boxes": [(1, 2, 3, 4, 5, 1)]}]


def test_the_other_members_of_a_detectors_target_are_fields_or_are_named(tmp_path):
    target = {"boxes": [[1, 2, 3, 4]], "labels": [5], "area": [4], "image_id": 7}
    with pytest.warns(UserWarning, match="not packed: 'area'"):
        seekless.convert([(picture("a"), target)], tmp_path / "pack", fields={"b": "boxes", "image_id": "int"})
    assert list(Contents(tmp_path / "pack").values.values()) == [{"b": [(1, 2, 3, 4, 5, 0)], "image_id": 7}]


def test_a_target_transform_is_refused(image_folder, tmp_path):
    from torch.utils.data import Subset
    from torchvision.datasets import ImageFolder

    plain = ImageFolder(image_folder, target_transform=lambda label: label % 2)
    asked = ImageFolder(image_folder, target_transform=lambda label: label % 2, loader=Image.open)
    for dataset in (plain, asked, Subset(plain, [1])):
        with pytest.raises(seekless.UsageError, match="has a target_transform"):
            seekless.convert(dataset, tmp_path / "pack")
    seekless.convert((item for item in plain), tmp_path / "pack", classes=["even", "odd"])
    assert seekless.Pack(tmp_path / "pack").labels.tolist() == [label % 2 for label in plain.targets]


def test_lost_files_raise_unless_they_are_skipped(tmp_path):
    files = pictures(*(f"{name}/{number}.jpg" for name in ("cat", "dog") for number in range(5)))
    cut = write_file(tmp_path / "cut.tar", tar_bytes(files)[:5400])
    with pytest.raises(seekless.LeftOutError, match=r"was written, but left out.*skip_bad=True") as raised:
        seekless.convert(cut, tmp_path / "raised")
    with pytest.warns(UserWarning, match="left out"):
        skipped = seekless.convert(cut, tmp_path / "skipped", skip_bad=True)
    assert pickle.loads(pickle.dumps(raised.value)).result.left_out == skipped.left_out
    assert files_of(tmp_path / "raised") == files_of(tmp_path / "skipped")
    with pytest.raises(seekless.LeftOutError, match="not a JPEG"):
        write(tmp_path / "written", [{"image": picture("a")}, {"image": b"no image"}])
    assert len(seekless.Pack(tmp_path / "written")) == 1


def test_a_bad_sample_is_left_out_and_keeps_its_id(tmp_path):
    faults = {
        "image": (b"no image", "not a JPEG"),
        "age": (0.5, "field age: 0.5 is no whole number"),
        "caption": (None, "field caption: it is missing"),
        "tags": (["rain"], "'rain' is not among its tags"),
        "meta": (float("nan"), "not JSON"),
        "vector": (np.zeros(3), "field vector: it is float64 (3,)"),
        "mask": (np.zeros((5, 5), np.uint8), "field mask: it is for a picture of 5 x 5"),
        "boxes": ({"boxes": [[0, 0, 1, np.inf]], "labels": [1]}, "no number"),
    }
    samples = [every_field.sample(id) | {name: value} for id, (name, (value, _)) in enumerate(faults.items())]
    with pytest.warns(UserWarning, match="left out 'a/0.jpg'.*and 7 more"):
        result = write(tmp_path / "pack", [*samples, every_field.sample(8)], fields=every_field.FIELDS, skip_bad=True)
    for id, ((found, _, cause), (_, wanted)) in enumerate(zip(result.left_out, faults.values(), strict=True)):
        assert found == id and wanted in cause
    assert seekless.Pack(tmp_path / "pack").ids.tolist() == [8]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros((4, 4, 3), np.float64)}, "must be uint8.*float64"),
        ({"image": np.zeros((3, 8, 8), np.uint8)}, "H x W x C"),
        ({"image": 7}, "not int"),
        ({"label": 2}, "label 2 is not from 0 to 1"),
        ({"label": "c"}, "class 'c' is not among"),
        ({"label": 0.5}, "whole number or a class's name"),
        ({"caption": 3}, "field caption: it must be a str"),
        ({"capiton": ""}, "capiton"),
        ({"caption": None}, "field caption: it is missing.*skip_bad=True"),
        ({"image": "no/such.jpg"}, "cannot read no/such.jpg"),
        ({"path": "a" * 4097}, "limit of 4,096 bytes"),
        ({"path": "é" * 2049}, "limit of 4,096 bytes"),
    ],
)
def test_a_mistake_is_refused_by_its_own_add(tmp_path, arguments, message):
    good = {"image": picture("a"), "label": "b", "caption": ""}
    with seekless.Writer(tmp_path / "pack", ["b", "a"], {"caption": "text"}) as writer:
        with pytest.raises(seekless.UsageError, match=message):
            writer.add(**good | arguments)
        writer.add(**good)
    assert [(id, label) for id, _, label, _ in Contents(tmp_path / "pack").samples] == [(0, 0)]
    with pytest.raises(seekless.UsageError, match="closed"):
        writer.add(**good)


@pytest.mark.parametrize(
    ("good", "bad", "message"),
    [
        ({"label": 3}, {"label": 1_000_000}, "label 1000000 is not from 0 to 999999"),
        ({"label": 3}, {"label": "cat"}, "others are names"),
        ({"label": "cat"}, {"label": 0}, "others are names"),
        ({"label": "cat", "path": "a" * 4096}, {"label": "c" * 4090}, "limit of 4,096 bytes"),
        ({}, {"b": {"boxes": [], "labels": [], "scores": []}}, "no place for 'scores'"),
    ],
)
def test_a_mistake_does_not_cost_a_pack_without_listed_classes(tmp_path, good, bad, message):
    usual = {"image": picture("a"), "b": {"boxes": [], "labels": []}}
    with seekless.Writer(tmp_path / "pack", fields={"b": "boxes"}) as writer:
        writer.add(**usual | good)
        with pytest.raises(seekless.UsageError, match=message):
            writer.add(**usual | bad)
    assert writer.result.samples == 1


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("float", [[1, 2], [1, 2, 3], [3, 4]]),
        ("int", [1, [], 2]),
        ("array", [np.zeros(3), np.zeros((3, 1)), np.ones(4)]),
        (seekless.Field("array", shape=(3,)), [np.zeros(3), np.zeros(4), np.ones(3)]),
        ("array", [np.zeros(3), np.zeros(3, np.uint8), np.ones(3)]),
        (seekless.Field("tags", ["a"]), [["a"], np.zeros(2), np.ones(1)]),
    ],
)
def test_numbers_of_another_shape_are_refused_by_their_own_add(tmp_path, field, values):
    with seekless.Writer(tmp_path / "pack", fields={"x": field}) as writer:
        writer.add(picture("a"), x=values[0])
        with pytest.raises(seekless.UsageError, match="field x: it "):
            writer.add(picture("b"), x=values[1])
        writer.add(picture("c"), x=values[2])
    assert seekless.Pack(tmp_path / "pack").ids.tolist() == [0, 1]


@pytest.mark.parametrize("way", ["file", "pack", "append"])
def test_add_knows_the_classes_of_a_file_and_of_a_pack(tmp_path, way):
    first = seekless.convert([(picture("a"), 0)], tmp_path / "first", classes=["b", "a"]).path
    classes = {"file": write_file(tmp_path / "classes.txt", "b\na\n"), "pack": first}.get(way)
    with seekless.Writer(tmp_path / "new" if classes else first, classes, append=not classes) as writer:
        for label in [2, "c"] if classes else [2]:
            with pytest.raises(seekless.UsageError, match=r"2 is not from 0 to 1|'c' is not among"):
                writer.add(picture("b"), label)
        writer.add(picture("b"), 1)
    pack = seekless.Pack(writer.result.path)
    assert (pack.classes, pack.labels[-1]) == (["b", "a"], 1)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ([], {}, "no sample"),
        (7, {}, "not int"),
        ({"train": []}, {}, "dict of 'train'"),
        ([(picture("a"), 0), (picture("b"), "cat")], {}, "others have names"),
        ([(picture("a"), 0, 1)], {}, "item 0 .* must be an image"),
        ([{"img": picture("a")}], {}, "no 'image', only 'img'"),
        ([(b"bad", 0)], {}, "no image .* can be packed"),
        ([(picture("a"), 0)], {"max_side": 3}, "no option max_side"),
        ([(picture("a"), 0)], {"parts": 2}, "cannot be split into parts"),
        ([(picture("a"), [])], {"fields": {"tags": "tags"}}, "needs its tags"),
    ],
)
def test_refusals_leave_nothing(tmp_path, source, options, message):
    with pytest.raises(seekless.Error, match=message):
        seekless.convert(source, tmp_path / "pack", **options)
    assert not list(tmp_path.iterdir())


def test_paths_are_made_unique_and_safe(tmp_path):
    items = [
        {"image": picture(str(n)), "path": path} for n, path in enumerate(["a.jpg", "../a.jpg", "/a.jpg", "b", "b"])
    ]
    with pytest.warns(UserWarning, match=r"paths recur.*\(3 renamed"):
        write(tmp_path / "pack", items)
    assert list(Contents(tmp_path / "pack").labels) == ["a.jpg", "a.copy2.jpg", "a.copy3.jpg", "b", "b.copy2"]


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt])
def test_an_exception_leaves_no_pack_and_keeps_an_old_one(image_folder, pack_copy, tmp_path, error):
    def failing():
        yield from items_of(image_folder)
        raise error

    before = files_of(pack_copy)
    for pack, options in [(tmp_path / "new", {}), (pack_copy, {"force": True}), (pack_copy, {"append": True})]:
        with pytest.raises(error):
            write(pack, failing(), memory_bytes=1 << 20, **options)
        with pytest.raises(error):
            seekless.convert(failing(), pack, memory_bytes=1 << 20, **options)
    assert not (tmp_path / "new").exists() and files_of(pack_copy) == before


def test_a_writer_fails_early_and_one_that_is_dropped_cleans_up(pack_copy, tmp_path):
    with pytest.raises(seekless.Error, match="force=True to replace it or append=True"):
        seekless.Writer(pack_copy)
    writer = seekless.Writer(tmp_path / "new")
    writer.add(picture("a"))
    with pytest.warns(UserWarning, match="nothing was written to .*new: its Writer was never closed"):
        del writer
        gc.collect()
    assert not (tmp_path / "new").exists()


def test_a_writer_that_is_open_at_exit_says_so(tmp_path):
    program = "import seekless; writer = seekless.Writer('pack'); writer.add(b'image')"
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "its Writer was never closed" in ended.stderr and not list(tmp_path.iterdir())


ENDLESS = """
import itertools, sys, seekless
image = open(sys.argv[3], "rb").read()
if sys.argv[1] == "convert":
    seekless.convert(itertools.repeat((image, 0)), sys.argv[2], memory_bytes=1 << 20, threads=1)
with seekless.Writer(sys.argv[2], memory_bytes=1 << 20, threads=1) as writer:
    while True:
        writer.add(image)
"""


@pytest.mark.parametrize(("way", "number"), [("convert", "SIGINT"), ("writer", "SIGINT"), ("writer", "SIGKILL")])
def test_a_signal_leaves_no_pack_and_the_next_run_starts_afresh(tmp_path, way, number):
    write_folder(tmp_path, pictures("a.jpg"))
    pack = tmp_path / "pack"
    command = [sys.executable, "-c", ENDLESS, way, pack, tmp_path / "a.jpg"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
    ) as child:
        while not list(pack.glob("*/checkpoint-0-0")):
            assert child.poll() is None, child.stderr.read()
            time.sleep(0.01)
        child.send_signal(getattr(signal, number))
        assert child.wait(60) == -getattr(signal, number)
    assert pack.exists() == (number == "SIGKILL") and not (pack / "manifest.json").exists()
    assert seekless.convert([(picture("b"), 0)], pack).samples == 1


def test_the_commands_options_and_the_progress(tmp_path, monkeypatch, make_pack):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    mask = saved(np.ones((12, 16), np.uint8))
    folder = write_folder(tmp_path / "source", pictures("in/1.jpg", "in/2.jpg") | {"m/1.png": mask, "m/2.png": mask})
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    seekless.convert(folder, tmp_path / "pack", images="in/*.jpg", fields={"mask": "mask=m/*.png"}, max_short_side=6)
    same = make_pack(folder, "--images", "in/*.jpg", "--field", "mask:mask=m/*.png", "--max-short-side", 6)
    assert files_of(tmp_path / "pack") == files_of(same)
    assert "\rWriting (2/2): " in terminal.getvalue() and terminal.getvalue().endswith(" \r")


@pytest.mark.parametrize(
    ("field", "good", "bad", "cause"),
    [
        (seekless.Field("array", dtype="uint8"), [255], [300], "300 is no whole number that uint8 can hold"),
        (seekless.Field("array", dtype="int16"), [2.0], [1.5], "1.5 is no whole number"),
        ("float", np.inf, 1e300, "out of the range of float32"),
        ("boxes", {"boxes": [[5, 5, 5, 5]], "labels": [1]}, {"boxes": [[9, 5, 4, 6]], "labels": [1]}, "XYWH"),
    ],
)
def test_a_value_that_would_change_its_meaning_is_left_out(tmp_path, field, good, bad, cause):
    items = [{"image": picture(name), "x": value} for name, value in [("a", good), ("b", bad)]]
    with pytest.warns(UserWarning, match=cause):
        assert [id for id, _, _ in write(tmp_path / "pack", items, fields={"x": field}, skip_bad=True).left_out] == [1]


def test_none_is_nan_in_every_column(tmp_path):
    items = [{"image": picture(str(n)), "x": x} for n, x in enumerate([None, None, (1, None), [2, 3]])]
    write(tmp_path / "pack", items, fields={"x": "float"})
    np.testing.assert_array_equal(
        seekless.Pack(tmp_path / "pack").column("x"), [[np.nan] * 2] * 2 + [[1, np.nan], [2, 3]]
    )


def test_tags_are_not_taken_from_the_keys_of_a_dict(tmp_path):
    with pytest.raises(seekless.UsageError, match="list of tags' names"):
        write(
            tmp_path / "pack", [{"image": picture("a"), "x": {"fog": 0}}], fields={"x": seekless.Field("tags", ["fog"])}
        )


def test_an_unread_webp_stays_its_file_and_a_closed_image_is_refused(tmp_path):
    webp = picture("a", format="WEBP")
    changed = Image.open(io.BytesIO(webp))
    changed.putpixel((0, 0), (1, 2, 3))
    with Image.open(write_folder(tmp_path, pictures("a.jpg")) / "a.jpg") as closed:
        pass
    with seekless.Writer(tmp_path / "pack") as writer:
        with pytest.raises(seekless.UsageError, match="closed before it was read"):
            writer.add(closed)
        writer.add(Image.open(io.BytesIO(webp)))
        writer.add(changed)
    kept, redrawn = (file for *_, file in Contents(tmp_path / "pack").samples)
    assert kept == webp and np.array_equal(pixels(redrawn), np.asarray(changed))


def test_a_field_of_a_folder_has_only_a_kind_and_an_origin(tmp_path):
    folder = write_folder(tmp_path / "source", pictures("a.jpg") | {"a.png": saved(np.ones((12, 16), np.uint8))})
    with pytest.raises(seekless.UsageError, match="Give only its kind"):
        seekless.convert(folder, tmp_path / "pack", fields={"m": seekless.Field("mask=*.png", dtype="int32")})
    seekless.convert(folder, tmp_path / "pack", fields={"m": seekless.Field("mask=*.png")})
    assert seekless.Pack(tmp_path / "pack")[0].fields["m"].sum() == 12 * 16
