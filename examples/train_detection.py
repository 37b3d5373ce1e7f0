"""Trains torchvision's SSDLite detector, on a pack with boxes.

pack-imagenet train2017 coco.pack --coco instances_train2017.json
python examples/train_detection.py coco.pack
"""

import argparse

import torch
import torchvision

from seekless import transforms as T
from seekless.torch import Loader


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack")
    parser.add_argument(
        "--classes", type=int, default=91, help="the highest label and 1; 0 is the background (%(default)s)"
    )
    parser.add_argument("--batch-size", type=int, default=24, help="(%(default)s)")
    parser.add_argument("--epochs", type=int, default=1, help="(%(default)s)")
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    # The model resizes and normalises its images itself, so it takes a list of any sizes.
    transform = [T.RandomIoUCrop(), T.RandomHorizontalFlip(), T.SanitizeBoundingBoxes(), T.ToTensor()]
    loader = Loader(
        args.pack, args.batch_size, transform, target="boxes", stack=False, shuffle=True, drop_last=True, device=device
    )
    model = torchvision.models.detection.ssdlite320_mobilenet_v3_large(num_classes=args.classes, weights_backbone=None)
    optimizer = torch.optim.SGD(model.to(device).parameters(), lr=0.01, momentum=0.9)

    for epoch in range(args.epochs):
        for images, targets in loader:
            # A crowd's box holds many objects, so it is no example of one.
            objects = [{key: each[key][each["iscrowd"] == 0] for key in ("boxes", "labels")} for each in targets]
            loss = sum(model(images, objects).values())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            print(f"epoch {epoch} step {loader.step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
