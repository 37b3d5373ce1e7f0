"""pack-imagenet on folders: ImageFolder's samples, bad files, shuffling and downscaling."""

import io
import json
import os
import struct
import zlib

import numpy as np
import pytest
from packing import Contents, files_of, picture, pictures, write_file, write_folder
from PIL import Image, ImageOps


def image_folder_samples(folder, **options):
    dataset = pytest.importorskip("torchvision.datasets").ImageFolder(folder, **options)
    samples = [
        (id, os.path.relpath(path, folder), label, (folder / path).read_bytes())
        for id, (path, label) in enumerate(dataset.samples)
    ]
    return dataset.classes, samples


def test_ids_labels_and_bytes_are_those_of_image_folder(tmp_path, make_pack):
    names = ["b/2.jpg", "b/10.JPG", "b/Z.jpeg", "b/a.JpEg", "b/.hidden.jpg", "b/x/1.jpg", "b/x-y/1.jpg", "b/x/z/1.jpg"]
    names += ["B/1.png", "b c/1.jpg", "b-c/1.jpg", "é/1.jpg", "10/1.jpg", "9/1.jpg", "\udc80/1.jpg", "é/\udcff.jpg"]
    source = write_folder(tmp_path / "source", {**pictures(*names), "empty/": b"", "b/notes.txt": b""})
    outside = write_folder(tmp_path / "outside", pictures("1.jpg"))
    (source / "9/link.jpg").symlink_to("../10/1.jpg")
    (source / "linked").symlink_to(outside)
    pack = Contents(make_pack(source, "--shard-size", "2KiB"))
    assert (pack.classes, pack.samples) == image_folder_samples(source, allow_empty=True)
    assert len(pack.samples) == len(names) + 2


def test_real_images_come_back_in_a_pack_at_most_2_percent_larger(real_images, real_pack_path):
    pack = Contents(real_pack_path)
    assert (pack.classes, pack.samples) == image_folder_samples(real_images / "imagenet-400")
    assert sum(map(len, files_of(real_pack_path).values())) <= 1.02 * sum(len(record.file) for record in pack.records)
    assert np.mean([1 in record.fields for record in pack.records]) >= 0.98


def test_junk_is_neither_class_nor_sample_but_is_counted(tmp_path, run):
    junk = [".ipynb_checkpoints/1.jpg", "__MACOSX/a/._1.jpg", "a/._1.jpg", "a/.ipynb_checkpoints/1.jpg", ".DS_Store"]
    files = pictures("a/1.jpg", "a/Thumbs.db", *junk, "a/1.xml", "a/2.XML", "README")
    result = run("pack-imagenet", write_folder(tmp_path / "source", files), tmp_path / "pack", "--json")
    pack, summary = Contents(tmp_path / "pack"), json.loads(result.stdout)
    assert (pack.classes, pack.labels) == (["a"], {"a/1.jpg": 0})
    assert summary["junk_files"] == 6
    assert summary["other_files"] == [{"extension": "", "count": 1}, {"extension": ".xml", "count": 2}]


def test_link_cycles_end(tmp_path, make_pack):
    source = write_folder(tmp_path / "source", pictures("a/1.jpg", "b/2.jpg"))
    write_folder(tmp_path / "neighbour", pictures("3.jpg"))
    for link, target in {"a/self": ".", "a/top": "..", "a/above": "../..", "a/b": "../b", "b/a": "../a"}.items():
        (source / link).symlink_to(target)
    assert Contents(make_pack(source)).labels == {"a/1.jpg": 0, "a/b/2.jpg": 0, "b/2.jpg": 1, "b/a/1.jpg": 1}


def test_format_comes_from_content_and_odd_jpegs_are_kept(tmp_path, make_pack):
    files = {"a/png.JPEG": picture("png", format="PNG"), "a/exif.jpg": picture("exif", exif=b"Exif\0\0II*\0\xff\xff")}
    for mode in ("CMYK", "L"):
        file = io.BytesIO()
        Image.open(io.BytesIO(picture(mode))).convert(mode).save(file, "JPEG")
        files[f"a/{mode}.jpg"] = file.getvalue()
    records = Contents(make_pack(write_folder(tmp_path, files), "--exif-rotate")).records
    assert {record.path.decode(): record.file for record in records} == files
    assert [(record.codec, record.orientation) for record in records] == [(1, 1), (1, 1), (1, 1), (2, 1)]


