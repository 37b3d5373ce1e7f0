"""PNGs from RAM: a pack made with --tile, against one without and against torchvision, on all cores.

The photographs are mosaics of the folder's images, at their own resolution.
"""

import functools
import itertools
from pathlib import Path

import harness
import torch
import torchvision
from PIL import Image
from torchvision import transforms as T

import seekless.torch

CASES = {"RandomCrop(256) of 2040 x 1356": ((2040, 1356), 24), "Whole 256 x 256": ((256, 256), 400)}


def write_mosaics(source: Path, folder: Path, size: tuple[int, int], count: int) -> None:
    files = itertools.cycle(sorted(path for path in source.glob("*/*") if path.is_file()))
    (folder / "all").mkdir(parents=True)
    for number in range(count):
        mosaic, left, top, bottom = Image.new("RGB", size), 0, 0, size[1]
        while top < size[1]:
            with Image.open(next(files)) as image:
                mosaic.paste(image.convert("RGB"), (left, top))
                left, bottom = left + image.width, min(bottom, top + image.height)
            if left >= size[0]:
                left, top, bottom = 0, bottom, size[1]
        mosaic.save(folder / f"all/{number}.png")


def main() -> None:
    arguments = harness.make_parser(__doc__, copies=4).parse_args()
    transform = T.Compose([T.RandomCrop(256), T.PILToTensor()])
    for title, (size, count) in CASES.items():
        with harness.scratch_folder(arguments.ram) as ram:
            write_mosaics(arguments.folder, ram / "mosaics", size, count)
            source = harness.copy_dataset(ram / "mosaics", ram / "source", arguments.copies)
            tiled, plain = harness.make_pack(source, ram / "tiled", "--tile"), harness.make_pack(source, ram / "plain")
            dataset = torchvision.datasets.ImageFolder(source, transform)
            loaders = {
                "--tile": seekless.torch.Loader(tiled, 16, transform, shuffle=True),
                "without": seekless.torch.Loader(plain, 16, transform, shuffle=True),
                "torchvision": torch.utils.data.DataLoader(
                    dataset, 16, shuffle=True, num_workers=harness.cores(), persistent_workers=True
                ),
            }
            contenders = {name: functools.partial(harness.epoch_rate, loader) for name, loader in loaders.items()}
            harness.report(f"{title}, uint8", harness.alternate(contenders, arguments.rounds))
            png_bytes = sum(file.stat().st_size for file in source.rglob("*.png"))
            print(f"  the tiled pack takes {harness.pack_bytes(tiled) / png_bytes:.1%} of the PNGs' bytes")


if __name__ == "__main__":
    main()
