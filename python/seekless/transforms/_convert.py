"""Turns whatever a loader was given as `transform` into native steps, or says why it cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from seekless import _arguments as arguments
from seekless._errors import UsageError
from seekless._native import transforms as native

from . import _open_clip, _timm, _torchvision
from ._color import Grayscale
from ._containers import Compose, RandomApply, RandomChoice, RandomOrder, Views
from ._step import Leaf, Transform, errors_named_after
from ._types import Color, Form
from ._values import ToDtype, ToImage, ToTensor

_MAX_DEPTH = 50
USE_WORKERS = "To run any Python transform, use seekless.torch.Loader(..., workers=N)"


@dataclass
class _Image:
    """What a step would receive in torchvision."""

    form: Form = Form.PIL
    color: Color = Color.RGB
    targets: frozenset[str] = frozenset()  # the kinds of those that come with it
    seen: set[str] = field(default_factory=set, compare=False)  # the names of our steps so far, shared by copies

    @classmethod
    def at_first(cls, targets: frozenset[str], pixels: str | None) -> "_Image":
        return cls(Form.BYTE_TENSOR, Color.BANDS, targets) if pixels == "stored" else cls(targets=targets)


def to_native(
    transform: object, targets: frozenset[str] = frozenset(), pixels: str | None = None
) -> list[native.Transform]:
    """Accepts None, a step, or a list of steps: ours, torchvision's, timm's and open_clip's, in any mixture."""
    return [] if transform is None else [_build(transform, _Image.at_first(targets, pixels), depth=0)]


def _build(given: object, image: _Image, depth: int) -> native.Transform:
    if depth > _MAX_DEPTH:
        raise UsageError(f"the transform is nested more than {_MAX_DEPTH} deep, or contains itself")
    step = _as_ours(given, image)
    image.seen.add(type(step).__name__)
    if not isinstance(step, Leaf):
        return _build_container(step, image, depth + 1)
    if image.color is Color.BANDS:
        _check_whole_fill(step)
    if isinstance(step, ToDtype):
        _check_types_of_targets(getattr(given, "dtype", None), image.targets)
    dtype = arguments.by_type("dtype", step.dtype)[0] if isinstance(step, ToDtype) else None
    if isinstance(step, ToTensor) or (dtype is not None and arguments.dtype_name(dtype) != "uint8"):
        image.form = Form.FLOAT_TENSOR
    elif isinstance(step, ToImage) or dtype is not None:
        image.form = max(image.form, Form.BYTE_TENSOR)
    elif isinstance(step, Grayscale):
        image.color = Color.GRAY if step.num_output_channels == 1 else Color.RGB
    return step._build()


def _check_whole_fill(step: Transform) -> None:
    """The native steps drop a fraction, as torchvision does for a photograph. In a tensor of floats it would stay."""
    fill = arguments.by_type("fill", getattr(step, "fill", None))[0]
    if fill is not None and any(number % 1 for number in arguments.per_channel("fill", fill)):
        raise UsageError(f"{type(step).__name__}: natively, fill must be whole numbers, not {fill!r}. {USE_WORKERS}")


def _check_types_of_targets(dtype: object, targets: frozenset[str]) -> None:
    by_name = {getattr(key, "__name__", key): item for key, item in dtype.items()} if isinstance(dtype, Mapping) else {}
    for kind, key, possible in [("mask", "Mask", "int64"), ("boxes", "BoundingBoxes", "float32")]:
        wanted = by_name.get(key, by_name.get("others"))
        if kind in targets and wanted is not None and arguments.dtype_name(wanted) != possible:
            raise UsageError(f"ToDtype: natively, {key} can only become {possible}, and not {wanted}. {USE_WORKERS}")


def _build_container(step: Transform, image: _Image, depth: int) -> native.Transform:
    if not isinstance(step, Compose | RandomApply | RandomChoice | RandomOrder | Views):
        raise UsageError(f"{type(step).__name__} is a base class, not a step")
    with errors_named_after(step):
        children = _children(step.views if isinstance(step, Views) else step.transforms)
    if isinstance(step, RandomOrder):
        return native.random_order(_build_in_any_order(children, image, depth))
    if isinstance(step, Compose | RandomApply):
        built = [_build(child, image, depth) for child in children]
        if isinstance(step, Compose):
            return native.compose(built)
        with errors_named_after(step):
            return native.random_apply(built, arguments.number("p", step.p))

    outcomes = [replace(image) for _ in children]
    built = [_build(child, outcome, depth) for child, outcome in zip(children, outcomes, strict=True)]
    image.form = max((outcome.form for outcome in outcomes), default=Form.PIL)
    colors = {outcome.color for outcome in outcomes}
    image.color = colors.pop() if len(colors) == 1 else Color.EITHER
    if isinstance(step, Views):
        return native.views(built)
    with errors_named_after(step):
        weights = [] if step.p is None else arguments.several("p", step.p, [len(children)])
        return native.random_choice(built, [arguments.number("p", weight) for weight in weights])


def _build_in_any_order(steps: list[object], image: _Image, depth: int) -> list[native.Transform]:
    """Each step is read once, so what it receives must not depend on the order."""
    outcomes = [replace(image) for _ in steps]
    built = [_build(step, outcome, depth) for step, outcome in zip(steps, outcomes, strict=True)]
    if any(outcome != image for outcome in outcomes):
        raise UsageError(f"RandomOrder: its steps must not change the image's type or channels. {USE_WORKERS}")
    return built


def _children(steps: Any) -> list[object]:
    # An iterator would be empty the next time that the transform is read.
    if not hasattr(steps, "__len__") or isinstance(steps, str | bytes | set | dict):
        raise UsageError(f"transforms must be a list of steps, not {steps!r}")
    return list(steps)


def _as_ours(step: object, image: _Image) -> Transform:
    """Goes by the exact class, since a subclass may do anything."""
    if isinstance(step, list | tuple):
        return Compose(step)
    if isinstance(step, type):
        raise UsageError(f"the transform holds the class {step.__name__}, not a step; write {step.__name__}(...)")
    module = (step if isinstance(step, FunctionType) else type(step)).__module__ or ""
    if isinstance(step, Transform) and module.startswith("seekless.transforms."):
        return step
    try:
        ours = None
        if module == "open_clip.transform":
            ours = _open_clip.translate(step, image.form, image.color)
        elif module.startswith(("torchvision.transforms.", "torch.nn.modules.")):
            ours = _torchvision.translate(step, image.form, image.color)
        elif module.startswith("timm.data."):
            ours = _timm.translate(step, image.form)
    except UsageError as error:
        cause = str(error).removeprefix(f"{type(step).__name__}: ")
        raise UsageError(f"cannot run {_describe(step)} natively: {cause}. {USE_WORKERS}") from None
    if ours is None:
        raise UsageError(f"cannot run {_describe(step)} natively: Seekless has no such step. {USE_WORKERS}")
    return ours


def _describe(step: object) -> str:
    if hasattr(step, "__qualname__"):
        return f"the function {step.__qualname__}"
    if not callable(step) and not isinstance(step, Transform):
        return repr(step)
    return f"{type(step).__qualname__} (from {type(step).__module__})"
