"""The report of `seekless run`. The scripts sleep or spin for long, so that the machine's load is no matter."""

import re
import shlex
import signal
import subprocess

import jobs
import pytest
from launched import Launcher

from seekless._run.measure.figures import Figures, Tally
from seekless._run.report import advice
from seekless._run.report.folders import common_roots
from seekless._run.report.loaders import LoaderSum

PRELUDE = """
import sys, time
import torch
from torch.utils.data import DataLoader, DistributedSampler, IterableDataset, TensorDataset
from torchvision import transforms as T
from torchvision.datasets import ImageFolder

def folder(*steps):
    return ImageFolder(sys.argv[1], T.Compose([T.Resize((8, 8)), *steps, T.ToTensor()]))
"""


@pytest.fixture
def launch(run, tmp_path):
    return Launcher(run, tmp_path)


def test_it_counts_each_loader_finds_the_limit_and_changes_no_random_number(launch, image_folder):
    script = launch.script(
        PRELUDE
        + """
def spin(image):
    end = time.thread_time() + 0.01
    while time.thread_time() < end:
        pass
    return image

class Stream(IterableDataset):
    def __iter__(self):
        return iter(range(10))

torch.manual_seed(0)
persistent = DataLoader(folder(), 16, shuffle=True, num_workers=2, persistent_workers=True)
print(next(iter(persistent))[1], type(iter(persistent)).__name__)
for _, labels in persistent:
    print(labels)
    time.sleep(0.2 * len(sys.argv[2:]))
if sys.argv[2:]:
    for loader in (
        DataLoader(folder(spin), 8, num_workers=1, collate_fn=len),
        DataLoader(folder(), batch_sampler=[[1], [2, 3, 4]]),
        DataLoader(Stream(), 4),
    ):
        list(loader)
"""
    )
    result = launch(*script, image_folder, "all")
    assert result.stdout == launch.plainly(*script, image_folder).stdout
    slow_trainer, slow_transform, _, stream = loaders = launch.report()["loaders"]
    assert [loader["samples"] for loader in loaders] == [16 + 101, 101, 4, 10]
    assert (slow_trainer["verdict"], slow_transform["verdict"]) == ("trainer", "cpu")
    assert slow_trainer["wait_share"] < 0.2 and slow_transform["wait_share"] > 0.8
    assert slow_trainer["expected_gain"] < 1.25 and slow_transform["expected_gain"] < 1.25
    assert "More workers will not help" in result.stderr
    assert [loader["folders"] for loader in loaders[:2]] == [[str(image_folder)]] * 2
    assert stream["folders"] == [] and "opens no image file" in stream["reasons"][0]
    assert not launch.packs.exists()


def test_the_command_to_paste_works(launch, image_folder):
    (launch.folder / "my $data").symlink_to(image_folder)
    script = launch.script(PRELUDE + "list(DataLoader(folder(), 8, shuffle=True))")
    pasted = launch(*script, "my $data").stderr.splitlines()[-1]
    assert shlex.split(pasted) == ["seekless", "run", "--data", "my $data", "--", *script, "my $data"]
    assert "101 of the samples came from the mirror of 'my $data'" in launch.plainly("sh", "-c", pasted).stderr


def test_ranks_give_one_report_that_sums_them(launch, image_folder):
    script = launch.script(
        PRELUDE
        + """
torch.distributed.init_process_group("gloo")
if torch.distributed.get_rank() == 0:
    list(DataLoader(TensorDataset(torch.zeros(5))))
torch.distributed.barrier()
list(DataLoader(folder(), 4, sampler=DistributedSampler(folder())))
list(DataLoader(folder(), 4, shuffle=True))
torch.distributed.destroy_process_group()
"""
    )
    said = launch(*jobs.torchrun(script[1], image_folder)).stderr
    assert [loader["samples"] for loader in launch.report()["loaders"]] == [5, 102, 202]
    assert said.count("seekless run: the report") == 1
    assert ["Every rank reads the whole" in part for part in said.split("\nDataLoader ")[1:]] == [False, False, True]


def test_it_reports_early_and_on_ctrl_c(launch, image_folder):
    script = launch.script(
        PRELUDE
        + """
from seekless._run.measure import watch
watch._FIRST_REPORT_SECONDS = 0.5
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
dataset = folder()
for _ in DataLoader(dataset, sampler=[0] * 600, num_workers=1):
    time.sleep(0.1)
"""
    )
    options = {"cwd": launch.folder, "env": launch.environment, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(launch.command(*script, image_folder), **options) as job:
        assert job.stderr.readline() == "seekless run: the report after the first minute\n"
        job.send_signal(signal.SIGINT)
        said = job.stderr.read()
    assert job.returncode == -signal.SIGINT
    assert re.search(r"KeyboardInterrupt.*seekless run: the report\nDataLoader 1: ImageFolder", said, re.DOTALL)


def loader_of(workers=4, cores=16, **figures):
    """Ten seconds in which the trainer waited for nine."""
    usual = {"samples": 1000, "batches": 100, "epochs": 1, "wait_seconds": 9, "step_seconds": 1}
    observed = {"observed_samples": 1000, "observed_seconds": 10, "maker_seconds": 10 * workers}
    tally = Tally(0, "Photos", "", 1000, 1000, None, workers, 0, 1, cores, Figures(**usual, **observed, **figures))
    return LoaderSum([tally])


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ({"maker_cpu_seconds": 4, "maker_read_bytes": 10**8}, "disk"),
        ({"maker_cpu_seconds": 38, "maker_read_bytes": 10**8}, "cpu"),
        ({"maker_cpu_seconds": 4, "maker_queued_seconds": 34, "maker_read_bytes": 10**8}, "cpu"),  # too few cores
        ({"maker_cpu_seconds": 4}, "cpu"),  # asleep in the transform
    ],
)
def test_the_disk_is_the_limit_only_if_the_workers_wait_for_it(figures, verdict):
    assert loader_of(**figures).verdict == verdict


def test_more_workers_are_advised_only_for_idle_cores():
    assert (
        "from 4 to 15, since 11 cores are idle"
        in [*advice.on_speed(loader_of(maker_cpu_seconds=40, trainer_cpu_seconds=10))][1]
    )
    assert "No core is idle" in [*advice.on_speed(loader_of(cores=4, maker_cpu_seconds=40))][1]


@pytest.mark.parametrize(
    ("read", "root", "expected"),
    [
        (["train/a", "train/b", "train/c"], None, ["train"]),
        (["train/a"], "train", ["train"]),
        (["images", "masks"], None, ["images", "masks"]),
        (["train/a", "train/b", "train/c", "images"], None, ["images", "train"]),
    ],
)
def test_the_folders_to_pack_hold_little_else(tmp_path, read, root, expected):
    for folder in ("train/a", "train/b", "train/c", "images", "masks", "other"):
        (tmp_path / folder).mkdir(parents=True)
    roots = common_roots([str(tmp_path / folder) for folder in read], root and str(tmp_path / root))
    assert roots == [str(tmp_path / folder) for folder in expected]
