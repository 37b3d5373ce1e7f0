"""Consecutive steps that Seekless knows, which run natively as one."""

import contextlib
import enum
import functools
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import FunctionType
from typing import Any

import numpy as np
from PIL import Image

from seekless import _native
from seekless._errors import UsageError
from seekless._images import deferred, timing
from seekless._images.deferred import NO_DRAWS, Key
from seekless._native import transforms as native
from seekless.transforms import Compose, Transform
from seekless.transforms._convert import _as_ours, _build, _Image
from seekless.transforms._effects import MOVES, draws
from seekless.transforms._types import Color, Form

_MAX_DEPTH = 50
_PACKAGES = {"PIL", "numpy", "open_clip", "seekless", "timm", "torch", "torchvision", *sys.stdlib_module_names}
_FUNCTIONAL = [f"torchvision.transforms.{name}" for name in ("functional", "_functional_pil", "v2.functional")]
_TO_TENSOR = {
    "ToTensor",
    "PILToTensor",
    "ToImage",
    "MaybeToTensor",
    "MaybePILToTensor",
    "ToNumpy",
    "ImageClassification",
}
# These draw nothing, so a script can see that their arithmetic on tensors is not Pillow's.
_INEXACT_ON_TENSORS = {"Resize", "ResizeKeepRatio", "Grayscale", "GaussianBlur", "ImageClassification"}


class Result(enum.Enum):
    PIL = enum.auto()
    TENSOR = enum.auto()
    TV_IMAGE = enum.auto()
    ARRAY = enum.auto()


def _check_alone(built: list[native.Transform]) -> None:
    _native.DeferredImage.check(native.compose(built))


