"""Made tiled-bands.pack, once: python make_tiled_bands.py TARGET"""

import sys

import numpy as np

import seekless


def scenes():
    """H x W x bands of each type, by formulas. Their bands suit different filters, and their last tiles are flat."""
    y, x = np.mgrid[:12, :140]
    noise = (x * 7919 + y * 104729) ** 2 // 97 % 65521
    across, down = noise[:1] + 0 * y, noise[:, :1] + 0 * x
    bands = np.stack([noise % 2 * 200, across, down, across + down, x * y], 2) * (x < 128)[..., None]
    yield from (bands.astype(dtype) for dtype in (np.uint8, np.uint16, np.int16))
    yield (bands / 8).astype(np.float32)


if __name__ == "__main__":
    seekless.convert(((scene, 0) for scene in scenes()), sys.argv[1], tile=True)
