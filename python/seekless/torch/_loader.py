"""The Loader for PyTorch."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import torch

import seekless
from seekless import _native
from seekless._arguments import flag, integer
from seekless._errors import UsageError
from seekless._loader import new_loader_advice
from seekless._pipeline import read, upload
from seekless._pipeline.batches.tensors import Samples, Tensors
from seekless._pipeline.batches.workers import Workers
from seekless._pipeline.epoch import Epoch, Stages
from seekless._pipeline.items import Made, Read
from seekless._pipeline.order.agreement import Agreement
from seekless.torch._facades import Dataset, Sampler
from seekless.transforms import Transform

_MAX_WORKERS = 1024

_INSTEAD_OF_DATALOADER_ARGUMENTS = {
    "num_workers": "threads= sets the decoding threads, all cores by default; workers= runs a Python transform",
    "sampler": "shuffle=True splits the data between ranks by itself, and indices= and weights= choose samples",
    "batch_sampler": "batch_size=, drop_last=, indices= and weights= shape the batches",
    "collate_fn": "apply the function to each batch in the training loop",
    "generator": "seed= decides the order and the augmentation",
    "worker_init_fn": "each sample's augmentation is seeded from seed=",
    "persistent_workers": "leave it out",
    "prefetch_factor": "leave it out",
}


class Loader(seekless.Loader):
    """Yields (images, labels) as tensors: N x 3 x H x W, in either memory format, and int64.

    It takes the arguments of seekless.Loader, and three more. docs/reference/loaders.md explains them.

    `device` is where images and labels arrive. On CUDA they are uploaded ahead of time, and normalised there.
    `pin_memory` decodes into pinned memory. That is the default if `device` is CUDA or this process uses CUDA.
    `workers` is the number of processes that run `transform`, which may then be any function of a PIL image, or with
        pixels="stored" of a tensor.
    """

    batch_sampler = None  # Lightning reads it from anything that has a sampler

    _INSTEAD_OF_ASSIGNING: ClassVar[Mapping[str, str]] = {
        **seekless.Loader._INSTEAD_OF_ASSIGNING,
        **new_loader_advice(["device", "pin_memory", "workers"]),
        **{
            name: _INSTEAD_OF_DATALOADER_ARGUMENTS[name]
            for name in ("sampler", "batch_sampler", "collate_fn", "generator")
        },
        "dataset": "make a new loader, with another pack or with indices=",
    }

    def __init__(
        self,
        pack: str | os.PathLike[str] | seekless.Pack | Sequence[str | os.PathLike[str] | seekless.Pack],
        batch_size: int = 1,
        transform: Any = None,
        *,
        device: str | int | torch.device | None = None,
        pin_memory: bool | None = None,
        workers: int | None = None,
        **options: Any,
    ) -> None:
        for name in sorted(options.keys() & _INSTEAD_OF_DATALOADER_ARGUMENTS.keys()):
            raise UsageError(f"{name}= is an argument of DataLoader only: {_INSTEAD_OF_DATALOADER_ARGUMENTS[name]}")
        self._device = upload.parse_device(device)
        self._pin_memory = None if pin_memory is None else flag("pin_memory", pin_memory)
        self._pinned = self._on_cuda if self._pin_memory is None else self._pin_memory
        self._workers = 0 if workers is None else integer("workers", workers, 0, _MAX_WORKERS)
        if self._workers:
            _check_python_steps(transform)
            if not options.get("decode", True):
                raise UsageError(
                    "workers= decodes and transforms images, which contradicts decode=False. Leave out one"
                )
            if options.get("reducing_gap") is not None:
                raise UsageError("reducing_gap= works only without workers=. Leave out one of the two")
        super().__init__(pack, batch_size, transform, **options)
        self._agreement = Agreement(self._options["shuffle"])
        self._has_peeked = False

    @functools.cached_property
    def dataset(self) -> Dataset:
        """Describes the samples, for scripts that look at a DataLoader's dataset. It cannot be indexed."""
        reader = self._reader()
        ids, labels = reader.selected_ids(), reader.selected_labels()
        places = np.argsort(ids) if self._options["by_id"] else slice(None)
        return Dataset(self.pack, ids[places], labels[places], reader.classes(), self._transform)

    @property
    def sampler(self) -> Sampler:
        """Serves scripts that call `loader.sampler.set_epoch`, or that ask for this rank's samples."""
        return Sampler(self)

    @property
    def drop_last(self) -> bool:
        return bool(self._options["drop_last"])

    def set_transform(self, transform: Any) -> None:
        if self._workers:
            _check_python_steps(transform)
            self._transform = transform
            self._abandon_epoch()
        else:
            super().set_transform(transform)
        if isinstance(dataset := self.__dict__.get("dataset"), Dataset):
            dataset._transform = transform

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        upload.resolve_device(self._device)  # for its refusal
        return super().__iter__()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "dataset"}

    @property
    def _on_cuda(self) -> bool:
        return self._device is not None and self._device.type == "cuda"

    def _change_options(self, **options: Any) -> None:
        super()._change_options(**options)
        if "by_id" in options and isinstance(vars(self).get("dataset"), Dataset):
            del self.dataset  # it lists the samples in that order

    def _own_seed(self) -> int:
        return torch.initial_seed()

    def _default_seed(self) -> int:
        rank, world_size, _ = self._rank
        if world_size == 1 or not self._options["shuffle"]:
            return torch.initial_seed()
        return self._agreement.first_seed(rank, world_size, torch.initial_seed())

    def _begin(self, epoch: Epoch) -> Stages:
        self._abandon_epoch()
        # Left until now: this loader may come from a process without a GPU, and CUDA does not survive fork.
        if (pinned := upload.should_pin(self._pin_memory, self._device, was_pinned=self._pinned)) != self._pinned:
            self._pinned = pinned
            self._change_options()  # since a reader keeps its allocator
        stages = super()._begin(epoch)
        reader, count, start = self._reader(), stages.count, self._reader().save_state()
        self._agreement.begin(*self._rank[:2], reader.plan_signature(), self.epoch, count.steps)

        def on_move() -> None:
            if count.steps > count.first_step:
                self._agreement.check(count.steps - count.first_step)
            stages.on_move()

        def on_leave() -> None:
            if stages.on_leave is not None:
                stages.on_leave()
            steps = count.steps - count.first_step
            # A rank that looks at one batch, to log a few images, must stay in the epoch of the others.
            is_peek = self._agreement.leave(steps) and steps == 1 and count.steps < reader.size()
            if is_peek and not self._has_peeked and self._count is count:
                reader.load_state(start)
            self._has_peeked = is_peek

        to_device = functools.partial(upload.to_device, upload.resolve_device(self._device))
        own = dataclasses.replace(stages, upload=to_device, on_move=on_move, on_leave=on_leave)
        return self._with_workers(own) if self._workers else own

    def _with_workers(self, stages: Stages) -> Stages:
        options, tensors = self._options, self._arrays(self._reader())
        layout = options["stack"], options["dtype"] and getattr(torch, options["dtype"]), options["channels_last"]
        seed, fitting = (options["seed"], self.epoch), (options["buckets"], options["shuffle"])
        samples = Samples(self.pack, self._transform, self._targets, seed, *layout, *fitting, options["pixels"])
        meter = stages.meter
        meter.made_in, meter.workers = "workers", self._workers
        meter.native, meter.python = samples.recipe.native, samples.recipe.python
        meter.reasons.append(f"The loader was made with workers={self._workers}.")

        def with_indices(read: Read) -> Read:
            records: _native.Batch = read.records  # type: ignore[assignment]
            indices = zip(records.ids().tolist(), records.labels().tolist(), records.repeats(), strict=True)
            return read._replace(indices=list(indices))

        def arranged(made: Made) -> Made:
            if made.error is not None:
                return made._replace(ends_epoch=True)
            images, labels, ids = made.batch
            return made._replace(batch=(images, labels), ids=tensors.array(ids, None) if tensors.with_ids else None)

        def make(reads: Iterator[Read]) -> Generator[Made, None, None]:
            workers = Workers(samples, True, samples.collate, num_workers=meter.workers, pin_memory=tensors.is_pinned)
            with contextlib.closing(workers.make([(samples.pack.fingerprint, 0)], 0, map(with_indices, reads))) as made:
                yield from map(arranged, made)

        return dataclasses.replace(stages, make=make)

    def _arrays(self, reader: _native.Reader) -> Tensors:
        return Tensors(
            **vars(super()._arrays(reader)), channels_last=self._options["channels_last"], is_pinned=self._pinned
        )

    def _shown_arguments(self) -> dict[str, str]:
        own = {
            "device": self._device and str(self._device),
            "pin_memory": self._pin_memory,
            "workers": self._workers or None,
        }
        return super()._shown_arguments() | {name: repr(value) for name, value in own.items() if value is not None}

    def _reader_options(self) -> dict[str, Any]:
        if self._workers:
            return self._options | read.RECORDS_ONLY
        allocate = upload.allocate_pinned if self._pinned else None
        return super()._reader_options() | {"allocate": allocate, "defer_normalization": self._on_cuda}

    def _check_dtype(self, name: str) -> None:
        """PyTorch has all of them."""


def _check_python_steps(transform: Any) -> None:
    steps = list(transform) if isinstance(transform, list | tuple) else [transform]
    if transform is None or not steps:
        raise UsageError("workers= needs a transform that turns a PIL image into a tensor")
    for step in steps:
        if not callable(step) and not isinstance(step, Transform):
            raise UsageError(f"with workers=, each step of the transform must be callable, and {step!r} is not")
