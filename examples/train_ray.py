"""Ray Train, with the loader made on the driver. Each worker's copy reads that worker's share.

    python examples/train_ray.py /shared/train.pack /shared/runs --workers 8 --gpu

Both paths must be the same on every node. If a worker dies, Ray starts again from the last checkpoint, in mid-epoch.
"""

import argparse
import tempfile
from pathlib import Path

import ray.train
import ray.train.torch
import torch
from torch import nn

import seekless.torch
from seekless import transforms as T


def make_network(classes):
    features = [nn.Conv2d(3, 16, 3, stride=2), nn.ReLU(), nn.Conv2d(16, 32, 3, stride=2), nn.ReLU()]
    return nn.Sequential(*features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, classes))


def report(checkpoint):
    with tempfile.TemporaryDirectory() as folder:
        saved = None
        if ray.train.get_context().get_world_rank() == 0:
            torch.save(checkpoint, Path(folder) / "checkpoint.pt")
            saved = ray.train.Checkpoint.from_directory(folder)
        ray.train.report({"step": checkpoint["step"]}, checkpoint=saved)


def train(config):
    loader = config["loader"]  # it needs no prepare_data_loader
    torch.manual_seed(0)
    network = make_network(len(loader.dataset.classes))
    model = ray.train.torch.prepare_model(network)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)

    parts = {"network": network, "optimizer": optimizer, "loader": loader}
    first_epoch = step = 0
    if saved := ray.train.get_checkpoint():
        with saved.as_directory() as folder:
            checkpoint = torch.load(Path(folder) / "checkpoint.pt", map_location="cpu")
        for name, part in parts.items():
            part.load_state_dict(checkpoint[name])
        first_epoch, step = checkpoint["epoch"], checkpoint["step"]

    def save_checkpoint(epoch):
        report({**{name: part.state_dict() for name, part in parts.items()}, "epoch": epoch, "step": step})

    for epoch in range(first_epoch, config["epochs"]):
        loader.set_epoch(epoch)
        for images, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            step += 1
            if step % config["save_every"] == 0:
                save_checkpoint(epoch)
    save_checkpoint(config["epochs"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack", type=Path)
    parser.add_argument("storage", type=Path, help="where Ray keeps the checkpoints")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--gpu", action="store_true", help="give each worker a GPU")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=64, help="for each worker")
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    args = parser.parse_args()

    transform = [T.RandomResizedCrop(64), T.RandomHorizontalFlip(), T.ToTensor()]
    # "cuda" is the current device of the process that iterates, which Ray sets. The driver needs no GPU.
    device = "cuda" if args.gpu else "cpu"
    pack = args.pack.expanduser().resolve()
    loader = seekless.torch.Loader(pack, args.batch_size, transform, shuffle=True, device=device)

    result = ray.train.torch.TorchTrainer(
        train,
        train_loop_config={"loader": loader, "epochs": args.epochs, "save_every": args.save_every},
        scaling_config=ray.train.ScalingConfig(num_workers=args.workers, use_gpu=args.gpu),
        run_config=ray.train.RunConfig(
            storage_path=str(args.storage.expanduser().resolve()),
            failure_config=ray.train.FailureConfig(max_failures=3),
            checkpoint_config=ray.train.CheckpointConfig(num_to_keep=1),
        ),
    ).fit()
    print(f"The last checkpoint is in {result.checkpoint.path}")


if __name__ == "__main__":
    main()
