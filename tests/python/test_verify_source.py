"""verify-shards --source is the check before deleting the originals, so it names all that the pack lacks of them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from packing import Contents, files_of, picture, pictures, saved, tar_bytes, write_file, write_folder

GOLDEN = Path(__file__).parents[1] / "golden/0.2.0"
GOOD = pictures("cat/1.jpg", "dog/2.jpg")
UNPACKABLE = {
    "cat/phone.heic": b"\0\0\0\x18ftypheic" + bytes(100),
    "dog/x.JP2": picture("x", format="JPEG2000"),
    ".22 rifle/y.png": picture("y", format="PNG"),
    "dog/cut.jpg": picture("cut")[:-200],
}


@pytest.fixture
def findings(run):
    def findings(pack, source, status=3):
        report = json.loads(run("verify-shards", pack, "--source", source, "--json", status=status).stdout)
        said = run("verify-shards", pack, "--source", source, status=status).stdout
        assert report["ok"] == (status == 0) == ("is OK" in said)
        assert all(problem["path"] in said for problem in report["problems"])
        return {problem["path"]: problem["kind"] for problem in report["problems"]}

    return findings


@pytest.mark.parametrize("form", ["folder", "tar"])
def test_images_that_cannot_be_packed_are_left_out_and_named(tmp_path, make_pack, findings, run, form):
    files = GOOD | UNPACKABLE | {".git/logo.png": picture("logo"), "cat/._1.jpg": b"", "README.md": b"text"}
    source = write_folder(tmp_path, files) if form == "folder" else write_file(tmp_path / "a.tar", tar_bytes(files))
    pack = make_pack(source, status=3)
    assert Contents(pack).left_out.keys() == UNPACKABLE.keys() and Contents(pack).classes == ["cat", "dog"]
    assert findings(pack, source) == dict.fromkeys(UNPACKABLE, "left_out")

    original = files_of(pack)
    for path in list(pack.glob("*.bin")):
        path.unlink()
    run("verify-shards", pack, "--repair", "--source", source)
    assert files_of(pack) == original


def test_images_of_which_the_pack_has_no_trace(tmp_path, make_pack, findings, run):
    pack = make_pack(write_folder(tmp_path, GOOD | {"README": b"text"}))
    assert findings(pack, tmp_path, status=0) == {}
    said = run("verify-shards", pack, "--source", tmp_path).stdout
    assert "It matches the source" in said and "1 file that the pack does not hold" in said
    more = pictures("cat/IMG_7", "cat/8.jpg_large", "cat/9.avif") | {"more.tar": tar_bytes(GOOD), "more.h5": b""}
    assert findings(pack, write_folder(tmp_path, more)) == dict.fromkeys(more, "left_out")
    assert findings(pack, write_folder(tmp_path, pictures("cat/new.jpg")), status=1)["cat/new.jpg"] == "source"


def test_images_that_the_options_pass_over(tmp_path, make_pack, findings):
    mask = saved(np.zeros((12, 16), np.uint8))
    source = write_folder(
        tmp_path, pictures("in/1.jpg", "in/2.jpg", "other/3.jpg") | {"m/1.png": mask, "m/4.png": mask}
    )
    pack = make_pack(source, "--images=in/*.jpg", "--field=m:mask=m/*.png", status=3)
    assert findings(pack, source) == dict.fromkeys(["in/2.jpg", "other/3.jpg", "m/4.png"], "left_out")


def test_further_images_of_a_webdataset(tmp_path, make_pack, findings):
    members = pictures("a.jpg", "a.depth.png") | {"a.cls": b"0"}
    source = write_file(tmp_path / "a.tar", tar_bytes(members))
    assert findings(make_pack(source), source) == {"a.depth.png": "left_out"}


def test_downscaled_images_are_altered_and_recoded_ones_are_counted(tmp_path, make_pack, findings, run):
    files = {"a/large.jpg": picture("1", (300, 200)), "a/web.jpg": picture("2", progressive=True)}
    source = write_folder(tmp_path, files | {"a/plain.png": picture("3", format="PNG")})
    assert findings(make_pack(source, "--max-short-side", 20), source) == {"a/large.jpg": "altered"}
    said = run("verify-shards", make_pack(source, "--tile", "--rewrite-jpegs"), "--source", source).stdout
    assert "2 recoded images" in said and "matches" not in said


def test_tiles_that_the_second_release_cut_with_a_loss(tmp_path, findings, run):
    lossy = {"plain/bad.png": "left_out", "rich/alpha.png": "altered", "rich/deep.png": "altered"}
    assert findings(GOLDEN / "tiles.pack", GOLDEN / "source") == lossy
    pack = shutil.copytree(GOLDEN / "tiles.pack", tmp_path / "pack")
    shard = pack / "shard-00000.bin"
    shard.write_bytes(shard.read_bytes().replace(b"SKLTILES", bytes(8)))
    run("verify-shards", pack, "--repair", "--source", GOLDEN / "source")
    assert files_of(pack) == files_of(GOLDEN / "tiles.pack")


@pytest.mark.parametrize(("name", "lost", "status"), [("holes.pack", 0, 3), ("repaired.pack", 13, 1)])
def test_packs_of_the_first_release(findings, name, lost, status):
    kinds = list(findings(GOLDEN.parent / "0.1.0" / name, GOLDEN.parent / "source", status).values())
    assert sorted(kinds) == ["left_out"] * 7 + ["source"] * lost


@pytest.mark.parametrize("place", ["path", "header", "header, without a table"])
def test_a_repair_sets_aside_an_image_that_it_gives_up(tmp_path, make_pack, run, place):
    files = {f"cat/{number}.png": picture(str(number), format="PNG") for number in range(4)}
    pack = make_pack(write_folder(tmp_path, files), "--keep-order")
    shard = bytearray((pack / "shard-00000.bin").read_bytes())
    shard[shard.index(b"cat/1.png") + (2 if place == "path" else -30)] ^= 1
    if "table" in place:
        del shard[shard.rindex(b"RECS") :]
        next(pack.glob("index-*")).unlink()
    write_file(pack / "shard-00000.bin", shard)
    assert "set-aside" in run("verify-shards", pack, "--repair", status=3).stdout
    [aside] = pack.glob("*.set-aside")
    assert [path for path, file in files.items() if file in aside.read_bytes()] == ["cat/1.png"]
    run("verify-shards", pack)
