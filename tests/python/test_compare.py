"""benchmarks/compare.py and benchmarks/chart.py, at a size that says nothing about speed."""

import json
import statistics
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

BENCHMARKS = Path(__file__).resolve().parents[2] / "benchmarks"
COMPARE = (sys.executable, BENCHMARKS / "compare.py")


@pytest.fixture(scope="module")
def comparison(run, image_folder, tmp_path_factory):
    """Seekless, torchvision from this environment, and an FFCV whose environment is broken."""
    pytest.importorskip("torchvision")
    folder = tmp_path_factory.mktemp("compare")
    python = folder / "peers/ffcv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text("#!/bin/sh\necho 'libopencv_core.so: no such file' >&2\nexit 127\n")
    python.chmod(0o755)
    (folder / "ram").mkdir()
    options = ["--peers", "torchvision", "ffcv", "--copies", 2, "--rounds", 2, "--batch-size", 16]
    places = ["--environments", folder / "peers", "--ram", folder / "ram", "--json", folder / "results.json"]
    return folder, run(*COMPARE, image_folder, *options, *places).stdout


@pytest.fixture
def peers_on_path(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


def test_reports_medians_ratios_and_the_cause_of_a_missing_peer(comparison):
    folder, output = comparison
    ours, torchvision, ffcv = json.loads((folder / "results.json").read_text())["contenders"]
    for result in (ours, torchvision):
        assert (result["images"], len(result["runs"])) == (202, 2)
        assert result["median"] == statistics.median(result["runs"])
    assert torchvision["seekless_ratio"] == ours["median"] / torchvision["median"]
    assert f"seekless is {torchvision['seekless_ratio']:.2f} times as fast" in output
    assert "median" not in ffcv
    assert "libopencv_core.so" in ffcv["missing"]
    assert "ffcv is missing" in output
    assert not list((folder / "ram").iterdir())


def test_chart_draws_bars_to_scale(run, comparison, tmp_path):
    results = comparison[0] / "results.json"
    run(sys.executable, BENCHMARKS / "chart.py", results, "--output", tmp_path / "chart.svg")
    chart = ElementTree.parse(tmp_path / "chart.svg").getroot()
    ours, peer = (float(chart.find(f"{{*}}rect[@class='{name}']").get("width")) for name in ("ours", "peer"))
    assert ours / peer == pytest.approx(json.loads(results.read_text())["contenders"][1]["seekless_ratio"], rel=0.05)
    assert "not measured" in chart.itertext()


@pytest.mark.parametrize(
    ("shape", "dtype", "labels", "complaint"),
    [
        ((4, 3, 224, 200), np.uint8, 4, "shape"),
        ((4, 3, 224, 224), np.float32, 4, "float32"),
        ((4, 224, 224, 3), np.uint8, 3, "3 labels"),
        ((3, 3, 224, 224), np.uint8, 3, "3 images, not 4"),
    ],
)
def test_wrong_batches_get_no_rate(peers_on_path, shape, dtype, labels, complaint):
    from peers.contender import Job
    from peers.serve import time_batches

    job = Job("", "train", batch_size=4, cores=1, cold=False)
    with pytest.raises(ValueError, match=complaint):
        time_batches(SimpleNamespace(job=job, dtype=None), 4, iter([(np.zeros(shape, dtype), np.zeros(labels))]))


def test_refuses_to_call_memory_a_cold_disk(run, image_folder):
    assert "cannot be dropped from memory" in run(*COMPARE, image_folder, "--disk", "/dev/shm", status=2).stderr


def test_refuses_a_folder_without_classes(run, tmp_path):
    assert f"{tmp_path} is no ImageFolder" in run(*COMPARE, tmp_path, status=2).stderr
