"""Fields from tables and from COCO's files."""

import csv
import io
import json

import numpy as np
import pytest
from packing import Contents, pictures, write_file, write_folder, zip_bytes

import seekless

NAMES = ["a.jpg", "b.jpg", "c.jpg"]


@pytest.fixture
def pack(run, tmp_path):
    """pack(text, *fields): the Pack of three images with that table or COCO file; or the error."""
    source = write_folder(tmp_path / "source", pictures(*NAMES))

    def pack(text, *fields, options=(), status=0):
        table = write_file(tmp_path / "table.txt", text)
        options = ["--labels" if fields else "--coco", table, *options, *(f"--field={field}" for field in fields)]
        result = run("pack-imagenet", source, tmp_path / "pack", "--force", "--quiet", *options, status=status)
        if status == 1:
            return result.stderr
        opened = seekless.Pack(tmp_path / "pack")
        opened.stderr, opened.left_out = result.stderr, Contents(opened.path).left_out
        return opened

    return pack


def table_of(rows, form):
    if form == "jsonl":
        return "".join(json.dumps(row) + "\n" for row in rows)
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=form)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("form", [",", "\t", ";", "jsonl"])
def test_a_table_of_every_kind(pack, form):
    captions = ['He said "go",\n\n# b.jpg;\tthen left ', "", "007 猫"]
    columns = {"caption": captions, "name": ["a", "b", "c"], "age": ["007", "", "1e-3"], "n": [-(2**63), 0, 2**53 + 1]}
    columns |= {"tags": ["No Finding|fog", "", "fog"], "p": [1, 2, 3], "q": [0.5, "NaN", -1], "label": list("xyx")}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    opened = pack(table_of(rows[::-1], form), "caption:text", "age:float", "n:int", "tags:tags", "y:float=q,p")
    assert [sample.fields["caption"] for sample in opened] == captions and opened.stderr == ""
    assert (opened.classes, opened.labels.tolist()) == (["x", "y"], [0, 1, 0])
    assert (opened.fields["tags"].names, opened.fields["y"].names) == (["No Finding", "fog"], ["q", "p"])
    expected = {
        "age": np.float32([7, np.nan, 0.001]),
        "n": np.int64(columns["n"]),
        "tags": np.float32([[1, 1], [0, 0], [0, 1]]),
        "y": np.float32([[0.5, 1], [np.nan, 2], [-1, 3]]),
    }
    for name, values in expected.items():
        np.testing.assert_array_equal(opened.column(name), values, strict=True)
        np.testing.assert_array_equal([sample.fields[name] for sample in opened], values)


@pytest.mark.parametrize(
    "text, field, names",
    [
        ("image,t\na,x y\nb,y\nc,\n", "t", ["x", "y"]),
        ("image,t\na,10 9\nb,10\nc,\n", "t", ["9", "10"]),
        ('image,t\na,"x z, y"\nb,y\nc,\n', "t", ["x z", "y"]),
        ("image,t\na,\"['x, z', 'y']\"\nb,['y']\nc,[]\n", "t", ["x, z", "y"]),
        ('{"file": "a", "t": ["y", "x z"]}\n{"file": "b", "t": ["y"]}\n{"file": "c", "t": []}', "t", ["x z", "y"]),
        ("image,y,x\na,1,1.0\nb,True,0\nc,0,\n", "x,y", ["x", "y"]),
        ("3\nx y\na.jpg  1  1\nb.jpg -1  1\nc.jpg -1 -1\n", "x,y", ["x", "y"]),
        ("a.jpg,x|y\nb.jpg,y\nc.jpg,\n", "2", ["x", "y"]),
    ],
)
def test_forms_of_tags(pack, text, field, names):
    opened = pack(text, f"t:tags={field}")
    assert opened.fields["t"].names == names and opened.column("t").tolist() == [[1, 1], [0, 1], [0, 0]]
    assert ("split at spaces" in opened.stderr) == text.startswith(("image,t\na,x y", "image,t\na,10"))
    assert opened.labels.tolist() == [-1] * 3


@pytest.mark.parametrize(
    "captions",
    [
        ['"Hello" she said', '"unclosed, and', "plain"],
        ['"the lake', "a dog", 'a ruler of 12"'],
        ['"the lake', 'a ruler of 12"', "a dog"],
    ],
)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("names", [NAMES, "abc"])
def test_a_tsv_need_not_quote(pack, captions, order, names):
    rows = [("text", "file"), *zip(captions, names, strict=True)]
    text = "".join("\t".join(row[::order]) + "\n" for row in rows)
    assert [sample.fields["text"] for sample in pack(text, "text:text")] == captions


