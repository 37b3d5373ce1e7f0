"""How one sample is made from its record: wholly in C++, or by steps that get a deferred image."""

import functools
import itertools
import time
from collections.abc import Callable
from typing import Any

import torch

from seekless import _native
from seekless._errors import UsageError
from seekless._fields import GEOMETRIC_KINDS
from seekless._handed import Handed
from seekless._images import timing
from seekless._images.runs import Result, Run, flatten, is_ours, name_of
from seekless._images.stand_ins import Chain, accelerated, original_of
from seekless._images.watch import Watch
from seekless._pack import Pack
from seekless._pipeline.batches.seeds import draw_seed
from seekless._pipeline.upload import map_tensors
from seekless._targets import Targets, kinds_of
from seekless.torch._dataset import joint
from seekless.torch._dataset.files import open_image
from seekless.transforms._convert import USE_WORKERS
from seekless.transforms._effects import LIBRARIES

__all__ = ["NativeSteps", "Recipe", "Result"]


class NativeSteps(Run):
    """A run that starts at a sample's record, as in the decode pool. `targets` follow its moves."""

    def __init__(self, steps: list[Any], pack: Pack, targets: Targets | None, pixels: str | None) -> None:
        super().__init__(steps, True, lambda built: _compile(pack, targets, built, pixels), kinds_of(targets), pixels)
        if self.result is Result.PIL and self.steps == steps and any(map(is_ours, steps)):
            self.result = Result.TENSOR  # as a Loader delivers it
        self.targets, self.pixels = targets, pixels
        self.transform = _compile(pack, targets, self.built, pixels, self.result is Result.PIL)
        self._unwraps_targets = "ToPureTensor" in map(name_of, self.steps)

    def _ends_in_bfloat16(self) -> bool:
        return self.transform.ends_in_bfloat16()

    def wrap(self, pixels: Any) -> Any:
        image = super().wrap(pixels)
        is_one_of_several = self.pixels == "stored" and "image" in kinds_of(self.targets) and not self._unwraps_targets
        return joint.as_stored_image(image) if is_one_of_several else image

    def as_sample(self, views: list[Any]) -> Any:
        """Each view is C x H x W, or H x W x C for a PIL image."""
        samples = tuple(map(self.wrap, views))
        return samples if self.transform.has_views() else samples[0]

    def as_values(self, values: dict[str, Any], place: int, views: list[Any]) -> dict[str, Any]:
        """One sample's stored targets, by name. `values` are a batch's, and `views` are the sample's."""
        kinds = self.targets.kinds if self.targets else {}
        found = {}
        for name, items in values.items():
            if kinds[name] not in GEOMETRIC_KINDS:
                found[name] = joint.as_v2(kinds[name], items[place], (0, 0))
                continue
            own = items[place :: len(items) // len(views)]
            each = tuple(self._wrap_target(kinds[name], *pair) for pair in zip(own, views, strict=True))
            found[name] = each if self.transform.has_views() else each[0]
        return found

    def _wrap_target(self, kind: str, value: Any, view: Any) -> Any:
        if kind == "image":
            return self.wrap(value)
        height, width = view.shape[:2] if self.result is Result.PIL else view.shape[1:]
        target = joint.as_v2(kind, value, (width, height))
        return map_tensors(lambda tensor: tensor.as_subclass(torch.Tensor), target) if self._unwraps_targets else target


class Recipe:
    """If `is_joint`, each step takes and returns (image, target). Otherwise the targets stay as they are stored.

    `pool_steps` are the steps for the decode pool, if it can make the whole sample. If not, `reason` says why.
    `native` and `python` name the steps that run in each way.
    """

    def __init__(
        self,
        transform: Any,
        pack: Pack,
        targets: Targets | None = None,
        is_joint: bool = False,
        pixels: str | None = None,
    ) -> None:
        self._pixels = pixels
        self._transform, self.pack, self._targets, self._is_joint = original_of(transform), pack, targets, is_joint
        self._watch = Watch(self._transform)
        self._steps = [] if transform is None else flatten(self._transform)
        self._has_own_steps = any(map(is_ours, self._steps))
        self._unmoved = _compile(pack, targets, None, pixels)
        must_stay = targets is not None and targets.has_geometry and not is_joint
        first = NativeSteps(self._steps, pack, None if must_stay else targets, pixels)
        rest = self._steps[len(first.steps) :]
        self.pool_steps = None if rest or must_stay else first
        # Only the steps that start at the record can move targets natively. Once Python has had them, it keeps them.
        # No PIL image can hold stored pixels, so for those too the steps that start at the record are the native ones.
        stays_in_python = is_joint or pixels == "stored"
        self._from_record = first if self.pool_steps or (is_joint and first.steps) or pixels == "stored" else None
        self._chain = Chain([] if stays_in_python or self.pool_steps else self._steps, may_draw_moves=True)
        if stays_in_python and rest and is_ours(rest[0]) and first.refusal:
            remedy = "Use torchvision's v2 steps here in place of Seekless's own, since they can run in Python"
            raise UsageError(str(first.refusal).replace(USE_WORKERS, remedy))
        self._joint_steps = [_JointStep(step, is_joint) for step in rest if stays_in_python]
        self._stopwatches = [step.stopwatch for step in self._joint_steps] or self._chain.stopwatches
        self._seconds = 0.0
        names = [*map(name_of, first.steps)] if self._from_record else self._chain.native
        self.native = list(dict.fromkeys(["decoding", *names]))
        self.python = list(dict.fromkeys(stopwatch.name for stopwatch in self._stopwatches))
        self.reason = ""
        if rest:
            self.reason = f"The decode pool cannot run the step {name_of(rest[0])} where it stands."
        elif must_stay:
            self.reason = "The decode pool moves masks and boxes with the image, so it needs the steps as transforms=."

    def is_of(self, transform: Any, targets: Targets | None, is_joint: bool) -> bool:
        """Whether this is still the recipe for them. Scripts change a step's size, or append a step."""
        is_same = original_of(transform) is self._transform and targets is self._targets and is_joint == self._is_joint
        return is_same and not self._watch.has_changed()

    def run(self, id: int, label: Any, handed: Handed) -> tuple[Any, Any]:
        """The image and the target."""
        start = time.perf_counter()
        if self._from_record is None:
            keys = ((_seed(handed), count, handed.first_id + id, handed.repeat) for count in itertools.count())
            image, target = self._chain(self._open(id, handed), keys), self.target(id, label, handed)
        else:
            try:
                image, target = self._run_from_record(self._from_record, id, label, handed)
            except UsageError:
                # v2 would not keep a second image's ratio.
                if not self._steps or any(map(is_ours, self._steps)) or "image" in kinds_of(self._targets):
                    raise
                # The library's own steps may cope with this image, or raise what the script expects.
                return self.run_on(self._open(id, handed), self.target(id, label, handed))
        for step in self._joint_steps:
            image, target = step(image, target)
        self._seconds += time.perf_counter() - start
        return image, target

    def run_as_library(self, id: int, label: Any, handed: Handed) -> tuple[Any, Any]:
        """As `run`, but torchvision draws the moves if it can, so that one seed moves any two images alike."""
        if self._is_joint or self._pixels == "stored" or self._has_own_steps:
            return self.run(id, label, handed)
        start = time.perf_counter()
        sample = self.run_on(self._open(id, handed), self.target(id, label, handed))
        self._seconds += time.perf_counter() - start
        return sample

    def run_on(self, image: Any, target: Any) -> tuple[Any, Any]:
        """Transforms an image that does not come straight from a record, such as one from the script's own loader."""
        for step in self._steps_on_any_image:
            image, target = step(image, target)
        return image, target

    @functools.cached_property
    def _steps_on_any_image(self) -> list[Callable[[Any, Any], tuple[Any, Any]]]:
        if self._is_joint or self._pixels == "stored":
            return [_JointStep(step, self._is_joint) for step in self._steps]
        chain = Chain(self._steps, may_draw_moves=False)
        self._stopwatches = [*self._stopwatches, *chain.stopwatches]
        return [lambda image, target: (chain(image), target)]

    def target(self, id: int, label: Any, handed: Handed) -> Any:
        """As it is stored."""
        if (targets := self._targets) is None:
            return label
        sample = self._unmoved.of_record(id, handed.record, 0, 0, 0)
        values = joint.values_of(sample, targets)
        size = sample.source_size()
        stored = {name: joint.as_v2(targets.kinds[name], values[name][0], size, self._pixels) for name in values}
        return targets.of_sample(stored, label, id)

    def _open(self, id: int, handed: Handed) -> Any:
        return open_image(self.pack, id, handed.record, self._pixels)

    def _run_from_record(self, steps: NativeSteps, id: int, label: Any, handed: Handed) -> tuple[Any, Any]:
        sample = steps.transform.of_record(id, handed.record, _seed(handed), handed.repeat, handed.first_id)
        views = [view[0] for view in sample.views()]
        if steps.targets is None:
            label = self.target(id, label, handed)
        else:
            values = steps.as_values(joint.values_of(sample, steps.targets), 0, views)
            label = steps.targets.of_sample(values, label, id)
        return steps.as_sample(views), label

    def __str__(self) -> str:
        lines = [f"Native: {', '.join(self.native)}"]
        if self.python:
            lines.append(f"Python: {', '.join(self.python)}")
        if self.python and self._seconds:
            seconds = {name: sum(w.seconds for w in self._stopwatches if w.name == name) for name in self.python}
            costliest = max(seconds, key=seconds.__getitem__)
            lines.append(f"{costliest} has taken {seconds[costliest] / self._seconds:.0%} of the time in this process")
        return "\n".join(lines)


class _JointStep:
    """Takes and returns (image, target) in Python. Unless `is_joint`, the step itself gets only the image."""

    def __init__(self, step: Any, is_joint: bool = True) -> None:
        if is_ours(step):
            raise UsageError(
                f"seekless.transforms.{name_of(step)} cannot {'move targets' if is_joint else 'take stored pixels'} "
                "after a step written in Python. Use torchvision's step of that name"
            )
        self._is_joint = is_joint
        self._step = step if type(step).__module__.startswith(LIBRARIES) else accelerated(step)
        self.stopwatch = timing.Stopwatch(name_of(step))

    def __call__(self, image: Any, target: Any) -> Any:
        if not self._is_joint:
            return self.stopwatch.call(self._step, image), target
        return self.stopwatch.call(joint.call, self._step, image, target)


def _seed(handed: Handed) -> int:
    return draw_seed() if handed.seed is None else handed.seed


def _compile(
    pack: Pack,
    targets: Targets | None,
    steps: list[_native.transforms.Transform] | None,
    pixels: str | None,
    channels_last: bool = False,
) -> _native.SampleTransform:
    return _native.SampleTransform(pack._native, steps, targets.stored if targets else [], channels_last, pixels)
