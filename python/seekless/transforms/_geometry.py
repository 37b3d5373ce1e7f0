"""Steps that move pixels. A size is one number or (height, width)."""

from collections.abc import Sequence
from dataclasses import dataclass

from seekless import _arguments as arguments
from seekless._native import transforms as native

from ._step import Leaf
from ._types import Fill, Interpolation, InterpolationMode, Size


@dataclass(frozen=True)
class RandomResizedCrop(Leaf):
    """Crops a random share of the area at a random aspect ratio, and resizes it."""

    size: Size
    scale: Sequence[float] = (0.08, 1.0)
    ratio: Sequence[float] = (3 / 4, 4 / 3)
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _build(self) -> native.Transform:
        return native.random_resized_crop(
            *arguments.pair("size", self.size),
            arguments.bounds("scale", self.scale),
            arguments.bounds("ratio", self.ratio),
            arguments.resize_filter(self.interpolation, self.antialias),
        )


@dataclass(frozen=True)
class Resize(Leaf):
    """Resizes to (height, width), or the short side to one number, with the long side at most `max_size`."""

    size: Size | None
    interpolation: Interpolation = InterpolationMode.BILINEAR
    max_size: int | None = None
    antialias: bool | None = True

    def _build(self) -> native.Transform:
        chosen = arguments.resize_filter(self.interpolation, self.antialias)
        max_size = None if self.max_size is None else arguments.int32("max_size", self.max_size)
        if self.size is None:
            return native.resize_short_side(None, chosen, max_size)
        height, width = arguments.pair("size", self.size)
        if len(arguments.several("size", self.size, (1, 2))) == 1:
            return native.resize_short_side(height, chosen, max_size)
        return native.resize(height, width, chosen, max_size)


@dataclass(frozen=True)
class CenterCrop(Leaf):
    """Crops the middle, and pads a smaller image with black."""

    size: Size

    def _build(self) -> native.Transform:
        return native.center_crop(*arguments.pair("size", self.size))


@dataclass(frozen=True)
class Pad(Leaf):
    """Pads by one number, (left and right, top and bottom) or (left, top, right, bottom)."""

    padding: int | Sequence[int]
    fill: Fill = 0
    padding_mode: str = "constant"

    def _build(self) -> native.Transform:
        mode = arguments.member("padding_mode", self.padding_mode, native.PaddingMode)
        return native.pad(arguments.padding(self.padding), arguments.fills(self.fill), mode)


@dataclass(frozen=True)
class RandomCrop(Leaf):
    """Pads as Pad does, then crops at a random place."""

    size: Size
    padding: int | Sequence[int] | None = None
    pad_if_needed: bool = False
    fill: Fill = 0
    padding_mode: str = "constant"

    def _build(self) -> native.Transform:
        return native.random_crop(
            *arguments.pair("size", self.size),
            arguments.padding(self.padding),
            arguments.flag("pad_if_needed", self.pad_if_needed),
            arguments.fills(self.fill),
            arguments.member("padding_mode", self.padding_mode, native.PaddingMode),
        )


@dataclass(frozen=True)
class RandomHorizontalFlip(Leaf):
    """Swaps left and right with probability `p`."""

    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_horizontal_flip(arguments.number("p", self.p))


@dataclass(frozen=True)
class RandomVerticalFlip(Leaf):
    """Swaps top and bottom with probability `p`."""

    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_vertical_flip(arguments.number("p", self.p))


@dataclass(frozen=True)
class ResizeKeepRatio(Leaf):
    """Resizes until the image just covers `size` or, with `longest=1`, just fits inside, as timm does."""

    size: Size
    longest: float = 0.0
    interpolation: Interpolation = InterpolationMode.BILINEAR

    def _build(self) -> native.Transform:
        return native.resize_keep_ratio(
            *arguments.pair("size", self.size),
            arguments.number("longest", self.longest),
            arguments.interpolation(self.interpolation),
        )


@dataclass(frozen=True)
class CenterCropOrPad(Leaf):
    """Crops the middle, with a choice of padding for a smaller image, as timm and open_clip do."""

    size: Size
    fill: Fill = 0
    padding_mode: str = "constant"

    def _build(self) -> native.Transform:
        mode = arguments.member("padding_mode", self.padding_mode, native.PaddingMode)
        return native.center_crop_or_pad(*arguments.pair("size", self.size), arguments.fills(self.fill), mode)
