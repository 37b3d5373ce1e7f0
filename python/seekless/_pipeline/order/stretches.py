"""Iterates a DataLoader's sampler, once an epoch, and as far ahead as is safe."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.data import BatchSampler, SequentialSampler

from seekless._pipeline.order.contents import as_indices, length_of
from seekless._pipeline.order.moments import Moment, Recorder
from seekless._pipeline.order.samplers import Samplers
from seekless._pipeline.order.shuffler import Drawing, most_draws, shuffler_of

_SETTLED = (list, tuple, range, np.ndarray, torch.Tensor, SequentialSampler)
_SHORTEST_STRETCH = 1 / 64  # of the dataset


class Stretch(NamedTuple):
    """Batches that were drawn together. An endless sampler gives one stretch for each of its passes."""

    tasks: list[Any]  # for each batch, what the sampler gave
    indices: NDArray[np.int64] | None = None  # of all of them, unless they are no indices, or were not drawn ahead
    sizes: NDArray[np.int64] = np.empty(0, np.int64)
    is_last: bool = False
    # If generators gave the tasks: what the recorder noted after each, and at the end.
    recorder: Recorder | None = None
    moments: Sequence[Moment] = ()


def draw_stretches(
    samplers: Samplers, drawing: Drawing, followers: list[Any], must_look_ahead: Callable[[], bool]
) -> Iterator[Stretch]:
    """A sampler that may decide as it goes gives one batch at a time, unless `must_look_ahead` and it has a length.

    `followers` are as in Recorder.
    """
    tasks, most = _tasks(samplers, drawing), most_draws(drawing.dataset)
    length = functools.cache(functools.partial(length_of, samplers.outermost))
    drawn = list(itertools.islice(tasks, 1))
    is_settled, shuffler = _is_settled(samplers, drawing), shuffler_of(samplers)
    is_shuffled = drawing.draws > 0 and not (shuffler and shuffler.is_steered)
    if _stretch_of(samplers, drawing, drawn).indices is None or not (
        not drawn or is_settled or is_shuffled or (must_look_ahead() and 0 < length() <= most)
    ):
        yield from (Stretch([task]) for task in itertools.chain(drawn, tasks))
        return
    if is_settled:
        yield _stretch_of(samplers, drawing, [*drawn, *tasks])._replace(is_last=True)
        return

    def finished(is_last: bool = False) -> Stretch:
        moments.append(recorder.now())
        recorder.change(moments[-1], moments[0])
        return _stretch_of(samplers, drawing, drawn)._replace(is_last=is_last, recorder=recorder, moments=moments)

    # A wrapper without a length repeats a batch sampler. Asking it for more would draw the next pass an epoch early.
    repeated = (each for each in samplers.chain if isinstance(each, BatchSampler))
    batches_in_pass = 0 if isinstance(samplers.outermost, Sized) else length_of(next(repeated, None))
    recorder = Recorder(samplers, followers)
    moments, draws, samples = [recorder.now()], drawing.draws, 0
    while True:
        if len(drawn) == batches_in_pass > 0 or samples >= most:
            yield finished()
            drawn, moments, samples = [], [], 0
        if (task := next(tasks, drawing)) is drawing:
            break
        begins_anew = drawing.draws > draws and samples >= _SHORTEST_STRETCH * len(drawing.dataset)
        if begins_anew and not batches_in_pass and not len(drawn) < length() <= most:
            yield finished()
            drawn, moments, draws, samples = [], [], drawing.draws, 0
        drawn.append(task)
        moments.append(recorder.now())
        samples += len(task) if samplers.is_batched and isinstance(task, Sized) else 1
    yield finished(is_last=True)


def ask_in_turn(stretch: Stretch, on_steering: Callable[[str], None]) -> Iterator[Any]:
    """The stretch's tasks. As each is asked for, what the sampler changes is as it was when that task was drawn.

    `on_steering` gets the name of an attribute that the script changes while the tasks drawn with it are still to come.
    """
    if (recorder := stretch.recorder) is None:
        yield from stretch.tasks
        return
    for step, (before, after) in enumerate(itertools.pairwise(stretch.moments)):
        yield stretch.tasks[step]
        for name in recorder.steered_since(before) if step + 1 < len(stretch.tasks) else ():
            on_steering(name)
        recorder.change(before, after)


def _stretch_of(samplers: Samplers, drawing: Drawing, drawn: list[Any]) -> Stretch:
    batches = drawn if samplers.is_batched else [[task] for task in drawn]
    if not all(length_of(batch) for batch in batches):
        return Stretch(drawn)
    indices = as_indices(list(itertools.chain.from_iterable(batches)), len(drawing.dataset))
    return Stretch(drawn, indices, np.array(list(map(len, batches)), np.int64))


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
