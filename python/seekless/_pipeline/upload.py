"""The fourth stage: pinned memory, and moving batches to a device ahead of the trainer."""

from __future__ import annotations

import collections
import contextlib
import copy
import dataclasses
import functools
import types
import warnings
from collections.abc import Callable, Iterator, MutableMapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.utils.rnn import PackedSequence

from seekless._errors import UsageError
from seekless._pipeline.items import Made, Normalization

_MAX_BATCHES_QUEUED = 4  # handed to the trainer, but not yet reached by its stream


def parse_device(device: str | int | torch.device | None) -> torch.device | None:
    """Touches no device. A number is a CUDA device's."""
    try:
        return None if device is None else torch.device(f"cuda:{device}" if isinstance(device, int) else device)
    except (RuntimeError, TypeError):
        raise UsageError(f"device must be one that PyTorch knows, such as 'cuda' or 'cuda:1', not {device!r}") from None


def resolve_device(device: torch.device | None) -> torch.device | None:
    """None for the host, else `device` with its index. Call it only in the process that iterates."""
    if device is None or device.type == "cpu":
        return None
    if device.type != "cuda":
        return device
    if not torch.cuda.is_available():
        cause = "finds no GPU or driver" if torch.backends.cuda.is_built() else "was built without CUDA"
        raise UsageError(
            f"device='{device}' was asked for, but PyTorch {torch.__version__} {cause}. Leave out device= to get "
            "batches on the CPU."
        )
    if device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    if device.index >= torch.cuda.device_count():
        raise UsageError(f"device='{device}' was asked for, but the last GPU is cuda:{torch.cuda.device_count() - 1}")
    return device


def should_pin(asked: bool | None, device: torch.device | None, was_pinned: bool) -> bool:
    if asked is None:
        return torch.cuda.is_initialized() if device is None else device.type == "cuda"
    if was_pinned and not torch.cuda.is_available():
        warnings.warn("pin_memory=True has no effect, because PyTorch finds no CUDA device", stacklevel=5)
    return asked and torch.cuda.is_available()


def allocate_pinned(size: int) -> tuple[torch.Tensor, int]:
    """Bytes from PyTorch's pinned allocator, which alone protects them in a non-blocking copy, and their address."""
    # A buffer made during validation may become a training batch, which an inference tensor cannot.
    with torch.inference_mode(False):
        tensor = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)
    return tensor, tensor.data_ptr()


def as_tensor(array: NDArray[Any], pinned: torch.Tensor | None, dtype: torch.dtype) -> torch.Tensor:
    """Without a copy. `pinned` is what allocate_pinned returned for the array's memory, if anything."""
    if pinned is not None:
        # Only a view of PyTorch's own tensor is protected during a non-blocking copy.
        return pinned[: array.nbytes].view(dtype).view(array.shape)
    return torch.from_numpy(array.view(np.int16)).view(dtype) if dtype == torch.bfloat16 else torch.from_numpy(array)


def as_images(array: NDArray[Any], pinned: torch.Tensor | None, dtype: str, channels_last: bool) -> torch.Tensor:
    """As N x C x H x W. `dtype` is the reader's, which tells whether the array's uint16 stands for bfloat16."""
    images = as_tensor(array, pinned, getattr(torch, dtype if dtype == "bfloat16" else array.dtype.name))
    return images.permute(0, 3, 1, 2) if channels_last else images


