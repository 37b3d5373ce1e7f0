"""--labels and --classes, on the layouts in which ImageNet is handed out."""

import io
import json

import numpy as np
import pytest
from packing import Contents, pictures, tar_bytes, write_file, write_folder, zip_bytes

# The devkit numbers its classes in another order than that of their WordNet ids.
DEVKIT_ORDER = ["n02119789", "n01440764", "n15075141", "n02100735"]
GROUND_TRUTH = [1, 3, 2, 2, 1]
VALIDATION = {f"ILSVRC2012_val_{number:08}.JPEG": label for number, label in enumerate([2, 3, 0, 0, 2], start=1)}


def devkit_files(compressed=True):
    synsets = [(number, wnid, "words", 0) for number, wnid in enumerate(DEVKIT_ORDER, start=1)]
    synsets.append((5, "n00001740", "entity", 4))
    fields = [("ILSVRC2012_ID", object), ("WNID", object), ("words", object), ("num_children", object)]
    table = np.array([(float(a), b, c, np.uint8(d)) for a, b, c, d in synsets], dtype=fields).reshape(-1, 1)
    meta = io.BytesIO()
    pytest.importorskip("scipy.io").savemat(meta, {"synsets": table}, do_compression=compressed)
    return {
        "ILSVRC2012_devkit_t12/data/meta.mat": meta.getvalue(),
        "ILSVRC2012_devkit_t12/data/ILSVRC2012_validation_ground_truth.txt": b"".join(
            b"%d\n" % n for n in GROUND_TRUTH
        ),
    }


@pytest.fixture
def devkit(tmp_path):
    return write_file(tmp_path / "ILSVRC2012_devkit_t12.tar.gz", tar_bytes(devkit_files(), "w:gz"))


def test_official_validation_archive(tmp_path, make_pack, devkit):
    source = write_file(tmp_path / "val.tar", tar_bytes(pictures(*reversed(VALIDATION))))
    for labels in (devkit, write_folder(tmp_path / "extracted", devkit_files(compressed=False))):
        pack = Contents(make_pack(source, "--labels", labels))
        assert (pack.classes, pack.labels) == (sorted(DEVKIT_ORDER), VALIDATION)


def test_missing_or_stray_validation_image_shifts_no_label(tmp_path, run, devkit):
    names = list(VALIDATION)[1:]
    source = write_folder(tmp_path / "val", pictures("A stray.jpg", *names))
    result = run("pack-imagenet", source, tmp_path / "pack", "--labels", devkit, status=3)
    assert Contents(tmp_path / "pack").labels == {name: VALIDATION[name] for name in names}
    assert "ILSVRC2012_val_00000001" in result.stderr and "A stray.jpg" in result.stderr


def test_devkit_follows_name_order_and_needs_every_renamed_image(tmp_path, run, make_pack, devkit):
    source = write_folder(tmp_path / "val", pictures(*(f"{letter}.jpg" for letter in "edcba")))
    assert list(Contents(make_pack(source, "--labels", devkit)).labels.values()) == list(VALIDATION.values())
    (source / "c.jpg").unlink()
    assert "has 4 images" in run("pack-imagenet", source, tmp_path / "pack", "--labels", devkit, status=1).stderr


@pytest.mark.parametrize("names", [["1", "2", "3", "4", "10"], ["a/0", "a/1", "a/2", "b/0", "b/1"]])
def test_devkit_refuses_names_whose_order_is_unclear(tmp_path, run, devkit, names):
    source = write_folder(tmp_path / "val", pictures(*(f"{name}.jpg" for name in names)))
    assert "unclear" in run("pack-imagenet", source, tmp_path / "pack", "--labels", devkit, status=1).stderr


