"""Packs as sources."""

import io
import json
import shutil
from pathlib import Path

import every_field
import numpy as np
import pytest
from packing import Contents, files_of, picture, pictures, saved, write_file, write_folder
from PIL import Image, ImageOps

import seekless

GOLDEN = Path(__file__).parents[1] / "golden"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def pack_of(tmp_path):
    def make(name, files, **options):
        folder = write_folder(tmp_path / name, files)
        return seekless.convert(folder, tmp_path / f"{name}.pack", skip_bad=True, **options).path

    return make


def test_a_copy_is_the_same_pack_and_a_seed_reshuffles_it(pack_path, image_folder, make_pack):
    assert files_of(make_pack(pack_path)) == files_of(pack_path)
    for options in (["--seed", 5, "--shard-size", "50KiB"], ["--keep-order"]):
        assert files_of(make_pack(pack_path, *options)) == files_of(make_pack(image_folder, *options))


def test_two_packs_and_a_folder_merge_and_the_first_keeps_its_labels(pack_of, tmp_path, run):
    parts = [pictures("cat/1.jpg", "dog/2.jpg"), pictures("ant/3.jpg", "dog/1.jpg"), pictures("bee/4.jpg", "cat/0.jpg")]
    sources = [pack_of("a", parts[0]), pack_of("b", parts[1]), write_folder(tmp_path / "c", parts[2])]
    run("pack-imagenet", *sources, tmp_path / "all")
    merged = Contents(tmp_path / "all")
    assert merged.classes == ["cat", "dog", "ant", "bee"]
    assert [(path, merged.classes[label], file) for _, path, label, file in merged.samples] == [
        (path, path[:3], file) for part in parts for path, file in part.items()
    ]
    run("verify-shards", tmp_path / "all", *(f"--source={source}" for source in sources))


@pytest.mark.parametrize("seed", range(4))
def test_a_list_a_merge_and_an_append_agree_on_labels_and_tags(tmp_path, seed):
    random = np.random.default_rng(seed)
    packs = [tmp_path / name for name in "abc"]
    for pack, spelling in zip(packs, ["caf\u00e9", "cafe\u0301", "caf\u00e9"], strict=True):
        names = sorted([spelling, *random.choice(["ant", "bee", "dog", "eel", "fox"], 2, replace=False).tolist()])
        items = [{"image": picture(name), "label": name, "path": f"{pack.name}/{name}", "t": [name]} for name in names]
        seekless.convert(items, pack, fields={"t": seekless.Field("tags", names)})
    listed = seekless.Pack(packs)
    assert listed.labels[:3].tolist() == [0, 1, 2] and sum(name.startswith("caf") for name in listed.classes) == 1
    assert listed.column("t").argmax(1).tolist() == listed.labels.tolist()
    seekless.convert(packs, tmp_path / "merged")
    seekless.convert(packs[1:], shutil.copytree(packs[0], tmp_path / "grown"), append=True)
    for pack in (seekless.Pack(tmp_path / "merged"), seekless.Pack(tmp_path / "grown")):
        assert (pack.classes, pack.labels.tolist()) == (listed.classes, listed.labels.tolist())
        assert pack.fields == listed.fields and np.array_equal(pack.column("t"), listed.column("t"))


def test_a_chosen_order_of_classes_stays(pack_of, tmp_path):
    a = pack_of("a", pictures("cat/1.jpg", "dog/2.jpg"), classes=["dog", "cat"])
    b = pack_of("b", pictures("ant/3.jpg") | {"cat/1.jpg": picture("other")})
    seekless.convert([a, b], tmp_path / "all")
    contents = Contents(tmp_path / "all")
    assert contents.classes == ["dog", "cat", "ant"]
    assert contents.labels == {"cat/1.jpg": 1, "dog/2.jpg": 0, "ant/3.jpg": 2, "cat/1.source2.jpg": 1}
    with pytest.raises(seekless.Error, match=r'class "ant" of "ant/3.jpg" in .*b.pack is not among the 2'):
        seekless.convert([a, b], tmp_path / "fewer", classes=a)


