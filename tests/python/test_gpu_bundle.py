"""The GPU bundle, put together from this build and run briefly, with no GPU and no network."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import jobs
import pytest
from PIL import Image

import seekless

ROOT = Path(__file__).resolve().parents[2]
ASSEMBLE = (sys.executable, ROOT / "benchmarks" / "gpu" / "assemble.py")
GPU_PARTS = ["cpp-gpu-tests", "torch-gpu-tests", "upload", "feeding", "training", "seekless-run"]


def write_script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """This build, laid out as scripts/wheel lays it out. Building the real one takes minutes."""
    if not shutil.which("cuda_test"):
        pytest.skip("the C++ tests are not on PATH, as they are under scripts/test")
    path, package = tmp_path_factory.mktemp("wheel") / "seekless-test.whl", Path(seekless.__file__).parent
    with zipfile.ZipFile(path, "w") as archive:
        for file in [*package.rglob("*.py"), Path(seekless._native.__file__)]:
            archive.write(file, file.relative_to(package.parent))
        for command in ("pack-imagenet", "seekless"):
            archive.write(shutil.which(command), f"seekless.scripts/{command}")
    return path


@pytest.fixture(scope="module")
def bundle(run, wheel, image_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundle")
    programs = map(shutil.which, ["cuda_test", "upload_benchmark", "resize_test"])
    run(*ASSEMBLE, folder / "built", "--wheel", wheel, "--images", image_folder, "--programs", *programs)
    return (folder / "built").rename(folder / "moved")


@pytest.fixture
def run_bundle(run, tmp_path):
    """Returns the report as text and as its parts. nvidia-smi lists `gpus`, and CUDA finds none of them."""
    if not jobs.can_isolate():
        pytest.skip("unshare cannot make a network namespace here")

    def run_bundle(bundle, *options, gpus="", status=0):
        smi = write_script(tmp_path / "bin" / "nvidia-smi", f"printf '{gpus}'")
        (tmp_path / "scratch").mkdir()
        environment = {
            "PATH": f"{smi.parent}:{os.defpath}:/usr/sbin:/sbin",
            "CUDA_VISIBLE_DEVICES": "",
            "TMPDIR": str(tmp_path / "scratch"),
        }
        command = [*jobs.ISOLATED, sys.executable, bundle / "run.py", "--brief", *options]
        output = run(*command, env=environment, cwd=tmp_path, status=status).stdout
        text = (tmp_path / "seekless-report.txt").read_text()
        assert output.endswith(text)
        assert not list((tmp_path / "scratch").iterdir())
        return text, json.loads((tmp_path / "seekless-report.json").read_text())["parts"]

    return run_bundle


def test_without_a_gpu_it_runs_the_cpu_parts_and_names_the_others(bundle, run_bundle):
    files = sorted(bundle.rglob("*"))
    text, parts = run_bundle(bundle)
    assert text.endswith(f"PASSED: machine, simd-tests, cores\nSKIPPED: {', '.join(GPU_PARTS)}\n")
    assert [parts[name]["skipped"] for name in GPU_PARTS] == [["this machine has no GPU"]] * len(GPU_PARTS)
    assert "/scratch/" in parts["machine"]["tables"]["This machine"]["seekless"]["is"]

    _, targets = parts["simd-tests"]["tables"].values()
    assert len(targets) > 1 and all(row["passed"] and not row["failed"] for row in targets.values())
    reading, packing = parts["cores"]["tables"].values()
    for table in (reading, packing):
        assert {"cores=1", f"cores={len(os.sched_getaffinity(0))}"} <= table.keys()
        assert all(row["images a second"] > 0 for row in table.values())
    assert sorted(bundle.rglob("*")) == files


def test_feeding_and_training_run_on_the_cpu_too(bundle, run_bundle):
    text, parts = run_bundle(bundle, "--device", "cpu", "--only", "feeding", "training")
    assert "rehearsed on the CPU" in text
    (feeding,) = parts["feeding"]["tables"].values()
    training, confined, verdict = parts["training"]["tables"].values()
    assert len(feeding) == 3 and list(training) == ["synthetic data", *feeding]
    assert all(row["batches a second"] > 0 for table in (feeding, training) for row in table.values())
    enough = [name for name, row in confined.items() if row["times synthetic data"] >= 0.97]
    fewest = verdict["Seekless"]["fewest cores"]
    assert enough == ([] if fewest == "not reached" else [f"cores={fewest}"])


def test_a_plain_script_runs_both_ways_on_the_cpu_too(bundle, run_bundle):
    _, parts = run_bundle(bundle, "--device", "cpu", "--only", "seekless-run")
    (rows,) = parts["seekless-run"]["tables"].values()
    assert [row["share from the pack"] for row in rows.values()] == [0, 1]


def test_a_gpu_that_cannot_be_used_is_no_skip(bundle, run_bundle):
    _, parts = run_bundle(bundle, "--only", "cpp-gpu-tests", "feeding", gpus="A GPU, 1 MiB, 1.0", status=1)
    for part in parts.values():
        assert part["status"] == "failed" and "nvidia-smi lists a GPU, but" in part["log"][-1]


def test_it_goes_on_after_a_hang_and_a_crash(run, wheel, image_folder, run_bundle, tmp_path):
    programs = [
        write_script(tmp_path / "programs" / "cuda_test", "echo stuck; exec sleep 600"),
        write_script(tmp_path / "programs" / "jpeg_test", "kill -KILL $$"),
    ]
    run(*ASSEMBLE, tmp_path / "bundle", "--wheel", wheel, "--images", image_folder, "--programs", *programs)
    # The later parts' shares of the time keep the hang short.
    only = ["cpp-gpu-tests", "simd-tests", "cores", "training"]
    text, parts = run_bundle(tmp_path / "bundle", "--only", *only, "--limit", "100", status=1)
    assert "it was stopped after" in parts["cpp-gpu-tests"]["failed"][0] and "  | stuck\n" in text
    assert "jpeg_test: it ended with status -9" in parts["simd-tests"]["failed"][0]
    assert parts["cores"]["status"] == "passed"


def test_it_refuses_a_python_that_is_too_old_for_its_wheel(run, bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy")
    (copy / "about.json").write_text(json.dumps({"wheel": "seekless-1-cp399-abi3-manylinux_2_28_x86_64.whl"}))
    assert "is for Python 3.99 or later" in run(sys.executable, copy / "run.py", cwd=tmp_path, status=1).stderr


def test_it_reads_the_upload_benchmarks_output(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "benchmarks" / "gpu")
    from parts import job, upload

    results = job.Results(tmp_path / "found.json")
    cpp = {"name": "Upload/uint8_pinned/iterations:300/real_time", "items_per_second": 2e5, "bytes_per_second": 3e10}
    upload.record_cpp(results, json.dumps({"benchmarks": [cpp]}))
    upload.record_pytorch(results, "| A GPU | Images a second |\n| --- | --- |\n| float32, pinned | 12,345 |\n")
    assert list(results.load(tmp_path / "found.json")["tables"].values()) == [
        {"uint8_pinned": {"images a second": 2e5, "GB a second": 30}},
        {"float32, pinned": {"Images a second": 12345}},
    ]


def test_it_takes_64_jpegs_that_every_contender_decodes(run, wheel, bundle, tmp_path):
    assert len(list((bundle / "images").iterdir())) == 64
    odd = tmp_path / "odd"
    odd.mkdir()
    Image.new("CMYK", (8, 8)).save(odd / "cmyk.jpg")
    Image.new("RGB", (8, 8)).save(odd / "png.jpg", "PNG")
    (odd / "empty.jpg").touch()
    result = run(*ASSEMBLE, tmp_path / "bundle", "--wheel", wheel, "--images", odd, "--programs", wheel, status=1)
    assert f"Cannot take JPEG files from {odd}" in result.stderr
