"""What the scripts in this folder share. They stand for other people's training code, written for PyTorch alone.

Each trains a tiny model on DATA/train, validates on DATA/val, and writes what it was given to OUT.
benchmarks/launcher.py times them, and tests/python/test_run_frameworks.py checks them.
"""

import argparse
import json
import os
import time
import zlib
from pathlib import Path
from typing import Any

import torch
from torchvision import transforms as T

NORMALIZE = T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])

# The benchmark makes the window a tenth of its small pack, as the default window is of a pack of 10 GiB.
if window_bytes := os.environ.get("SCRIPTS_WINDOW_BYTES"):
    from seekless._pipeline.served import Served

    Served.window_bytes = int(window_bytes)


def parse(*flags: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    for name, usual in (("size", 224), ("batch-size", 64), ("workers", 2), ("steps", 10**9)):
        parser.add_argument(f"--{name}", type=int, default=usual)
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    return parser.parse_args()


def augmentation(size: int) -> T.Compose:
    return T.Compose([T.RandomResizedCrop(size), T.RandomHorizontalFlip(), T.ToTensor(), NORMALIZE])


def centre(size: int) -> T.Compose:
    return T.Compose([T.Resize(size * 8 // 7), T.CenterCrop(size), T.ToTensor(), NORMALIZE])


def checksum(image: torch.Tensor) -> int:
    return zlib.crc32(image.contiguous().numpy().tobytes())


class Model(torch.nn.Module):
    """It looks at four pixels, so that the loader is what is measured."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = torch.nn.Linear(12, 1000)

    def forward(self, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(self.linear(images[:, :, :2, :2].flatten(1).float()), labels)


class Record:
    """One rank's. Its clock starts when it is made."""

    def __init__(self) -> None:
        self.started = self.trained = time.time()
        self.train: list[int] = []
        self.val: list[tuple[int, int]] = []

    def note_training(self, labels: torch.Tensor) -> None:
        self.train += (labels if labels.ndim == 1 else labels.argmax(1)).tolist()
        self.trained = time.time()

    def note_validation(self, images: torch.Tensor, labels: torch.Tensor) -> None:
        self.val += zip(map(checksum, images), labels.tolist(), strict=True)

    def save(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        (out / f"record-{os.getpid()}.json").write_text(json.dumps(vars(self)))


def train_and_validate(train: Any, val: Any, args: argparse.Namespace, model: Any = None) -> None:
    model = model or Model()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    record = Record()
    for step, (images, labels) in enumerate(train, 1):
        optimizer.zero_grad()
        model(images, labels).backward()
        optimizer.step()
        record.note_training(labels)
        if step == args.steps:
            break
    for images, labels in val:
        record.note_validation(images, labels)
    record.save(args.out)


def end_process_group() -> None:
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
