"""A Dataset over DATA/train.csv and DATA/val.csv, which opens its files with Pillow, or with --cv2 with OpenCV."""

import csv
from pathlib import Path
from typing import Any

import shared
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset


def read_with_opencv(path: Path, size: int) -> torch.Tensor:
    import cv2

    pixels = cv2.cvtColor(cv2.resize(cv2.imread(str(path)), (size, size)), cv2.COLOR_BGR2RGB)
    return torch.from_numpy(pixels).permute(2, 0, 1).float() / 255


class Photos(Dataset):
    def __init__(self, table: Path, size: int, transform: Any) -> None:
        with table.open() as file:
            self.rows = list(csv.DictReader(file))
        self.folder, self.size, self.transform = table.parent, size, transform

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        path, label = self.folder / self.rows[index]["image"], int(self.rows[index]["label"])
        if self.transform is None:
            return read_with_opencv(path, self.size), label
        return self.transform(Image.open(path).convert("RGB")), label


if __name__ == "__main__":
    args = shared.parse("--cv2")
    train = Photos(args.data / "train.csv", args.size, None if args.cv2 else shared.augmentation(args.size))
    val = Photos(args.data / "val.csv", args.size, None if args.cv2 else shared.centre(args.size))
    options = {"batch_size": args.batch_size, "num_workers": args.workers}
    shared.train_and_validate(DataLoader(train, shuffle=True, **options), DataLoader(val, **options), args)
