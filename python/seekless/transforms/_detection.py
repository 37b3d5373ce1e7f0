"""The steps of torchvision's detection and segmentation recipes. Most give each image a size of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from seekless import _arguments as arguments
from seekless._native import transforms as native

from ._step import Leaf
from ._types import Fill, Interpolation, InterpolationMode


@dataclass(frozen=True)
class RandomResize(Leaf):
    """Resizes the short side to at least `min_size`, and less than `max_size`."""

    min_size: int
    max_size: int
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _build(self) -> native.Transform:
        return native.random_resize(
            arguments.int32("min_size", self.min_size),
            arguments.int32("max_size", self.max_size),
            arguments.resize_filter(self.interpolation, self.antialias),
        )


@dataclass(frozen=True)
class RandomShortestSize(Leaf):
    """Resizes the short side to one of `min_size`, or less where the long side would exceed `max_size`."""

    min_size: int | Sequence[int]
    max_size: int | None = None
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _build(self) -> native.Transform:
        return native.random_shortest_size(
            [arguments.int32("min_size", side) for side in arguments.items(self.min_size)],
            arguments.resize_filter(self.interpolation, self.antialias),
            None if self.max_size is None else arguments.int32("max_size", self.max_size),
        )


@dataclass(frozen=True)
class ScaleJitter(Leaf):
    """Fits the image inside `target_size` times a drawn scale. As in torchvision, that size is (width, height)."""

    target_size: Sequence[int]
    scale_range: Sequence[float] = (0.1, 2.0)
    interpolation: Interpolation = InterpolationMode.BILINEAR
    antialias: bool | None = True

    def _build(self) -> native.Transform:
        return native.scale_jitter(
            *arguments.pair("target_size", self.target_size),
            arguments.bounds("scale_range", self.scale_range),
            arguments.resize_filter(self.interpolation, self.antialias),
        )


@dataclass(frozen=True)
class RandomZoomOut(Leaf):
    """With probability `p`, puts the image at a random place on a background that is `side_range` times as large."""

    fill: Fill = 0
    side_range: Sequence[float] = (1.0, 4.0)
    p: float = 0.5

    def _build(self) -> native.Transform:
        sides = arguments.bounds("side_range", self.side_range)
        return native.random_zoom_out(arguments.fills(self.fill), sides, arguments.number("p", self.p))


@dataclass(frozen=True)
class RandomIoUCrop(Leaf):
    """Crops around the boxes, as SSD does. Follow it with SanitizeBoundingBoxes to remove those that it cut away."""

    min_scale: float = 0.3
    max_scale: float = 1.0
    min_aspect_ratio: float = 0.5
    max_aspect_ratio: float = 2.0
    sampler_options: Sequence[float] | None = None
    trials: int = 40

    def _build(self) -> native.Transform:
        overlaps = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1) if self.sampler_options is None else self.sampler_options
        return native.random_iou_crop(
            arguments.bounds("scale", (self.min_scale, self.max_scale)),
            arguments.bounds("aspect_ratio", (self.min_aspect_ratio, self.max_aspect_ratio)),
            [arguments.number("sampler_options", overlap) for overlap in arguments.items(overlaps)],
            arguments.int32("trials", self.trials),
        )


@dataclass(frozen=True)
class RandomPhotometricDistort(Leaf):
    """Changes the four colour properties and shuffles the channels, each with probability `p`, as SSD does."""

    brightness: Sequence[float] = (0.875, 1.125)
    contrast: Sequence[float] = (0.5, 1.5)
    saturation: Sequence[float] = (0.5, 1.5)
    hue: Sequence[float] = (-0.05, 0.05)
    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_photometric_distort(
            arguments.bounds("brightness", self.brightness),
            arguments.bounds("contrast", self.contrast),
            arguments.bounds("saturation", self.saturation),
            arguments.bounds("hue", self.hue),
            arguments.number("p", self.p),
        )


@dataclass(frozen=True)
class ClampBoundingBoxes(Leaf):
    """Cuts boxes to the image. The modes differ only for rotated boxes, but None does nothing."""

    clamping_mode: str | None = "auto"

    def _build(self) -> native.Transform:
        if self.clamping_mode is None:
            return native.compose([])
        arguments.choice("clamping_mode", self.clamping_mode, ("auto", "soft", "hard"))
        return native.clamp_bounding_boxes()


@dataclass(frozen=True)
class SanitizeBoundingBoxes(Leaf):
    """Removes boxes that are too small or reach outside. Labels and crowd flags go too, whatever `labels_getter` is."""

    min_size: float = 1.0
    min_area: float = 1.0
    labels_getter: object = "default"

    def _build(self) -> native.Transform:
        min_size, min_area = arguments.number("min_size", self.min_size), arguments.number("min_area", self.min_area)
        return native.sanitize_bounding_boxes(min_size, min_area)
