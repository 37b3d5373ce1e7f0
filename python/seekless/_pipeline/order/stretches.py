"""Iterates a DataLoader's sampler, once an epoch, and as far ahead as is safe."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Sized
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import BatchSampler, SequentialSampler

from seekless._pipeline.order.contents import as_indices
from seekless._pipeline.order.samplers import Samplers
from seekless._pipeline.order.shuffler import Drawing, most_draws, shuffler_of

_SETTLED = (list, tuple, range, np.ndarray, torch.Tensor, SequentialSampler)
_SHORTEST_STRETCH = 1 / 64  # of the dataset


class Stretch(NamedTuple):
    """Batches that were drawn together. An endless sampler gives one stretch for each of its permutations."""

    tasks: list[Any]  # for each batch, what the sampler gave
    indices: NDArray[np.int64] | None = None  # of all of them, unless they are no indices, or were not drawn ahead
    sizes: NDArray[np.int64] = np.empty(0, np.int64)
    is_last: bool = False


def draw_stretches(samplers: Samplers, drawing: Drawing, must_look_ahead: Callable[[], bool]) -> Iterator[Stretch]:
    """A sampler that may decide as it goes gives one batch at a time, unless `must_look_ahead` and it has a length."""

    def stretch_of(drawn: list[Any], is_last: bool) -> Stretch:
        batches = drawn if samplers.is_batched else [[task] for task in drawn]
        if not all(isinstance(batch, Sized) and len(batch) for batch in batches):
            return Stretch(drawn)
        indices = as_indices(list(itertools.chain.from_iterable(batches)), len(drawing.dataset))
        return Stretch(drawn, indices, np.array(list(map(len, batches)), np.int64), is_last)

    @functools.cache
    def length() -> int:
        try:
            return len(samplers.outermost)
        except (TypeError, NotImplementedError):
            return 0

    tasks, most = _tasks(samplers, drawing), most_draws(drawing.dataset)
    drawn = list(itertools.islice(tasks, 1))
    if stretch_of(drawn, False).indices is None or not (
        not drawn or drawing.draws or _is_settled(samplers, drawing) or (must_look_ahead() and 0 < length() <= most)
    ):
        yield from (Stretch([task]) for task in itertools.chain(drawn, tasks))
        return
    draws, samples = drawing.draws, 0
    for task in tasks:
        begins_anew = drawing.draws > draws and samples >= _SHORTEST_STRETCH * len(drawing.dataset)
        if samples >= most or (begins_anew and not len(drawn) < length() <= most):
            yield stretch_of(drawn, is_last=False)
            drawn, draws, samples = [], drawing.draws, 0
        drawn.append(task)
        samples += len(task) if samplers.is_batched and isinstance(task, Sized) else 1
    yield stretch_of(drawn, is_last=True)


def _tasks(samplers: Samplers, drawing: Drawing) -> Iterator[Any]:
    shuffler, items = shuffler_of(samplers), None
    while True:
        if shuffler is not None:
            shuffler.drawing = drawing
        try:
            items = iter(samplers.outermost) if items is None else items
            task = next(items, drawing)
        finally:
            if shuffler is not None:
                shuffler.drawing = None
        if task is drawing:
            return
        yield copy.copy(task) if isinstance(task, list) else task  # a sampler may fill one list again and again


def _is_settled(samplers: Samplers, drawing: Drawing) -> bool:
    """Whether the whole order exists already."""
    *wrappers, innermost = samplers.chain
    return all(type(each) is BatchSampler for each in wrappers) and (drawing.is_finished or type(innermost) in _SETTLED)
