"""seekless.Pack, against the source files and Pillow."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from packing import pictures, write_folder
from PIL import Image

import seekless


def test_samples_are_the_source_files(pack_path, image_folder):
    pack = seekless.Pack(pack_path)
    files = sorted(image_folder.glob("*/*"))
    assert pack.classes == [f"class{label}" for label in range(5)]
    assert pack.ids.tolist() == list(range(len(pack))) == [sample.id for sample in pack]
    assert pack.paths == [str(file.relative_to(image_folder)) for file in files]
    assert [pack.classes[label] for label in pack.labels] == [file.parent.name for file in files]
    assert pack[np.int64(7)] == seekless.Sample(7, 0, pack.paths[7], files[7].read_bytes())
    assert pickle.loads(pickle.dumps(pack))[7] == pack[7]


@pytest.mark.parametrize(
    "box", [None, (3, 5, 30, 31), (-4, -2, 500, 20), (900, 900, 903, 902), (5, 5, 5, 9), (0.6, 1.5, 20.5, 9.2)]
)
def test_decode_is_pillows_crop(pack_path, image_folder, box):
    pack = seekless.Pack(pack_path)
    for id in range(6):
        with Image.open(image_folder / pack.paths[id]) as image:
            np.testing.assert_array_equal(pack.decode(id, box), np.asarray(image.convert("RGB").crop(box)))


def test_a_missing_id_says_why(make_image_folder, make_pack):
    folder = make_image_folder(samples=3, classes=1)
    (folder / "class0/00001.jpg").write_bytes(b"")
    pack = seekless.Pack(make_pack(folder, status=3))
    assert pack.ids.tolist() == [0, 2] and 1 not in pack and 2 in pack and "2" not in pack
    with pytest.raises(KeyError, match=r"00001\.jpg was left out"):
        pack[1]
    for id in (3, -1, 2**70):
        with pytest.raises(IndexError):
            pack[id]
        with pytest.raises(seekless.Error):
            pack.decode(id)
    with pytest.raises(seekless.UsageError, match="box"):
        pack.decode(0, (9, 0, 3, 5))
    with pytest.raises(seekless.UsageError, match="megapixels"):
        pack.decode(0, (0, 0, 10**6, 10**6))


def test_a_tilde_is_the_home_folder_unless_it_names_one_here(pack_copy, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for path in ("~/copy.pack", b"~/copy.pack", Path("~/copy.pack")):
        assert seekless.Pack(path).path == pack_copy
        assert pickle.loads(pickle.dumps(seekless.Loader(path, decode=False))).pack.path == pack_copy
    literal = shutil.copytree(pack_copy, tmp_path / "~" / "copy.pack")
    assert seekless.Pack("~/copy.pack").path == literal


def test_what_is_no_pack_is_named(tmp_path, image_folder):
    with pytest.raises(seekless.IoError, match="nowhere: no such pack") as caught:
        seekless.Pack(tmp_path / "nowhere")
    assert isinstance(caught.value, OSError) and pickle.loads(pickle.dumps(caught.value)).errno == 2
    with pytest.raises(seekless.Error, match=f"{image_folder} is not a pack"):
        seekless.Pack(image_folder)
    with pytest.raises(seekless.Error, match="a pack is a folder"):
        seekless.Pack(image_folder / "class0/00000.jpg")


def test_class_weights_must_follow_the_ids_and_not_the_stored_order(pack_path):
    pack, class_weights = seekless.Pack(pack_path), np.array([1, 0, 0, 0, 3])
    stored_labels = pack.labels[seekless.Loader(pack, decode=False, order="stored").order()]
    with pytest.raises(seekless.UsageError, match=r"stored order.*pack\.labels"):
        seekless.Loader(pack, shuffle=True, decode=False, weights=class_weights[stored_labels])
    loader = seekless.Loader(pack, shuffle=True, decode=False, weights=class_weights[pack.labels])
    assert set(pack.labels[loader.order()]) == {0, 4}


def test_names_give_ids_as_a_label_files_rows_would(make_pack, tmp_path):
    files = pictures("cat/1.jpg", "cat/2.jpg", "dog/1.jpg", "dog/cafe\u0301.jpg", "dog/z.jpg") | {
        "cat/0.jpg": b"broken"
    }
    pack = seekless.Pack(make_pack(write_folder(tmp_path / "f", files), status=3))
    names = ["cat/1.jpg", "2", 2, np.int64(2), Path("/data/dog/1.jpg"), ".\\dog\\1.png", " caf\u00e9 ", "z.jpg"]
    assert pack.ids_of(names).tolist() == [1, 2, 2, 2, 3, 3, 4, 5]
    assert pack.ids_of([]).dtype == np.int64
    refusals = {
        r'"1" could be "cat/1\.jpg" or "dog/1\.jpg"': ["2", "1"],
        r'test\.pack: it has no image "0\.jpg"': ["0.jpg"],
        "must be text, not nan": [float("nan")],
        "a sequence of image names": "2",
    }
    for message, wrong in refusals.items():
        with pytest.raises(seekless.UsageError, match=message):
            pack.ids_of(wrong)


def test_a_tables_rows_are_not_taken_for_ids(pack_path, recwarn):
    table = pytest.importorskip("pandas").DataFrame({"weight": np.ones(101)})
    seekless.Loader(pack_path, indices=table.index.to_numpy(), decode=False)
    assert not recwarn
    for options in ({"indices": table.index[:5]}, {"weights": table["weight"]}):
        with pytest.raises(seekless.UsageError, match=r"not by a table's rows.*ids_of"):
            seekless.Loader(pack_path, shuffle=True, decode=False, **options)
