"""PyTorch's default collation in a worker, into shared memory that is used again."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils.data._utils.collate import collate, collate_tensor_fn, default_collate_fn_map

from seekless.torch._memory_files import recycled_storage

_LEAST_BYTES = 1 << 20


class WorkerSample(tuple[Any, ...]):
    """A sample by which default_collate finds its way here, even in PyTorch's own DataLoader."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (tuple(self),)


def default_collate(samples: Sequence[Any], *, collate_fn_map: Any = default_collate_fn_map) -> Any:
    plain = [tuple(sample) if type(sample) is WorkerSample else sample for sample in samples]
    if collate_fn_map.get(torch.Tensor) is collate_tensor_fn and torch.utils.data.get_worker_info() is not None:
        collate_fn_map = {**collate_fn_map, torch.Tensor: _stack}
    return collate(plain, collate_fn_map=collate_fn_map)


def _stack(tensors: Sequence[torch.Tensor], **options: Any) -> Any:
    first = tensors[0]
    is_usual = first.layout == torch.strided and first.is_cpu and not (first.is_nested or first.is_quantized)
    is_usual = is_usual and all(tensor.shape == first.shape for tensor in tensors)
    size = len(tensors) * first.nbytes if is_usual else 0
    if size < _LEAST_BYTES or torch.multiprocessing.get_sharing_strategy() != "file_descriptor":
        return collate_tensor_fn(tensors, **options)
    out = first.new().set_(recycled_storage(size)).view(len(tensors), *first.shape)
    return torch.stack(list(tensors), out=out)


default_collate_fn_map[WorkerSample] = default_collate
