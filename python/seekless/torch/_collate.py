"""Stacks a worker's samples in memory that reaches the trainer without a copy.

PyTorch's own way goes through /dev/shm, of which a container has 64 MB: less than one batch. A memfd has no such limit.
"""

import multiprocessing.reduction
import operator
import os
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from seekless._errors import UsageError
from seekless.torch import _memory_files
from seekless.torch._upload import map_tensors

_MOST_BYTES_TO_PICKLE = 1 << 16


def _map_file(descriptor: int, like: torch.Tensor) -> torch.Tensor:
    """The file as a tensor laid out as `like`. It does not keep the descriptor."""
    flat = torch.from_file(
        f"/proc/self/fd/{descriptor}", shared=True, size=like.numel(), dtype=like.dtype, device="cpu"
    )
    return flat.as_strided(like.shape, like.stride())


def _receive(handle: Any, shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    descriptor = handle.detach()
    try:
        return _map_file(descriptor, torch.empty_strided(shape, strides, dtype=dtype, device="meta"))
    finally:
        os.close(descriptor)


class _SharedStack:
    """Stacked tensors, which unpickle as one tensor on the same memory."""

    def __init__(self, samples: Sequence[torch.Tensor], dtype: torch.dtype, channels_last: bool) -> None:
        layout = torch.channels_last if channels_last and samples[0].ndim == 3 else torch.contiguous_format
        self._like = torch.empty((len(samples), *samples[0].shape), dtype=dtype, device="meta", memory_format=layout)
        descriptor = _memory_files.create()
        try:
            for place, sample in zip(_map_file(descriptor, self._like), samples, strict=True):
                place.copy_(sample.detach())
            self._handle = multiprocessing.reduction.DupFd(descriptor)
        finally:
            os.close(descriptor)

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (self._handle, tuple(self._like.shape), self._like.stride(), self._like.dtype)


def collate_shared(samples: list[Any], dtype: torch.dtype | None, channels_last: bool) -> Any:
    """As a DataLoader collates. `dtype` replaces the type of floating-point images."""

    def stack(tensors: Sequence[torch.Tensor], **_: Any) -> Any:
        first = tensors[0]
        for other in tensors:
            if other.shape != first.shape or other.dtype != first.dtype:
                raise UsageError(
                    f"the transform gave {first.dtype} {tuple(first.shape)} and {other.dtype} {tuple(other.shape)} in "
                    "one batch. It must give every image the same size and type: end it in a crop or a resize, "
                    "or use stack=False."
                )
        if first.numel() == 0:
            return torch.stack(list(tensors))
        is_image = first.ndim >= 3
        if (
            is_image
            and dtype not in (None, first.dtype)
            and not (first.is_floating_point() and dtype.is_floating_point)
        ):
            raise UsageError(f"dtype={dtype} contradicts the transform, which gives {first.dtype}")
        return _SharedStack(tensors, dtype if is_image and dtype is not None else first.dtype, channels_last)

    return collate(samples, collate_fn_map={**default_collate_fn_map, torch.Tensor: stack})


class _UnpicklesAs:
    def __init__(self, function: Any, *arguments: Any) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self._call


def share_each(samples: list[Any], dtype: torch.dtype | None, channels_last: bool) -> Any:
    """Keeps the list, whose tensors may differ in shape."""

    def share(tensor: torch.Tensor) -> Any:
        tensor = tensor.as_subclass(torch.Tensor)
        if tensor.ndim < 3 and tensor.nbytes <= _MOST_BYTES_TO_PICKLE and tensor.dtype != torch.bfloat16:
            return _UnpicklesAs(torch.from_numpy, tensor.detach().numpy())
        return _UnpicklesAs(operator.getitem, collate_shared([tensor], dtype, channels_last), 0)

    return map_tensors(share, samples)
