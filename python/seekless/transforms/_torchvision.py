"""Reads torchvision's v1 and v2 steps by their attributes, without importing it."""

import dataclasses
import inspect
from typing import Any

from seekless import _arguments as arguments
from seekless import transforms
from seekless._errors import UsageError

from ._step import Transform
from ._types import Color, Form

_KEPT_AS = {"sampler_options": "options"}  # arguments whose attribute has another name


def translate(step: Any, form: Form, color: Color) -> Transform | None:
    """Our equivalent of the step, or None. It raises for an argument that cannot be honoured."""
    name = type(step).__name__
    is_v2 = ".v2." in type(step).__module__
    _check_unaltered(step)

    if name == "Sequential":
        return transforms.Compose(list(step))
    if name in ("Identity", "ToPureTensor") or (name == "ToTensor" and is_v2 and form is not Form.PIL):
        return transforms.Compose([])
    if name == "ConvertBoundingBoxFormat":
        if getattr(step.format, "name", step.format).upper() != "XYXY":
            raise UsageError("boxes are delivered as XYXY only")
        return transforms.Compose([])
    if name == "RGB":
        return to_rgb(color)
    if name == "ConvertImageDtype":
        return (
            transforms.ToDtype(step.dtype, scale=True)
            if is_v2 or color is Color.BANDS
            else _v1_convert_dtype(step.dtype, form)
        )
    if name == "ImageClassification":  # what weights.transforms() returns
        if form is not Form.PIL:
            check_tensor_resize(step.interpolation, step.antialias)
        resize = transforms.Resize(step.resize_size, step.interpolation, antialias=step.antialias)
        crop = transforms.CenterCrop(step.crop_size)
        to_float = _v1_convert_dtype("float32", form)
        return transforms.Compose([resize, crop, to_float, transforms.Normalize(step.mean, step.std)])
    if name not in transforms.__all__ or not dataclasses.is_dataclass(getattr(transforms, name)):
        return None

    kind = getattr(transforms, name)
    values = _constructor_arguments(step, [field.name for field in dataclasses.fields(kind)])
    if is_v2:
        _undo_v2_forms(name, values, form)
    if form is not Form.PIL and "antialias" in values:
        # Stored pixels are picked by PyTorch's own rule.
        is_nearest = color is Color.BANDS and getattr(values["interpolation"], "value", None) == "nearest"
        check_tensor_resize("nearest-exact" if is_nearest else values["interpolation"], values["antialias"])
    ours: Transform = kind(**values)
    return ours


def to_rgb(color: Color) -> Transform:
    if color is Color.BANDS:
        raise UsageError('stored pixels keep their bands; use pixels="rgb"')
    if color is Color.EITHER:
        raise UsageError("only some of the views or choices before it are grey. Move it inside the grey ones")
    return transforms.Grayscale(3) if color is Color.GRAY else transforms.Compose([])


def _v1_convert_dtype(dtype: object, form: Form) -> Transform:
    """v1 divides levels by 255, as ToTensor does. v2 multiplies by the inverse, which rounds differently."""
    convert = transforms.ToDtype(dtype, scale=True)
    if form is Form.FLOAT_TENSOR or arguments.dtype_name(dtype) == "uint8":
        return convert
    return transforms.Compose([transforms.ToTensor(), convert])


def check_tensor_resize(interpolation: object, antialias: object) -> None:
    """Refuses what torchvision does on tensors unlike Pillow."""
    if getattr(interpolation, "value", interpolation) in ("nearest", 0):
        raise UsageError("interpolation NEAREST picks other pixels on a tensor; use NEAREST_EXACT")
    if antialias is None and not arguments.interpolation(interpolation).name.startswith("nearest"):
        raise UsageError("antialias=None turns antialiasing off on a tensor, which is not supported")


def _check_unaltered(step: Any) -> None:
    """Refuses the usual ways to change a step without a subclass."""
    if getattr(step, "_forward_hooks", None) or getattr(step, "_forward_pre_hooks", None):
        raise UsageError("it has hooks")
    for name in ("forward", "transform", "get_params", "make_params", "_augmentation_space", "_AUGMENTATION_SPACE"):
        if name in vars(step):
            raise UsageError(f"its {name} was replaced")
    for name in ("policies", "_policies"):
        if name in vars(step) and getattr(step, name) != step._get_policies(step.policy):
            raise UsageError(f"its {name} were changed")


def _constructor_arguments(step: Any, known: list[str]) -> dict[str, Any]:
    """Another release of torchvision may have arguments that we lack, which must be at their defaults.

    It may also lack some of ours, which then keep our defaults.
    """
    parameters = inspect.signature(type(step)).parameters
    for name, parameter in parameters.items():
        if name not in known and getattr(step, name, parameter.default) != parameter.default:
            raise UsageError(f"{name}={getattr(step, name)!r} is not supported")
    return {
        name: getattr(step, _KEPT_AS.get(name, name)) for name in known if name in parameters or hasattr(step, name)
    }


def _undo_v2_forms(name: str, values: dict[str, Any], form: Form) -> None:
    if name == "RandomCrop" and values["padding"] is not None:
        left, right, top, bottom = values["padding"]
        values["padding"] = (left, top, right, bottom)
    if name == "RandomErasing" and values["value"] is None:
        values["value"] = "random"
    for key in ("fill", "dtype"):
        if isinstance(values.get(key), dict):
            by_type = values[key]
            for_masks = arguments.by_type(key, by_type)[1]
            values[key] = {"Image": _value_for_images(key, by_type, form), "Mask": for_masks}


def _value_for_images(name: str, by_type: dict[Any, Any], form: Form) -> Any:
    """v2 takes a value for each type of input. Where they differ, the one for the image as it is held by then."""
    found = {kind: value for kind, value in by_type.items() if getattr(kind, "__name__", None) in ("Image", "Tensor")}
    candidates = list(found.values())
    if "others" in by_type and (not found or (name == "fill" and by_type["others"] is not None)):
        candidates.append(by_type["others"])
    if candidates and all(value == candidates[0] for value in candidates):
        return candidates[0]
    if name == "dtype":
        raise UsageError(f"{name}={by_type!r} does not give one value for images")
    held = [value for kind, value in found.items() if kind.__module__.startswith("PIL") == (form is Form.PIL)]
    if any(value != held[0] for value in held):
        raise UsageError(f"{name}={by_type!r} does not give one value for tensors")
    return held[0] if held else by_type.get("others")
