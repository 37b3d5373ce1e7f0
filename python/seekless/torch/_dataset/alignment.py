"""Refuses a transform= that could move an image away from its masks, boxes or second images."""

from typing import Any

import numpy as np

from seekless._errors import UsageError
from seekless._images.runs import flatten, name_of
from seekless._targets import Targets
from seekless.transforms._effects import LIBRARIES, MOVES, RECOLORINGS, draws

_CONTAINERS = {"RandomApply": "transforms", "RandomChoice": "transforms", "RandomOrder": "transforms", "Views": "views"}
# The attributes that say where a step puts the pixels, if it draws nothing.
_GEOMETRY = ("size", "max_size", "longest", "padding", "resize_size", "crop_size")


def check_alignment(transform: Any, target_transform: Any, targets: Targets | None) -> None:
    """The image may make only those moves that target_transform repeats, and they must not be drawn at random."""
    if transform is None or targets is None or not targets.has_geometry:
        return
    steps = [step for step in flatten(transform) if not _leaves_in_place(step)]
    for step in steps:
        if not _is_library_step(step):
            raise UsageError(
                f"{name_of(step)} in transform= gets the image without its target {targets}, and Seekless cannot tell "
                "whether it moves the image. Pass a function of both as transforms=. If it moves nothing, that is "
                "transforms=lambda image, target: (transform(image), target)"
            )
    repeated = [_geometry(step) for step in flatten(target_transform) if _is_fixed_move(step)]
    if steps and (not all(map(_is_fixed_move, steps)) or list(map(_geometry, steps)) != repeated):
        step = next((step for step in steps if not _is_fixed_move(step)), steps[0])
        advice = "To move both, pass it as transforms="
        if "Aug" in name_of(step):
            advice = "No target can follow it, so use RandomAffine and ColorJitter in transforms= instead"
        raise UsageError(f"{name_of(step)} in transform= moves the image, but not its target {targets}. {advice}")


def _is_library_step(step: Any) -> bool:
    module = getattr(step if hasattr(step, "__name__") else type(step), "__module__", "")
    return f"{module}.".startswith((*LIBRARIES, "numpy.")) and type(step).__name__ != "Lambda"


def _leaves_in_place(step: Any) -> bool:
    if _is_library_step(step) and (attribute := _CONTAINERS.get(type(step).__name__)):
        return all(map(_leaves_in_place, flatten(list(getattr(step, attribute)))))
    return _is_library_step(step) and name_of(step) in RECOLORINGS


def _is_fixed_move(step: Any) -> bool:
    return _is_library_step(step) and name_of(step) in MOVES and not draws(name_of(step))


def _geometry(step: Any) -> list[Any]:
    return [name_of(step), *(np.ravel(np.array(getattr(step, name, None))).tolist() for name in _GEOMETRY)]