@pytest.mark.parametrize("form", [",", "\t", ";"])
@pytest.mark.parametrize("order", [1, -1])
def test_what_python_quotes_comes_back(pack, form, order):
    captions = ["one\ntwo\tthree, four; five", 'a\t,;"b"\n\nc\t,;\n', '"']
    rows = [dict([("file", name), ("text", text)][::order]) for name, text in zip(NAMES, captions, strict=True)]
    assert [sample.fields["text"] for sample in pack(table_of(rows, form), "text:text")] == captions


def test_a_field_changes_no_class(pack, make_pack, tmp_path):
    with_field = pack('image,label,age\na.jpg,"z" b,1\nb.jpg,cat,2\nc.jpg,dog,3\n', "age:float")
    without = seekless.Pack(make_pack(tmp_path / "source", "--labels", tmp_path / "table.txt"))
    assert with_field.classes == without.classes == ['"z" b', "cat", "dog"]


@pytest.mark.parametrize("encoding, word", [("cp1251", "кошка"), ("gbk", "猫咪"), ("cp1250", "żółw"), ("cp932", "表")])
def test_text_that_is_not_unicode_needs_its_encoding(pack, tmp_path, encoding, word):
    table = ("image,label,x\n" + "".join(f"{name},{word},{word}\n" for name in NAMES)).encode(encoding)
    error = pack(table, "x:text", status=1)
    assert "line 2" in error and "--encoding" in error
    write_folder(tmp_path / "source", {f"{name}.txt": word.encode(encoding) for name in "abc"})
    classes = write_file(tmp_path / "classes.txt", f"other\n{word}\n".encode(encoding))
    opened = pack(table, "x:text", "y:text=*.txt", options=["--encoding", encoding, "--classes", classes])
    assert (opened.classes, opened[0].label, dict(opened[0].fields)) == (["other", word], 1, {"x": word, "y": word})


def test_json_lines_as_python_writes_them(pack):
    rows = [
        {"file": "a", "w": 1},
        {"file": "b", "w": np.nan, "label": "NaN"},
        {"file": "c", "w": -np.inf, "label": " x "},
    ]
    opened = pack(table_of(rows, "jsonl"), "w:float", status=3)
    assert (opened.classes, list(opened.left_out)) == (["NaN", "x"], ["a.jpg"])
    np.testing.assert_array_equal(opened.column("w"), [np.nan, -np.inf])


@pytest.mark.parametrize("form", [",", "jsonl"])
def test_several_rows_of_an_image_become_a_list(pack, form):
    pairs = [("a", "one"), ("b", "2"), ("a", 'two, "quoted"'), ("c", "alone"), ("a", "one")]
    table = table_of([{"image": name, "x": text, "n": 7} for name, text in pairs], form)
    assert "--field 'x:json=x'" in pack(table, "x:text", status=1)
    opened = pack(table, "x:json", "n:int")
    assert [sample.fields["x"] for sample in opened] == [["one", 'two, "quoted"', "one"], ["2"], ["alone"]]


def test_the_pack_that_gives_the_classes_gives_the_tags(pack, tmp_path):
    train = pack("image,t\na,fog|road\nb,road|sun\nc,\n", "t:tags").path.rename(tmp_path / "train")
    opened = pack("image,t\na,sun\nb,road\nc,\nelsewhere,snow\n", "t:tags", options=["--classes", train])
    assert opened.fields["t"].names == ["fog", "road", "sun"]
    assert opened.column("t").tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 0]]
    assert 'line 2: the tag "snow"' in pack("image,t\na,snow|sun\n", "t:tags", options=["--classes", train], status=1)
    ticked = pack("image,fog,road,sun\na,1,0,0\n", "t:tags=sun,road,fog", options=["--classes", train], status=1)
    assert 'is "sun" here, but "fog"' in ticked


def test_a_comma_is_read_as_the_column_shows(pack):
    assert pack("image;x\na;1,500\nb;0,25\nc;2\n", "x:float").column("x").tolist() == [1.5, 0.25, 2]
    assert "thousands" in pack("image;x\na;1,500\nb;0.25\nc;2\n", "x:float", status=3).left_out["a.jpg"]


