"""Steps that choose among many operations. They come before ToTensor."""

import enum
from dataclasses import dataclass

from seekless import _arguments as arguments
from seekless._errors import UsageError
from seekless._native import transforms as native

from ._step import Leaf
from ._types import AutoAugmentPolicy, Fill, Interpolation, InterpolationMode


@dataclass(frozen=True)
class RandAugment(Leaf):
    """Applies `num_ops` random operations at one magnitude."""

    num_ops: int = 2
    magnitude: int = 9
    num_magnitude_bins: int = 31
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = None

    def _build(self) -> native.Transform:
        return native.rand_augment(
            arguments.int32("num_ops", self.num_ops),
            arguments.int32("magnitude", self.magnitude),
            arguments.int32("num_magnitude_bins", self.num_magnitude_bins),
            arguments.interpolation(self.interpolation),
            arguments.fill(self.fill),
        )


@dataclass(frozen=True)
class TrivialAugmentWide(Leaf):
    """Applies one random operation at a random magnitude."""

    num_magnitude_bins: int = 31
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = None

    def _build(self) -> native.Transform:
        bins = arguments.int32("num_magnitude_bins", self.num_magnitude_bins)
        return native.trivial_augment_wide(bins, arguments.interpolation(self.interpolation), arguments.fill(self.fill))


@dataclass(frozen=True)
class AutoAugment(Leaf):
    """Applies a random pair of operations from a learned policy."""

    policy: enum.Enum | str = AutoAugmentPolicy.IMAGENET
    interpolation: Interpolation = InterpolationMode.NEAREST
    fill: Fill = None

    def _build(self) -> native.Transform:
        policy = arguments.member("policy", self.policy, native.AutoAugmentPolicy)
        return native.auto_augment(policy, arguments.interpolation(self.interpolation), arguments.fill(self.fill))


@dataclass(frozen=True)
class TimmRandAugment(Leaf):
    """Builds timm's RandAugment from a string such as "rand-m9-mstd0.5-inc1".

    With interpolation="random", each operation uses the bilinear or the bicubic filter at random.
    """

    config: str
    interpolation: Interpolation = "random"
    fill: Fill = 128

    def _build(self) -> native.Transform:
        if not (isinstance(self.config, str) and self.config.isprintable()):
            raise UsageError(f"config must be like 'rand-m9-mstd0.5-inc1', not {self.config!r}")
        chosen = None if self.interpolation == "random" else arguments.interpolation(self.interpolation)
        return native.timm_rand_augment(self.config, chosen, arguments.fill(self.fill))
