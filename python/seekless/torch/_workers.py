"""Runs a transform written in Python in worker processes, on the files that the one reader delivers."""

import contextlib
import io
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any, NamedTuple

import torch

from seekless import _native
from seekless._errors import UsageError
from seekless._stats import Stats
from seekless._targets import Targets
from seekless.torch._collate import collate_shared, share_each
from seekless.torch._dataset import joint
from seekless.torch._generators import seed_all
from seekless.torch._worker_pool import WorkerPool, unless_failed
from seekless.transforms import Transform

# What undoes each EXIF orientation, as a name in Pillow's Image.Transpose.
_TRANSPOSES = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def python_steps(transform: Any) -> list[Callable[..., Any]]:
    """`transform`, a callable or a list of them, as a list."""
    steps = list(transform) if isinstance(transform, list | tuple) else [transform]
    if transform is None or not steps:
        raise UsageError("workers= needs a transform that turns a PIL image into a tensor")
    for step in steps:
        if isinstance(step, Transform):
            raise UsageError(
                f"seekless.transforms.{type(step).__name__} runs in the decode pool, not in workers. Leave out "
                "workers=, or use torchvision's step of that name"
            )
        if not callable(step):
            raise UsageError(f"with workers=, each step of the transform must be callable, and {step!r} is not")
    return steps


def check_arguments(transform: Any, options: Mapping[str, Any]) -> None:
    python_steps(transform)
    if not options.get("decode", True):
        raise UsageError("workers= decodes and transforms images, which contradicts decode=False")
    if options.get("reducing_gap") is not None:
        raise UsageError("reducing_gap= needs a native transform, because workers= decodes whole images")


def correct_stats(stats: Stats, wait_seconds: float, workers: int) -> Stats:
    """The reader takes the workers for the trainer. `wait_seconds` is what the real trainer waited."""
    stats["wait_seconds"] = min(wait_seconds, stats["seconds"])
    waited = stats["wait_seconds"] / (stats["seconds"] or 1)
    if stats["verdict"] not in ("disk-bound", "network-bound") and waited >= _native.NEGLIGIBLE_TRAINER_WAIT:
        stats["verdict"] = "decode-bound"
        stats["advice"] = (
            f"The trainer waits {waited:.0%} of the time, for the Python transform (workers={workers}). "
            "A faster disk will not help. Use more workers if there are idle cores, or native steps and none."
        )
    return stats


class _Task(NamedTuple):
    epoch: int
    files: list[bytes]
    orientations: list[int]
    repeats: list[int]
    labels: list[int]
    ids: list[int]
    targets: dict[str, Any]


class BatchMaker(torch.utils.data.Dataset[tuple[Any, ...]]):
    """The workers' dataset. Its index is a batch of files, and its item is (images, labels, ids)."""

    def __init__(self, transform: Any, options: Mapping[str, Any], targets: Targets | None, stack: bool) -> None:
        self.targets = targets
        self._stack = stack
        self._steps = python_steps(transform)
        self._seed = options["seed"]
        self._dtype = options["dtype"] and getattr(torch, options["dtype"])
        self._channels_last = options["channels_last"]

    def __getitem__(self, task: _Task) -> tuple[Any, ...]:
        samples = []
        for place, (repeat, sample) in enumerate(zip(task.repeats, task.ids, strict=True)):
            seed_all(self._seed, task.epoch, sample, repeat)
            try:
                samples.append(self._transform(task, place))
            except Exception as error:
                if hasattr(error, "add_note"):  # from Python 3.11
                    error.add_note(f"The sample's id is {sample}.")
                raise
        images, targets = map(list, zip(*samples, strict=True))
        layout = self._dtype, self._channels_last
        labels = joint.collate_targets(self.targets, targets, self._stack, *layout) if self.targets else task.labels
        return (collate_shared if self._stack else share_each)(images, *layout), labels, task.ids

    def _transform(self, task: _Task, place: int) -> tuple[Any, Any]:
        from PIL import Image  # nothing else needs Pillow

        with Image.open(io.BytesIO(task.files[place])) as stored:
            image: Any = stored.convert("RGB")
        if task.orientations[place] in _TRANSPOSES:
            image = image.transpose(Image.Transpose[_TRANSPOSES[task.orientations[place]]])
        target = self.targets and joint.sample_target(self.targets, task.targets, place, image.size)
        for step in self._steps:
            if self.targets and self.targets.has_geometry:
                image, target = joint.call(step, image, target)
            else:
                image = step(image)
        if isinstance(image, Image.Image):
            raise UsageError("the transform returns a PIL image, which cannot be batched. End it with ToTensor()")
        return image, target


def _unchanged(batch: Any) -> Any:
    return batch


def run_in_workers(
    batches: Iterable[_native.Batch], epoch: int, maker: BatchMaker, workers: int, pin_memory: bool
) -> Generator[tuple[Any, ...], None, None]:
    """Yields `maker`'s item for each batch, in order, with two batches in flight for each worker."""
    tasks = (
        _Task(
            epoch,
            batch.files(),
            batch.orientations(),
            batch.repeats(),
            batch.labels().tolist(),
            batch.ids().tolist(),
            joint.stored_values(batch, maker.targets) if maker.targets else {},
        )
        for batch in batches
    )
    pool = WorkerPool(maker, batched=False, num_workers=workers, collate_fn=_unchanged, pin_memory=pin_memory)
    with contextlib.closing(pool.run(tasks)) as results:
        yield from map(unless_failed, results)
