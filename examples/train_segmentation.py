"""Trains torchvision's LR-ASPP for semantic segmentation, on a pack with masks.

pack-imagenet VOC2012 voc.pack --images 'JPEGImages/*.jpg' --field 'mask:mask=SegmentationClass/*.png'
python examples/train_segmentation.py voc.pack
"""

import argparse

import torch
import torchvision

from seekless import transforms as T
from seekless.torch import Loader

IGNORED = 255  # as in PASCAL VOC. Padding gets it too.


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack")
    parser.add_argument("--classes", type=int, default=21, help="with the background (%(default)s)")
    parser.add_argument("--size", type=int, default=480, help="(%(default)s)")
    parser.add_argument("--batch-size", type=int, default=16, help="(%(default)s)")
    parser.add_argument("--epochs", type=int, default=1, help="(%(default)s)")
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    transform = [
        T.RandomResize(args.size // 2, args.size * 2),
        T.RandomHorizontalFlip(),
        T.RandomCrop(args.size, pad_if_needed=True, fill={"Mask": IGNORED}),
        T.ToTensor(),
        T.Normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
    ]
    loader = Loader(args.pack, args.batch_size, transform, target="mask", shuffle=True, drop_last=True, device=device)
    model = torchvision.models.segmentation.lraspp_mobilenet_v3_large(num_classes=args.classes, weights_backbone=None)
    optimizer = torch.optim.SGD(model.to(device).parameters(), lr=0.01, momentum=0.9)

    for epoch in range(args.epochs):
        for images, masks in loader:
            loss = torch.nn.functional.cross_entropy(model(images)["out"], masks.long(), ignore_index=IGNORED)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(f"epoch {epoch} step {loader.step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
