"""Writes an ImageFolder of generated JPEGs, with about the dimensions and file size of ImageNet's."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

CLASSES = 10
WIDTH, HEIGHT = 500, 375


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=2000)
    args = parser.parse_args()

    random = np.random.default_rng(0)
    grain = random.normal(0, 12, (HEIGHT, WIDTH, 3)).astype(np.int16)
    for number in range(args.count):
        colours = Image.fromarray(random.integers(0, 256, (6, 8, 3), dtype=np.uint8))
        smooth = np.asarray(colours.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))
        path = args.folder / f"class{number % CLASSES}" / f"{number:05}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((smooth + grain).clip(0, 255).astype(np.uint8)).save(path, quality=95)


if __name__ == "__main__":
    main()
