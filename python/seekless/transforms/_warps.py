"""Steps that turn, shear or tilt the image. They come before ToTensor. A `center` is (x, y)."""

from collections.abc import Sequence
from dataclasses import dataclass

from seekless import _arguments as arguments
from seekless._errors import UsageError
from seekless._native import transforms as native

from ._step import Leaf
from ._types import Fill, Interpolation, InterpolationMode


def _angles(name: str, value: object, counts: Sequence[int]) -> list[float]:
    """One number stands for that many degrees either way."""
    angles = [arguments.number(name, angle) for angle in arguments.several(name, value, counts)]
    if len(angles) > 1:
        return angles
    if angles[0] < 0:
        raise UsageError(f"{name} must not be negative, as {value!r} is")
    return [-angles[0], angles[0]]


def _center(value: object) -> tuple[float, float] | None:
    return None if value is None else arguments.bounds("center", value)


@dataclass(frozen=True)
class RandomRotation(Leaf):
    """Turns anticlockwise by an angle from `degrees`: (min, max), or the most either way."""

    degrees: float | Sequence[float]
    interpolation: Interpolation = InterpolationMode.NEAREST
    expand: bool = False
    center: Sequence[float] | None = None
    fill: Fill = 0

    def _build(self) -> native.Transform:
        low, high = _angles("degrees", self.degrees, (1, 2))
        return native.random_rotation(
            (low, high),
            arguments.interpolation(self.interpolation),
            arguments.flag("expand", self.expand),
            _center(self.center),
            arguments.fills(self.fill),
        )


@dataclass(frozen=True)
class RandomAffine(Leaf):
    """Shears, turns clockwise, scales and shifts. `translate` is the most, as shares of (width, height)."""

    degrees: float | Sequence[float]
    translate: Sequence[float] | None = None
    scale: Sequence[float] | None = None
    shear: float | Sequence[float] | None = None
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = 0
    center: Sequence[float] | None = None

    def _build(self) -> native.Transform:
        low, high = _angles("degrees", self.degrees, (1, 2))
        shear = [*_angles("shear", 0 if self.shear is None else self.shear, (1, 2, 4)), 0, 0]
        return native.random_affine(
            (low, high),
            (0, 0) if self.translate is None else arguments.bounds("translate", self.translate),
            (1, 1) if self.scale is None else arguments.bounds("scale", self.scale),
            (shear[0], shear[1]),
            (shear[2], shear[3]),
            arguments.interpolation(self.interpolation),
            _center(self.center),
            arguments.fills(self.fill),
        )


@dataclass(frozen=True)
class RandomPerspective(Leaf):
    """With probability `p`, moves each corner inwards by up to `distortion_scale` of half a side."""

    distortion_scale: float = 0.5
    p: float = 0.5
    interpolation: Interpolation = InterpolationMode.BILINEAR
    fill: Fill = 0

    def _build(self) -> native.Transform:
        return native.random_perspective(
            arguments.number("distortion_scale", self.distortion_scale),
            arguments.number("p", self.p),
            arguments.interpolation(self.interpolation),
            arguments.fills(self.fill),
        )
