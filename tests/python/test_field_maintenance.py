"""The golden pack with fields: read, verified, repaired, described and extracted."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from packing import Contents, files_of, pictures, saved, write_file, write_folder
from PIL import Image

import seekless

GOLDEN = Path(__file__).parents[1] / "golden/fields"
MAKER = runpy.run_path(str(GOLDEN.parent / "make_fields.py"))
INPUTS = ["--labels", GOLDEN / "table.csv", "--coco", GOLDEN / "coco.json"]


@pytest.fixture
def fresh(make_pack):
    """The same pack by this build, whose zstd may compress otherwise."""
    return make_pack(GOLDEN / "source", *INPUTS, *MAKER["OPTIONS"])


def test_the_golden_pack_holds_its_values(run):
    pack, contents = seekless.Pack(GOLDEN / "pack"), Contents(GOLDEN / "pack")
    assert {field.kind for field in pack.fields.values()} == set(
        ["int", "float", "tags", "text", "json", "array", "mask", "image", "boxes"]
    )
    assert pack.labels.tolist() == [0, 0, 1, 1] and pack.column("age").tolist() == [-1, 0, 1, 2]
    for sample in pack:
        expected, by_spec = MAKER["values"](sample.id), contents.values[sample.path]
        np.testing.assert_equal(dict(sample.fields), expected)
        for name in ("age", "mask", "y", "caption", "meta", "vector", "deep"):
            np.testing.assert_equal(by_spec[name], expected[name])
        assert by_spec["small"].file == (GOLDEN / f"source/small/{sample.id}.png").read_bytes()
        assert by_spec["tags"] == ["odd", "some"][1 - sample.id % 2 :]
        assert by_spec["boxes"] == [(sample.id, 2, sample.id + 3.5, 6, 2, sample.id % 2)]
    run("verify-shards", pack.path, "--deep", "--source", GOLDEN / "source")
    run("verify-shards", pack.path / "shard-00000.bin", "--deep", "--source", GOLDEN / "source")


def test_info_lists_the_fields(run):
    fields = json.loads(run("seekless", "info", GOLDEN / "pack", "--json").stdout)["fields"]
    assert fields[6] == {"name": "vector", "kind": "array", "dtype": "int16", "shape": [2, 3], "names": []} | {
        "from": "vectors/*.npy"
    }
    assert "tags: tags, 2 names (odd, some), from tags" in run("seekless", "info", GOLDEN / "pack").stdout


def test_verify_notices_changed_and_missing_files_of_fields(run, tmp_path):
    source = shutil.copytree(GOLDEN / "source", tmp_path / "source")
    (source / "masks/1.png").write_bytes(saved(np.zeros((66, 132), np.uint8)))
    (source / "objects/2.txt").unlink()
    (source / "objects/0.txt").unlink()  # it was empty
    result = run("verify-shards", GOLDEN / "pack", "--source", source, "--json", status=1)
    assert {problem["path"]: problem["cause"] for problem in json.loads(result.stdout)["problems"]} == {
        "images/1.jpg": "the source's file for its field mask has other bytes",
        "images/2.jpg": "the file of its field objects is not in the source",
    }


def test_a_repair_restores_fields_from_the_source(run, fresh, tmp_path):
    before = files_of(fresh)
    for shard in fresh.glob("shard-*"):
        shard.write_bytes(shard.read_bytes().replace(b'{"n": [2,', b'{"n": [3,'))
    assert "images/2.jpg" in run("verify-shards", fresh, status=1).stdout
    repair = ["verify-shards", fresh, "--repair", "--source", GOLDEN / "source"]
    assert "--labels" in run(*repair, status=2).stderr and "--coco" in run(*repair, *INPUTS[:2], status=2).stderr
    table = (GOLDEN / "table.csv").read_text("utf-8")
    other_tags = write_file(tmp_path / "tags.csv", table.replace("odd", "uneven"))
    assert 'the tag "uneven" is not among' in run(*repair, "--labels", other_tags, *INPUTS[2:], status=1).stderr
    other_age = write_file(tmp_path / "age.csv", table.replace("2.jpg,1,", "2.jpg,9,"))
    assert "a field has changed" in run(*repair, "--labels", other_age, *INPUTS[2:], status=3).stdout
    assert seekless.Pack(fresh).column("age").tolist() == [-1, 0, 2]
    run(*repair, *INPUTS)
    next(fresh.glob("*.set-aside")).unlink()
    assert files_of(fresh) == before


def test_a_repair_reads_the_source_as_the_converter_did(run, make_pack, tmp_path):
    texts = {"a.txt": b"0 .5 .5 .2 .2 .9", "a.caption": b"caf\xe9"}
    source = write_folder(tmp_path / "val", pictures("a.jpg") | texts)
    tags = ["--field=t:tags", "--labels"]
    train = make_pack(source, *tags, write_file(tmp_path / "train.csv", "image,t\na.jpg,fog|thé\n"))
    table = write_file(tmp_path / "val.csv", b"image,t\nval/a.jpg,th\xe9\n")
    reading = ["--encoding", "cp1252", "--yolo", "prediction"]
    fields = ["--field=b:boxes=*.txt", "--field=c:text=*.caption"]
    pack = make_pack(source, *tags, table, *fields, *reading, "--classes", train)
    before = files_of(pack)
    shard = pack / "shard-00000.bin"
    shard.write_bytes(shard.read_bytes().replace(b"caf\xc3", b"cof\xc3"))
    repair = ["verify-shards", pack, "--repair", "--source", source, "--labels", table]
    assert "--encoding" in run(*repair, status=1).stderr and "--yolo" in run(*repair, *reading[:2], status=1).stderr
    run(*repair, *reading)
    assert files_of(pack).items() >= before.items()


def test_the_shards_alone_give_the_columns_back(run, fresh):
    before = files_of(fresh)
    for file in [fresh / "manifest.json", *fresh.glob("index-*")]:
        file.unlink()
    run("verify-shards", fresh, "--repair")
    assert files_of(fresh) == before


def test_what_is_extracted_packs_again(run, make_pack, tmp_path):
    folder = tmp_path / "extracted"
    run("seekless", "extract", GOLDEN / "pack", folder)
    for name in ("masks/3.png", "deep/3.png"):
        assert np.array_equal(Image.open(folder / name), Image.open(GOLDEN / "source" / name))
    assert np.array_equal(np.load(folder / "vectors/3.npy"), MAKER["values"](3)["vector"])
    table = write_file(tmp_path / "all.jsonl", b"".join(file.read_bytes() for file in folder.glob("fields-*.jsonl")))
    rows = {row["image"]: row for row in map(json.loads, table.read_bytes().splitlines())}
    assert rows["images/3.jpg"]["y"] == [0.75, -1]
    assert rows["images/3.jpg"]["boxes"] == [{"box": [3, 2, 6.5, 6], "label": 2, "iscrowd": 1}]
    options = [option for option in MAKER["OPTIONS"] if "y:float" not in option]
    again = seekless.Pack(make_pack(folder, "--labels", table, *options))
    assert again.labels.tolist() == [0, 0, 1, 1] and len(again.fields) == 9
    for sample in again:
        np.testing.assert_equal(dict(sample.fields), {name: MAKER["values"](sample.id)[name] for name in again.fields})