def test_damaged_devkit_is_named(tmp_path, run):
    source = write_folder(tmp_path / "val", pictures(*VALIDATION))
    files = devkit_files()
    meta = next(iter(files))
    for content in (b"", files[meta][:200], b"text" * 100):
        devkit = write_file(tmp_path / "devkit.tar", tar_bytes({**files, meta: content}))
        result = run("pack-imagenet", source, tmp_path / "pack", "--labels", devkit, status=1)
        assert "devkit.tar: its meta.mat is damaged" in result.stderr


def test_kaggle_archive(tmp_path, make_pack):
    classes = sorted(DEVKIT_ORDER)
    rows = [f"{name[:-5]},{classes[label]} 85 1 499 272 \n" for name, label in VALIDATION.items()]
    files = {
        **{f"ILSVRC/Data/CLS-LOC/val/{name}": content for name, content in pictures(*VALIDATION).items()},
        "LOC_val_solution.csv": "ImageId,PredictionString\n" + "".join(reversed(rows)),
        "LOC_synset_mapping.txt": "".join(f"{wnid} a thing, another name\n" for wnid in classes),
    }
    archive = write_file(tmp_path / "kaggle.zip", zip_bytes(files))
    options = ["--labels", archive / "LOC_val_solution.csv", "--classes", archive / "LOC_synset_mapping.txt"]
    pack = Contents(make_pack(archive / "ILSVRC/Data/CLS-LOC/val", *options))
    assert (pack.classes, pack.labels) == (classes, VALIDATION)


def test_tiny_imagenet(tmp_path, run, make_pack):
    files = pictures("train/n02/images/0.JPEG", "train/n01/images/0.JPEG", "val/images/val_0.JPEG")
    files |= {"train/n01/n01_boxes.txt": b"", "val/val_annotations.txt": b"val_0.JPEG\tn02\t0\t32\t44\t62\n"}
    tiny = write_folder(tmp_path / "tiny", files)
    train = make_pack(tiny / "train")
    assert Contents(train).labels == {"n01/images/0.JPEG": 0, "n02/images/0.JPEG": 1}
    validation = make_pack(tiny / "val", "--labels", tiny / "val/val_annotations.txt", "--classes", train)
    assert Contents(validation).labels == {"images/val_0.JPEG": 1}
    result = run("pack-imagenet", tiny / "val", tmp_path / "pack", status=1)
    assert 'only class would be "images"' in result.stderr and not (tmp_path / "pack").exists()


def test_caffe_list_reports_gaps_on_both_sides(tmp_path, run):
    source = write_folder(tmp_path / "source", pictures("x/a b.jpg", "y/a b.jpg", "y/c.jpg"))
    labels = write_file(tmp_path / "train.txt", "x/a b.jpg 1\r\ny\\a b.jpg 0\r\ny/gone.jpg 1\r\n".encode("utf-16"))
    classes = write_file(tmp_path / "names.txt", "dog\ncat\n")
    options = ["--labels", labels, "--classes", classes, "--json"]
    result = run("pack-imagenet", source, tmp_path / "pack", *options, status=3)
    pack = Contents(tmp_path / "pack")
    assert (pack.classes, pack.labels) == (["dog", "cat"], {"x/a b.jpg": 1, "y/a b.jpg": 0})
    assert list(pack.left_out) == ["y/c.jpg"] and json.loads(result.stdout)["labels_without_image"] == 1
    assert 'train.txt: line 3: the source has no image "y/gone.jpg"' in result.stderr


def test_validation_takes_the_classes_of_training(tmp_path, run, make_pack):
    train = make_pack(write_folder(tmp_path / "train", {**pictures("a/1.jpg", "c/1.jpg"), "b/": b""}))
    validation = write_folder(tmp_path / "val", pictures("c/2.jpg"))
    pack = Contents(make_pack(validation, "--classes", train))
    assert (pack.classes, pack.labels) == (["a", "b", "c"], {"c/2.jpg": 2})
    write_folder(validation, pictures("d/3.jpg"))
    result = run("pack-imagenet", validation, tmp_path / "pack", "--classes", train, status=1)
    assert '"d" is not among the 3 classes' in result.stderr and not (tmp_path / "pack").exists()