def test_relabelling_keeps_ids_and_holes(pack_of, tmp_path):
    pack = pack_of("a", pictures("cat/1.jpg", "dog/2.jpg", "dog/3.jpg") | {"cat/0.jpg": b"bad"})
    shutil.rmtree(tmp_path / "a")
    labels = write_file(tmp_path / "labels.csv", "image,label\n1.jpg,small\n3.jpg,big\n")
    result = seekless.convert(pack, tmp_path / "new", labels=labels, skip_bad=True)
    contents = Contents(tmp_path / "new")
    assert [sample[:3] for sample in contents.samples] == [(1, "cat/1.jpg", 1), (3, "dog/3.jpg", 0)]
    assert contents.classes == ["big", "small"] and [id for id, _, _ in result.left_out] == [0, 2]
    assert contents.left_out["cat/0.jpg"] == Contents(pack).left_out["cat/0.jpg"]


def test_downscaling_a_pack_is_downscaling_its_folder(pack_path, image_folder, make_pack, run):
    small = make_pack(pack_path, "--max-short-side", 32)
    assert files_of(small) == files_of(make_pack(image_folder, "--max-short-side", 32))
    smaller = make_pack(small, "--max-short-side", 16)
    assert {min(record.size) for record in Contents(smaller).records} == {16}
    for source in (image_folder, small):
        assert "altered 101 images" in run("verify-shards", smaller, "--source", source, status=3).stdout
    assert Contents(make_pack(small)).manifest["packing"] == Contents(small).manifest["packing"]


def test_fields_of_every_kind_merge_and_are_restored(tmp_path, run):
    reversed_fields = dict(reversed(every_field.FIELDS.items())) | {
        "tags": seekless.Field("tags", ["snow", "fog", "road"])
    }
    sources = [tmp_path / "a", tmp_path / "b"]
    seekless.convert(map(every_field.sample, range(5)), sources[0], fields=every_field.FIELDS)
    seekless.convert(map(every_field.sample, range(5, 9)), sources[1], fields=reversed_fields)
    pack = seekless.convert(sources, tmp_path / "all", shard_bytes=9000).path
    every_field.check(pack, range(9))
    before = files_of(pack)
    (pack / "shard-00001.bin").unlink()
    run("verify-shards", pack, "--repair", "--deep", *(f"--source={source}" for source in sources))
    assert files_of(pack) == before


@pytest.mark.parametrize("options", [{}, {"max_short_side": 8}])
def test_a_copy_has_the_values_that_the_files_would_give(tmp_path, run, options):
    files = {}
    for number in range(4):
        one = every_field.with_files(every_field.sample(number))
        files |= {f"in/{number}.jpg": one["image"], f"m/{number}.png": one["mask"], f"s/{number}.png": one["small"]}
        files[f"b/{number}.txt"] = b"3 0.5 0.5 0.25 0.5"
    folder = write_folder(tmp_path / "source", files)
    chosen = {"images": "in/*.jpg", "fields": {"m": "mask=m/*.png", "s": "image=s/*.png", "b": "boxes=b/*.txt"}}
    seekless.convert(folder, tmp_path / "direct", **chosen, **options)
    seekless.convert(seekless.convert(folder, tmp_path / "first", **chosen).path, tmp_path / "copy", **options)
    assert Contents(tmp_path / "copy").records == Contents(tmp_path / "direct").records
    run("verify-shards", tmp_path / "copy", "--source", folder, status=3 if options else 0)


def test_fields_turn_with_an_image_that_is_turned_later(tmp_path):
    one = every_field.sample(1)
    exif = Image.Exif()
    exif[0x0112] = 6
    image = picture("sideways", every_field.SIZE, exif=exif)
    item = {"image": image, "mask": one["mask"], "small": saved(one["small"])}
    seekless.convert([item], tmp_path / "stored", fields={"mask": "mask", "small": "image"})
    seekless.convert(tmp_path / "stored", tmp_path / "upright", exif_rotate=True)
    seekless.convert(tmp_path / "upright", tmp_path / "again")
    for name in ("upright", "again"):
        pack = seekless.Pack(tmp_path / name)
        assert np.array_equal(pack.decode(0), ImageOps.exif_transpose(Image.open(io.BytesIO(image))))
        for field in ("mask", "small"):
            assert np.array_equal(pack[0].fields[field], np.rot90(one[field], -1))
    with pytest.raises(seekless.UsageError, match="upright was packed with exif_rotate=True"):
        seekless.convert([tmp_path / "stored", tmp_path / "upright"], tmp_path / "both")


