"""Sources and labels that can be read in two ways: pack-imagenet refuses them, or says what it did."""

import json
import unicodedata

import pytest
from packing import Contents, pictures, tar_bytes, write_file, write_folder, zip_bytes

COMPOSED = "école"
APART = unicodedata.normalize("NFD", COMPOSED)


@pytest.fixture
def pack(tmp_path, run):
    """pack(names, table, ...): packs pictures of these names quietly. Returns the summary, or the error."""

    def pack(names, table=None, *options, status=0):
        source = write_folder(tmp_path / "source", pictures(*names))
        labels = ["--labels", write_file(tmp_path / "labels.csv", table)] if table else []
        result = run(
            "pack-imagenet", source, tmp_path / "pack", *labels, *options, "--force", "-q", "--json", status=status
        )
        if status:
            return result.stderr
        summary = json.loads(result.stdout)
        assert result.stderr.splitlines() == [f"note: {note}" for note in summary["notes"]]
        return summary | {"labels": Contents(tmp_path / "pack").labels, "notes": "\n".join(summary["notes"])}

    return pack


def labelled(values):
    names = [f"{number}.jpg" for number in range(len(values))]
    return names, "image,label\n" + "".join(f'{name},"{value}"\n' for name, value in zip(names, values, strict=True))


@pytest.mark.parametrize(
    "values",
    [["0.37", "1.5", "10.5"], ["0,5", "2,25"], ["1e-3", "2e-3", "NaN"], ["1", "2", "-2.5"], ["NA", "NA", "NA", "0.5"]],
)
def test_fractions_are_no_classes(tmp_path, pack, values):
    assert "look like measurements" in pack(*labelled(values), status=1)
    assert not (tmp_path / "pack").exists()


def test_fractions_that_are_listed_as_classes(tmp_path, pack):
    classes = write_file(tmp_path / "classes.txt", "1.5\n0.37\n")
    assert pack(*labelled(["0.37", "1.5"]), "--classes", classes)["labels"] == {"0.jpg": 1, "1.jpg": 0}


@pytest.mark.parametrize(
    ("values", "are_tags"),
    [
        (["fog|road", "fog"], True),
        (["1;4", "2;3"], True),
        (["fog road", "fog", "road"], True),
        (["fog, road", "road, fog", "fog"], True),
        (["['fog', 'road']", "['sun']"], True),
        (["clear primary", "haze primary", "clear primary water", "clear water", "haze primary water"], True),
        (["tench, Tinca tinca", "tiger cat", "tiger", "cat", "sea lion"], False),
        (["Action, Drama", "Action", "Comedy, Drama"], True),
        (["red wine", "white wine", "red car", "white car"], False),
    ],
)
def test_sets_of_tags(pack, values, are_tags):
    if are_tags:
        assert "--field 'tags:tags=label'" in pack(*labelled(values), status=1)
    assert pack(*labelled(values), *["--accept-layout"] * are_tags)["class_count"] == len(values)


def test_numbered_folders(tmp_path, run, pack):
    names = [f"{number}/x.jpg" for number in range(12)]
    summary = pack(names)
    assert summary["labels"]["2/x.jpg"] == 4 and '"2" gets label 4' in summary["notes"]
    advice = summary["notes"].split("<(")[1].rstrip(")").replace("SOURCE", "source")
    classes = write_file(tmp_path / "classes.txt", run("bash", "-c", advice, cwd=tmp_path).stdout)
    summary = pack(names, None, "--classes", classes)
    assert (summary["labels"], summary["notes"]) == ({name: number for number, name in enumerate(names)}, "")


