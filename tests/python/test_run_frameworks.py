"""Other people's training code under `seekless run`, unchanged. The files hold only zeros by the time that it runs."""

import itertools
import json
import shutil
import sys

import jobs
import pytest
from launched import Launcher, blank
from torchvision.datasets import ImageFolder

SCRIPTS = jobs.TESTS.parent.parent / "benchmarks" / "scripts"
TRAIN, VAL, SIZE, BATCH = 256, 16, 16, 8  # timm's repeating sampler rounds down to a multiple of 256
OPTIONS = ["data", "out", f"--size={SIZE}", f"--batch-size={BATCH}", "--workers=1"]


@pytest.fixture(scope="module")
def original(make_image_folder, tmp_path_factory):
    """Each training image is a class of its own, so that a label tells which sample it was."""
    folder = tmp_path_factory.mktemp("data")
    for split, samples in (("train", TRAIN), ("val", VAL)):
        make_image_folder(samples, samples, sides=(20, 40), seed=samples).rename(folder / split)
        rows = (f"{path.removeprefix(f'{folder}/')},{label}\n" for path, label in ImageFolder(folder / split).samples)
        (folder / f"{split}.csv").write_text("image,label\n" + "".join(rows))
    return folder


@pytest.fixture
def launch(run, original, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    launch = Launcher(run, tmp_path)
    shutil.copytree(original, tmp_path / "data")
    launch("true", data=["data"])
    blank(*tmp_path.rglob("*.jpg"))
    return launch


def records(launch):
    paths = sorted((launch.folder / "out").glob("record-*"))
    found = [json.loads(path.read_text()) for path in paths]
    for path in paths:
        path.unlink()
    return [record["train"] for record in found], sorted(tuple(pair) for record in found for pair in record["val"])


def validation_of(dataset):
    import shared

    return sorted((shared.checksum(image), label) for image, label in dataset)


def usual_validation(original):
    import shared

    return validation_of(ImageFolder(original / "val", shared.centre(SIZE)))


def assert_served(report, train_samples=TRAIN, val_samples=VAL):
    train, val = report["loaders"]
    assert (train["samples"], train["from_pack"], train["folders"]) == (train_samples, train_samples, ["data/train"])
    assert (val["samples"], val["from_pack"], val["folders"]) == (val_samples, val_samples, ["data/val"])
    assert train["sequential"] and not report["notes"]


def isolated(*command):
    return [*(jobs.ISOLATED if jobs.can_isolate() else []), sys.executable, *command]


@pytest.mark.parametrize(
    ("package", "start", "words", "ranks"),
    [
        ("torch", isolated, ["image_folder.py", "--spawn"], 2),
        ("torch", isolated, ["csv_dataset.py"], 1),
        ("accelerate", jobs.torchrun, ["accelerate_loop.py"], 2),
        ("lightning", isolated, ["lightning_fit.py"], 2),
    ],
    ids=["mp.spawn", "csv", "accelerate", "lightning"],
)
def test_an_epoch_has_each_sample_once_and_validation_is_as_from_the_files(
    launch, original, package, start, words, ranks
):
    pytest.importorskip(package)
    launch(*start(SCRIPTS / words[0], *words[1:], *OPTIONS), data=["data"])
    train, val = records(launch)
    assert len(train) == ranks and sorted(itertools.chain(*train)) == list(range(TRAIN))
    assert train[0] != sorted(train[0])
    assert val == usual_validation(original)
    assert_served(launch.report())


def test_a_csv_dataset_with_opencv(launch, original):
    pytest.importorskip("cv2")
    import csv_dataset

    launch(sys.executable, SCRIPTS / "csv_dataset.py", "--cv2", *OPTIONS, data=["data"])
    (train,), val = records(launch)
    assert sorted(train) == list(range(TRAIN))
    photos = csv_dataset.Photos(original / "val.csv", SIZE, None)
    assert val == validation_of(photos[index] for index in range(VAL))
    assert_served(launch.report())


def test_timm_with_repeated_augmentation_and_mixup_keeps_its_own_labels(launch, original):
    timm = pytest.importorskip("timm.data")
    launch(*jobs.torchrun(SCRIPTS / "timm_loader.py", *OPTIONS), data=["data"])
    train, val = records(launch)
    assert [len(labels) for labels in train] == [TRAIN // 2] * 2
    # timm puts class2 before class10, and torchvision after it.
    dataset = timm.create_dataset("", str(original), split="validation", transform=timm.create_transform(SIZE))
    assert val == validation_of(dataset[index] for index in range(VAL)) != usual_validation(original)
    assert_served(launch.report())
    assert "RandAugment" in launch.report()["loaders"][0]["native"]


def test_hugging_faces_trainer_resumes_on_the_samples_that_were_left(launch, original):
    pytest.importorskip("transformers")
    launch(*jobs.torchrun(SCRIPTS / "hugging_face.py", *OPTIONS), data=["data"])
    whole, val = records(launch)
    assert sorted(itertools.chain(*whole)) == list(range(TRAIN))
    assert val == usual_validation(original)
    assert_served(launch.report())

    launch(*jobs.torchrun(SCRIPTS / "hugging_face.py", "--resume", *OPTIONS), data=["data"])
    resumed, _ = records(launch)
    assert sorted(resumed) == sorted(labels[2 * BATCH :] for labels in whole)
    assert_served(launch.report(), TRAIN - 2 * 2 * BATCH)


def test_ray_workers_call_install(launch, original):
    pytest.importorskip("ray")
    if not jobs.can_isolate():
        pytest.skip("Ray is only started in a network namespace, and unshare cannot make one here")
    (launch.folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    variables = {
        "HOME": str(launch.folder),
        "PYTHONPATH": f"{SCRIPTS}:{launch.environment['PYTHONPATH']}",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    launch.plainly(*isolated(SCRIPTS / "ray_train.py", "--install", *OPTIONS), variables=variables)
    train, val = records(launch)
    assert sorted(itertools.chain(*train)) == list(range(TRAIN))
    assert val == usual_validation(original)
    reports = [json.loads(path.read_text()) for path in (launch.folder / "out").glob("report-*")]
    served = [[(loader["samples"], loader["from_pack"]) for loader in report["loaders"]] for report in reports]
    assert served == [[(TRAIN // 2,) * 2, (VAL // 2,) * 2]] * 2
