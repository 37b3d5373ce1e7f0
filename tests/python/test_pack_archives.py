"""pack-imagenet on archives."""

import gzip
import json
import os
import tarfile

import pytest
from packing import Contents, files_of, picture, pictures, tar_bytes, write_file, write_folder, zip_bytes

CLASSES = ["ant", "bee", "café"]
DATASET = {**pictures(*(f"{name}/{number}.jpg" for name in CLASSES for number in (3, 1, 2))), "cow/": b""}


def class_tars(inner_folder=False):
    return {
        f"{name}.tar": tar_bytes(
            {path if inner_folder else path.split("/")[1]: DATASET[path] for path in DATASET if path.startswith(name)}
            if name in CLASSES
            else {}
        )
        for name in ["café", "cow", "ant", "bee"]
    }


ARCHIVES = {
    "plain.tar": lambda: tar_bytes(DATASET),
    "dot.tar": lambda: tar_bytes({"/": b"", **DATASET}, prefix="./"),
    "wrapped.tar.gz": lambda: tar_bytes(DATASET, "w:gz", prefix="data/train/"),
    "plain.tar.xz": lambda: tar_bytes(DATASET, "w:xz"),
    "joined.tar": lambda: tar_bytes(list(DATASET.items())[:4]) + tar_bytes(list(DATASET.items())[4:]),
    "members.tgz": lambda: gzip.compress(tar_bytes(DATASET)[:999]) + gzip.compress(tar_bytes(DATASET)[999:]) + bytes(9),
    "gzip_inside.tar": lambda: tar_bytes({"set.tar.gz": tar_bytes(DATASET, "w:gz")}),
    "plain.zip": lambda: zip_bytes(DATASET),
    "mac.zip": lambda: zip_bytes({**{f"set/{k}": v for k, v in DATASET.items()}, "__MACOSX/set/ant/._1.jpg": b"x"}),
    "official.tar": lambda: tar_bytes(class_tars()),
    "tars_with_folders.zip": lambda: zip_bytes(class_tars(inner_folder=True), prefix="train/"),
    "zip_inside.tar": lambda: tar_bytes({"set.zip": zip_bytes(DATASET)}),
}


@pytest.fixture(scope="module")
def expected(tmp_path_factory, make_pack):
    pack = Contents(make_pack(write_folder(tmp_path_factory.mktemp("dataset"), DATASET)))
    assert pack.classes == [*CLASSES, "cow"] and len(pack.samples) == 9
    return pack.classes, pack.samples


@pytest.mark.parametrize("name", ARCHIVES)
def test_archive_gives_the_samples_of_its_folder(tmp_path, run, expected, name):
    source = write_file(tmp_path / name, ARCHIVES[name]())
    run("pack-imagenet", source, tmp_path / "pack", "--shard-size", "4KiB", env={**os.environ, "LC_ALL": "C"})
    pack = Contents(tmp_path / "pack")
    assert (pack.classes, pack.samples) == expected


def test_folder_of_class_tars(tmp_path, make_pack, expected):
    pack = Contents(make_pack(write_folder(tmp_path, class_tars())))
    assert (pack.classes, pack.samples) == expected


def test_folder_inside_an_archive(tmp_path, run, expected):
    files = {**{f"all/train/{path}": content for path, content in DATASET.items()}, **pictures("all/val/ant/9.jpg")}
    archive = write_file(tmp_path / "all.zip", zip_bytes(files))
    run("pack-imagenet", archive / "all/train", tmp_path / "train")
    pack = Contents(tmp_path / "train")
    assert (pack.classes, pack.samples) == expected
    assert "looks like a split" in run("pack-imagenet", archive, tmp_path / "both", status=1).stderr
    assert "no images" in run("pack-imagenet", archive / "all/tset", tmp_path / "none", status=1).stderr