@pytest.mark.parametrize(
    "row, field, cause",
    [
        ("b,1.5", "x:int", 'field x (line 4): "1.5" is no whole number'),
        ("b,", "x:int", "it is empty"),
        ("b,old", "x:float", "no number"),
        ("b,1e40", "x:float", "out of the range"),
        ("b,{", "x:json", "not JSON"),
        ("b,-1", "x:tags=x,x", "neither 0 nor 1"),
        ("z,1", "x:text", "no row"),
    ],
)
def test_a_bad_cell_leaves_out_its_sample(pack, row, field, cause):
    left_out = pack(f"image,x\na,1\nc,0\n{row}\n", field, status=3).left_out
    assert list(left_out) == ["b.jpg"] and cause in left_out["b.jpg"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("image,Age,z\na,1,2\n", 'there is no column "x". The line has "image", "Age", "z"'),
        ('{"image": "a", "y": 1}\n', 'there is no column "x"'),
        ('{"image": "a", "x": 1}\n{"image": \n', "line 2: it is not JSON"),
        ("image,x\na,one\nb,two\na,three\n", 'line 4: it gives "a" the value "three", but line 2 gives it "one"'),
        ('# Results\n{"image": "a", "x": 1}\n', "line 1: it is not JSON"),
        (zip_bytes({"xl/workbook.xml": b""}), "Save a spreadsheet as CSV"),
        ("image,x\na,one, two\n", "line 2: expected 2 columns"),
        ("image,x\nq,one\n", 'the source has no image "q"'),
        ("image,x,label,class\na,1,2,3\n", "--label-column"),
    ],
)
def test_a_mistake_in_a_table_stops_the_run(pack, text, message):
    error = pack(text, "x:text", status=1)
    assert message in error and "table.txt" in error


def test_a_bare_list_chooses_the_images(pack, tmp_path):
    write_folder(tmp_path / "source", {f"{name}.txt": name.encode() for name in "abc"})
    assert [sample.fields["t"] for sample in pack("c\na\n", "t:text=*.txt", status=3)] == ["a", "c"]


@pytest.mark.parametrize("options", [[], ["--image-column", "1"]])
def test_a_list_of_images_and_their_masks_chooses_the_images(pack, tmp_path, options):
    write_folder(tmp_path / "source", {f"{name}.txt": name.encode() for name in "abc"})
    opened = pack("/img/a.jpg /seg/a.png\n/img/c.jpg /seg/c.png\n", "t:text=*.txt", options=options, status=3)
    assert (opened.paths, opened.classes) == (["a.jpg", "c.jpg"], [])


def coco_file(*annotations, size=(16, 12), names=("train\\a.jpg", "b.jpg", "c.jpg")):
    images = [{"id": id, "file_name": name, "width": size[0], "height": size[1]} for id, name in enumerate(names)]
    return json.dumps({"annotations": annotations, "images": images, "categories": [{"id": 3, "name": "cat"}]})


def test_cocos_odd_boxes_are_kept_and_its_bad_ones_named(pack):
    odd = [
        {"image_id": 0, "bbox": [-2, 1.5, 30, 4], "category_id": 3, "iscrowd": 1, "segmentation": {"bbox": [1]}},
        {"image_id": 0.0, "bbox": [5, 5, 0, 0], "category_id": 90},
        {"id": 77, "image_id": 2, "bbox": [1, 2, 3], "category_id": 3},
    ]
    opened = pack(coco_file(*odd), status=3)
    assert {name: array.tolist() for name, array in opened[0].fields["boxes"].items()} == {
        "boxes": [[-2, 1.5, 28, 5.5], [5, 5, 5, 5]],
        "labels": [3, 90],
        "iscrowd": [1, 0],
    }
    assert opened[1].fields["boxes"]["boxes"].shape == (0, 4) and '"77"' in opened.left_out["c.jpg"]
    assert opened.fields["boxes"].names == ["", "", "", "cat"]
    left_out = pack(coco_file(odd[0], size=(32, 24), names=NAMES[:2]), status=3).left_out
    assert "32 x 24" in left_out["a.jpg"] and "does not list" in left_out["c.jpg"]
    assert "iscrowd" in pack(coco_file(odd[0] | {"iscrowd": "True"}), status=3).left_out["a.jpg"]


def test_coco_files_as_other_tools_write_them(pack):
    outline = [[2, 3, 9, 4], [5, 8, 4, 4]]
    coco = json.loads(
        coco_file(
            {"image_id": 0, "bbox": [2, 3, 10, 5], "category_id": 3, "area": np.nan},
            {"image_id": 1, "bbox": [], "category_id": 3, "segmentation": outline},
            {"image_id": 2, "bbox": [], "category_id": 3, "segmentation": []},
        )
    )
    for image in coco["images"]:  # as in LVIS
        image["coco_url"] = "http://example.invalid/train2017/" + image.pop("file_name")[-5:]
    # Wherever the file is cut into blocks, that is within a character or a NaN.
    coco["info"] = {"a": "猫" * 70_000, "b": [np.nan] * 70_000}
    for encoding in ("utf-8", "utf-16"):
        opened = pack(json.dumps(coco, ensure_ascii=False).encode(encoding))
        boxes = [sample.fields["boxes"]["boxes"].tolist() for sample in opened]
        assert boxes == [[[2, 3, 12, 8]], [[2, 3, 9, 8]], []] and "1 of its annotations have an empty" in opened.stderr


