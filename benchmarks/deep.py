"""Crops of scenes of 16 bits with their masks, from RAM: a pack made with --tile, against tifffile and torchvision.

A scene's bands are random mixtures of the colours of a mosaic of the folder's images, in 12 bits and with sensor noise.
"""

import functools
from pathlib import Path
from typing import Any

import harness
import numpy as np
import tifffile
import torch
from PIL import Image
from tiles import write_mosaics
from torchvision import tv_tensors
from torchvision.transforms import v2

import seekless.torch

SIDE, SCENES, NOISE_LEVELS = 2048, 8, 4
STEPS = v2.Compose([v2.RandomCrop(256), v2.ToDtype({tv_tensors.Image: torch.float32, "others": None})])


class Scenes(torch.utils.data.Dataset[Any]):
    def __init__(self, folder: Path) -> None:
        self.files = sorted(folder.glob("images/*.tif"))

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Any:
        file = self.files[index]
        image = tv_tensors.Image(torch.from_numpy(tifffile.imread(file, maxworkers=1)).permute(2, 0, 1))
        return STEPS(image, tv_tensors.Mask(Image.open(file.parent.parent / f"masks/{file.stem}.png")))


def write_scenes(mosaics: Path, folder: Path, bands: int, copies: int) -> Path:
    """The TIFFs are deflated after horizontal differencing, which makes them smaller than deflating alone does."""
    random = np.random.default_rng(0)
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for number, file in enumerate(sorted(mosaics.glob("*/*.png"))):
        with Image.open(file) as mosaic:
            light = np.asarray(mosaic, np.float32) @ (16 * random.dirichlet([1, 1, 1], bands).T.astype(np.float32))
            mask = mosaic.convert("L").reduce(32).resize(mosaic.size).point(lambda level: level // 32)
        pixels = (light + NOISE_LEVELS * random.standard_normal(light.shape, np.float32)).clip(0).astype(np.uint16)
        scene, its_mask = folder / f"images/{number}.tif", folder / f"masks/{number}.png"
        tifffile.imwrite(
            scene, pixels, photometric="minisblack", planarconfig="contig", compression="zlib", predictor=True
        )
        mask.save(its_mask)
        for copy in range(1, copies):
            for original in (scene, its_mask):
                original.with_stem(f"{number}_{copy}").hardlink_to(original)
    return folder


def main() -> None:
    arguments = harness.make_parser(__doc__, copies=4).parse_args()
    with harness.scratch_folder(arguments.ram) as mosaics:
        write_mosaics(arguments.folder, mosaics, (SIDE, SIDE), SCENES)
        for bands in (4, 13):
            with harness.scratch_folder(arguments.ram) as ram:
                source = write_scenes(mosaics, ram / "source", bands, arguments.copies)
                options = "--tile", "--images", "images/*.tif", "--field", "mask:mask=masks/*.png"
                pack = harness.make_pack(source, ram / "pack", *options)
                loaders = {
                    "Seekless": seekless.torch.Loader(pack, 8, STEPS, shuffle=True, target="mask", pixels="stored"),
                    "tifffile and torchvision": torch.utils.data.DataLoader(
                        Scenes(source), 8, shuffle=True, num_workers=harness.cores(), persistent_workers=True
                    ),
                }
                contenders = {name: functools.partial(harness.epoch_rate, loader) for name, loader in loaders.items()}
                harness.report(f"RandomCrop(256) of {bands} bands", harness.alternate(contenders, arguments.rounds))
                file_bytes = sum(file.stat().st_size for file in source.glob("*/*"))
                print(f"  the pack takes {harness.pack_bytes(pack) / file_bytes:.1%} of the files' bytes")


if __name__ == "__main__":
    main()
