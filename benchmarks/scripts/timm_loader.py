"""timm's create_dataset and create_loader. On several ranks, with repeated augmentation, RandAugment and Mixup."""

import os

import shared
import torch
from timm.data import FastCollateMixup, create_dataset, create_loader

if __name__ == "__main__":
    args = shared.parse("--bytes")
    is_distributed = "RANK" in os.environ
    recipe = {}
    if is_distributed:
        torch.distributed.init_process_group("gloo")
        mixup = FastCollateMixup(mixup_alpha=0.8, cutmix_alpha=1.0, num_classes=1000)
        recipe = {"num_aug_repeats": 3, "collate_fn": mixup, "auto_augment": "rand-m9-mstd0.5-inc1"}
    options = {"num_workers": args.workers, "distributed": is_distributed, "device": torch.device("cpu")}
    train = create_dataset("", str(args.data), split="train", is_training=True)
    val = create_dataset("", str(args.data), split="validation")
    prefetcher = create_loader(train, args.size, args.batch_size, is_training=True, **recipe, **options)
    shared.train_and_validate(
        prefetcher.loader if args.bytes else prefetcher,  # the prefetcher normalises, which is meant for a GPU
        create_loader(val, args.size, args.batch_size, use_prefetcher=False, **options),
        args,
    )
    shared.end_process_group()
