"""timm's create_dataset and create_loader, with Mixup in the collate function. It has no line for Seekless.

seekless run --data imagenet/train -- python examples/train_timm.py imagenet/train
"""

import argparse

import timm
import torch
from timm.data import FastCollateMixup, create_dataset, create_loader
from timm.loss import SoftTargetCrossEntropy


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--model", default="resnet18", help="a name from timm.list_models()")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    dataset = create_dataset("", args.folder, is_training=True)
    classes = len(dataset.reader.class_to_idx)
    mixup = FastCollateMixup(mixup_alpha=0.8, cutmix_alpha=1.0, num_classes=classes)
    options = {"is_training": True, "auto_augment": "rand-m9-mstd0.5-inc1", "interpolation": "bicubic", "re_prob": 0.25}
    loader = create_loader(
        dataset, args.size, args.batch_size, collate_fn=mixup, num_workers=args.workers, device=device, **options
    )

    model = timm.create_model(args.model, num_classes=classes).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    for step, (images, targets) in enumerate(loader):
        loss = SoftTargetCrossEntropy()(model(images), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
