"""A worker's collation. It gives what unpickles as PyTorch's batch, and reaches the trainer without another copy."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.data._utils.collate import collate, default_collate_fn_map

from seekless import _native
from seekless._pipeline.batches.shared_memory import SharedTensor

_MOST_BYTES_TO_PICKLE = 1 << 16
_NUMPY_TYPES = {torch.bool, torch.uint8, torch.int32, torch.int64, torch.float16, torch.float32, torch.float64}

# Takes a batch's samples of one tensor, and gives the type and the memory format of their stack.
Layout = Callable[[Sequence[torch.Tensor]], tuple[torch.dtype, torch.memory_format]]


class _Pickled:
    """Sharing a small tensor, such as the labels, costs far more than sending its values."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self._array = tensor.numpy()

    def __reduce__(self) -> tuple[Any, ...]:
        return torch.from_numpy, (self._array,)


def _is_usual(tensor: torch.Tensor) -> bool:
    is_special = tensor.is_nested or tensor.is_quantized or tensor.requires_grad or tensor.is_conj() or tensor.is_neg()
    return tensor.layout == torch.strided and tensor.is_cpu and not is_special


def _is_small(tensor: torch.Tensor, copies: int = 1) -> bool:
    return (tensor.ndim < 3 or not tensor.numel()) and copies * tensor.nbytes <= _MOST_BYTES_TO_PICKLE


def _copy(tensor: torch.Tensor, place: torch.Tensor) -> None:
    """Both have one shape."""
    is_plain = type(tensor) is torch.Tensor and tensor.dtype == place.dtype
    if is_plain and tensor.is_contiguous() and place.is_contiguous():
        _native.copy_into_batch(tensor.data_ptr(), tensor.nbytes, place.data_ptr())
    else:
        place.copy_(tensor)


class Rows:
    """The stack of one tensor of each sample, which is filled before the last sample is made."""

    def __init__(self, first: torch.Tensor, samples: int) -> None:
        self._form = type(first), first.shape, first.dtype
        self.shared = SharedTensor(torch.empty((samples, *first.shape), dtype=first.dtype, device="meta"))

    @staticmethod
    def are_worthwhile_for(tensor: torch.Tensor) -> bool:
        is_known = type(tensor) is torch.Tensor or type(tensor).__module__.startswith("torchvision.")
        return is_known and _is_usual(tensor) and tensor.nbytes > _MOST_BYTES_TO_PICKLE

    def fill(self, row: int, value: Any) -> Any:
        """Gives the row that now holds the value, or else the value itself, if it is unlike the first."""
        if type(value) is not self._form[0] or not _is_usual(value) or (value.shape, value.dtype) != self._form[1:]:
            return value
        filled = self.shared.tensor[row]
        _copy(value, filled)
        vars(filled)["rows"] = self
        return filled


def stacked(samples: Sequence[Any], layout: Layout | None = None) -> Any:
    """As default_collate, and ready to be sent."""

    def stack(tensors: Sequence[torch.Tensor], **options: Any) -> Any:
        first = tensors[0]
        if isinstance(rows := vars(first).get("rows"), Rows) and all(
            getattr(each, "rows", 0) is rows for each in tensors
        ):
            return rows.shared
        dtype, memory_format = (first.dtype, torch.contiguous_format) if layout is None else layout(tensors)
        is_even = all(_is_usual(each) and (each.shape, each.dtype) == (first.shape, first.dtype) for each in tensors)
        if not is_even or _is_small(first, len(tensors)):
            return (
                default_collate_fn_map[torch.Tensor](tensors, **options) if not is_even else torch.stack(list(tensors))
            )
        shape = len(tensors), *first.shape
        shared = SharedTensor(torch.empty(shape, dtype=dtype, device="meta", memory_format=memory_format))
        for place, tensor in zip(shared.tensor, tensors, strict=True):
            _copy(tensor, place)
        return shared

    return sendable(collate(samples, collate_fn_map={**default_collate_fn_map, torch.Tensor: stack}))


def sendable(batch: Any, layout: Layout | None = None) -> Any:
    """Prepares the tensors in its plain lists, tuples and dicts. PyTorch sends whatever else there is."""
    if type(batch) in (list, tuple):
        return type(batch)(map(functools.partial(sendable, layout=layout), batch))
    if type(batch) is dict:
        return {key: sendable(value, layout) for key, value in batch.items()}
    if layout is not None and isinstance(batch, torch.Tensor):
        batch = batch.detach().as_subclass(torch.Tensor)
    if type(batch) is not torch.Tensor or not _is_usual(batch):
        return batch
    if _is_small(batch):
        return _Pickled(batch) if batch.dtype in _NUMPY_TYPES else batch
    if layout is None:
        like = torch.empty_like(batch, device="meta")
    else:
        dtype, memory_format = layout([batch])
        like = torch.empty((1, *batch.shape), dtype=dtype, device="meta", memory_format=memory_format)[0]
    shared = SharedTensor(like)
    _copy(batch, shared.tensor)
    return shared
