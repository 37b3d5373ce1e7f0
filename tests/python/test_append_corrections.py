"""An append passes over a sample only if it is the same in every respect, and never holds one twice."""

import json
import shutil
from pathlib import Path

import every_field
import numpy as np
import pytest
from packing import Contents, files_of, picture, pictures, saved, tar_bytes, write_file, write_folder

import seekless

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FIRST = pictures("cat/1.jpg", "cat/2.jpg", "dog/3.jpg")


@pytest.fixture
def refusal(run):
    def refusal(source, pack, *options):
        before = files_of(pack)
        said = run("pack-imagenet", source, pack, "--append", *options, status=1).stderr
        assert files_of(pack) == before
        return said

    return refusal


@pytest.mark.parametrize(
    ("row", "difference"),
    [
        ("dog,1,a,x", 'the class "cat", where the source gives it "dog"'),
        ("cat,99,a,x", "the field age"),
        ("cat,1,b,x", "the field caption"),
        ("cat,1,a,x|z", "the field tags"),
    ],
)
def test_a_corrected_cell(tmp_path, make_pack, refusal, run, row, difference):
    def table(*rows):
        return write_file(tmp_path / "table.csv", "\n".join(["image,label,age,caption,tags", *rows]))

    source = write_folder(tmp_path / "source", pictures("0.jpg", "1.jpg"))
    old, new = ["0.jpg,cat,1,a,x", "1.jpg,dog,2,b,y"], "2.jpg,ant,3,c,a"
    fields = ["--field=age:float", "--field=caption:text", "--field=tags:tags"]
    pack = make_pack(source, "--labels", table(*old), *fields)
    write_folder(source, pictures("2.jpg"))
    said = refusal(source, pack, "--labels", table(f"0.jpg,{row}", old[1], new))
    assert '"0.jpg" already, as sample 0' in said and difference in said
    run("pack-imagenet", source, pack, "--append", "--labels", table(old[1], new))
    assert Contents(pack).labels == {"0.jpg": 0, "1.jpg": 1, "2.jpg": 2}


@pytest.mark.parametrize("options", [[], ["--max-short-side=6"], ["--tile"]])
def test_a_corrected_file_of_a_field(tmp_path, make_pack, refusal, run, options):
    def files(number, value=0, **png):
        return {
            f"mask/{number}.png": saved(np.full((12, 16), value, np.uint8), **png),
            f"small/{number}.png": saved(np.full((6, 8, 3), value, np.uint8)),
            f"boxes/{number}.txt": b"%d 0.5 0.5 0.25 0.25\n" % value,
            f"text/{number}.txt": b"caption %d" % value,
        }

    source = write_folder(tmp_path, pictures("in/0.jpg") | files(0))
    kinds = {"mask": "mask=mask/*.png", "small": "image=small/*.png", "boxes": "boxes=boxes/*.txt"}
    fields = [f"--field={name}:{kind}" for name, kind in (kinds | {"text": "text=text/*.txt"}).items()]
    pack = make_pack(source, "--images=in/*.jpg", *fields, *options)
    write_folder(source, pictures("in/1.jpg") | files(1))
    for path, corrected in files(0, value=1).items():
        write_folder(source, files(0) | {path: corrected})
        assert f"the field {path.split('/')[0]}" in refusal(source, pack)
    write_folder(source, files(0, compress_level=0))
    assert json.loads(run("pack-imagenet", source, pack, "--append", "--json").stdout)["passed_over"] == 1


def test_a_corrected_box_in_a_coco_file(tmp_path, make_pack, refusal, run):
    def coco(*lefts):
        images = [{"id": id, "file_name": f"{id}.jpg", "width": 16, "height": 12} for id in range(len(lefts))]
        boxes = [{"image_id": id, "bbox": [left, 1, 2, 3], "category_id": 1} for id, left in enumerate(lefts)]
        content = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "cat"}]}
        return write_file(tmp_path / "coco.json", json.dumps(content))

    source = write_folder(tmp_path / "source", pictures("0.jpg"))
    pack = make_pack(source, "--coco", coco(1), "--max-short-side=6")
    write_folder(source, pictures("1.jpg"))
    assert "the field boxes" in refusal(source, pack, "--coco", coco(2, 5))
    run("pack-imagenet", source, pack, "--append", "--coco", coco(1, 5))


