"""A small training script that knows nothing of Seekless, to try `seekless run` on.

seekless run -- python examples/plain_pytorch.py FOLDER
seekless run --data FOLDER -- python examples/plain_pytorch.py FOLDER
"""

import argparse
import time

import torch
from torch.utils.data import DataLoader
from torchvision import transforms as T
from torchvision.datasets import ImageFolder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", help="an ImageFolder")
    parser.add_argument("--steps", type=int, default=100, help="stop after so many, or after one epoch")
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()

    normalize = T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    dataset = ImageFolder(
        args.folder, T.Compose([T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), normalize])
    )
    loader = DataLoader(dataset, batch_size=32, shuffle=True, num_workers=args.workers)

    # The model sees one pixel in 256, so that it is as quick on a CPU as a real one is on a GPU.
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 14 * 14, len(dataset.classes))).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    start, seen = time.perf_counter(), 0
    for _, (images, labels) in zip(range(args.steps), loader, strict=False):
        loss = torch.nn.functional.cross_entropy(model(images.to(device)[:, :, ::16, ::16]), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        seen += len(labels)
    print(
        f"Trained on {seen} images, {seen / (time.perf_counter() - start):.0f} a second. The loss is {loss.item():.2f}."
    )


if __name__ == "__main__":
    main()
