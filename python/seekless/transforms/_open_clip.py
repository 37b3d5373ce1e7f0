"""Reads the steps that open_clip's image_transform makes, without importing open_clip."""

from typing import Any

from seekless import transforms
from seekless._errors import UsageError

from ._step import Transform
from ._timm import resize_keep_ratio
from ._torchvision import to_rgb
from ._types import Color, Form


def translate(step: Any, form: Form, color: Color) -> Transform | None:
    """Our equivalent of the step or function, or None. It raises for an argument that cannot be honoured."""
    match getattr(step, "__name__", type(step).__name__):
        case "_convert_to_rgb":
            return to_rgb(color)
        case "MaybeConvertMode":
            if step.mode != "RGB":
                raise UsageError(f"mode={step.mode!r} is not supported")
            return to_rgb(color) if form is Form.PIL else transforms.Compose([])
        case "MaybeToTensor":
            return transforms.Compose([]) if form is Form.FLOAT_TENSOR else transforms.ToTensor()
        case "ResizeKeepRatio":
            return resize_keep_ratio(step, form)
        case "CenterCropOrPad":
            return transforms.CenterCropOrPad(step.size, step.fill)
        case "color_jitter" | "gray_scale":
            return transforms.RandomApply([step.transf], step.p)
    return None
