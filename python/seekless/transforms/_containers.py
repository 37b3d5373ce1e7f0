"""Steps made of steps, which may be ours, torchvision's or lists. They are checked when the loader is built."""

from collections.abc import Sequence
from dataclasses import dataclass

from ._step import Transform


@dataclass(frozen=True)
class Compose(Transform):
    """Runs steps in a row, as a plain list does."""

    transforms: Sequence[object]


@dataclass(frozen=True)
class RandomApply(Transform):
    """Runs all of the steps with probability `p`, or else none."""

    transforms: Sequence[object]
    p: float = 0.5


@dataclass(frozen=True)
class RandomChoice(Transform):
    """Runs one of the steps, chosen by the weights `p` or else evenly."""

    transforms: Sequence[object]
    p: Sequence[float] | None = None


@dataclass(frozen=True, init=False)
class Views(Transform):
    """Makes several images from each record, which is decoded once. A batch's images become a tuple, one for each view.

    `Views(first, second)` and `Views([first, second])` are the same. Each view is a step or a list of steps, with its
    own random draws. Steps before Views run once for all views, and steps after it run on each.
    """

    views: Sequence[object]

    def __init__(self, *views: object) -> None:
        if len(views) == 1 and isinstance(views[0], list | tuple):
            views = tuple(views[0])
        object.__setattr__(self, "views", views)
