"""Copies each sample's images into their batch as soon as they are made, while the CPU's cache still holds them."""

from typing import Any

import torch
from torch.utils.data import Subset

from seekless._pipeline.batches.accelerated_dataset import AcceleratedDataset, samples_of
from seekless._pipeline.batches.collate import Rows


class StackingDataset:
    """For a worker whose samples go straight to collate.stacked."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    def __getitems__(self, indices: Any) -> Any:
        inner = self.dataset
        while type(inner) in (AcceleratedDataset, Subset):
            inner = inner.dataset
        if hasattr(inner, "__getitems__"):  # it wants to be asked for whole batches
            return samples_of(self.dataset, indices)
        indices = list(indices)
        stacks = _Stacks(len(indices))
        return [stacks.move(self.dataset[index], row, ()) for row, index in enumerate(indices)]


class _Stacks:
    """Has Rows for each large tensor of the first sample, by the keys that lead to it."""

    def __init__(self, samples: int) -> None:
        self._samples = samples
        self._by_path: dict[tuple[Any, ...], Rows] = {}

    def move(self, value: Any, row: int, path: tuple[Any, ...]) -> Any:
        if type(value) in (list, tuple):
            return type(value)([self.move(item, row, (*path, key)) for key, item in enumerate(value)])
        if type(value) is dict:
            return {key: self.move(item, row, (*path, key)) for key, item in value.items()}
        if row == 0 and isinstance(value, torch.Tensor) and Rows.are_worthwhile_for(value):
            self._by_path[path] = Rows(value, self._samples)
        return self._by_path[path].fill(row, value) if path in self._by_path else value
