"""Steps that change colours or filter. They come before ToTensor."""

from collections.abc import Sequence
from dataclasses import dataclass

from seekless import _arguments as arguments
from seekless._errors import UsageError
from seekless._native import transforms as native

from ._step import Leaf
from ._types import Size


def _jitter_bounds(name: str, value: object, neutral: float) -> tuple[float, float] | None:
    """None where the adjustment is left out."""
    if value is None:
        return None
    low, high = arguments.bounds(name, value, (1, 2))
    if len(arguments.several(name, value, (1, 2))) == 1:
        if high < 0:
            raise UsageError(f"{name} must not be negative, as {value!r} is")
        low, high = (max(0.0, neutral - high) if neutral else -high), neutral + high
    return None if low == high == neutral else (low, high)


@dataclass(frozen=True)
class ColorJitter(Leaf):
    """Changes four properties in a random order. Each argument is the most change either way, or (min, max)."""

    brightness: float | Sequence[float] | None = 0
    contrast: float | Sequence[float] | None = 0
    saturation: float | Sequence[float] | None = 0
    hue: float | Sequence[float] | None = 0

    def _build(self) -> native.Transform:
        return native.color_jitter(
            _jitter_bounds("brightness", self.brightness, neutral=1),
            _jitter_bounds("contrast", self.contrast, neutral=1),
            _jitter_bounds("saturation", self.saturation, neutral=1),
            _jitter_bounds("hue", self.hue, neutral=0),
        )


@dataclass(frozen=True)
class Grayscale(Leaf):
    """Converts to grey, in one channel or three."""

    num_output_channels: int = 1

    def _build(self) -> native.Transform:
        return native.grayscale(arguments.int32("num_output_channels", self.num_output_channels))


@dataclass(frozen=True)
class RandomGrayscale(Leaf):
    """Converts to grey with probability `p`, and keeps the number of channels."""

    p: float = 0.1

    def _build(self) -> native.Transform:
        return native.random_grayscale(arguments.number("p", self.p))


@dataclass(frozen=True)
class GaussianBlur(Leaf):
    """Blurs with a fixed or uniformly drawn `sigma`. `kernel_size` is odd: one number, or (width, height)."""

    kernel_size: Size
    sigma: float | Sequence[float] = (0.1, 2.0)

    def _build(self) -> native.Transform:
        sigma = arguments.bounds("sigma", self.sigma, (1, 2))
        return native.gaussian_blur(*arguments.pair("kernel_size", self.kernel_size), sigma)


@dataclass(frozen=True)
class RandomSolarize(Leaf):
    """With probability `p`, inverts the levels from `threshold` up to 255."""

    threshold: float
    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_solarize(arguments.number("threshold", self.threshold), arguments.number("p", self.p))


@dataclass(frozen=True)
class RandomAdjustSharpness(Leaf):
    """With probability `p`, blurs by a factor below 1, or sharpens by one above."""

    sharpness_factor: float
    p: float = 0.5

    def _build(self) -> native.Transform:
        factor = arguments.number("sharpness_factor", self.sharpness_factor)
        return native.random_adjust_sharpness(factor, arguments.number("p", self.p))


@dataclass(frozen=True)
class RandomAutocontrast(Leaf):
    """With probability `p`, stretches each channel to the whole range of levels."""

    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_autocontrast(arguments.number("p", self.p))


@dataclass(frozen=True)
class RandomEqualize(Leaf):
    """With probability `p`, flattens each channel's histogram."""

    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_equalize(arguments.number("p", self.p))


@dataclass(frozen=True)
class RandomInvert(Leaf):
    """With probability `p`, inverts every level."""

    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_invert(arguments.number("p", self.p))


@dataclass(frozen=True)
class RandomPosterize(Leaf):
    """With probability `p`, keeps only the top `bits` bits of each level."""

    bits: int
    p: float = 0.5

    def _build(self) -> native.Transform:
        return native.random_posterize(arguments.int32("bits", self.bits), arguments.number("p", self.p))
