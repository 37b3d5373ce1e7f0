"""pack-imagenet on WebDatasets, and on archives that only resemble them."""

import io
import itertools
import json
import random
import shutil
import tarfile

import pytest
from packing import Contents, files_of, picture, pictures, tar_bytes, write_file, write_folder


@pytest.fixture
def pack_members(tmp_path, run):
    """pack_members([(name, bytes), ...]): the pack of such a tar, and the notes."""

    def pack(members, *options, status=0):
        source = write_file(tmp_path / "set.tar", tar_bytes(members))
        result = run("pack-imagenet", source, tmp_path / "pack", "--json", "--force", *options, status=status)
        return Contents(tmp_path / "pack"), json.loads(result.stdout)["notes"]

    return pack


def members_of(keys, *suffixes):
    """The label of a sample is its number, and each of its images is picture(f"{number}.{suffix}")."""
    return [
        (f"{key}.{suffix}", b"%d" % number if "cls" in suffix else picture(f"{number}.{suffix}"))
        for number, key in enumerate(keys)
        for suffix in suffixes
    ]


def files_by_label(pack):
    return sorted((label, file) for _, _, label, file in pack.samples)


def webdataset_samples(tar):
    """By WebDataset's own definition: the adjacent members that agree up to the first dot of the base name."""
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        parts = [(member.name.partition("."), archive.extractfile(member).read()) for member in archive]
    for _, sample in itertools.groupby(parts, key=lambda part: part[0][0]):
        yield {name[2]: content for name, content in sample}


@pytest.mark.parametrize("seed", range(8))
def test_samples_are_those_of_the_definition(pack_members, seed):
    draw = random.Random(seed)
    image, label = draw.choice(["jpg", "input.jpg", "webp"]), draw.choice(["cls", "cls2", "output.cls"])
    suffixes = [image, label, *draw.sample(["json", "txt", "mask.png", "depth.png"], draw.randrange(4))]
    draw.shuffle(suffixes)
    keys = [key for key, _ in itertools.groupby(draw.choices(["a", "b", "x/a", "x/c", "d"], k=20))]
    members = members_of(keys, *suffixes)
    wanted = [(int(sample[label]), sample[image]) for sample in webdataset_samples(tar_bytes(members))]
    pack, notes = pack_members(members)
    assert files_by_label(pack) == wanted and len(pack.labels) == len(keys)
    ignored = [note for note in notes if "are ignored" in note]
    assert len(ignored) == (len(suffixes) > 2)
    assert all(f"{len(keys)} .{suffix}" in ignored[0] for suffix in set(suffixes) - {image, label})


def test_key_that_comes_again_at_once_is_another_sample_and_can_be_restored(tmp_path, run, pack_members):
    pack, _ = pack_members(members_of("aaa", "cls", "jpg"))
    assert pack.labels == {"a.jpg": 0, "a.copy2.jpg": 1, "a.copy3.jpg": 2}
    (tmp_path / "pack/shard-00000.bin").unlink()
    run("verify-shards", tmp_path / "pack", "--repair", "--source", tmp_path / "set.tar")
    run("verify-shards", tmp_path / "pack", "--source", tmp_path / "set.tar")
    assert Contents(tmp_path / "pack").samples == pack.samples


def test_recurring_key_borrows_no_label(pack_members):
    pack, _ = pack_members([*members_of("ab", "jpg", "cls"), ("a.jpg", picture("bare"))], status=3)
    assert pack.labels == {"a.jpg": 0, "b.jpg": 1} and list(pack.left_out) == ["a.copy2.jpg"]


@pytest.mark.parametrize("suffixes", [("jpg", "json", "txt"), ("jpg", "mask.png"), ("json", "png", "jpg")])
def test_webdataset_without_labels(pack_members, suffixes):
    pack, _ = pack_members(members_of("abca", *suffixes))
    assert files_by_label(pack) == sorted((-1, picture(f"{number}.jpg")) for number in range(4))


def test_input_and_output_are_one_sample(pack_members):
    assert set(pack_members(members_of("ab", "input.png", "output.png"))[0].labels) == {"a.input.png", "b.input.png"}


def test_extracted_webdataset_and_a_tar_of_it_in_any_order(tmp_path, make_pack, pack_members):
    members = members_of("abc", "jpg", "seg.png", "cls", "json")
    wanted = {"a.jpg": 0, "b.jpg": 1, "c.jpg": 2}
    assert Contents(make_pack(write_folder(tmp_path / "set", dict(members)))).labels == wanted
    random.Random(0).shuffle(members)
    assert pack_members(members)[0].labels == wanted