class Run:
    """As many of the first `steps` as can run natively on a PIL image. The result has the type that they would give.

    `check` raises UsageError for native steps that cannot work, and `targets` are the kinds of the values that follow
    the image. Unless `may_draw_moves` is set, the run ends before a library's step that moves the image at random.
    With pixels="stored", the steps start from a tensor.
    """

    def __init__(
        self,
        steps: list[Any],
        may_draw_moves: bool,
        check: Callable[[list[native.Transform]], object] = _check_alone,
        targets: frozenset[str] = frozenset(),
        pixels: str | None = None,
    ) -> None:
        self.built: list[native.Transform] = []
        self.result = Result.TENSOR if pixels == "stored" else Result.PIL
        self.refusal: UsageError | None = None  # of the step after the run, if it cannot be built there
        self._draws = self._draws_as_timm = False
        image = _Image.at_first(targets, pixels)
        for step in steps:
            before, image.seen = replace(image), set()
            try:
                built = [*self.built, _build(step, image, depth=0)]
                check(built)
            except UsageError as error:
                self.refusal = error.with_traceback(None)
                break
            if self.result is Result.ARRAY or not (is_ours(step) or _is_faithful(step, before, image, may_draw_moves)):
                break
            self.built = built
            self._note(step, image)
        self.steps = steps[: len(self.built)]
        self._of_rgb = native.compose(self.built)

    def _note(self, step: Any, image: _Image) -> None:
        name, module = type(step).__name__, type(step).__module__
        if any(map(draws, image.seen)):
            self._draws = True
            self._draws_as_timm |= module.startswith("timm.")
        if name == "ToNumpy":
            self.result = Result.ARRAY
        elif name == "ToImage" and ".v2." in module:
            self.result = Result.TV_IMAGE
        elif image.form is not Form.PIL and (
            self.result is Result.PIL or ".v2." not in module or name == "ToPureTensor"
        ):
            self.result = Result.TENSOR

    @functools.cached_property
    def _of_gray(self) -> native.Transform:
        return _build(self.steps, _Image(color=Color.GRAY), depth=0)

    def __call__(self, image: Any, keys: Iterator[Key] | None) -> Any:
        """The draws follow from the next of `keys`. Without them, they follow the library's own global generator."""
        key = NO_DRAWS if not self._draws else next(keys) if keys else (self._draw_seed(), 0, 0, 0)
        try:
            if (work := deferred.work_of(image)) is None:
                raise UsageError(
                    f"seekless.transforms works on PIL images in RGB or L, but it was given {_kind(image)}. "
                    "Use torchvision's step of the same name here"
                )
            work = work.then(self._of_rgb if image.mode == "RGB" else self._of_gray, key)
        except UsageError:
            if any(map(is_ours, self.steps)):
                raise
        else:
            if self.result is Result.PIL:
                return deferred.derived(image, work)
            return self.wrap(deferred.render(work, channels_last=False))
        with _drawing_from(hash(key)) if self._draws else contextlib.nullcontext():
            for step in self.steps:  # they may cope with this input, or raise what the script expects
                image = timing.Stopwatch(name_of(step)).call(step, image)
        return image

    def _draw_seed(self) -> int:
        if self._draws_as_timm:
            return random.getrandbits(63)
        import torch

        return int(torch.empty((), dtype=torch.int64, device="cpu").random_())

    def _ends_in_bfloat16(self) -> bool:
        """Asked of a result that comes as uint16. Only stored pixels can really be that."""
        return True

    def wrap(self, pixels: Any) -> Any:
        """Gives an array or a tensor the result's type. It is C x H x W, or H x W x C for a PIL image."""
        if self.result is Result.PIL:
            return Image.fromarray(np.asarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
        if self.result is Result.ARRAY:
            return np.asarray(pixels)
        import torch

        if isinstance(pixels, np.ndarray) and pixels.dtype == np.uint16 and self._ends_in_bfloat16():
            pixels = torch.from_numpy(pixels.view(np.int16)).view(torch.bfloat16)
        elif isinstance(pixels, np.ndarray):
            pixels = torch.from_numpy(pixels)
        if self.result is Result.TV_IMAGE:
            from torchvision import tv_tensors

            return tv_tensors.Image(pixels)
        return pixels


@contextlib.contextmanager
def _drawing_from(seed: int) -> Iterator[None]:
    """Leaves the generators where native steps would, so that a later crop of an image and of its mask still agree."""
    import torch

    states = torch.default_generator.get_state(), random.getstate()
    torch.default_generator.manual_seed(seed)
    random.seed(seed)
    try:
        yield
    finally:
        torch.default_generator.set_state(states[0])
        random.setstate(states[1])


def _is_faithful(step: Any, before: _Image, after: _Image, may_draw_moves: bool) -> bool:
    """Whether the native step does, at this place, what the library's step would do."""
    name, torch = type(step).__name__, sys.modules.get("torch")
    if _is_patched(step) or ("ToTensor" in after.seen and torch and torch.get_default_dtype() is not torch.float32):
        return False
    if not may_draw_moves and after.seen & (MOVES | {"RandomErasing"}) and any(map(draws, after.seen)):
        return False
    if before.form is not Form.PIL:
        return before.color is Color.BANDS or name not in _INEXACT_ON_TENSORS
    return after.form is Form.PIL or name in _TO_TENSOR  # v2's ToDtype, for one, leaves a PIL image as it is


def _is_patched(step: Any) -> bool:
    """Whether a script has replaced one of torchvision's functions, or a method of this step or of one inside it."""
    if any(
        _is_foreign(each) for name in _FUNCTIONAL if name in sys.modules for each in vars(sys.modules[name]).values()
    ):
        return True
    inner = step if hasattr(step, "__iter__") else getattr(step, "transforms", ())
    return _has_foreign_method(type(step)) or any(map(_is_patched, inner))


def _has_foreign_method(kind: type) -> bool:
    bases = (base for base in kind.__mro__ if not base.__module__.startswith("torch.nn."))
    members = (pair for base in bases for pair in vars(base).items())
    return any(_is_foreign(member) for name, member in members if name == "__call__" or not name.startswith("__"))


def _is_foreign(member: object) -> bool:
    """Whether it is a function that the script has written."""
    function = member.__func__ if isinstance(member, staticmethod | classmethod) else member
    if not isinstance(function, FunctionType):
        return False
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package == "__main__" or package not in _PACKAGES


def _kind(value: Any) -> str:
    return f"one in {value.mode}" if isinstance(value, Image.Image) else f"a value of the type {type(value).__name__}"


def is_ours(step: Any) -> bool:
    return isinstance(step, Transform)


def name_of(step: Any) -> str:
    """A library's container is named together with its contents, as in RandomApply(MyBlur)."""
    name: str = getattr(step, "__name__", type(step).__name__)
    if name in ("RandomApply", "RandomChoice", "RandomOrder") and hasattr(getattr(step, "transforms", 0), "__len__"):
        return f"{name}({' '.join(type(each).__name__ for each in step.transforms)})"
    return name


def flatten(step: Any, depth: int = 0) -> list[Any]:
    """The steps of a list, a Compose or a Sequential, however they are nested. Any other step stands alone."""
    if depth < _MAX_DEPTH and (isinstance(step, list | tuple) or type(step).__name__ in ("Compose", "Sequential")):
        with contextlib.suppress(UsageError):  # for a class of the script's own, or one with hooks
            if isinstance(ours := _as_ours(step, _Image()), Compose) and not _has_foreign_method(type(step)):
                return [each for child in ours.transforms for each in flatten(child, depth + 1)]
    return [step]
