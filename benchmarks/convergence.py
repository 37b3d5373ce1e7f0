"""Does training through a small shuffle window end where training through ImageFolder's full shuffle ends?

    apt-get install dataset-fashion-mnist && python benchmarks/convergence.py

Fashion-MNIST is written out as an ImageFolder, which sorts it by class, and packed. A small convolutional network is
trained from each, with the same initial weights for a given seed, and scored on the same 10,000 test images.
"""

import argparse
import gzip
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn
from torchvision import datasets, transforms

import seekless.torch

BATCH_SIZE = 128
WINDOW_SHARE = 0.01
TRANSFORM = transforms.Compose([transforms.RandomHorizontalFlip(), transforms.ToTensor()])


def read_split(folder, split):
    images = gzip.decompress((folder / f"{split}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((folder / f"{split}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28), np.frombuffer(labels, np.uint8, offset=8)


def write_image_folder(folder, images, labels):
    for label in set(labels):
        (folder / str(label)).mkdir(parents=True)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray(image).save(folder / str(label) / f"{number:05}.png")


def train(loader, seed, epochs):
    torch.manual_seed(seed)
    # Batch normalisation is what suffers first when batches are badly mixed.
    layers = [nn.Conv2d(3, 16, 4, stride=2), nn.BatchNorm2d(16), nn.ReLU()]
    layers += [nn.Conv2d(16, 32, 3, stride=2), nn.BatchNorm2d(32), nn.ReLU()]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 6 * 6, 10))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.05, total_steps=epochs * len(loader))
    for _ in range(epochs):
        for images, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            scheduler.step()
    return model.eval()


@torch.inference_mode()
def accuracy(model, images, labels):
    inputs = torch.tensor(images).div(255).unsqueeze(1).expand(-1, 3, -1, -1)
    predictions = torch.cat([model(batch).argmax(1) for batch in inputs.split(500)])
    return 100 * (predictions == torch.tensor(labels)).float().mean().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    if args.seeds < 2:
        parser.error("--seeds must be at least 2, to measure their noise")
    if not args.data.is_dir():
        parser.error(f"{args.data} is missing: install dataset-fashion-mnist, or name its folder with --data")

    test = read_split(args.data, "t10k")
    with tempfile.TemporaryDirectory() as scratch:
        folder, pack = Path(scratch) / "train", Path(scratch) / "train.pack"
        write_image_folder(folder, *read_split(args.data, "train"))
        subprocess.run(["pack-imagenet", folder, pack, "--quiet"], check=True)
        window = int(WINDOW_SHARE * sum(file.stat().st_size for file in pack.iterdir()))
        dataset = datasets.ImageFolder(folder, TRANSFORM)
        loaders = {
            "ImageFolder": lambda seed: torch.utils.data.DataLoader(dataset, BATCH_SIZE, shuffle=True),
            f"Seekless, {window // 1000} KB window": lambda seed: seekless.torch.Loader(
                pack, BATCH_SIZE, TRANSFORM, shuffle=True, seed=seed, window_bytes=window
            ),
        }

        print(f"| Test accuracy after {args.epochs} epochs, % | By seed | Mean | Standard deviation |")
        print("| --- | --- | --- | --- |")
        for name, make_loader in loaders.items():
            scores = [accuracy(train(make_loader(seed), seed, args.epochs), *test) for seed in range(args.seeds)]
            each = ", ".join(f"{score:.2f}" for score in scores)
            print(f"| {name} | {each} | {statistics.mean(scores):.2f} | {statistics.stdev(scores):.2f} |", flush=True)


if __name__ == "__main__":
    main()