def map_tensors(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    """`value`, with `function` applied to each tensor in its containers, and in objects that say they can move."""
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, PackedSequence):  # its batch sizes have to stay on the host
        data, *orders = map_tensors(function, [value.data, value.sorted_indices, value.unsorted_indices])
        return type(value)(data, value.batch_sizes, *orders)
    if isinstance(value, MutableMapping):
        mapped = copy.copy(value)
        for key, item in value.items():
            mapped[key] = map_tensors(function, item)
        return mapped
    if isinstance(value, list | tuple):
        items = [map_tensors(function, item) for item in value]
        return type(value)(*items) if hasattr(value, "_fields") else type(value)(items)
    if isinstance(value, type):
        return value
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    elif isinstance(value, types.SimpleNamespace) or hasattr(value, "to") or hasattr(value, "pin_memory"):
        names = list(getattr(value, "__dict__", ()))
    else:
        return value
    moved = copy.copy(value)
    for name in names:
        object.__setattr__(moved, name, map_tensors(function, getattr(value, name)))
    return moved


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all epochs and loaders: PyTorch caches device memory by stream, so each new one would strand some."""
    return torch.cuda.Stream(device)


class _Upload(NamedTuple):
    made: Made
    tensors: list[torch.Tensor]  # those of the batch that are on the device
    finished: torch.cuda.Event


class _CudaUploader:
    """Copies and normalises on a stream of its own, while the trainer's stream runs the step before."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._stream = _side_stream(device)
        self._queued: collections.deque[torch.cuda.Event] = collections.deque()
        self._constants: dict[tuple[float, ...], torch.Tensor] = {}

    @contextlib.contextmanager
    def _on_side_stream(self) -> Iterator[None]:
        # Leaving a stream sets the previous device, which makes a context there. Leaving a device does not.
        # A batch fetched ahead under inference_mode may be used outside it.
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream), torch.inference_mode(False):
            yield

    def _constant(self, values: Sequence[float]) -> torch.Tensor:
        if (key := tuple(values)) not in self._constants:
            self._constants[key] = torch.tensor(key, dtype=torch.float32, device="cpu").view(-1, 1, 1).to(self._device)
        return self._constants[key]

    def _normalize(self, rule: Normalization, images: torch.Tensor) -> torch.Tensor:
        mean, std = (self._constant(values[: images.shape[-3]]) for values in rule[:2])
        # CUDA divides by a Python number by multiplying with its inverse, which rounds differently.
        # Each of these keeps the memory format, and only the last one rounds to a narrower type.
        values = images.to(torch.float32).div_(self._constant([255.0])).sub_(mean).div_(std)
        return values.to(getattr(torch, rule[2]))

    def start(self, made: Made) -> _Upload:
        """The host's batch may be dropped at once: PyTorch keeps its pinned memory until the copy has run."""
        with self._on_side_stream():
            batch = map_tensors(lambda tensor: tensor.to(self._device, non_blocking=True), made.batch)
            if made.normalizations:
                views = zip(made.normalizations, batch[0] if made.has_views else [batch[0]], strict=True)
                done = [map_tensors(functools.partial(self._normalize, rule), view) for rule, view in views]
                batch = type(batch)([type(batch[0])(done) if made.has_views else done[0], *batch[1:]])
        tensors: list[torch.Tensor] = []
        map_tensors(lambda tensor: tensors.append(tensor) or tensor, batch)  # type: ignore[func-returns-value]
        return _Upload(made._replace(batch=batch), tensors, self._stream.record_event())

    def finish(self, upload: _Upload) -> Made:
        trainer = torch.cuda.current_stream(self._device)
        # Waiting for the whole side stream would wait for the next batch too.
        trainer.wait_event(upload.finished)
        for tensor in upload.tensors:
            # Otherwise the side stream could reuse the memory as soon as the trainer drops it, before its step has run.
            tensor.record_stream(trainer)
        # So each batch is held until its step has run, and a trainer that never synchronises would fill the device.
        reached = torch.cuda.Event(blocking=True)  # sleeps, where spinning would take a core from decoding
        reached.record(trainer)
        self._queued.append(reached)
        if len(self._queued) > _MAX_BATCHES_QUEUED:
            self._queued.popleft().synchronize()
        return upload.made


def to_device(device: torch.device | None, batches: Iterator[Made]) -> Iterator[Made]:
    """Only CUDA takes a batch's normalizations, and is one batch ahead."""
    if device is None:
        yield from batches
    elif device.type != "cuda":
        yield from map(lambda made: made._replace(batch=map_tensors(lambda t: t.to(device), made.batch)), batches)
    else:
        uploader = _CudaUploader(device)
        uploads: list[_Upload] = []
        for _ in map(uploads.append, map(uploader.start, batches)):  # this frame keeps no batch that was handed over
            if len(uploads) > 1:
                yield uploader.finish(uploads.pop(0))
        yield from map(uploader.finish, uploads)
