"""Scripts that were written for torchvision's ImageFolder, in the frameworks that people use."""

import csv
import re
import sys

import jobs
import pytest
import torch
from drop_in import augment
from launched import Launcher
from packing import pictures, write_folder

import seekless
from seekless.torch import DataLoader, ImageFolder

IMPORTS = {
    "from torch.utils.data import DataLoader, ": "from torch.utils.data import ",
    "from torchvision.datasets import ImageFolder": "from seekless.torch import DataLoader, ImageFolder",
}


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_imagenet_script_needs_only_its_imports_and_its_path_changed(run, make_pack, tmp_path, ranks):
    images = write_folder(tmp_path / "images", pictures(*(f"{label:02}/a.jpg" for label in range(37))))
    script = (jobs.TESTS / "imagenet_style.py").read_text()
    ours = script
    for old, new in IMPORTS.items():
        ours = ours.replace(old, new)

    def train(name, text, data, *stops):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "train.py").write_text(text)
        for split in ("train", "val"):
            (folder / split).symlink_to(data)
        for epochs in stops:
            command = [folder / "train.py", folder, folder, epochs]
            run(*(jobs.torchrun(*command) if ranks > 1 else [sys.executable, *command]), env=jobs.environment())
        return [[torch.load(folder / f"{epoch}-{rank}.pt") for rank in range(ranks)] for epoch in range(2)]

    def summary(epoch):
        labels = sorted(label for seen in epoch for batch in seen["train"] for label in batch)
        return labels, [(seen["lengths"], list(map(len, seen["train"])), seen["val"]) for seen in epoch]

    expected, resumed = train("theirs", script, images, 2), train("ours", ours, make_pack(images), 1, 2)
    assert list(map(summary, resumed)) == list(map(summary, expected))
    assert resumed[0][0]["train"] != resumed[1][0]["train"]


def test_k_fold_writes_a_row_for_each_test_image(run, make_pack, tmp_path):
    pytest.importorskip("sklearn")
    rows = [(str(number * 7 % 100), "ab"[number % 2]) for number in range(100)]
    (tmp_path / "train.csv").write_text("image,label\n" + "".join(f"{name},{label}\n" for name, label in rows))
    train = write_folder(tmp_path / "train", pictures(*(f"{name}.jpg" for name, _ in rows)))
    test = write_folder(tmp_path / "test", pictures("x.jpg", "y.jpg", "z.jpg"))
    packs = make_pack(train, "--labels", tmp_path / "train.csv"), make_pack(test)
    files = packs[0], tmp_path / "train.csv", packs[1], tmp_path / "out.csv"
    output = run(
        sys.executable, jobs.EXAMPLES / "k_fold.py", *files, "--folds=2", "--size=16", "--model=shufflenet_v2_x0_5"
    )
    assert re.findall(r"of (\d+) are right", output.stdout) == ["50", "50"]
    submitted = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [row["image"] for row in submitted] == ["x", "y", "z"]
    assert {row["label"] for row in submitted} <= {"a", "b"}


def test_the_timm_example_trains_from_a_mirror(run, image_folder, tmp_path):
    small = ["--model=test_resnet", "--size=32", "--batch-size=32", "--workers=2"]
    launch = Launcher(run, tmp_path)
    output = launch(sys.executable, jobs.EXAMPLES / "train_timm.py", image_folder, *small, data=[image_folder]).stdout
    assert len(re.findall(r"loss \d\.\d", output)) == 3
    assert [loader["from_pack"] for loader in launch.report()["loaders"]] == [96]


def test_the_hugging_face_example_trains_from_a_mirror(run, image_folder, tmp_path):
    pytest.importorskip("transformers")
    script = [jobs.EXAMPLES / "train_huggingface.py", image_folder, image_folder, "--epochs=1", "--size=16"]
    launch = Launcher(run, tmp_path)
    assert "of 101 validation images are right" in launch(sys.executable, *script, data=[image_folder]).stdout
    assert [loader["from_pack"] for loader in launch.report()["loaders"]] == [101, 101]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("step", [3, 5])
def test_lightning_resumes_within_an_epoch_and_at_its_end(pack_path, tmp_path, step):
    lightning = pytest.importorskip("lightning")

    class Recorder(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight, self.sums = torch.nn.Parameter(torch.ones(())), []

        def training_step(self, batch):
            self.sums.append(batch[0].sum().item())
            return self.weight * 1

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0)

    def fit(resume=None, batch_size=24):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer, model = lightning.Trainer(max_epochs=2, callbacks=[saver], accelerator="cpu", **quiet), Recorder()
        trainer.fit(model, DataLoader(ImageFolder(pack_path, augment()), batch_size, shuffle=True), ckpt_path=resume)
        return model.sums

    whole, resumed = fit(), fit(tmp_path / f"step={step}.ckpt")
    assert len(resumed) == 10 - step
    assert resumed[: 5 - step] == whole[step:5]
    if step < 5:
        with pytest.raises(seekless.UsageError, match="of other batches"):
            fit(tmp_path / f"step={step}.ckpt", batch_size=8)
