"""Parquet files and Hugging Face's datasets as sources."""

import json
import os
import signal
import subprocess
import sys
import time

import datasets
import every_field
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from packing import Contents, files_of, picture, write_folder

import seekless

pytestmark = pytest.mark.filterwarnings("ignore:the class .* has no images")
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


def test_what_datasets_writes_gives_the_folders_pack(dataset, pack_path, tmp_path, run):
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
    assert "not packed: 'id'. --field adds" in run("pack-imagenet", file, tmp_path / "pack", status=3).stderr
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


def test_a_killed_run_resumes_within_a_row_group(tmp_path, run):
    count = 3000
    cells = [{"bytes": picture(str(row % 7)) + str(row).encode(), "path": f"{row % 900}.jpg"} for row in range(count)]
    columns = {"image": pa.array(cells, IMAGE), "label": [str(row % 3) for row in range(count)], "row": range(count)}
    file = parquet(tmp_path / "a.parquet", columns, row_group_size=171)
    options = ["--memory", "1MiB", "--field", "row:int", "--shard-size", "500KiB", "--json"]
    with subprocess.Popen(["pack-imagenet", file, tmp_path / "pack", *options]) as child:
        while not list(tmp_path.glob("pack/*/checkpoint-0-2")):
            assert child.poll() is None
            time.sleep(0.002)
        child.kill()
    assert child.returncode == -signal.SIGKILL
    assert json.loads(run("pack-imagenet", file, tmp_path / "pack", *options).stdout)["resumed"]
    run("pack-imagenet", file, tmp_path / "whole", *options[2:])
    assert files_of(tmp_path / "pack") == files_of(tmp_path / "whole")
    assert seekless.Pack(tmp_path / "pack").column("row").tolist() == list(range(count))
