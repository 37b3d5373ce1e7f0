"""Made tiles.pack, once: python make_tiles.py TARGET"""

import sys

import numpy as np

import seekless


def pictures():
    """H x W x 3, by formulas. Between them they have flat tiles, every filter, grey, and a record with pieces."""
    y, x = np.mgrid[:70, :300]
    noise = (x * 7919 + y * 104729) ** 2 // 97 % 251
    across, down = noise[:1] + 0 * y, noise[:, :1] + 0 * x
    planes = [0 * x, noise % 2 * 200, across, down, across + down]
    yield from (np.stack([plane, 0 * x, plane], 2).astype(np.uint8) for plane in planes)
    yield from (np.stack([noise + plane, noise, noise], 2).astype(np.uint8) for plane in planes)
    yield np.random.RandomState(0).randint(0, 256, (300, 300, 3)).astype(np.uint8)


if __name__ == "__main__":
    seekless.convert(((picture, 0) for picture in pictures()), sys.argv[1], tile=True)
