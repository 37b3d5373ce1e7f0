"""Parquet files and Hugging Face's datasets as sources."""

import io
import json
import os
import sys

import datasets
import every_field
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from packing import Contents, files_of, picture, pictures, write_file, write_folder, zip_bytes
from PIL import Image

import seekless
from seekless._convert.columns import Wanted
from seekless._convert.parquet import open_parquet
from seekless._convert.stream import Stream

pytestmark = pytest.mark.filterwarnings("ignore:the class .* has no images", "ignore:.* has no column of classes")
IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


@pytest.fixture(autouse=True)
def python_for_the_command(monkeypatch):
    monkeypatch.setenv("SEEKLESS_PYTHON", sys.executable)


@pytest.fixture(scope="module")
def dataset(image_folder):
    paths = sorted(image_folder.glob("*/*"))
    images = [{"bytes": path.read_bytes(), "path": str(path.relative_to(image_folder))} for path in paths]
    names = sorted({path.parent.name for path in paths})
    features = datasets.Features({"img": datasets.Image(), "label": datasets.ClassLabel(names=names)})
    return datasets.Dataset.from_dict({"img": images, "label": [path.parent.name for path in paths]}, features)


def images(*names):
    return pa.array([{"bytes": picture(name), "path": name} for name in names], IMAGE)


def parquet(path, columns, features=None, **options):
    metadata = features and {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(pa.table(columns, metadata=metadata), path, **options)
    return path


def class_label(*names):
    return {"_type": "ClassLabel", "names": names}


def test_what_datasets_writes_gives_the_folders_pack(dataset, image_folder, make_pack, tmp_path, run):
    pack_path = make_pack(image_folder, "--exif-rotate")
    files = [tmp_path / f"train-{number}.parquet" for number in range(3)]
    for number, file in enumerate(files):
        dataset.shard(3, number, contiguous=True).to_parquet(file, batch_size=10)
    summary = json.loads(run("pack-imagenet", *files, tmp_path / "command", "--json").stdout)
    assert (summary["image_column"], summary["label_column"], summary["notes"]) == ("img", "label", [])
    seekless.convert(files, tmp_path / "files")
    seekless.convert(dataset, tmp_path / "dataset")
    seekless.convert(dataset.to_iterable_dataset(), tmp_path / "streamed")
    for way in ("command", "files", "dataset", "streamed"):
        assert files_of(tmp_path / way) == files_of(pack_path), way


def test_a_datasets_own_order_and_its_files_on_disk(dataset, image_folder, tmp_path):
    paths = [str(path) for path in sorted(image_folder.glob("*/*"))]
    on_disk = dataset.remove_columns("img").add_column("image", paths).cast_column("image", datasets.Image())
    seekless.convert(on_disk.select([70, 2]), tmp_path / "pack")
    assert [
        (str(image_folder / path), label, file) for _, path, label, file in Contents(tmp_path / "pack").samples
    ] == [(paths[row], dataset[row]["label"], dataset.data["img"][row]["bytes"].as_py()) for row in (70, 2)]


def test_nulls_and_labels_of_minus_one(tmp_path, run):
    write_folder(tmp_path, {"beside/b.jpg": picture("b")})
    rows = [
        ({"bytes": picture("a"), "path": None}, 1),
        ({"bytes": None, "path": "beside/b.jpg"}, 0),
        ({"bytes": picture("c"), "path": "c.jpg"}, -1),
        ({"bytes": None, "path": None}, 0),
        (None, 0),
        ({"bytes": None, "path": "gone.jpg"}, 0),
        ({"bytes": None, "path": "https://example.invalid/far.jpg"}, 0),
        ({"bytes": picture("d"), "path": "d.jpg"}, None),
    ]
    columns = {"image": pa.array([row[0] for row in rows], IMAGE), "label": [row[1] for row in rows], "id": range(8)}
    file = parquet(tmp_path / "a.parquet", columns, {"label": class_label("z", "crane", "crane")}, row_group_size=3)
    assert "not packed: 'id'. To pack one" in run("pack-imagenet", file, tmp_path / "pack", status=3).stderr
    contents = Contents(tmp_path / "pack")
    assert contents.classes == ["z", "crane", "crane"]
    assert [(id, label, file) for id, _, label, file in contents.samples] == [
        (0, 1, picture("a")),
        (1, 0, picture("b")),
        (2, -1, picture("c")),
    ]
    causes = [
        "neither bytes nor a path (row 3 of a.parquet)",
        "neither",
        "cannot read",
        "nothing is downloaded",
        "no label",
    ]
    for cause, found in zip(causes, contents.left_out.values(), strict=True):
        assert cause in found


def test_a_test_split_keeps_its_class_names(tmp_path):
    file = parquet(tmp_path / "a.parquet", {"image": images("a"), "label": [-1]}, {"label": class_label("x", "y")})
    seekless.convert(file, tmp_path / "pack")
    contents = Contents(tmp_path / "pack")
    assert (contents.classes, contents.labels) == (["x", "y"], {"a": -1})


def test_fields_of_every_kind(tmp_path, run):
    rows = [every_field.with_files(every_field.sample(number)) for number in range(20)]
    columns = {name: [row[name] for row in rows] for name in rows[0] if name not in ("path", "point")}
    columns["image"] = pa.array([{"bytes": row["image"], "path": row["path"]} for row in rows], IMAGE)
    columns["mask"] = pa.array([{"bytes": mask, "path": None} for mask in columns["mask"]], IMAGE)
    columns["vector"] = pa.array(columns["vector"], pa.list_(pa.list_(pa.int16())))
    columns["x"], columns["y"] = zip(*(row["point"] for row in rows), strict=True)
    file = parquet(tmp_path / "a.parquet", columns, row_group_size=7)
    kinds = every_field.FIELDS | {"tags": "tags", "point": "float=x,y"}
    run("pack-imagenet", file, tmp_path / "pack", *(f"--field={name}:{kind}" for name, kind in kinds.items()))
    every_field.check(tmp_path / "pack", range(20))


def test_tags_from_class_labels_and_from_several_columns(tmp_path):
    columns = {"jpg": [picture("a")], "labels": [[2, 0]], "p": [True], "q": [0]}
    features = {"labels": {"_type": "List", "feature": class_label("z", "y", "x")}}
    fields = {"some": "tags=labels", "ticks": "tags=p,q"}
    seekless.convert(parquet(tmp_path / "a.parquet", columns, features), tmp_path / "pack", fields=fields)
    assert list(Contents(tmp_path / "pack").values.values()) == [{"some": ["z", "x"], "ticks": ["p"]}]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"left": images("a"), "right": images("b")}, {}, "several columns of images: 'left', 'right'. Choose one"),
        ({"text": ["a"]}, {}, "no column of images. It has 'text'"),
        ({"image": images("a"), "fine": [0], "coarse": [0]}, {}, "several columns of classes"),
        ({"image": images("a"), "age": [0.5]}, {"label_column": "age"}, "holds double, and no classes"),
        ({"image": images("a")}, {"fields": {"age": "int"}}, "no column 'age'"),
        ({"image": images("a"), "fine": [5]}, {}, "a.parquet: row 0: the label 5 is not from 0 to 0"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, columns, options, message):
    file = parquet(tmp_path / "a.parquet", columns, {"fine": class_label("x"), "coarse": class_label("y")})
    with pytest.raises(seekless.Error, match=message):
        seekless.convert(file, tmp_path / "pack", **options)
    assert not (tmp_path / "pack/manifest.json").exists()


