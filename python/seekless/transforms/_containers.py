"""Steps made of steps, which may be ours, torchvision's or lists. They are checked when the loader is built."""

from collections.abc import Sequence
from dataclasses import dataclass

from seekless._errors import UsageError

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


@dataclass(frozen=True)
class RandomOrder(Transform):
    """Runs all of the steps, in a random order."""

    transforms: Sequence[object]


@dataclass(frozen=True, init=False)
class Views(Transform):
    """Makes several images from each record, which is decoded once. A batch's images become a tuple, one for each view.

    Each argument is one view, with its own random draws: a step, or a list of steps if there are several views. Steps
    before Views run once for all views, and steps after it run on each.
    """

    views: Sequence[object]

    def __init__(self, *views: object) -> None:
        if len(views) == 1 and isinstance(views[0], list | tuple):
            raise UsageError(
                "Views: a lone list could be several views or the steps of one. Write Views(*views) for several, or "
                "Views(Compose(steps)) for one"
            )
        object.__setattr__(self, "views", views)
