"""Reads one shuffled epoch of a pack as training batches, and prints the rate. It needs NumPy alone."""

import argparse
import time

import seekless
from seekless import transforms as T


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pack")
    args = parser.parse_args()

    transform = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    loader = seekless.Loader(args.pack, batch_size=64, transform=transform, shuffle=True)

    start = time.perf_counter()
    count = 0
    for images, _labels in loader:  # uint8, N x 3 x 224 x 224
        count += len(images)
    seconds = time.perf_counter() - start
    print(f"Read {count:,} images in {seconds:.2f} s: {count / seconds:,.0f} images a second")


if __name__ == "__main__":
    main()