def test_the_command_names_the_file_and_what_to_install(tmp_path, run, image_folder):
    a, b = (
        parquet(tmp_path / f"{name}.parquet", {"image": images(name), "label": [0]}, {"label": class_label(name)})
        for name in "ab"
    )
    (cut := tmp_path / "cut.parquet").write_bytes(a.read_bytes()[:-9])
    write_folder(tmp_path / "without", {"pyarrow/__init__.py": b"raise ImportError"})
    write_folder(tmp_path / "bare", {"seekless/__init__.py": b""})

    def said(*sources, status=1, **variables):
        return run("pack-imagenet", *sources, tmp_path / "pack", status=status, env=os.environ | variables).stderr

    assert f"{b} has other class names" in said(a, b)
    assert f"{cut} is damaged" in said(a, cut)
    assert "gone.parquet: No such file" in said(tmp_path / "gone.parquet")
    assert "cannot be packed with other sources" in said(a, image_folder, status=2)
    assert "but Parquet files" in said(write_folder(tmp_path / "data", {"a.parquet": a.read_bytes()}))
    install = "pip install 'seekless[parquet]'"
    assert install in said(a, SEEKLESS_PYTHON=str(tmp_path / "none"))
    assert install in said(a, PYTHONPATH=str(tmp_path / "bare"))
    assert "needs pyarrow" in said(a, PYTHONPATH=os.pathsep.join([str(tmp_path / "without"), *sys.path]))
    assert not (tmp_path / "pack").exists()