def test_a_table_adds_a_field_and_a_missing_one_is_refused(pack_of, tmp_path):
    plain = pack_of("a", pictures("cat/1.jpg", "dog/2.jpg"))
    table = write_file(tmp_path / "table.csv", "image,age\n1.jpg,4\n2.jpg,5\n")
    aged = seekless.convert(plain, tmp_path / "aged", labels=table, fields={"age": "int"}).path
    assert Contents(aged).values == {"cat/1.jpg": {"age": 4}, "dog/2.jpg": {"age": 5}}
    assert Contents(aged).labels == Contents(plain).labels
    text = seekless.convert(plain, tmp_path / "text", labels=table, fields={"age": "text"}).path
    for other, message in [(plain, "a.pack has no field age"), (tmp_path / "a", "with fields"), (text, "but text in")]:
        with pytest.raises(seekless.Error, match=message):
            seekless.convert([aged, other], tmp_path / "both")


def test_a_damaged_source_stops_the_merge(pack_copy, tmp_path, run):
    shard = pack_copy / "shard-00000.bin"
    content = bytearray(shard.read_bytes())
    content[len(content) // 2] ^= 1
    shard.write_bytes(content)
    assert "is damaged" in run("pack-imagenet", pack_copy, tmp_path / "new", status=1).stderr
    run("verify-shards", pack_copy, "--repair", status=None)
    summary = json.loads(run("pack-imagenet", pack_copy, tmp_path / "new", "--force", "--json", status=3).stdout)
    assert summary["samples"] == 100 and "had lost it" in summary["left_out"][0]["cause"]
    run("verify-shards", tmp_path / "new")
    assert "its own source" in run("pack-imagenet", pack_copy, pack_copy, "--force", status=2).stderr


def test_a_copy_keeps_what_a_later_release_added(make_pack):
    assert Contents(make_pack(GOLDEN / "additions.pack")).records[0].fields[99] == b"new"


@pytest.mark.parametrize("options", [{"tile": True}, {"max_short_side": 24}])
def test_a_copy_remembers_the_files_of_second_images(pack_of, tmp_path, options):
    files = {"in/1.png": picture("a", (64, 48), "PNG"), "s/1.png": picture("a", (32, 24), "PNG")}
    pack = pack_of("a", files, images="in/*.png", fields={"s": "image=s/*.png"}, **options)
    # A repair from the files can only restore the records that they give.
    assert Contents(seekless.convert(pack, tmp_path / "copy").path).records == Contents(pack).records


@pytest.mark.parametrize(
    ("options", "words"), [({}, None), ({"max_short_side": 8}, "downscaled"), ({"tile": True}, "as tiles")]
)
def test_a_note_tells_of_images_that_can_no_longer_be_turned(pack_of, tmp_path, run, options, words):
    pack = pack_of("a", {"cat/1.png": picture("a", format="PNG")}, **options)
    notes = run("pack-imagenet", pack, tmp_path / "upright", "--exif-rotate").stderr
    assert f"{words} have lost their EXIF tags" in notes if words else "EXIF" not in notes


@pytest.mark.parametrize(
    ("kind", "names", "value"),
    [("float", "ba", [1, 2]), ("float", "bc", [1, 2]), ("boxes", "ba", {"boxes": [[1, 1, 4, 4]], "labels": [1]})],
)
def test_a_field_whose_names_differ_is_refused_by_a_merge_and_by_a_list(tmp_path, kind, names, value):
    packs = [tmp_path / "ab", tmp_path / names]
    for pack in packs:
        seekless.convert([(picture(pack.name), value)], pack, fields={"y": seekless.Field(kind, list(pack.name))})
    with pytest.raises(seekless.Error, match=f"field y .* in {packs[1]}"):
        seekless.convert(packs, tmp_path / "both")
    with pytest.raises(seekless.UsageError, match=f'field "y" of {packs[1]} differs'):
        seekless.Loader(packs, target="y")
    assert "y" not in seekless.Pack(packs)[1].fields
    unnamed = seekless.convert([(picture("new"), value)], packs[0], fields={"y": kind}, append=True)
    assert unnamed.appended == 1 and seekless.Pack(packs[0]).fields["y"].names == ["a", "b"]
