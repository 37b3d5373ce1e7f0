"""Reads the steps that timm's create_transform makes, without importing timm."""

import math
import operator
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from seekless import _arguments as arguments
from seekless import transforms
from seekless._errors import UsageError

from ._step import Transform
from ._torchvision import check_tensor_resize
from ._types import Form

_UNIFORM_ABOVE_STD = 100


def translate(step: Any, form: Form) -> Transform | None:
    """Our equivalent of the step, or None. It raises for an argument that cannot be honoured."""
    match type(step).__name__:
        case "MaybeToTensor":
            return transforms.ToTensor() if form is Form.PIL else transforms.ToImage()
        case "MaybePILToTensor" | "ToNumpy":
            return transforms.ToImage()
        case "RandomResizedCropAndInterpolation":
            return _random_resized_crop(step, form)
        case "ResizeKeepRatio":
            return resize_keep_ratio(step, form)
        case "CenterCropOrPad":
            return transforms.CenterCropOrPad(step.size, step.fill, step.padding_mode)
        case "RandAugment":
            return _rand_augment(step)
        case "RandomErasing":
            return _random_erasing(step)
    return None


def _random_resized_crop(step: Any, form: Form) -> Transform:
    return _with_any_filter(step, form, partial(transforms.RandomResizedCrop, step.size, step.scale, step.ratio))


def resize_keep_ratio(step: Any, form: Form) -> Transform:
    """Reads open_clip's class of this name too."""
    if step.random_scale_prob or step.random_aspect_prob:
        raise UsageError("a random scale or aspect ratio is not supported")
    return _with_any_filter(step, form, partial(transforms.ResizeKeepRatio, step.size, step.longest))


def _with_any_filter(step: Any, form: Form, make: Callable[[Any], Transform]) -> Transform:
    """timm's interpolation may be several filters, of which each image gets one."""
    filters = step.interpolation if isinstance(step.interpolation, list | tuple) else [step.interpolation]
    if form is not Form.PIL:
        for each in filters:
            check_tensor_resize(each, antialias=True)
    return make(filters[0]) if len(filters) == 1 else transforms.RandomChoice([make(each) for each in filters])


def _rand_augment(step: Any) -> Transform:
    """timm keeps no configuration string, so this works one out and has timm confirm it."""
    if not step.ops:
        raise UsageError("it has no operations")
    first = step.ops[0]
    std = _UNIFORM_ABOVE_STD + 1 if math.isinf(first.magnitude_std) else first.magnitude_std
    config = f"rand-m{int(first.magnitude)}-n{step.num_layers}-p{first.prob}-mstd{std}"
    if first.magnitude_max:
        config += f"-mmax{first.magnitude_max}"
    resample, fill = first.kwargs["resample"], first.kwargs["fillcolor"]
    build = sys.modules[type(step).__module__].rand_augment_transform
    # Not "-inc0", which timm 1.0.22 and earlier take for "-inc1".
    for operations in ("", "-inc1") if step.choice_weights is None else ("-tweights",):
        ours = transforms.TimmRandAugment(config + operations, _warp_filter(resample), fill)
        if _summary(build(ours.config, {"interpolation": resample, "img_mean": fill})) == _summary(step):
            return ours
    raise UsageError("only the operations and settings that timm gives rand-..., -inc1 or -tweights are supported")


def _warp_filter(resample: Any) -> Any:
    if not isinstance(resample, list | tuple):
        return resample
    if sorted(arguments.interpolation(each).name for each in resample) != ["bicubic", "bilinear"]:
        raise UsageError(f"interpolation must be one filter, or bilinear and bicubic, not {resample!r}")
    return "random"


def _summary(augment: Any) -> object:
    weights = None if augment.choice_weights is None else list(augment.choice_weights)
    settings = operator.attrgetter(
        "aug_fn", "level_fn", "prob", "magnitude", "magnitude_std", "magnitude_max", "kwargs"
    )
    return weights, [(type(op), settings(op), op.hparams.get("translate_pct", 0.45)) for op in augment.ops]


def _random_erasing(step: Any) -> Transform:
    if step.rand_color:
        raise UsageError("mode='rand' is not supported; 'pixel' and 'const' are")
    low, high = step.log_aspect_ratio
    ratio = (math.exp(low), math.exp(high))
    value = "random" if step.per_pixel else 0
    # Several rectangles share the area of one.
    by_count = [
        [transforms.RandomErasing(1, (step.min_area / count, step.max_area / count), ratio, value)] * count
        for count in range(max(step.min_count, 1), step.max_count + 1)
    ]
    if step.min_count == 0:
        by_count.append([])
    return transforms.RandomApply([transforms.RandomChoice(by_count)], step.probability)
