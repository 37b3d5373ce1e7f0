"""The DeiT and DINO recipes from RAM: Seekless against timm and torchvision with DataLoader workers, on all cores.

python benchmarks/recipes.py IMAGE_FOLDER --copies 10
"""

import functools
import random

import harness
import timm.data
import torch
import torchvision
from PIL import ImageFilter
from torchvision import transforms

import seekless.torch
from seekless import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def deit():
    """timm's transform, which Seekless reads and runs natively."""
    theirs = timm.data.create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    return theirs, theirs


def pillow_blur(image):
    """As DINO's own code blurs. It is faster than torchvision's GaussianBlur."""
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2.0)))


def dino_views(module, blur):
    def view(size, scale, p_blur, p_solarize=0.0):
        steps = [
            module.RandomResizedCrop(size, scale, interpolation=module.InterpolationMode.BICUBIC),
            module.RandomHorizontalFlip(),
            module.RandomApply([module.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            module.RandomGrayscale(0.2),
            module.RandomApply([blur], p_blur),
            *([module.RandomSolarize(128, p_solarize)] if p_solarize else []),
        ]
        return module.Compose([*steps, module.ToTensor(), module.Normalize(MEAN, STD)])

    return [view(224, (0.4, 1), 1.0), view(224, (0.4, 1), 0.1, 0.2), *[view(96, (0.05, 0.4), 0.5)] * 8]


def apply_each(views, image):
    return [view(image) for view in views]


def dino():
    ours = T.Views(*dino_views(T, T.GaussianBlur(13)))
    return ours, functools.partial(apply_each, dino_views(transforms, pillow_blur))


RECIPES = {"DeiT": (deit, "timm"), "DINO": (dino, "torchvision")}


def main():
    parser = harness.make_parser(__doc__, copies=10)
    parser.add_argument("--recipe", choices=RECIPES, action="append", help="only this one")
    parser.add_argument("--batch-size", type=int, default=64, help="(%(default)s)")
    args = parser.parse_args()
    cores = harness.cores()

    with harness.scratch_folder(args.ram) as ram:
        folder = harness.copy_dataset(args.folder, ram / "images", args.copies)
        pack = harness.make_pack(folder, ram / "images.pack")
        for name in args.recipe or RECIPES:
            make, rival = RECIPES[name]
            ours, theirs = make()
            loaders = {
                "Seekless": seekless.torch.Loader(pack, args.batch_size, ours, shuffle=True, threads=cores),
                rival: torch.utils.data.DataLoader(
                    torchvision.datasets.ImageFolder(folder, theirs),
                    args.batch_size,
                    shuffle=True,
                    num_workers=cores,
                    persistent_workers=True,
                ),
            }
            contenders = {who: functools.partial(harness.epoch_rate, loader) for who, loader in loaders.items()}
            harness.report(f"{name}, float32, from RAM, {cores} cores", harness.alternate(contenders, args.rounds))


if __name__ == "__main__":
    main()
