"""What an epoch needs of its DataLoader. It keeps no reference to that, since some loaders keep their iterator."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch.utils.data._utils import collate

from seekless._pipeline.order.samplers import Samplers


class Settings(NamedTuple):
    dataset: Any
    samplers: Samplers
    collate_fn: Callable[[Any], Any]
    num_workers: int
    worker_init_fn: Callable[[int], None] | None
    worker_options: dict[str, Any]  # the rest of what PyTorch's workers take
    is_pinned: bool
    device: torch.device | None
    reader_options: dict[str, Any]
    accelerates: bool  # whether the known steps among the dataset's attributes run natively
    is_guest: bool  # see Served
    is_paired: bool  # whether the script may count on another loader drawing the same crops and flips

    @property
    def stacks_tensors(self) -> bool:
        """Whether the collation is PyTorch's, and the script has registered no function of its own for tensors."""
        registered = [each for kind, each in collate.default_collate_fn_map.items() if _is_for_tensors(kind)]
        return self.collate_fn is collate.default_collate and registered == [collate.collate_tensor_fn]


def _is_for_tensors(kinds: Any) -> bool:
    return any(issubclass(kind, torch.Tensor) for kind in (kinds if isinstance(kinds, tuple) else [kinds]))