@pytest.mark.parametrize(
    ("names", "note"),
    [
        (["images/1.jpg", "masks/1.png"], "hold the same names, and look like images and their masks"),
        (["a/1.jpg", "a/2.jpg", "b/1.png", "b/2.png"], "hold the same names"),
        (["imgs/1.png", "gt/1_gt.png"], "hold the same names"),
        (["Images/a.png", "Annotations/b.png"], "look like images and their masks"),
        (["benign/1.png", "benign/1_mask.png", "normal/2.png"], "look like an image and its mask"),
        (["train/1.png", "train_masks/1.png"], "hold the same names"),
        (["covid/images/1.png", "covid/masks/1.png"], '"masks" in "covid" looks like masks'),
        (["train2017/1.jpg", "val2017/2.jpg"], "looks like a split"),
        (["train/cat/1.jpg", "val/dog/2.jpg"], "looks like a split"),
        (["seg_train/1.jpg", "seg_test/2.jpg", "seg_pred/3.jpg"], "looks like a split"),
        (["a/cat/1.jpg", "a/dog/2.jpg", "b/cat/3.jpg"], 'each holds a folder "cat"'),
        (["1.jpg", "1.png"], "look like an image and its mask"),
        (["00000/000000000.jpg", "00001/000010000.jpg"], "look like shards"),
        (["00000/00999.png", "01000/01007.png"], "look like shards"),
        (["shard_0/a.jpg", "shard_1/b.jpg"], "look like shards"),
    ],
)
def test_a_mistaken_layout_is_refused_until_it_is_confirmed(tmp_path, pack, names, note):
    error = pack(names, status=1)
    assert note in error and "--accept-layout" in error and not (tmp_path / "pack").exists()
    folders = sorted({name.split("/")[0] for name in names if "/" in name})
    classes = write_file(tmp_path / "classes.txt", "".join(f"{folder}\n" for folder in folders or ["any"]))
    for confirmation in (["--accept-layout"], ["--classes", classes]):
        summary = pack(names, None, *confirmation)
        assert note in summary["notes"] and sorted(summary["labels"]) == sorted(names)


def test_an_append_does_not_doubt_the_classes_that_its_pack_has(tmp_path, run, make_pack):
    pack = make_pack(write_folder(tmp_path / "old", pictures("bus/1.jpg", "car/2.jpg", "train/3.jpg")))
    run("pack-imagenet", write_folder(tmp_path / "new", pictures("train/4.jpg")), pack, "--append")
    assert Contents(pack).labels["train/4.jpg"] == 2
    splits = write_folder(tmp_path / "splits", pictures("train/5.jpg", "val/6.jpg"))
    assert "looks like a split" in run("pack-imagenet", splits, pack, "--append", status=1).stderr


def test_a_stray_image_does_not_hide_archives(tmp_path, pack):
    write_folder(tmp_path / "source", {"cat.tar": tar_bytes(pictures("1.jpg"))})
    error = pack(["preview.jpg"], status=1)
    assert '"preview.jpg"' in error and '"cat.tar"' in error
    assert pack([], None, "--accept-layout")["labels"] == {"preview.jpg": -1}


def test_rows_of_another_split_label_nothing(tmp_path, run):
    source = write_folder(tmp_path / "val/images", pictures("0.jpg", "1.jpg"))
    train = "train/0.jpg,0\ntrain/1.jpg,1\n"
    command = ["pack-imagenet", source, tmp_path / "pack", "--force", "--labels", tmp_path / "t.csv"]
    write_file(tmp_path / "t.csv", train)
    assert "another split" in run(*command, status=1).stderr
    run(*command, "--accept-layout")
    assert Contents(tmp_path / "pack").labels == {"0.jpg": 0, "1.jpg": 1}
    write_file(tmp_path / "t.csv", train + "valid/0.jpg,1\nvalid/1.jpg,0\n")
    run(*command)
    assert Contents(tmp_path / "pack").labels == {"0.jpg": 1, "1.jpg": 0}


@pytest.mark.parametrize("option", ["--encoding", "--yolo", "--boxes-on", "--label-numbers"])
def test_an_unknown_choice_is_refused(pack, option):
    assert option in pack(["a.jpg"], None, option, "other", status=2)


def test_a_table_over_the_limit_is_refused_unread(tmp_path, run, image_folder):
    with open(tmp_path / "t.csv", "wb") as table:
        table.truncate(3 << 30)
    command = ["pack-imagenet", image_folder, tmp_path / "pack", "--labels", tmp_path / "t.csv"]
    # With 1 GiB for its data, reading the table would fail otherwise.
    limit = ["sh", "-c", 'ulimit -d 1048576; exec "$@"', "sh"]
    assert "over the limit of 2 GiB" in run(*limit, *command, status=1).stderr


@pytest.mark.parametrize(
    ("names", "note"),
    [
        (["class2/1.jpg", "class10/2.jpg"], '"class2" gets label 1'),
        (["Cat/1.jpg", "cat/2.jpg"], "look alike"),
        ([f"{COMPOSED}/1.jpg", f"{APART}/2.jpg"], "look alike"),
        (["a/1.jpg", "a/2.H5"], "format (1 .h5)"),
        (["a/1.jpg", "a/2.parquet"], "Parquet files are read only if they are given as the sources"),
    ],
)
def test_note(pack, names, note):
    assert note in pack(names)["notes"]


