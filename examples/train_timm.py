"""timm's create_loader, with Mixup in its collate function.

    python examples/train_timm.py train.pack [--sequential]

create_loader sets the dataset's transform, which then runs natively, and builds PyTorch's own DataLoader. That reads at
random, which suits an SSD or a pack that is cached. --sequential puts Seekless's in its place, for a hard disk.

timm's own dataset sorts numbered class folders as 1, 2, 10. docs/packing.md shows how to pack with those labels.
"""

import argparse

import timm
import torch
from timm.data import FastCollateMixup, create_loader
from timm.loss import SoftTargetCrossEntropy

from seekless.torch import DataLoader, ImageFolder


def read_sequentially(prefetcher):
    old = prefetcher.loader
    options = "num_workers", "collate_fn", "pin_memory", "worker_init_fn", "persistent_workers"
    prefetcher.loader = DataLoader(
        old.dataset, batch_sampler=old.batch_sampler, **{name: getattr(old, name) for name in options}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack")
    parser.add_argument("--sequential", action="store_true")
    parser.add_argument("--model", default="resnet18", help="a name from timm.list_models()")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    dataset = ImageFolder(args.pack)
    mixup = FastCollateMixup(mixup_alpha=0.8, cutmix_alpha=1.0, num_classes=len(dataset.classes))
    options = {"is_training": True, "auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25}
    loader = create_loader(
        dataset, args.size, args.batch_size, collate_fn=mixup, num_workers=args.workers, device=device, **options
    )
    if args.sequential:
        read_sequentially(loader)
    print(repr(dataset).rpartition("\n")[2].strip())

    model = timm.create_model(args.model, num_classes=len(dataset.classes)).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    for step, (images, targets) in enumerate(loader):
        loss = SoftTargetCrossEntropy()(model(images), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.3f}")
    if args.sequential:
        print(f"{loader.loader.stats()['images']} images, read in long runs")


if __name__ == "__main__":
    main()