def test_order_in_the_archive_changes_no_byte(tmp_path, make_pack):
    forwards = write_file(tmp_path / "forwards.tar", tar_bytes(DATASET))
    backwards = write_file(tmp_path / "backwards.tar", tar_bytes(reversed(DATASET.items())))
    for options in ([], ["--keep-order"]):
        packs = [make_pack(source, "--shard-size", "8KiB", *options) for source in (forwards, backwards)]
        assert files_of(packs[0]) == files_of(packs[1])


def test_archive_of_one_flat_folder_has_no_labels(tmp_path, make_pack):
    source = write_file(tmp_path / "test.tar", tar_bytes(pictures("1.jpg", "2.jpg"), prefix="test/"))
    assert Contents(make_pack(source)).labels == {"1.jpg": -1, "2.jpg": -1}


def test_webdataset(tmp_path, run):
    first = {"a.cls": b"2", "a.jpg": picture("a"), "a.json": b"{}", "x/b.input.jpg": picture("b"), "x/b.cls": b"0\n"}
    second = {**pictures("c.jpg", "d.jpg", "e.jpg"), "c.cls": b"10", "d.cls": b"cat", "f.cls": b"1"}
    shards = write_folder(tmp_path / "shards", {"0.tar": tar_bytes(first), "1.tar": tar_bytes(second)})
    result = run("pack-imagenet", shards / "0.tar", shards / "1.tar", tmp_path / "pack", "--json", status=3)
    pack = Contents(tmp_path / "pack")
    assert pack.labels == {"a.jpg": 2, "x/b.input.jpg": 0, "c.jpg": 10} and len(pack.classes) == 11
    assert set(pack.left_out) == {"d.jpg", "e.jpg"} and json.loads(result.stdout)["labels_without_image"] == 1
    run("pack-imagenet", shards, tmp_path / "from_folder", status=3)
    assert Contents(tmp_path / "from_folder").labels == {"0/a.jpg": 2, "0/x/b.input.jpg": 0, "1/c.jpg": 10}


def test_links_in_a_tar_take_the_class_of_their_place(tmp_path, make_pack):
    folder = write_folder(tmp_path / "set", pictures("a/1.jpg", "b/2.jpg"))
    os.link(folder / "a/1.jpg", folder / "b/hard.jpg")
    (folder / "a/soft.jpg").symlink_to("../b/hard.jpg")
    (folder / "b/z.jpg").symlink_to("../../missing.jpg")
    with tarfile.open(tmp_path / "set.tar", "w") as tar:
        tar.add(folder, "set")
    pack = Contents(make_pack(tmp_path / "set.tar", status=3))
    assert pack.samples == Contents(make_pack(folder, status=3)).samples
    assert len(pack.samples) == 4 and list(pack.left_out) == ["b/z.jpg"]


def test_repeated_name_counts_as_on_extraction_and_paths_stay_inside(tmp_path, make_pack):
    entries = [("a/1.jpg", picture("old")), ("../../b/2.jpg", picture("2")), ("/a/1.jpg", picture("new"))]
    pack = Contents(make_pack(write_file(tmp_path / "set.tar", tar_bytes(entries)), status=3))
    assert pack.samples == [(0, "a/1.jpg", 0, picture("new")), (1, "b/2.jpg", 1, picture("2"))]


@pytest.mark.parametrize("extra", [0, 100, 700])
def test_tar_that_is_cut_short_keeps_what_came_before_and_says_so(tmp_path, run, extra):
    whole = write_file(tmp_path / "set.tar", tar_bytes(pictures("a/1.jpg", "b/2.jpg", "b/3.jpg")))
    with tarfile.open(whole) as tar:
        end = tar.getmembers()[2].offset + extra
    os.truncate(whole, end)
    result = run("pack-imagenet", whole, tmp_path / "pack", status=3)
    assert Contents(tmp_path / "pack").labels == {"a/1.jpg": 0, "b/2.jpg": 1}
    assert "set.tar: the archive is damaged or cut short" in result.stderr


