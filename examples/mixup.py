"""Mixup and CutMix on the loader's batches.

They mix the images of a batch with each other, so they stay with torchvision and run on the trainer's device:

    python examples/mixup.py train.pack
"""

import argparse

import torch
import torchvision
from torchvision.transforms import v2

import seekless.torch
from seekless import transforms as T


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack")
    parser.add_argument("--size", type=int, default=176)
    parser.add_argument("--batch-size", type=int, default=128)
    parser.add_argument("--epochs", type=int, default=1)
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"

    transform = [
        T.RandomResizedCrop(args.size),
        T.RandomHorizontalFlip(),
        T.ToTensor(),
        T.Normalize(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225)),
    ]
    loader = seekless.torch.Loader(args.pack, args.batch_size, transform, shuffle=True, drop_last=True, device=device)
    classes = len(loader.classes)
    mix = v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=classes), v2.CutMix(alpha=1.0, num_classes=classes)])

    model = torchvision.models.resnet18(num_classes=classes).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    for epoch in range(args.epochs):
        for step, (images, labels) in enumerate(loader):
            images, targets = mix(images, labels)  # a probability for each class
            loss = torch.nn.functional.cross_entropy(model(images), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if step % 100 == 0:
                print(f"epoch {epoch}, step {step}: loss {loss.item():.3f} on targets of shape {list(targets.shape)}")


if __name__ == "__main__":
    main()
