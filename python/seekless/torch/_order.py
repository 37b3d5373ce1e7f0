"""Turns what a DataLoader's samplers ask for into an epoch's batches, and the order in which to read them."""

import copy
import hashlib
import itertools
from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import BatchSampler, DistributedSampler, RandomSampler, SubsetRandomSampler, WeightedRandomSampler

from seekless import _native
from seekless.torch._contents import Contents, as_indices
from seekless.torch._generators import draw_seed

_Integers = NDArray[np.int64]
# What these iterate over exists already, so reading them to the end changes nothing that a sampler does.
_FINISHED: tuple[type, ...] = (type(iter([])), type(iter(())), type(iter(range(0))))
# A sampler that is longer than this, and than the dataset ten times over, is meant to be endless.
_MOST_DRAWS = 1 << 22


@dataclass
class Order:
    indices: _Integers  # the dataset's, for this rank
    batch_sizes: _Integers
    digest: str  # the same on all ranks of a DistributedSampler
    read_keys: _Integers | None = None  # None where the sampler chose the order
    rank: int = 0
    ranks: int = 1
    seeks: bool = False  # whether a hard disk has to follow this order


class Sampling:
    """A DataLoader's samplers, with PyTorch's own batching taken apart."""

    def __init__(self, loader: Any) -> None:
        batches = loader.batch_sampler
        self.sampler: Any = loader.sampler if batches is None else batches
        self._yields_batches = batches is not None and type(batches) is not BatchSampler
        self._is_batched = batches is not None
        self._batch_size, self._drop_last = 1, False
        if type(batches) is BatchSampler:
            self.sampler, self._batch_size, self._drop_last = batches.sampler, batches.batch_size, batches.drop_last
        kind = None if self._yields_batches else type(self.sampler)
        self.is_distributed = kind is DistributedSampler
        self._has_generator = kind in (RandomSampler, SubsetRandomSampler, WeightedRandomSampler)

    def draw_seed(self) -> int:
        return draw_seed(self.sampler.generator) if self._has_generator else 0

    def is_random(self, contents: Contents) -> bool:
        """Whether the sampler asks for nothing but a random order."""
        if self.is_distributed:
            return bool(self.sampler.shuffle)
        return self._has_generator and self._is_finite(contents)

    def random_order(self, contents: Contents, seed: int, window_bytes: int) -> Order | None:
        """The samples that the sampler draws, in the sequential plan's order. None if they are no indices."""
        sampler = copy.copy(self.sampler)
        rank, ranks = (sampler.rank, sampler.num_replicas) if self.is_distributed else (0, 1)
        if self.is_distributed:
            seed = (sampler.seed + sampler.epoch) % 2**64
            sampler.rank, sampler.num_replicas, sampler.num_samples = 0, 1, sampler.total_size
        else:
            sampler.generator = torch.Generator().manual_seed(seed)
        drawn = as_indices(list(sampler), len(contents.rows))
        if drawn is None:
            return None
        sizes = self._batch_sizes(len(drawn) // ranks)
        drawn = drawn[: ranks * sizes.sum()]
        ids = contents.ids[drawn]
        places, read_keys = _native.arrange(contents.pack._native, ids, seed, window_bytes, rank, ranks)
        digest = _digest(contents, ids, sizes, np.array([ranks, window_bytes]))
        return Order(drawn[places], sizes, digest, read_keys, rank, ranks)

    def exact_order(self, contents: Contents, look_ahead: bool) -> Order | Iterator[Any]:
        """The sampler's own order or, if it decides as it goes and `look_ahead` is off, an iterator of its tasks."""
        items = iter(self.sampler)
        is_finished = isinstance(items, _FINISHED) or isinstance(self.sampler, np.ndarray | torch.Tensor)
        if not is_finished and not (look_ahead and self._is_finite(contents)):
            return self._tasks(items)
        drawn = list(items if is_finished else itertools.islice(items, len(self.sampler) + 1))
        order = self._order_of(drawn, contents) if is_finished or len(drawn) <= len(self.sampler) else None
        return order or self._tasks(itertools.chain(drawn, items))

    def _is_finite(self, contents: Contents) -> bool:
        return isinstance(self.sampler, Sized) and len(self.sampler) <= max(_MOST_DRAWS, 10 * len(contents.rows))

    def _order_of(self, drawn: list[Any], contents: Contents) -> Order | None:
        if not self._yields_batches:
            sizes = self._batch_sizes(len(drawn))
        elif all(isinstance(batch, Sized) and len(batch) > 0 for batch in drawn):
            sizes = np.array([len(batch) for batch in drawn], np.int64)
            drawn = list(itertools.chain.from_iterable(drawn))
        else:
            return None
        indices = as_indices(drawn[: sizes.sum()], len(contents.rows))
        if indices is None:
            return None
        if self.is_distributed:
            ranks = self.sampler.num_replicas
            digest = _digest(contents, contents.ids, sizes, np.array([ranks]))
            return Order(indices, sizes, digest, None, self.sampler.rank, ranks)
        return Order(indices, sizes, _digest(contents, contents.ids[indices], sizes))

    def _batch_sizes(self, samples: int) -> _Integers:
        whole, rest = divmod(samples, self._batch_size)
        return np.array([self._batch_size] * whole + [rest] * (rest > 0 and not self._drop_last), np.int64)

    def _tasks(self, items: Iterable[Any]) -> Iterator[Any]:
        needs_batching = self._is_batched and not self._yields_batches
        return iter(BatchSampler(items, self._batch_size, self._drop_last) if needs_batching else items)


def _digest(contents: Contents, *arrays: _Integers) -> str:
    parts = [contents.pack.fingerprint.encode(), *(array.astype("<i8").tobytes() for array in arrays)]
    return hashlib.blake2s(b"".join(parts), digest_size=16).hexdigest()