def test_unfinished_download_is_not_taken_for_a_whole_tar(tmp_path, make_pack):
    source = write_file(tmp_path / "set.tar", tar_bytes(DATASET))
    os.truncate(source, 2 << 20)
    assert "unfinished download" in Contents(make_pack(source, status=3)).left_out["set.tar"]


def test_archives_whose_classes_may_be_misread_are_refused(tmp_path, run):
    parts = write_folder(tmp_path / "parts", {f"part{number}.tar": tar_bytes(DATASET) for number in (1, 2)})
    assert '"part1" and "part2" become classes' in run("pack-imagenet", parts, tmp_path / "first", status=1).stderr
    tars = [write_file(tmp_path / f"{name}.tar", tar_bytes(pictures(f"{name}/day/1.jpg"))) for name in ("cat", "dog")]
    assert '"cat" and "dog", are dropped' in run("pack-imagenet", *tars, tmp_path / "second").stderr


def test_dotted_names_keep_their_own_cls_files(tmp_path, make_pack):
    files = {**pictures("cam.0.jpg", "cam.1.jpg"), "cam.0.cls": b"0", "cam.1.cls": b"1"}
    assert Contents(make_pack(write_folder(tmp_path, files))).labels == {"cam.0.jpg": 0, "cam.1.jpg": 1}


def test_gzip_damage_is_found_though_every_image_decodes(tmp_path, make_pack):
    whole = gzip.compress(tar_bytes(DATASET), compresslevel=0)
    damaged = {"gzip's check": whole.replace(b"JFIF\0\1\1", b"JFIF\0\1\2", 1), "cut short": whole[:-3]}
    for cause, content in damaged.items():
        pack = Contents(make_pack(write_file(tmp_path / "set.tgz", content), status=3))
        assert cause in pack.left_out["set.tgz"] and len(pack.samples) == 9


@pytest.mark.parametrize("offset", [0, 300])
def test_damaged_zip_entry_costs_only_itself(tmp_path, make_pack, offset):
    archive = bytearray(zip_bytes(pictures("a/1.jpg", "a/2.jpg", "b/3.jpg")))
    archive[archive.index(b"a/2.jpg") + len("a/2.jpg") + offset] ^= 0x07
    pack = Contents(make_pack(write_file(tmp_path / "set.zip", archive), status=3))
    assert pack.labels == {"a/1.jpg": 0, "b/3.jpg": 1} and list(pack.left_out) == ["a/2.jpg"]


def test_damaged_and_too_deeply_nested_archives_cost_only_themselves(tmp_path, make_pack):
    deep = tar_bytes({"2.tar": tar_bytes({"3.tar": tar_bytes(pictures("1.jpg")), **pictures("2.jpg")})})
    files = {"a.tar": deep, "b.tar": b"no archive" * 100, "c.tar": tar_bytes(pictures("3.jpg"))}
    pack = Contents(make_pack(write_file(tmp_path / "set.tar", tar_bytes(files)), status=3))
    assert pack.labels == {"a/2/2.jpg": 0, "c/3.jpg": 2}
    assert "nested more than 3 deep" in pack.left_out["a/2/3.tar"] and "not a tar" in pack.left_out["b.tar"]


def test_entry_over_the_size_limit_is_refused_unread(tmp_path, make_pack):
    entry = tarfile.TarInfo("a/huge.jpg")
    entry.size = 600 << 20
    with open(tmp_path / "set.tar", "wb") as file:
        file.write(entry.tobuf())
        file.seek(entry.size, os.SEEK_CUR)
        file.write(tar_bytes(pictures("b/1.jpg")))
    pack = Contents(make_pack(tmp_path / "set.tar", status=3))
    assert pack.labels == {"b/1.jpg": 1} and "512 MiB" in pack.left_out["a/huge.jpg"]
