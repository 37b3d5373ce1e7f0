"""RandomCrop(256) of 2048 x 2048 scenes with masks, from RAM: a tiled pack against tifffile and torchvision in workers.

The scenes have 12 bits in 16. Their bands are mixtures of the colours of the folder's photographs, with sensor noise.
"""

import functools
import itertools
from pathlib import Path

import harness
import numpy as np
import tifffile
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

import seekless.torch

SIDE, PIECE = 2048, 512
BATCH_SIZE = 2


def write_scenes(source: Path, folder: Path, bands: int, count: int) -> None:
    """Deflate with the horizontal predictor gives the smallest of the usual TIFFs."""
    files = itertools.cycle(sorted(path for path in source.glob("*/*") if path.is_file()))
    random = np.random.default_rng(0)
    mixtures = (random.dirichlet([1, 1, 1], bands).T * 15).astype(np.float32)
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    for number in range(count):
        mosaic = Image.new("RGB", (SIDE, SIDE))
        for corner in itertools.product(range(0, SIDE, PIECE), repeat=2):
            with Image.open(next(files)) as image:
                mosaic.paste(image.convert("RGB").resize((PIECE, PIECE)), corner)
        noise = random.standard_normal((SIDE, SIDE, bands), np.float32) * 8 + 100
        scene = (np.asarray(mosaic, np.float32) @ mixtures + noise).astype(np.uint16)
        layout = {"photometric": "minisblack", "planarconfig": "contig", "compression": "zlib", "predictor": True}
        tifffile.imwrite(folder / f"images/{number}.tif", scene, **layout)
        classes = mosaic.convert("L").reduce(16).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        classes.point(lambda level: level // 32).save(folder / f"masks/{number}.png")


class Scenes(torch.utils.data.Dataset):
    def __init__(self, folder: Path, transform: v2.Transform) -> None:
        self.files, self.transform = sorted(folder.glob("images/*.tif")), transform

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        path = self.files[index]
        image = torch.from_numpy(tifffile.imread(path, maxworkers=1)).permute(2, 0, 1)
        mask = np.array(Image.open(path.parents[1] / f"masks/{path.stem}.png"))
        return self.transform(tv_tensors.Image(image), tv_tensors.Mask(mask))


def rate_of_epochs(loader: seekless.torch.Loader, epochs: int) -> float:
    return harness.epoch_rate(itertools.chain.from_iterable(itertools.repeat(loader, epochs)))


def main() -> None:
    parser = harness.make_parser(__doc__)
    parser.add_argument("--scenes", type=int, default=8, help="how many scenes to make (%(default)s)")
    parser.add_argument("--bands", type=int, nargs="+", default=[4, 13], help="(%(default)s)")
    arguments = parser.parse_args()
    transform = v2.RandomCrop(256)
    for bands in arguments.bands:
        with harness.scratch_folder(arguments.ram) as ram:
            source = ram / "source"
            write_scenes(arguments.folder, source, bands, arguments.scenes)
            options = ["--tile", "--images=images/*.tif", "--field=mask:mask=masks/*.png"]
            pack = harness.make_pack(source, ram / "pack", *options)
            ours = seekless.torch.Loader(pack, BATCH_SIZE, transform, shuffle=True, target="mask", pixels="stored")
            theirs = torch.utils.data.DataLoader(
                Scenes(source, transform), BATCH_SIZE, True, num_workers=harness.cores(), persistent_workers=True
            )
            contenders = {
                "Seekless": functools.partial(rate_of_epochs, ours, 30),
                "tifffile and torchvision": functools.partial(harness.epoch_rate, theirs),
            }
            harness.report(f"{bands} bands of uint16", harness.alternate(contenders, arguments.rounds))
            tiff_bytes = sum(file.stat().st_size for file in source.glob("images/*"))
            print(f"  the pack, with its masks, takes {harness.pack_bytes(pack) / tiff_bytes:.1%} of the TIFFs' bytes")


if __name__ == "__main__":
    main()
