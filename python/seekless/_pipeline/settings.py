"""What an epoch needs of its DataLoader. It keeps no reference to that, since some loaders keep their iterator."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch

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