@pytest.mark.parametrize(
    "names",
    [
        ["cat.0.jpg", "cat.1.jpg", "dog.0.jpg", "dog.1.jpg"],
        [
            "a_jpg.rf.e1.jpg",
            "a_jpg.rf.e1.txt",
            "a_jpg.rf.f2.jpg",
            "b_jpg.rf.c3.jpg",
            "b_jpg.rf.c3.txt",
            "b_jpg.rf.d4.jpg",
        ],
        ["a.back.jpg", "a.front.jpg", "b.back.jpg", "b.front.jpg"],
        ["cat/1.jpg", "cat/1.flipped.jpg", "dog/2.jpg", "dog/2.flipped.jpg"],
        ["ok/1.json", "ok/1.left.jpg", "ok/1.right.jpg", "sick/2.json", "sick/2.left.jpg", "sick/2.right.jpg"],
    ],
)
def test_dots_in_names_cost_no_image(pack_members, names):
    assert set(pack_members(pictures(*names))[0].labels) == {name for name in names if name.endswith(".jpg")}


def test_label_of_minus_one(pack_members):
    test_split = {**pictures("a.jpg"), "a.cls": b"-1", **pictures("b.jpg"), "b.cls": b"-1\n"}
    pack, _ = pack_members(test_split)
    assert (pack.labels, pack.classes) == ({"a.jpg": -1, "b.jpg": -1}, [])
    pack, notes = pack_members({**test_split, "b.cls": b"0"})
    assert pack.labels == {"a.jpg": -1, "b.jpg": 0} and "label -1 (1 of them)" in notes[0]


def test_several_class_members(pack_members):
    pack, notes = pack_members({"a.cls2": b"5", "a.cls": b"0", **pictures("a.jpg")})
    assert pack.labels == {"a.jpg": 0} and "1 .cls2" in notes[0]
    pack, _ = pack_members(
        [*members_of("a", "jpg", "cls"), *members_of("bc", "jpg", "coarse.cls", "fine.cls")], status=3
    )
    assert "several .cls files" in pack.left_out["b.jpg"]


@pytest.mark.parametrize("names", [["cat.a", "cat.b", "cat.c"], ["x.rf.a", "y.rf.b", "y.rf.c"]])
def test_image_takes_no_label_from_one_that_is_missing(pack_members, names):
    labelled, bare, missing = names
    members = {
        **pictures(f"{labelled}.jpg"),
        f"{labelled}.cls": b"0",
        **pictures(f"{bare}.jpg"),
        f"{missing}.cls": b"5",
    }
    assert pack_members(members, status=3)[0].labels == {f"{labelled}.jpg": 0}


def test_members_that_were_appended_correct_the_earlier_ones(pack_members):
    pack, notes = pack_members([*members_of("ab", "jpg", "cls"), ("a.cls", b"1")])
    assert pack.labels == {"a.jpg": 1, "b.jpg": 1} and "only its last file" in notes[0]
    assert pack_members(2 * (members_of("ab", "jpg") + members_of("ab", "cls")))[0].labels == {"a.jpg": 0, "b.jpg": 1}


def test_label_file_chooses_among_the_images_of_a_sample(tmp_path, pack_members):
    labels = write_file(tmp_path / "labels.csv", "a.png,0\nb.png,1\n")
    pack, _ = pack_members(members_of("ab", "jpg", "png", "txt"), "--labels", labels, status=3)
    assert files_by_label(pack) == [(0, picture("0.png")), (1, picture("1.png"))]


@pytest.mark.parametrize("name", ["recurring", "masks"])
def test_pack_that_the_first_release_grouped_otherwise_can_be_restored(tmp_path, run, request, name):
    golden = request.config.rootpath / "tests/golden/webdataset"
    pack = shutil.copytree(golden / f"{name}.pack", tmp_path / "pack")
    (pack / "shard-00000.bin").unlink()
    run("verify-shards", pack, "--repair", "--source", golden / f"{name}.tgz")
    assert files_of(pack) == files_of(golden / f"{name}.pack")


def test_shards_without_labels_do_not_become_classes_in_silence(tmp_path, run):
    shards = {f"{number:05}.tar": tar_bytes(members_of("ab", "jpg", "txt")) for number in range(2)}
    result = run("pack-imagenet", write_folder(tmp_path / "shards", shards), tmp_path / "pack", "-q", status=1)
    assert 'such as "00000", become the classes' in result.stderr and "--images '*.*'" in result.stderr
    run("pack-imagenet", tmp_path / "shards", tmp_path / "pack", "--images", "*.*")
    assert list(Contents(tmp_path / "pack").labels.values()) == [-1] * 4