@pytest.mark.parametrize("by_way_of_a_pack", [False, True])
@pytest.mark.parametrize("name", ["label", *every_field.FIELDS])
def test_a_corrected_sample_from_python(tmp_path, name, by_way_of_a_pack):
    samples = [every_field.sample(number) for number in (1, 4, 5)]
    pack = seekless.convert(samples[:2], tmp_path / "pack", fields=every_field.FIELDS).path

    def append(samples):
        if not by_way_of_a_pack:
            return seekless.convert(samples, pack, fields=every_field.FIELDS, append=True)
        other = seekless.convert(samples, tmp_path / "other", fields=every_field.FIELDS, force=True)
        return seekless.convert(other.path, pack, append=True)

    with pytest.raises(seekless.Error, match=r"already.* sample 0.*changes no sample"):
        append([samples[0] | {name: every_field.sample(2)[name]}, *samples[1:]])
    assert append(samples).passed_over == 2
    every_field.check(pack, [1, 4, 5])


@pytest.mark.parametrize("path", ["a.jpg", None])
def test_a_writer_keeps_each_caption_of_an_image_once(tmp_path, path):
    for week, captions in enumerate([["first"], ["second"], ["second", "third", "first"], ["third"]]):
        with seekless.Writer(tmp_path / "pack", fields={"caption": "text"}, append=week > 0) as writer:
            for caption in captions:
                writer.add(picture("a"), path=path, caption=caption)
    assert [values["caption"] for values in Contents(tmp_path / "pack").values.values()] == ["first", "second", "third"]


@pytest.mark.parametrize("options", [[], ["--max-short-side=6"]])
@pytest.mark.parametrize("target", ["dog/2.jpg", "dog/renamed.jpg", "cat/renamed.jpg"])
def test_a_moved_file(tmp_path, make_pack, refusal, options, target):
    pack = make_pack(write_folder(tmp_path, FIRST), *options)
    (tmp_path / "cat/2.jpg").rename(tmp_path / target)
    said = refusal(tmp_path, pack)
    assert f'"{target}"' in said and '"cat/2.jpg"' in said and ("another class" in said) == target.startswith("dog")


def test_files_that_were_moved_to_another_source(tmp_path, make_pack, refusal):
    pack = make_pack(write_folder(tmp_path / "first", FIRST))
    source = write_folder(tmp_path / "second", {"dog/2.jpg": FIRST["cat/2.jpg"]} | pictures("dog/4.jpg"))
    assert "another class" in refusal(source, pack)
    deeper = write_folder(tmp_path / "third", {path.replace("/", "/old/"): file for path, file in FIRST.items()})
    assert "twice" in refusal(deeper, pack)


def test_a_corrected_label_of_a_sample_without_a_path(tmp_path):
    seekless.convert([(picture("a"), "cat"), (picture("b"), "dog")], tmp_path / "pack")
    with pytest.raises(seekless.Error, match="under another class"):
        seekless.convert([(picture("a"), "dog")], tmp_path / "pack", append=True)


def test_true_duplicates_are_appended(tmp_path, make_pack, run):
    source = write_folder(tmp_path / "first", FIRST)
    pack = make_pack(source)
    run("pack-imagenet", write_folder(source, {"dog/copy.jpg": FIRST["cat/1.jpg"]}), pack, "--append")
    run("pack-imagenet", write_folder(tmp_path / "second", {"ant/5.jpg": FIRST["cat/2.jpg"]}), pack, "--append")
    assert len(Contents(pack).samples) == 5


def test_new_damage_to_an_archive_of_the_same_name_is_reported_again(tmp_path, make_pack, run):
    pack = make_pack(write_folder(tmp_path / "first", FIRST))
    for week in "ab":
        cut = tar_bytes(pictures(f"cat/{week}.jpg", f"dog/{week}.jpg")).rstrip(b"\0")
        run("pack-imagenet", write_file(tmp_path / "week.tar", cut), pack, "--append", status=3)


def test_an_append_to_a_pack_that_lists_its_holes_in_the_manifest(tmp_path, run):
    golden = Path(__file__).parents[1] / "golden/0.1.0/repaired.pack"
    pack = shutil.copytree(golden, tmp_path / "pack")
    for name in "ab":
        seekless.convert([(picture(name), "odd")], pack, append=True)
    assert Contents(pack).samples[:-2] == Contents(golden).samples
    assert Contents(pack).left_out == Contents(golden).left_out
    run("verify-shards", pack)
