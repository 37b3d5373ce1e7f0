"""Augmentation steps that run in the decode pool, with torchvision's names, arguments and defaults.

A step describes work and is not called: give a list of them to a loader as `transform=`. A wrong argument raises
`seekless.UsageError` at once, and an order that cannot work raises it when the loader is built.
"""

from ._color import (
    ColorJitter,
    GaussianBlur,
    Grayscale,
    RandomAdjustSharpness,
    RandomAutocontrast,
    RandomEqualize,
    RandomGrayscale,
    RandomInvert,
    RandomPosterize,
    RandomSolarize,
)
from ._containers import Compose, RandomApply, RandomChoice, RandomOrder, Views
from ._detection import (
    ClampBoundingBoxes,
    RandomIoUCrop,
    RandomPhotometricDistort,
    RandomResize,
    RandomShortestSize,
    RandomZoomOut,
    SanitizeBoundingBoxes,
    ScaleJitter,
)
from ._geometry import (
    CenterCrop,
    CenterCropOrPad,
    Pad,
    RandomCrop,
    RandomHorizontalFlip,
    RandomResizedCrop,
    RandomVerticalFlip,
    Resize,
    ResizeKeepRatio,
)
from ._policies import AutoAugment, RandAugment, TimmRandAugment, TrivialAugmentWide
from ._step import Transform
from ._types import AutoAugmentPolicy, InterpolationMode
from ._values import Normalize, PILToTensor, RandomErasing, ToDtype, ToImage, ToTensor
from ._warps import RandomAffine, RandomPerspective, RandomRotation

__all__ = [
    "AutoAugment",
    "AutoAugmentPolicy",
    "CenterCrop",
    "CenterCropOrPad",
    "ClampBoundingBoxes",
    "ColorJitter",
    "Compose",
    "GaussianBlur",
    "Grayscale",
    "InterpolationMode",
    "Normalize",
    "PILToTensor",
    "Pad",
    "RandAugment",
    "RandomAdjustSharpness",
    "RandomAffine",
    "RandomApply",
    "RandomAutocontrast",
    "RandomChoice",
    "RandomCrop",
    "RandomEqualize",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomInvert",
    "RandomIoUCrop",
    "RandomOrder",
    "RandomPerspective",
    "RandomPhotometricDistort",
    "RandomPosterize",
    "RandomResize",
    "RandomResizedCrop",
    "RandomRotation",
    "RandomShortestSize",
    "RandomSolarize",
    "RandomVerticalFlip",
    "RandomZoomOut",
    "Resize",
    "ResizeKeepRatio",
    "SanitizeBoundingBoxes",
    "ScaleJitter",
    "TimmRandAugment",
    "ToDtype",
    "ToImage",
    "ToTensor",
    "Transform",
    "TrivialAugmentWide",
    "Views",
]