@pytest.mark.parametrize(
    "names",
    [
        ["cat/0.jpg", "cat/1.jpg", "dog/0.jpg", "dog/1.jpg", "dog/notes.txt"],
        ["00/1.jpg", "02/1.jpg", "10/1.jpg"],
        ["mask/1.jpg", "no_mask/1.jpg"],
        ["00000/00000_00000.ppm", "00001/00001_00000.ppm"],
        ["bus/1.jpg", "car/1.jpg", "tram/1.jpg", "train/1.jpg", "test tube/1.jpg"],
        ["a/1.jpg", "a/1.jpeg"],
        ["a/1.jpg", "a/1.png", "a/1.bmp"],
        ["cat/1.jpg", "dog/1.png", "eel/1.jpg"],
        ["猫/1.jpg", "犬/1.jpg"],
    ],
)
def test_ordinary_folder_gets_no_note(pack, names):
    assert pack(names)["notes"] == ""


@pytest.mark.parametrize(("on_disk", "in_table"), [(APART, COMPOSED), (COMPOSED, APART)])
def test_names_and_classes_match_however_their_accents_are_composed(tmp_path, pack, on_disk, in_table):
    summary = pack([f"{on_disk}/{on_disk}.jpg", f"{on_disk}/b.jpg"], f"{in_table}.jpg,{APART}\nb.jpg,{COMPOSED}\n")
    assert list(summary["labels"].values()) == [0, 0] and summary["class_count"] == 1
    classes = write_file(tmp_path / "classes.txt", f"z\n{in_table}\n")
    assert list(pack([], None, "--classes", classes)["labels"].values()) == [1, 1]


def test_two_files_that_differ_in_composing_keep_their_own_rows(pack):
    labels = {f"{APART}.jpg": 0, f"{COMPOSED}.jpg": 1}
    assert pack(labels, "".join(f"{name},{label}\n" for name, label in labels.items()))["labels"] == labels


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("set.zip", zip_bytes),
        ("set.tar", tar_bytes),
        ("set.tar.xz", lambda files: tar_bytes(files, "w:xz")),
        ("nested.tgz", lambda files: tar_bytes({"set.zip": zip_bytes(files)}, "w:gz")),
    ],
)
def test_archive_keeps_the_accents_of_its_folder(tmp_path, make_pack, name, make):
    files = pictures(f"{APART}/0.jpg", f"fruit/{COMPOSED}.jpg", f"fruit/{APART}.jpg")
    wanted = Contents(make_pack(write_folder(tmp_path / "folder", files)))
    assert wanted.labels[f"{APART}/0.jpg"] == 0
    assert Contents(make_pack(write_file(tmp_path / name, make(files)))).samples == wanted.samples


def test_accents_in_the_path_into_an_archive_and_across_sources(tmp_path, run):
    from_macos = write_file(tmp_path / "mac.zip", zip_bytes(pictures(f"{APART}/{APART}/1.jpg")))
    from_linux = write_folder(tmp_path / "linux", pictures(f"{COMPOSED}/2.jpg"))
    run("pack-imagenet", from_macos / COMPOSED, from_linux, tmp_path / "pack")
    assert Contents(tmp_path / "pack").labels == {f"{APART}/1.jpg": 0, f"{COMPOSED}/2.jpg": 0}


WIDE = "Results\n,fold,Photo,twin,Breed,label\n,1,a,b.jpg,pug,0\n,0,b,a.jpg,collie,1\n"