def test_a_coco_file_in_another_encoding(pack):
    text = (
        coco_file({"image_id": 0, "bbox": [2, 3, 10, 5], "category_id": 3}).replace('"cat"', '"élan"').encode("cp1252")
    )
    assert "--encoding" in pack(text, status=1)
    assert pack(text, options=["--encoding", "cp1252"]).fields["boxes"].names[3] == "élan"


def test_a_coco_file_of_classes_gives_the_labels(pack, tmp_path):
    text = coco_file(*({"image_id": image, "category_id": category} for image, category in [(0, 3), (1, 4), (1, 3)]))
    opened = pack(text, status=3)
    assert (opened.labels.tolist(), opened.classes[3], list(opened.fields)) == ([3], "cat", [])
    assert "second class" in opened.left_out["b.jpg"] and "none of its categories" in opened.left_out["c.jpg"]
    classes = write_file(tmp_path / "classes.txt", "dog\ncat\n")
    assert pack(text, options=["--classes", classes], status=3).labels.tolist() == [1]


@pytest.mark.parametrize(
    "text, message",
    [
        (coco_file({"image_id": 0, "caption": "a"})[:-9], "it is not JSON"),
        (coco_file({"image_id": 0, "segments_info": []}), "none of its annotations has a bbox"),
        (coco_file({"image_id": 0, "caption": "a"}, names=["x.jpg"]), 'the source has no image "x.jpg"'),
        (coco_file({"image_id": 0, "caption": "a"}, names=["a.jpg", "a.jpg"]), "twice"),
        ('[{"image_id": 0, "bbox": [1, 2, 3, 4]}]', 'no list of "images"'),
    ],
    ids=range(5),
)
def test_a_mistake_in_a_coco_file_stops_the_run(pack, text, message):
    error = pack(text, status=1)
    assert message in error and "table.txt" in error


def test_real_annotations_are_those_of_pycocotools_and_the_same_in_yolos_form(real_images, make_pack, tmp_path):
    tools = pytest.importorskip("pycocotools.coco")
    folder = real_images / "coco-24"
    files = [folder / f"annotations/{kind}_train2017.json" for kind in ("instances", "captions")]
    instances, captions = tools.COCO(files[0]), tools.COCO()
    captions.dataset = json.loads(files[1].read_bytes())
    captions.dataset.pop("categories", None)  # with an empty list, pycocotools looks for them in each caption
    captions.createIndex()
    archive = write_file(tmp_path / "annotations.zip", zip_bytes({"captions.json": files[1].read_bytes()}))
    coco = seekless.Pack(make_pack(folder / "train2017", "--coco", files[0], "--coco", archive / "captions.json"))

    expected, yolo_files = {}, {}
    for id, image in instances.imgs.items():
        objects, name = instances.imgToAnns[id], image["file_name"]
        expected[name] = objects, [entry["caption"] for entry in captions.imgToAnns[id]]
        boxes = np.reshape([entry["bbox"] for entry in objects], (-1, 2, 2)) / (image["width"], image["height"])
        lines = [
            (entry["category_id"], *(box[0] + box[1] / 2), *box[1]) for entry, box in zip(objects, boxes, strict=True)
        ]
        yolo_files[f"labels/{name[:-4]}.txt"] = "".join("{} {:f} {:f} {:f} {:f}\n".format(*n) for n in lines).encode()
        yolo_files[f"images/{name}"] = (folder / "train2017" / name).read_bytes()
    source = write_folder(tmp_path / "yolo", yolo_files)
    yolo = seekless.Pack(make_pack(source, "--images", "images/*.jpg", "--field", "boxes:boxes=labels/*.txt"))

    assert len(coco) == len(yolo) == len(expected) == 24
    names = {label: name for label, name in enumerate(coco.fields["boxes"].names) if name}
    assert names == {id: category["name"] for id, category in instances.cats.items()}
    for sample, other in zip(coco, yolo, strict=True):
        objects, texts = expected[sample.path]
        edges = np.reshape([entry["bbox"] for entry in objects], (-1, 2, 2)).cumsum(1).reshape(-1, 4)
        assert sample.fields["captions"] == texts
        assert sample.fields["boxes"]["iscrowd"].tolist() == [entry["iscrowd"] for entry in objects]
        np.testing.assert_array_equal(sample.fields["boxes"]["boxes"], edges.astype(np.float32), strict=True)
        np.testing.assert_allclose(other.fields["boxes"]["boxes"], edges, rtol=0, atol=0.001)
        for found in (sample, other):
            assert found.fields["boxes"]["labels"].tolist() == [entry["category_id"] for entry in objects]
