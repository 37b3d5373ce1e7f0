"""The form in which a transform that is written in Python gets a sample's targets."""

import importlib.util
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from PIL import Image

from seekless import _native
from seekless._errors import UsageError
from seekless._fields import LISTED_KINDS, TEXT_KINDS
from seekless._targets import Targets, parse_json


def values_of(batch: _native.Batch | _native.TransformedSample, targets: Targets) -> dict[str, Any]:
    """For each stored name, an item for each sample. Those that follow the geometry come again for each view."""
    return {
        name: batch.target(name)
        if targets.kinds[name] in LISTED_KINDS
        else [row for array, _ in batch.target(name) for row in array]
        for name in targets.stored
    }


def as_v2(kind: str, value: Any, size: tuple[int, int], pixels: str | None = None) -> Any:
    if kind in TEXT_KINDS:
        return parse_json([value])[0] if kind == "json" else value
    if kind == "image":
        return as_stored_image(value) if pixels == "stored" else Image.fromarray(value.transpose(1, 2, 0))
    if kind == "boxes":
        value = {key: torch.from_numpy(array) for key, array in value.items()}
    else:
        value = torch.from_numpy(value if kind == "mask" else np.array(value))
    if kind not in ("mask", "boxes") or importlib.util.find_spec("torchvision") is None:
        return value
    from torchvision import tv_tensors

    if kind == "mask":
        return tv_tensors.Mask(value)
    return {**value, "boxes": tv_tensors.BoundingBoxes(value["boxes"], format="XYXY", canvas_size=size[::-1])}


def as_stored_image(pixels: Any) -> torch.Tensor:
    """v2 would move only the first of several plain tensors."""
    if importlib.util.find_spec("torchvision") is None:
        return torch.as_tensor(pixels)
    from torchvision import tv_tensors

    image: torch.Tensor = tv_tensors.Image(pixels)
    return image


def apply(step: Any, image: Any, target: Any) -> Any:
    """step(image, target), but v2's SanitizeBoundingBoxes takes labels and crowd flags along, as ours does."""
    name = type(step).__name__ if type(step).__module__.startswith("torchvision.transforms.v2.") else None
    if name == "Compose":
        for child in step.transforms:
            image, target = apply(child, image, target)
        return image, target
    if name == "SanitizeBoundingBoxes" and (along := _beside_boxes(target)):
        own = step.labels_getter((image, target)) if callable(step.labels_getter) else None
        along += own if isinstance(own, tuple | list) else [] if own is None else [own]
        limits = {key: getattr(step, key) for key in ("min_size", "min_area") if hasattr(step, key)}
        step = type(step)(**limits, labels_getter=lambda _: along)
    return step(image, target)


def _beside_boxes(target: Any) -> list[torch.Tensor]:
    if not isinstance(target, Mapping):
        return []
    if not isinstance(boxes := target.get("boxes"), torch.Tensor):
        return [tensor for value in target.values() for tensor in _beside_boxes(value)]
    found = (target.get(key) for key in ("labels", "iscrowd"))
    return [value for value in found if isinstance(value, torch.Tensor) and value.shape[:1] == boxes.shape[:1]]


def call(step: Callable[..., Any], image: Any, target: Any) -> tuple[Any, Any]:
    advice = "each step of a transform that moves the target too must take (image, target) and return both"
    try:
        result = apply(step, image, target)
    except TypeError as error:
        if "positional argument" not in str(error):
            raise
        raise UsageError(f"{advice}, as torchvision's v2 does: {error}") from error
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise UsageError(f"{advice}, but one returned a {type(result).__name__}")
    return result[0], result[1]
