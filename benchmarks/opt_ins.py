"""What reducing_gap= gains on large photographs, and --rewrite-jpegs on progressive ones, from RAM.

The large photographs are mosaics of the folder's images, each at its own scale, so they have detail throughout.
"""

import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from harness import (
    alternate,
    copy_dataset,
    epoch_rate,
    make_pack,
    make_parser,
    pack_bytes,
    report,
    scratch_folder,
    write_jpegs,
)
from PIL import Image, ImageOps

import seekless
from seekless import transforms as T

CROP = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
TILE_SIZE = (500, 375)
TILES_ACROSS = 8
MOSAICS = 20


def write_mosaics(source: Path, target: Path) -> Path:
    files, rng = sorted(source.glob("*/*")), random.Random(0)
    width, height = TILE_SIZE
    (target / "class").mkdir(parents=True)
    for number in range(MOSAICS):
        mosaic = Image.new("RGB", (TILES_ACROSS * width, TILES_ACROSS * height))
        for row, column in np.ndindex(TILES_ACROSS, TILES_ACROSS):
            with Image.open(rng.choice(files)) as tile:
                mosaic.paste(ImageOps.fit(tile.convert("RGB"), TILE_SIZE), (column * width, row * height))
        mosaic.save(target / "class" / f"{number}.jpg", quality=90)
    return target


def run_of(pack: Path, **options: Any) -> Callable[[], float]:
    loader = seekless.Loader(pack, 16, CROP, shuffle=True, **options)
    return lambda: epoch_rate(loader)


def first_batch(pack: Path, gap: float | None) -> np.ndarray:
    return next(iter(seekless.Loader(pack, 100, CROP, reducing_gap=gap)))[0].astype(int)


def main() -> None:
    arguments = make_parser(__doc__, copies=10).parse_args()
    with scratch_folder(arguments.ram) as ram:
        mosaics = copy_dataset(write_mosaics(arguments.folder, ram / "mosaics"), ram / "large", arguments.copies)
        pack = make_pack(mosaics, ram / "large.pack")
        runs = {f"reducing_gap={gap}": run_of(pack, reducing_gap=gap) for gap in (1, 2, 3, None)}
        megabytes = pack_bytes(pack) / len(seekless.Pack(pack)) / 1e6
        report(f"12 megapixels, {megabytes:.1f} MB each", alternate(runs, arguments.rounds))
        exact = first_batch(pack, None)
        for gap in (1, 2, 3):
            print(f"  reducing_gap={gap} is {np.abs(first_batch(pack, gap) - exact).mean():.2f} levels off on average")

        once = write_jpegs(arguments.folder, ram / "once", quality=95, progressive=True)
        progressive = copy_dataset(once, ram / "progressive", arguments.copies)
        plain = make_pack(progressive, ram / "plain.pack")
        rewritten = make_pack(progressive, ram / "rewritten.pack", "--rewrite-jpegs")
        runs = {"--rewrite-jpegs": run_of(rewritten), "unchanged": run_of(plain)}
        report("Progressive JPEGs", alternate(runs, arguments.rounds))
        print(f"  the rewritten pack has {pack_bytes(rewritten) / pack_bytes(plain):.3f} times the bytes")


if __name__ == "__main__":
    main()