def test_a_stopped_run_resumes_within_a_row_group(tmp_path):
    count = 1500
    cells = [{"bytes": picture(str(row % 7)) + str(row).encode(), "path": f"{row % 900}.jpg"} for row in range(count)]
    cells[-1] = {"bytes": None, "path": "../last.jpg"}  # which stops the first run
    write_folder(tmp_path, pictures("last.jpg") | {"data/": b""})
    columns = {"image": pa.array(cells, IMAGE), "label": [str(row % 3) for row in range(count)], "row": range(count)}
    file = parquet(tmp_path / "data/a.parquet", columns, row_group_size=171)
    options = {"fields": {"row": "int"}, "shard_bytes": 500 << 10, "threads": 1}
    with pytest.raises(seekless.Error, match=f"row {count - 1}: .*outside"):
        seekless.convert(file, tmp_path / "pack", memory_bytes=1 << 20, **options)
    assert list(tmp_path.glob("pack/*/checkpoint-0-1"))
    with pytest.warns(UserWarning, match="resuming|paths recur") as warned:
        seekless.convert(file, tmp_path / "pack", allow_folder=tmp_path, **options)
        seekless.convert(file, tmp_path / "whole", allow_folder=tmp_path, **options)
    assert "resuming" in str(warned[0].message) and files_of(tmp_path / "pack") == files_of(tmp_path / "whole")
    assert seekless.Pack(tmp_path / "pack").column("row").tolist() == list(range(count))


def test_large_rows_are_read_one_at_a_time(tmp_path):
    row_bytes = 3 << 20
    columns = {"image": [bytes([row]) * row_bytes for row in range(20)], "row": range(20)}
    file = parquet(tmp_path / "a.parquet", columns, write_batch_size=1, use_dictionary=False)
    source = open_parquet([str(file)], Wanted("", "", {"row": (seekless.Field("int"), "")}, ""))
    stream, before = Stream(source), pa.total_allocated_bytes()
    stream.header()
    held = [pa.total_allocated_bytes() - before for _ in stream.chunks(0)]
    assert len(held) > 20 and row_bytes < max(held) < 6 * row_bytes


@pytest.mark.filterwarnings("ignore:resuming")
@pytest.mark.parametrize("column", ["image", "second"])
@pytest.mark.parametrize(
    "path", ["../data2/a.jpg", "{}/data2/a.jpg", "link/a.jpg", "file://{}/data2/a.jpg", "zip://a.jpg::../data2/a.zip"]
)
def test_a_row_reads_no_file_outside_the_folder_unless_that_is_allowed(tmp_path, path, column):
    write_folder(tmp_path, {"data2/a.jpg": picture("a.jpg"), "data2/a.zip": zip_bytes(pictures("a.jpg")), "data/": b""})
    (tmp_path / "data/link").symlink_to(tmp_path / "data2")
    columns = {"image": images("a.jpg"), "second": images("a.jpg")}
    columns[column] = pa.array([{"bytes": None, "path": path.format(tmp_path)}], IMAGE)
    file, fields = parquet(tmp_path / "data/a.parquet", columns), {"second": "image"}
    for allowed in (None, tmp_path / "data/other"):
        with pytest.raises(seekless.Error, match=r"row 0: .* outside the Parquet file's folder.* allow_folder"):
            seekless.convert(file, tmp_path / "pack", fields=fields, allow_folder=allowed)
    seekless.convert(file, tmp_path / "allowed", fields=fields, allow_folder=tmp_path / "data2")
    contents = Contents(tmp_path / "allowed")
    assert contents.samples[0][3] == next(iter(contents.values.values()))["second"].file == picture("a.jpg")


def test_the_command_names_the_option_that_allows_a_folder(tmp_path, run):
    write_folder(tmp_path, pictures("private/a.jpg") | {"data/": b""})
    rows = pa.array([{"bytes": None, "path": "../private/a.jpg"}], IMAGE)
    file = parquet(tmp_path / "data/a.parquet", {"image": rows})
    assert "--allow-folder" in run("pack-imagenet", file, tmp_path / "pack", status=1).stderr
    run("pack-imagenet", file, tmp_path / "pack", "--allow-folder", tmp_path / "private")
    assert seekless.Pack(tmp_path / "pack")[0].data == picture("private/a.jpg")


@pytest.mark.parametrize("streaming", [False, True])
def test_an_imagefolder_in_a_local_zip(tmp_path, monkeypatch, streaming):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    files = pictures("cat/1.jpg", "cat/2.jpg", "dog/3.jpg")
    table = "file_name,label\n" + "".join(f"{path},{path[:3]}\n" for path in files)
    archive = str(write_file(tmp_path / "pets.zip", zip_bytes(files | {"metadata.csv": table.encode()})))
    options = {"data_files": archive, "split": "train", "cache_dir": str(tmp_path), "streaming": streaming}
    seekless.convert(datasets.load_dataset("imagefolder", **options), tmp_path / "pack")
    contents = Contents(tmp_path / "pack")
    assert {path: (contents.classes[label], file) for _, path, label, file in contents.samples} == {
        path: (path[:3], file) for path, file in files.items()
    }


