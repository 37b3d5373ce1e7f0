"""torchvision's ImageFolder, in one process or with --spawn on two ranks of mp.spawn."""

import argparse
import time

import shared
import torch
from PIL import Image, ImageFilter
from torch.utils.data import DataLoader, DistributedSampler
from torchvision.datasets import ImageFolder


class SlowModel(shared.Model):
    def forward(self, images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        time.sleep(0.005 * len(images))
        return super().forward(images, labels)


def denoise(image: Image.Image) -> Image.Image:
    return image.filter(ImageFilter.MedianFilter(3))


def main(rank: int, args: argparse.Namespace) -> None:
    train = ImageFolder(args.data / "train", shared.augmentation(args.size))
    if args.slow_transform:
        train.transform.transforms.insert(2, denoise)
    val = ImageFolder(args.data / "val", shared.centre(args.size))
    train_order, val_order = {"shuffle": True}, {}
    if args.spawn:
        torch.distributed.init_process_group(
            "gloo", (args.out / "meeting").absolute().as_uri(), world_size=2, rank=rank
        )
        train_order = {"sampler": DistributedSampler(train)}
        val_order = {"sampler": DistributedSampler(val, shuffle=False)}
    options = {"batch_size": args.batch_size, "num_workers": args.workers}
    loaders = DataLoader(train, **options, **train_order), DataLoader(val, **options, **val_order)
    shared.train_and_validate(*loaders, args, SlowModel() if args.slow_trainer else None)
    shared.end_process_group()


if __name__ == "__main__":
    args = shared.parse("--spawn", "--slow-transform", "--slow-trainer")
    args.out.mkdir(parents=True, exist_ok=True)
    if args.spawn:
        torch.multiprocessing.spawn(main, (args,), nprocs=2)
    else:
        main(0, args)