@pytest.mark.parametrize(
    ("table", "options", "columns", "labels"),
    [
        (WIDE, [], ("twin", "label"), [1, 0]),
        (WIDE, ["--image-column", "Photo"], ("Photo", "label"), [0, 1]),
        (WIDE, ["--label-column", "fold"], ("twin", "fold"), [0, 1]),
        (WIDE, ["--image-column", "photo", "--label-column", "breed"], ("Photo", "Breed"), [1, 0]),
        (WIDE, ["--image-column", "3", "--label-column", "5"], ("Photo", "Breed"), [1, 0]),
        ("a.jpg;train;1\nb.jpg;train;0\n", ["--label-column", "3"], ("1", "3"), [1, 0]),
        ("y,x\n1,a\n0,b\n", ["--image-column", "x"], ("x", "y"), [1, 0]),
        ("id,2019,2020\na,0,1\nb,1,0\n", ["--label-column", "2020"], ("id", "2020"), [1, 0]),
        ("mask,image,label\nb.png,a.jpg,1\na.png,b.jpg,0\n", [], ("image", "label"), [1, 0]),
        ("2\nMale Young\na.jpg  0 1\nb.jpg 1  0\n", ["--label-column", "Young"], ("1", "Young"), [1, 0]),
        ("#,image,label\n1,a.jpg,1\n2,b.jpg,0\n", [], ("image", "label"), [1, 0]),
        ("id image label\n1 a.jpg 1\n2 b.jpg 0\n", [], ("image", "label"), [1, 0]),
        ("Bild,Klasse\na.jpg,1\nb.jpg,0\n", [], ("1", "2"), [1, 0]),
    ],
)
def test_columns(pack, table, options, columns, labels):
    summary = pack(["a.jpg", "b.jpg"], table, *options)
    assert (summary["image_column"], summary["label_column"]) == columns
    assert list(summary["labels"].values()) == labels


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (WIDE, ["--label-column", "bread"], 'line 2: there is no column "bread". The line has "", "fold", "Photo"'),
        (WIDE, ["--label-column", "7"], 'no column "7"'),
        (WIDE, ["--label-column", "0"], 'no column "0"'),
        (WIDE, ["--label-column", "twin"], "cannot be one column"),
        ("x,y,z\na,1,2\n", ["--image-column", "x"], "number with --label-column"),
        ("x,y,y\na.jpg,1,2\n", ["--label-column", "y"], 'two columns are called "y"'),
        ("x,y,z\na.jpg,1,2\n", [], '--label-column. The line has "x", "y", "z"'),
        ('{"a.jpg": 0, "b.jpg": 1}', [], "labels.csv: it is JSON"),
        ('[\n  {"image": "a.jpg", "label": 0}\n]', [], "labels.csv: it is JSON"),
        ('{"image": "a.jpg"}\n{"image": "b.jpg"}\n'.encode("utf-16"), [], "and its class"),
        ("file,healthy,rust,scab,rot,other\na.jpg,1,0,0,0,0\nb.jpg,0,1,0,0,0\n", [], "there are 6 columns"),
        ("[0, 1]", [], "labels.csv: it is JSON"),
    ],
)
def test_table_is_refused(pack, table, options, cause):
    assert cause in pack(["a.jpg", "b.jpg"], table, *options, status=1)


def test_summary_names_the_columns_which_need_a_table(tmp_path, run, pack):
    assert "need a table" in pack(["[1] a.jpg"], None, "--label-column", "y", status=2)
    labels = write_file(tmp_path / "labels.csv", "[1] a.jpg,cat\n")
    result = run("pack-imagenet", tmp_path / "source", tmp_path / "pack", "--labels", labels)
    assert 'images from column "1", and their classes from column "2"' in result.stdout


def test_list_of_a_test_set(pack):
    summary = pack(["a.jpg", "b.jpg"], "a.jpg -1\nb.jpg -1\n")
    assert (summary["labels"], summary["labelled"]) == ({"a.jpg": -1, "b.jpg": -1}, False)


def test_no_source_is_passed_over_in_silence(tmp_path, run, image_folder, pack_copy):
    target = tmp_path / "new"
    packed = write_file(
        tmp_path / "pack.tar", tar_bytes({path.name: path.read_bytes() for path in pack_copy.iterdir()})
    )
    said = run("pack-imagenet", image_folder, packed, target, "-q").stderr
    assert f"no images in the source {packed}" in said and "is a pack, and its samples are not read" in said


@pytest.mark.parametrize("target", ["s3://key:secret@bucket/p", "s3:/bucket/p", "https://host/p", "~/p"])
def test_target_that_is_no_local_path_makes_no_folder(tmp_path, run, image_folder, pack_path, target):
    for command in (["pack-imagenet", image_folder], ["seekless", "extract", pack_path]):
        said = run(*command, target, cwd=tmp_path, status=2).stderr
        assert ("a folder called ~" if target == "~/p" else "is a URL") in said and "secret" not in said
    assert not list(tmp_path.iterdir())