def test_an_image_feature_comes_out_as_datasets_decodes_it(tmp_path, run):
    def with_orientation(number):
        exif = Image.Exif()
        exif[0x0112] = number
        return {"bytes": picture(str(number), exif=exif), "path": f"{number}.jpg"}

    rows = [with_orientation(number) for number in range(1, 9)]
    dataset = datasets.Dataset.from_dict({"image": rows}, datasets.Features({"image": datasets.Image()}))
    dataset.to_parquet(tmp_path / "a.parquet")
    run("pack-imagenet", tmp_path / "a.parquet", tmp_path / "command")
    seekless.convert(dataset, tmp_path / "dataset")
    seekless.convert(dataset.select(range(7)), tmp_path / "stored", exif_rotate=False)
    for id, row in enumerate(dataset):
        for way in ("command", "dataset"):
            assert np.array_equal(seekless.Pack(tmp_path / way).decode(id), row["image"])
    assert np.array_equal(seekless.Pack(tmp_path / "stored").decode(5), Image.open(io.BytesIO(rows[5]["bytes"])))
    with pytest.raises(seekless.Error, match=r'"8.jpg" is meant to be turned.* without exif_rotate=True'):
        seekless.convert(dataset, tmp_path / "stored", append=True)


def stream(count, **columns):
    """A dataset without features. Each column is a function of the row's number."""
    rows = [{name: cell(row) for name, cell in columns.items()} for row in range(count)]
    rows = [row | {"image": {"bytes": picture("a"), "path": f"{number}.jpg"}} for number, row in enumerate(rows)]
    return datasets.IterableDataset.from_generator(lambda: iter(rows))


@pytest.mark.filterwarnings("ignore:these columns are not packed")
def test_a_column_that_starts_with_nulls_is_packed_or_refused(tmp_path):
    with pytest.raises(seekless.UsageError, match=r"rows differ in their types.*features="):
        seekless.convert(stream(64, label=lambda row: 1 if row < 32 else "cat"), tmp_path / "late")
    with pytest.raises(seekless.Error, match=r"row 32 or one soon after it has a 'label'.*features="):
        seekless.convert(stream(64, label=lambda row: None if row < 32 else row % 2), tmp_path / "late")
    with pytest.raises(seekless.UsageError, match=r"'t' of the dataset holds null.*features="):
        seekless.convert(stream(64, t=lambda row: None if row < 32 else ["a"]), tmp_path / "late", fields={"t": "tags"})
    empty, full = (parquet(tmp_path / f"{n}.parquet", {"image": images("a"), "label": [n]}) for n in (None, 1))
    with pytest.raises(seekless.Error, match=f"{full} has a 'label', but the first rows of {empty} have none"):
        seekless.convert([empty, full], tmp_path / "late")

    source = stream(40, label=lambda row: row % 2 if row else None, caption=lambda row: str(row) if row > 1 else None)
    with pytest.raises(seekless.LeftOutError, match="it has no label") as raised:
        seekless.convert(source, tmp_path / "pack", fields={"caption": "text"})
    assert [id for id, _, _ in raised.value.result.left_out] == [0, 1]
    found = [(sample.label, sample.fields["caption"]) for sample in seekless.Pack(tmp_path / "pack")]
    assert found == [(row % 2, str(row)) for row in range(2, 40)]


@pytest.mark.parametrize("is_list_of_structs", [False, True])
def test_hugging_faces_objects_are_boxes_once_their_form_is_given(tmp_path, is_list_of_structs):
    members = {"bbox": datasets.List(datasets.Value("float32")), "category": datasets.ClassLabel(names=["hat", "bag"])}
    members["area"] = datasets.Value("int64")
    objects = [[{"bbox": [2, 3, 10, 5], "category": 1, "area": 50}], []]
    feature = datasets.List(members)
    if not is_list_of_structs:
        feature = {name: datasets.List(member) for name, member in members.items()}
        objects = [{name: [one[name] for one in row] for name in members} for row in objects]
    features = datasets.Features({"image": datasets.Image(), "objects": feature})
    file = tmp_path / "a.parquet"
    datasets.Dataset.from_dict({"image": images("a", "b").to_pylist(), "objects": objects}, features).to_parquet(file)
    with pytest.raises(seekless.UsageError, match="boxes=objects:xywh or boxes=objects:xyxy"):
        seekless.convert(file, tmp_path / "pack", fields={"objects": "boxes"})
    for form, edges in {"xywh": (2, 3, 12, 8), "xyxy": (2, 3, 10, 5)}.items():
        with pytest.warns(UserWarning, match="not packed: 'objects.area'"):
            seekless.convert(file, tmp_path / form, fields={"b": f"boxes=objects:{form}"})
        assert Contents(tmp_path / form).values == {"a": {"b": [(*edges, 1, 0)]}, "b": {"b": []}}
        assert seekless.Pack(tmp_path / form).fields["b"].names == ["hat", "bag"]
