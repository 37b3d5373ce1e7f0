"""The Ray examples, on one local cluster that serves them all."""

import sys
import tempfile

import jobs
import observed_loader
import pytest
import torch

CLUSTER_SCRIPT = """
import os, sys
import ray
import observed_loader

folder, source, pack, ray_folder = sys.argv[1:]
ray.init(address="local", num_cpus=3, num_gpus=0, include_dashboard=False, object_store_memory=100 << 20,
         _temp_dir=ray_folder)
for name in ("whole", "killed"):
    os.environ["OBSERVED_LOG"] = f"{folder}/{name}"
    sys.argv[1:] = [pack, f"{folder}/{name}/runs", "--epochs=2", "--batch-size=12", "--save-every=1"]
    observed_loader.run_example("train_ray")
sys.argv[1:] = [source, f"{folder}/parts.pack", "--parts=3", "--shard-size=64KiB", "--quiet"]
observed_loader.run_example("pack_with_ray")
"""


@pytest.fixture(scope="module")
def folder(run, image_folder, pack_path, tmp_path_factory):
    pytest.importorskip("ray")
    if not jobs.can_isolate():
        pytest.skip("Ray is only started in a network namespace, and unshare cannot make one here")
    folder = tmp_path_factory.mktemp("ray")
    for name in ("whole", "killed"):
        (folder / name).mkdir()
    (folder / "killed" / observed_loader.KILL_SWITCH).touch()
    # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
    (folder / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    environment = jobs.environment(
        HOME=folder,
        RAY_USAGE_STATS_ENABLED=0,
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0,  # on Linux too, this means loopback only
        RAY_TRAIN_HEALTH_CHECK_INTERVAL_S=0.05,
    )
    with tempfile.TemporaryDirectory() as ray_folder:  # a short path, for Ray's sockets
        command = [sys.executable, "-c", CLUSTER_SCRIPT, folder, image_folder, pack_path, ray_folder]
        run(*jobs.ISOLATED, *command, env=environment, cwd=folder)
    return folder


def test_two_workers_see_each_sample_once_an_epoch(folder):
    for epoch in (0, 1):
        observed_loader.assert_each_sample_once(folder / "whole", "train", epoch, samples=101)


def test_a_killed_worker_resumes_to_the_same_weights(folder):
    observed_loader.assert_resumed_in_mid_epoch(folder / "killed", folder / "whole")
    expected, actual = (torch.load(max((folder / name).rglob("checkpoint.pt"))) for name in ("whole", "killed"))
    assert expected["epoch"] == actual["epoch"] == 2
    torch.testing.assert_close(actual["network"], expected["network"], rtol=0, atol=0)


def test_parts_packed_as_tasks_equal_one_machines_pack(folder, make_pack, image_folder):
    def contents(pack):
        return {file.name: file.read_bytes() for file in pack.iterdir()}

    expected = contents(make_pack(image_folder, "--shard-size=64KiB"))
    assert len(expected) > 5
    assert contents(folder / "parts.pack") == expected
