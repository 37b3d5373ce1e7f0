"""The Lightning example on two processes."""

import importlib.util
import sys

import jobs
import observed_loader
import pytest
import torch


@pytest.mark.skipif(not importlib.util.find_spec("lightning"), reason="Lightning is not installed")
def test_lightning_splits_the_data_and_resumes_in_mid_epoch(run, pack_path, tmp_path):
    def train(log, *options):
        options = ["--model=shufflenet_v2_x0_5", "--devices=2", "--epochs=3", "--batch-size=12", "--size=40", *options]
        environment = jobs.environment(OBSERVED_EXAMPLE="train_lightning", OBSERVED_LOG=log, MASTER_ADDR="127.0.0.1")
        command = [sys.executable, observed_loader.__file__, pack_path, pack_path, f"--folder={log}", *options]
        run(*(jobs.ISOLATED if jobs.can_isolate() else []), *command, env=environment, cwd=log)

    whole, resumed = tmp_path / "whole", tmp_path / "resumed"
    whole.mkdir()
    train(whole, "--save-every=8")  # an epoch has 5 steps
    for epoch in range(3):
        observed_loader.assert_each_sample_once(whole, "train", epoch, samples=101)

    resumed.mkdir()
    train(resumed, f"--resume={whole}/epoch=1-step=8.ckpt")
    for rank in (0, 1):
        expected, actual = (
            [observed_loader.batches(log, "train", rank, e) for e in (1, 2)] for log in (whole, resumed)
        )
        assert actual == [expected[0][3:], expected[1]]
    expected, actual = (torch.load(log / "final.ckpt", weights_only=False)["state_dict"] for log in (whole, resumed))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)
