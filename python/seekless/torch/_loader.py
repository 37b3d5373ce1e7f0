"""The Loader for PyTorch."""

import contextlib
import inspect
import itertools
import os
import time
import weakref
from collections.abc import Generator, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray

import seekless
from seekless import _native
from seekless._arguments import flag, integer
from seekless._errors import UsageError
from seekless._handover import Handover
from seekless._loader import new_loader_advice
from seekless.torch import _upload, _workers
from seekless.torch._agreement import Agreement, calling_lines
from seekless.torch._facades import Dataset, Sampler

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

_Batches = Generator[tuple[Any, ...], None, None]


class Loader(seekless.Loader):
    """Yields (images, labels) as tensors: N x 3 x H x W, in either memory format, and int64.

    It takes the arguments of seekless.Loader, and three more. docs/loader.md explains them.

    device: where images and labels arrive. On CUDA they are uploaded ahead of the trainer, and normalised there.
    pin_memory: whether to decode into pinned memory. By default, if `device` is CUDA or this process uses CUDA.
    workers: the number of processes that run `transform`, which may then be any function of a PIL image.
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
            raise UsageError(f"{name}= is DataLoader's, and not needed here: {_INSTEAD_OF_DATALOADER_ARGUMENTS[name]}")
        self._device = _upload.parse_device(device)
        self._pin_memory = None if pin_memory is None else flag("pin_memory", pin_memory)
        self._pinned = self._on_cuda if self._pin_memory is None else self._pin_memory
        self._workers = 0 if workers is None else integer("workers", workers, 0, _MAX_WORKERS)
        if self._workers:
            _workers.check_arguments(transform, options)
        self._pipeline: weakref.ref[_Batches] | None = None
        self._wait_seconds = 0.0
        super().__init__(pack, batch_size, transform, **options)
        self._agreement = Agreement(calling_lines(), self._options["shuffle"])

    @cached_property
    def dataset(self) -> Dataset:
        reader = self._reader()
        return Dataset(self.pack, reader.selected_ids(), reader.selected_labels(), reader.classes(), self._transform)

    @property
    def sampler(self) -> Sampler:
        return Sampler(self)

    @property
    def drop_last(self) -> bool:
        return bool(self._options["drop_last"])

    def set_transform(self, transform: Any) -> None:
        if self._workers:
            _workers.python_steps(transform)
            self._transform = transform
        else:
            super().set_transform(transform)
        if isinstance(dataset := self.__dict__.get("dataset"), Dataset):
            dataset._transform = transform
        self._abandon_epoch()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self._abandon_epoch()

    def stats(self) -> seekless.Stats:
        stats = super().stats()
        return _workers.correct_stats(stats, self._wait_seconds, self._workers) if self._workers else stats

    def close(self) -> None:
        self._abandon_epoch()
        super().close()

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_pipeline": None}
        state.pop("dataset", None)
        return state

    @property
    def _on_cuda(self) -> bool:
        return self._device is not None and self._device.type == "cuda"

    def _epoch(self, handover: Handover) -> Iterator[tuple[Any, ...]]:
        return self._run_pipeline(handover, _upload.resolve_device(self._device))

    def _run_pipeline(self, handover: Handover, device: torch.device | None) -> _Batches:
        self._abandon_epoch()
        self._choose_pinning()
        reader = self._ranked_reader()
        rank, world_size, _ = self._rank
        self._agreement.check_plan(rank, world_size, reader.plan_signature())
        epoch = reader.next_epoch()
        self._wait_seconds = 0.0

        pipeline = self._make_pipeline(self._batches(handover), epoch, device)
        self._pipeline = mine = weakref.ref(pipeline)
        with contextlib.closing(pipeline):
            for count in itertools.count():
                if self._pipeline is not mine:
                    raise UsageError(
                        "this iterator's epoch was abandoned, by a newer iterator, load_state_dict, set_transform or "
                        "close. To read twice at once, make a second loader"
                    )
                asked = time.perf_counter()
                batch = [next(pipeline, None)]
                if batch[0] is None:
                    break
                if count > 0:  # the first wait includes starting up
                    self._wait_seconds += time.perf_counter() - asked
                yield batch.pop()  # type: ignore[misc]  # popped, so that this frame does not keep the batch
        self._agreement.check_finished_epoch(rank, world_size, epoch)

    def _make_pipeline(self, source: Iterator[_native.Batch], epoch: int, device: torch.device | None) -> _Batches:
        """The stages from the reader to the trainer."""
        if self._workers:
            maker = _workers.BatchMaker(self._transform, self._options, self._targets, self._stack)
            made = _workers.run_in_workers(source, epoch, maker, self._workers, self._pinned)
            batches = map(self._from_workers, made)
        else:
            batches = map(self._to_tuple, source)
        return _upload.to_device(batches, device, self._reader().deferred_normalization())

    def _abandon_epoch(self) -> None:
        """Ends the workers, and drops the batches that were fetched ahead."""
        pipeline = None if self._pipeline is None else self._pipeline()
        # A signal's handler may be running inside the pipeline, which then ends at its next step.
        if pipeline is not None and inspect.getgeneratorstate(pipeline) != inspect.GEN_RUNNING:
            pipeline.close()
        self._pipeline = None

    def _choose_pinning(self) -> None:
        """Left until iteration: this loader may come from a process without a GPU, and CUDA does not survive fork."""
        pinned = _upload.should_pin(self._pin_memory, self._device, was_pinned=self._pinned)
        if pinned != self._pinned:
            self._pinned = pinned
            self._replace_reader()  # since a reader keeps its allocator

    def _from_workers(self, batch: tuple[Any, ...]) -> tuple[Any, ...]:
        images, labels, ids = batch
        labels = self._wrap_integers(labels) if self._targets is None else labels
        return (images, labels, self._wrap_integers(ids)) if self._with_ids else (images, labels)

    def _shown_arguments(self) -> dict[str, str]:
        own = {
            "device": self._device and str(self._device),
            "pin_memory": self._pin_memory,
            "workers": self._workers or None,
        }
        return super()._shown_arguments() | {name: repr(value) for name, value in own.items() if value is not None}

    def _reader_options(self) -> dict[str, Any]:
        if self._workers:
            files = {"decode": False, "transform": [], "dtype": None, "channels_last": False}
            return {**self._options, **self._target_options(), **files, "allocate": None, "defer_normalization": False}
        allocate = _upload.allocate_pinned if self._pinned else None
        return {**super()._reader_options(), "allocate": allocate, "defer_normalization": self._on_cuda}

    def _check_dtype(self, name: str) -> None:
        """PyTorch has all of them."""

    def _wrap_views(self, batch: _native.Batch) -> list[Any]:
        return _upload.as_tensors(batch, self._options["channels_last"])

    def _wrap_integers(self, values: NDArray[np.int64]) -> Any:
        return self._wrap_array(np.asarray(values, np.int64), None)

    def _wrap_array(self, array: NDArray[Any], owner: Any) -> Any:
        with torch.inference_mode(False):  # ids stay on the host, and may be fetched ahead for a training step
            tensor = _upload.as_tensor(array, owner, getattr(torch, array.dtype.name))
            return tensor.pin_memory() if self._pinned and owner is None else tensor

    def _wrap_second_image(self, array: NDArray[Any], owner: Any) -> Any:
        return _upload.as_images(array, owner, self._reader().dtype(), self._options["channels_last"])
