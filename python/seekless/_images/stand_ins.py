"""Makes the steps that Seekless knows run natively wherever they stand in a script's transform."""

import copy
import functools
from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any

from seekless._errors import UsageError
from seekless._images import timing
from seekless._images.deferred import Key
from seekless._images.disguise import Disguisable, disguise
from seekless._images.holders import Lender
from seekless._images.runs import Result, Run, flatten, is_ours, name_of
from seekless._images.watch import Watch
from seekless.transforms import Views
from seekless.transforms._effects import CROPS, LIBRARIES


def accelerated(transform: Any) -> Any:
    """A callable that does what `transform` does, on any input, and that looks like it in every other respect."""
    if transform is None or isinstance(transform, StandIn):
        return transform
    stand_in = _stand_in(transform)
    return stand_in if stand_in._chain().native or not callable(transform) else transform


def original_of(transform: Any) -> Any:
    return transform._original if isinstance(transform, StandIn) else transform


def step_names(transform: Any) -> tuple[list[str], list[str]]:
    """The steps of an accelerated transform that run natively, and those that run in Python."""
    if isinstance(transform, StandIn):
        return transform._chain().native, transform._chain().python
    return [], [] if transform is None else [name_of(step) for step in flatten(transform)]


def lender_of(owner: Any) -> Lender:
    """Runs the code of `owner` with the known steps among its attributes accelerated."""
    return Lender(owner, _stand_in_if_known)


class PythonStep:
    """A step that runs its own code. `gets_deferred` says that it is given a PIL image, which is probably deferred."""

    def __init__(self, step: Any, gets_deferred: bool = False) -> None:
        if not callable(step):
            raise UsageError(f"each step of the transform must be callable, and {step!r} is not")
        self._step, name = step, name_of(step)
        self._stopwatch = timing.Stopwatch(name)
        self._lender = lender_of(step.__self__ if type(step) is MethodType else step)
        self._is_crop = gets_deferred and name in CROPS and type(step).__module__.startswith(LIBRARIES)
        inner = [stand_in._chain() for stand_in in self._lender.replacements()]
        self.native = [name] if self._is_crop else [each for chain in inner for each in chain.native]
        self.stopwatches = (
            [] if self._is_crop else [self._stopwatch, *(w for chain in inner for w in chain.stopwatches)]
        )

    def call(self, *arguments: Any, **options: Any) -> Any:
        return self._stopwatch.call(self._lender.call, self._step, *arguments, **options)

    def __call__(self, image: Any, _keys: object) -> Any:
        return self._step(image) if self._is_crop else self.call(image)


class Chain:
    """Steps in a row, of which each is native if it can be. `native` and `python` name them.

    Some scripts move a mask as they moved the image, by setting torch's seed before each. That works only if the
    library itself draws the moves. So they are drawn natively only with `may_draw_moves`, which is for a caller that
    runs the chain on nothing but its own image.
    """

    def __init__(self, steps: list[Any], may_draw_moves: bool) -> None:
        self.parts: list[Callable[[Any, Iterator[Key] | None], Any]] = []
        native: list[str] = []
        self.stopwatches: list[timing.Stopwatch] = []
        last: Run | None = None  # the run that made a tensor of the image, while only libraries' steps have followed
        steps = [original_of(step) for step in steps]
        while steps:
            run = Run([] if last else steps, may_draw_moves)
            if run.steps:
                self.parts.append(run)
                native += map(name_of, run.steps)
                steps, last = steps[len(run.steps) :], None if run.result is Result.PIL else run
                continue
            step, steps = steps[0], steps[1:]
            parts: list[Any]
            if type(step) is Views:
                parts, steps = [Chain(flatten(view) + steps, may_draw_moves) for view in step.views], []
                self.parts.append(functools.partial(_each_view, parts))
            elif is_ours(step):
                raise (last or run).refusal or UsageError(f"{name_of(step)} cannot follow ToNumpy")
            else:
                parts = [PythonStep(step, gets_deferred=last is None)]
                self.parts.append(_quicker(step) if last is None and _has_quicker(step) else parts[0])
                if name_of(step) in ("Lambda", "ToPILImage") or not type(step).__module__.startswith(LIBRARIES):
                    last = None
            native += [name for part in parts for name in part.native]
            self.stopwatches += [stopwatch for part in parts for stopwatch in part.stopwatches]
        self.native = list(dict.fromkeys(native))
        self.python = list(dict.fromkeys(stopwatch.name for stopwatch in self.stopwatches))

    def __call__(self, image: Any, keys: Iterator[Key] | None = None) -> Any:
        for part in self.parts:
            image = part(image, keys)
        return image


def _has_quicker(step: Any) -> bool:
    is_common = type(step).__name__ in ("RandomResizedCrop", "RandomHorizontalFlip")
    return is_common and bool(Run([step], may_draw_moves=True).steps) and len(getattr(step, "size", (0, 0))) == 2


def _quicker(step: Any) -> Any:
    from seekless._images import crops  # it imports torch, as the step's own library has

    return getattr(crops, type(step).__name__)(step)


def _each_view(views: list[Chain], image: Any, keys: Iterator[Key] | None) -> tuple[Any, ...]:
    """Each view gets its own copy of a PIL image, in case a step changes it in place."""
    return tuple(view(image.copy() if hasattr(image, "getbands") else image, keys) for view in views)


class StandIn:
    """Is called in place of a transform, and passes everything else on to it."""

    __slots__ = ("__weakref__", "_original", "_read")
    _original: Any
    _read: tuple[Watch, Chain] | None

    def __init__(self, original: Any) -> None:
        object.__setattr__(self, "_original", original)
        object.__setattr__(self, "_read", None)

    def _chain(self) -> Chain:
        if (read := self._read) is None or read[0].has_changed():
            read = Watch(self._original), Chain(flatten(self._original), may_draw_moves=False)
            object.__setattr__(self, "_read", read)
        return read[1]

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        chain = self._chain()
        if len(arguments) == 1 and not options:
            return chain(arguments[0])
        if len(chain.parts) == 1 and isinstance(step := chain.parts[0], PythonStep) and step._step is self._original:
            return step.call(*arguments, **options)
        return self._original(*arguments, **options)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._original)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def __copy__(self) -> Any:
        return copy.copy(self._original)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return next, (iter([self._original]),)


def _stand_in(transform: Any) -> Any:
    kind: type = type(transform)
    return _stand_in_class(kind)(transform)


@functools.lru_cache(maxsize=256)
def _stand_in_class(kind: type) -> type:
    """It passes for the original's class, and has those special methods that Python looks for on a class alone."""

    def passed_on(name: str) -> Any:
        return lambda self, *arguments: getattr(self._original, name)(*map(original_of, arguments))

    names = ["setattr", "delattr", "repr", "str", "eq", "hash", "len", "iter", "getitem", "setitem", "delitem"]
    methods = {name: passed_on(name) for name in (f"__{name}__" for name in names) if getattr(kind, name, None)}
    stand_in = Disguisable(kind.__name__, (StandIn,), {"__slots__": (), **methods})
    disguise(stand_in, kind)
    return stand_in


def _stand_in_if_known(step: Any) -> Any:
    if isinstance(step, StandIn):  # another call has put it there
        return step
    if not type(step).__module__.startswith(LIBRARIES):
        return None
    steps = flatten(step)
    if len(steps) == 1 and steps[0] is step and not Run(steps, may_draw_moves=False).steps:
        return None
    return _stand_in(step)
