"""Ray Train on two workers. Their command is Ray's own, so with --install each calls seekless.torch.install.

It starts only in a network namespace that has nothing but loopback, because Ray probes the clouds' metadata addresses.
"""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import ray
import shared
from ray.train import RunConfig, ScalingConfig
from ray.train.torch import TorchTrainer, prepare_data_loader
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder


def work(config: dict[str, Any]) -> None:
    args = config["args"]
    if args.install:
        import seekless.torch

        installation = seekless.torch.install(data=[args.data / "train", args.data / "val"])
    options = {"batch_size": args.batch_size, "num_workers": args.workers}
    train = DataLoader(ImageFolder(args.data / "train", shared.augmentation(args.size)), shuffle=True, **options)
    val = DataLoader(ImageFolder(args.data / "val", shared.centre(args.size)), **options)
    shared.train_and_validate(prepare_data_loader(train), prepare_data_loader(val), args)
    if args.install:
        (args.out / f"report-{os.getpid()}.json").write_text(json.dumps(installation.report()))


if __name__ == "__main__":
    args = shared.parse("--install")
    if Path("/proc/net/route").read_text().count("\n") > 1:
        raise SystemExit("Run this under unshare --net, as benchmarks/launcher.py does.")
    args.data, args.out = args.data.absolute(), args.out.absolute()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # a short path, for Ray's sockets
        resources = {"num_cpus": 3, "num_gpus": 0, "object_store_memory": 100 << 20}
        ray.init("local", include_dashboard=False, _temp_dir=folder, **resources)
        configuration = {"scaling_config": ScalingConfig(num_workers=2), "run_config": RunConfig(storage_path=folder)}
        TorchTrainer(work, train_loop_config={"args": args}, **configuration).fit()
        ray.shutdown()
