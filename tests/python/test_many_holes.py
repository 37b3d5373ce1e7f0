"""Packs with many holes, and the reports on them."""

import json
import shutil

import pytest
import xxhash
from packing import Contents, files_of, picture, write_file, write_folder

import seekless

IMAGES = 1500
LABELLED = range(0, IMAGES, 5)


def name(number):
    return f"{number:04}.png"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    image = picture("any", (4, 4), "PNG")
    return write_folder(tmp_path_factory.mktemp("source"), {name(number): image for number in range(IMAGES)})


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    rows = "".join(f"{name(number)},{number % 2}\n" for number in LABELLED)
    return ["--shard-size", "40KiB", "--labels", write_file(tmp_path_factory.mktemp("labels") / "labels.csv", rows)]


@pytest.fixture
def pack(make_pack, source, options):
    return make_pack(source, *options, status=3)


def test_holes_leave_the_manifest_and_every_command_still_has_them(tmp_path, run, source, options):
    pack = tmp_path / "pack"
    result = run("pack-imagenet", source, pack, *options, "--json", status=3)
    absent = [number for number in range(IMAGES) if number not in LABELLED]
    assert [file["id"] for file in json.loads(result.stdout)["left_out"]] == absent
    assert len(result.stderr.splitlines()) < 20 and "and 1,195 more with this cause" in result.stderr
    assert (pack / "manifest.json").stat().st_size < 4096
    assert list(Contents(pack).left_out) == list(map(name, absent))

    listed = json.loads(run("seekless", "ls", pack, "--left-out", "--json").stdout)
    assert [(file["id"], file["path"]) for file in listed] == [(number, name(number)) for number in absent]
    assert json.loads(run("seekless", "info", pack, "--json").stdout)["rejected"] == len(absent)
    assert json.loads(run("verify-shards", pack, "--source", source, "--json", status=3).stdout)["rejected"] == len(
        absent
    )
    assert list(seekless.Pack(pack).ids) == list(LABELLED)
    with pytest.raises(LookupError, match=r"1499\.png was left out: the label file gives it no label"):
        seekless.Pack(pack)[1499]


def test_opening_reads_no_hole_and_verifying_reads_them_all(run, pack):
    original = files_of(pack)
    (index,) = pack.glob("index-*")
    index.write_bytes(original[index.name][:-9] + b"\xff" * 9)
    assert len(seekless.Pack(pack)) == len(LABELLED)
    assert index.name in run("seekless", "ls", pack, "--left-out", status=1).stderr
    assert index.name in run("verify-shards", pack, status=1).stdout
    run("verify-shards", pack, "--repair")
    assert files_of(pack) == original


def test_lost_shards_get_their_own_holes_back(run, source, pack):
    original = files_of(pack)
    for shard in ("shard-00001.bin", "shard-00003.bin"):
        (pack / shard).unlink()
    run("verify-shards", pack, "--repair", "--source", source)
    assert files_of(pack) == original


def test_repair_that_loses_most_of_a_pack_is_told_briefly_and_can_be_undone(tmp_path, run, make_pack, source):
    pack = make_pack(source, "--shard-size", "40KiB")
    original = files_of(pack)
    for shard in sorted(pack.glob("shard-*"))[1:]:
        shard.unlink()
    problems = json.loads(run("verify-shards", pack, "--json", status=1).stdout)["problems"]
    lost = {problem["id"] for problem in problems if problem["kind"] == "sample"}
    assert len(lost) > 1000
    for command, status in [
        (["verify-shards", pack], 1),
        (["seekless", "extract", pack, tmp_path / "out"], 3),
        (["verify-shards", pack, "--repair"], 3),
    ]:
        result = run(*command, "--quiet", status=status)
        said = result.stdout + result.stderr
        assert len(said.splitlines()) < 40 and f"and {len(lost) - 5:,} more with this cause" in said
    assert Contents(pack).manifest["indexed_holes"] == len(lost)
    assert set(seekless.Pack(pack).ids) == set(range(IMAGES)) - lost
    assert json.loads(run("verify-shards", pack, "--json").stdout)["lost"] == len(lost)
    assert json.loads(run("verify-shards", pack, "--repair", "--source", source, "--json").stdout)["repair"][
        "restored"
    ] == len(lost)
    assert files_of(pack) == original


def write_manifest(pack, manifest):
    text = json.dumps(manifest, indent=2).encode()[49:] + b"\n"
    (pack / "manifest.json").write_bytes(b'{\n  "checksum": "' + xxhash.xxh3_128_hexdigest(text).encode() + text)


def test_count_of_holes_is_not_believed_beyond_what_the_index_can_hold(pack):
    manifest = Contents(pack).manifest
    write_manifest(pack, manifest | {"id_count": 2**31 - 1, "indexed_holes": 2**31 - 1 - len(LABELLED)})
    with pytest.raises(seekless.CorruptDataError, match="count of holes"):
        seekless.Pack(pack)


@pytest.mark.parametrize("form", ["listed", "indexed"])
def test_either_form_opens_and_a_repair_writes_the_indexed_one(tmp_path, run, request, form):
    """The first release wrote listed-holes.pack."""
    golden = request.config.rootpath / "tests/golden" / f"{form}-holes.pack"
    pack = shutil.copytree(golden, tmp_path / "pack")
    assert ("left_out" in Contents(pack).manifest) == (form == "listed")
    assert len(run("seekless", "ls", pack, "--left-out").stdout.splitlines()) == 1001
    next(pack.glob("index-*")).unlink()
    run("verify-shards", pack, "--repair")
    assert files_of(pack) == files_of(golden.with_name("indexed-holes.pack")) and seekless.Pack(pack)[0].path == "0.png"
