"""verify-shards and seekless info, ls and extract, as a user runs them. tests/verify has the cases of damage."""

import json
import os
import shutil

import pytest
from PIL import Image

import seekless


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def damage(pack, picture):
    """Changes a byte of the record that holds this file."""
    data = picture.read_bytes()
    for shard in pack.glob("shard-*"):
        shard.write_bytes(shard.read_bytes().replace(data, data[:-1] + b"?"))


def test_a_sound_pack(run, pack_path, image_folder):
    assert "is OK: 101 samples in 1 shard" in run("verify-shards", pack_path).stdout
    report = json.loads(run("verify-shards", "--source", image_folder, pack_path, "--deep", "--json").stdout)
    assert (report["ok"], report["intact"], report["problems"]) == (True, 101, [])


def test_damage_is_named_then_given_up_then_restored(run, pack_copy, pack_path, image_folder):
    path = "class1/00006.jpg"
    id = sorted(files_in(image_folder)).index(path)
    damage(pack_copy, image_folder / path)
    for target in (pack_copy, pack_copy / "shard-00000.bin"):
        assert f"shard-00000.bin: sample {id} ({path})" in run("verify-shards", target, status=1).stdout
    [problem] = json.loads(run("verify-shards", pack_copy, "--json", status=1).stdout)["problems"]
    assert problem.items() >= {"kind": "sample", "file": "shard-00000.bin", "id": id, "path": path}.items()

    assert (
        f"Lost: shard-00000.bin: sample {id} ({path})" in run("verify-shards", pack_copy, "--repair", status=3).stdout
    )
    assert seekless.Pack(pack_copy).ids.tolist() == [other for other in range(101) if other != id]
    assert "1 sample that a repair gave up" in run("verify-shards", pack_copy).stdout
    assert run("seekless", "ls", pack_copy, "--left-out").stdout.startswith(f"{id}\t1\tclass1\t{path}\tlost")
    assert "has lost it" in run("verify-shards", pack_copy, "--source", image_folder, status=1).stdout

    run("verify-shards", pack_copy, "--repair", "--source", image_folder)
    next(pack_copy.glob("*.set-aside")).unlink()
    assert files_in(pack_copy) == files_in(pack_path)


def test_archives_and_several_sources(run, image_folder, make_image_folder, tmp_path):
    """The two sources have paths in common."""
    sources = [shutil.make_archive(tmp_path / "first", "tar", image_folder), make_image_folder(10, seed=1)]
    pack = tmp_path / "pack"
    run("pack-imagenet", *sources, pack, "--shard-size", "100KiB")
    original = files_in(pack)
    options = [word for source in sources for word in ("--source", source)]
    run("verify-shards", pack, *options)
    for name in ["manifest.json", "shard-00001.bin", *pack.glob("index-*")]:
        (pack / name).unlink()
    run("verify-shards", pack, "--repair", *options)
    assert files_in(pack) == original


def test_info(run, pack_path, image_folder):
    info = json.loads(run("seekless", "info", pack_path, "--json").stdout)
    assert (info["samples"], info["formats"], info["fast_path_share"]) == (101, {"jpeg": 101}, 1)
    assert dict(zip(info["classes"], info["class_samples"], strict=True)) == {
        folder.name: len(list(folder.iterdir())) for folder in image_folder.iterdir()
    }
    assert info["image_bytes"] == sum(map(len, files_in(image_folder).values()))
    assert "fewest 20 (class1), median 20, most 21 (class0)" in run("seekless", "info", pack_path).stdout


def test_ls(run, pack_path, image_folder):
    rows = [
        [id, int(path[5]), path[:6], path, "jpeg", *Image.open(image_folder / path).size, len(data)]
        for id, (path, data) in enumerate(sorted(files_in(image_folder).items()))
    ]
    assert run("seekless", "ls", pack_path).stdout.splitlines() == ["\t".join(map(str, row)) for row in rows]
    listed = json.loads(run("seekless", "ls", pack_path, "--json").stdout)
    assert [list(sample.values())[:8] for sample in listed] == rows


def test_extract_gives_back_the_folder_and_replaces_nothing(run, pack_path, image_folder, tmp_path):
    run("seekless", "extract", pack_path, tmp_path)
    assert files_in(tmp_path) == files_in(image_folder)
    (tmp_path / "class0/00000.jpg").write_text("mine")
    assert "class0/00000.jpg" in run("seekless", "extract", pack_path, tmp_path, status=3).stderr
    assert (tmp_path / "class0/00000.jpg").read_text() == "mine"


def test_odd_names_stay_text(run, make_pack, image_folder, tmp_path):
    name = b"cl\x1b[2Jass/a\tb\n\xff.jpg"
    picture = tmp_path / "source" / os.fsdecode(name)
    picture.parent.mkdir(parents=True)
    shutil.copy(image_folder / "class0/00000.jpg", picture)
    pack = make_pack(tmp_path / "source")
    run("seekless", "extract", pack, tmp_path / "out")
    assert files_in(tmp_path / "out") == files_in(tmp_path / "source")

    damage(pack, picture)
    assert json.loads(run("seekless", "ls", pack, "--json").stdout)[0]["path"] == {"hex": name.hex()}
    assert json.loads(run("verify-shards", pack, "--json", status=1).stdout)["problems"][0]["path"] == {
        "hex": name.hex()
    }
    for output in (run("seekless", "ls", pack).stdout, run("verify-shards", pack, status=1).stdout):
        assert r"cl\x1b[2jass/a\x09b\x0a\xff.jpg" in output.lower()


@pytest.mark.parametrize("command", [["verify-shards"], ["verify-shards", "--repair"], ["seekless", "info"]])
def test_bad_arguments(run, command, image_folder):
    run(*command, status=2)
    assert "nowhere" in run(*command, image_folder / "nowhere", status=1).stderr
    assert "not a pack" in run(*command, image_folder, status=1).stderr


def test_a_repair_removes_no_file_that_only_resembles_an_index(run, pack_copy):
    (mine := pack_copy / "index-backup-of-monday.bin").write_text("mine")
    (pack_copy / "manifest.json").unlink()
    run("verify-shards", pack_copy, "--repair")
    assert mine.read_text() == "mine"