def test_bad_files_are_named_and_cost_nothing_else(tmp_path, run):
    whole = picture("whole", (200, 200))
    huge = bytearray(picture("huge", format="PNG"))
    huge[16:24] = struct.pack(">II", 20000, 20000)
    huge[29:33] = struct.pack(">I", zlib.crc32(huge[12:29]))
    bad = {"a/cut.jpg": whole[: len(whole) // 2], "a/empty.jpg": b"", "a/huge.png": huge, "a/\x1b[2J\n.jpg": b"<html>"}
    source = write_folder(tmp_path / "source", {**bad, **pictures("a/0.jpg", "b/last.jpg", "loose.jpg")})
    (source / "a/dangling.jpg").symlink_to("nowhere")
    os.mkfifo(source / "a/fifo.jpg")
    os.truncate(write_file(source / "a/long.jpg", whole), 513 << 20)

    result = run("pack-imagenet", source, tmp_path / "pack", status=3)
    pack = Contents(tmp_path / "pack")
    assert [sample[:3] for sample in pack.samples] == [(1, "a/0.jpg", 0), (8, "b/last.jpg", 1)]
    causes = {"empty": "empty", "huge": "limit", "long": "512 MiB", "dangling": "No such file", "fifo": "regular"}
    for path, cause in pack.left_out.items():
        assert causes.pop(os.path.basename(path).split(".")[0], "") in cause
        shown = path.replace("\x1b", r"\x1b").replace("\n", r"\x0a")
        assert f"{shown}: {cause}" in result.stderr
    assert len(pack.left_out) == 8 and not causes and "\x1b" not in result.stderr + result.stdout

    result = run("pack-imagenet", source, tmp_path / "again", "--skip-bad", "--quiet")
    assert "a/cut.jpg" in result.stderr and not result.stdout


def test_record_may_exceed_shard_and_memory(tmp_path, make_pack):
    noise = np.random.default_rng(0).bytes(3000 * 3000)
    files = {"a/big.pgm": b"P5 3000 3000 255\n" + noise, **pictures("a/1.jpg", "a/2.jpg")}
    pack = Contents(make_pack(write_folder(tmp_path, files), "--shard-size", "4KiB", "--memory", "1MiB"))
    assert {record.path.decode(): record.file for record in pack.records} == files


def test_bytes_depend_on_the_seed_but_not_on_threads_or_memory(image_folder, make_pack, pack_path):
    assert files_of(make_pack(image_folder, "--threads", "5", "--memory", "1MiB")) == files_of(pack_path)
    other = Contents(make_pack(image_folder, "--seed", "1"))
    assert other.samples == Contents(pack_path).samples
    assert [record.id for record in other.stored] != [record.id for record in Contents(pack_path).stored]


def test_shuffle_mixes_over_all_shards(tmp_path, make_pack):
    tiny = b"P5 1 1 255\n\0"
    source = write_folder(tmp_path, {f"{number // 100}/{number:03}.pgm": tiny for number in range(1000)})
    pack = Contents(make_pack(source, "--shard-size", "3000"))
    ids = np.array([record.id for record in pack.stored])
    assert [200 < shard["records"] < 300 for shard in pack.manifest["shards"]] == [True] * 4
    assert abs(np.corrcoef(ids, np.arange(1000))[0, 1]) < 0.12 and abs(np.corrcoef(ids[1:], ids[:-1])[0, 1]) < 0.12


def test_flat_folder_in_order_says_that_it_has_no_labels(tmp_path, run):
    source = write_folder(tmp_path / "source", pictures(*(f"{number:02}.jpg" for number in range(30))))
    result = run("pack-imagenet", source, tmp_path / "pack", "--keep-order", "--shard-size", "4KiB")
    pack = Contents(tmp_path / "pack")
    assert [(record.id, record.label) for record in pack.stored] == [(id, -1) for id in range(30)]
    assert len(pack.manifest["shards"]) > 3 and "every label is -1" in result.stderr


def test_several_sources_merge_their_classes_and_keep_equal_paths_apart(tmp_path, run):
    first = write_folder(tmp_path / "first", pictures("a/1.jpg", "c/1.jpg"))
    second = write_folder(tmp_path / "second", {"b/1.jpg": picture("b"), "c/1.jpg": picture("another")})
    run("pack-imagenet", first, second, tmp_path / "pack")
    pack = Contents(tmp_path / "pack")
    assert pack.labels == {"a/1.jpg": 0, "b/1.jpg": 1, "c/1.jpg": 2, "c/1.source2.jpg": 2}
    assert pack.records[3].file == picture("another")


@pytest.mark.parametrize("rotate", [False, True])
def test_downscaling(tmp_path, make_pack, rotate):
    turned = Image.Exif()
    turned[0x0112] = 6
    files = {
        "a/large.png": picture("large", (333, 200), "PNG"),
        "a/turned.jpg": picture("turned", (300, 200), quality=95, exif=turned),
        "b/few_bytes.webp": picture("few", (200, 200), "WEBP", quality=1),
        "b/small.png": picture("small", (400, 96), "PNG"),
    }
    source = write_folder(tmp_path, files)
    pack = Contents(make_pack(source, "--max-short-side", "96", *(["--exif-rotate"] if rotate else [])))
    assert [record.size for record in pack.records] == [
        (159, 96),
        (96, 144) if rotate else (144, 96),
        (200, 200),
        (400, 96),
    ]
    assert [record.file for record in pack.records[2:]] == [files["b/few_bytes.webp"], files["b/small.png"]]
    for record in pack.records[:2]:
        original = Image.open(source / record.path.decode())
        expected = (ImageOps.exif_transpose(original) if rotate else original).resize(record.size, Image.BILINEAR)
        assert np.abs(np.asarray(Image.open(io.BytesIO(record.file)), int) - np.asarray(expected)).mean() < 2.5
        assert record.orientation == 1 and set(record.fields) == {1, 2}
    worse = Contents(make_pack(source, "--max-short-side", "96", "--quality", "30"))
    assert len(worse.records[0].file) < len(pack.records[0].file)
