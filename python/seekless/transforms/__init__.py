"""Augmentation steps that run in the decode pool, with torchvision's names, arguments and defaults.

A step describes work and is not called: give a list of them to a loader as `transform=`. A wrong argument raises
`seekless.UsageError` at once, and an order that cannot work raises it when the loader is built.
"""

from ._color import ColorJitter, GaussianBlur, Grayscale, RandomGrayscale, RandomSolarize
from ._containers import Compose, RandomApply, RandomChoice, Views
from ._geometry import CenterCrop, Pad, RandomCrop, RandomHorizontalFlip, RandomResizedCrop, RandomVerticalFlip, Resize
from ._policies import AutoAugment, RandAugment, TimmRandAugment, TrivialAugmentWide
from ._step import Transform
from ._types import AutoAugmentPolicy, InterpolationMode
from ._values import Normalize, PILToTensor, RandomErasing, ToDtype, ToImage, ToTensor

__all__ = [
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "InterpolationMode",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandAugment",
    "RandomApply",
    "RandomChoice",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomSolarize",
    "RandomVerticalFlip",
    "Resize",
    "TimmRandAugment",
    "ToDtype",
    "ToImage",
    "ToTensor",
    "Transform",
    "TrivialAugmentWide",
    "Views",
]
