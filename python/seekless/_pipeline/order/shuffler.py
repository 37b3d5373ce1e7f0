"""Makes a sampler's random order one that is read in long runs.

Any permutation is a right answer to torch.randperm. So while a sampler draws, a call for the dataset's length gets the
plan's permutation, and the sampler's own logic stays as it is. The sampler itself does this, whoever iterates it, so it
always lists what its loader delivers.
"""

import collections
import contextlib
import copy
import functools
import hashlib
import weakref
from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode
from torch.utils import data

from seekless import _native
from seekless._images.disguise import disguisable, disguise
from seekless._pipeline.batches.seeds import draw_seed, on_cpu, seeds_from
from seekless._pipeline.count.signals import raised_by_signal
from seekless._pipeline.order import job
from seekless._pipeline.order.contents import Contents, as_indices, find_contents, length_of
from seekless._pipeline.order.samplers import Samplers, number_of

_Integers = NDArray[np.int64]
_ATTRIBUTE = "_seekless_is_shuffled"  # of the subclass that a sampler gets
# These get the orders that saved states of plan version 1 stand for.
_WITH_GENERATOR = (data.RandomSampler, data.SubsetRandomSampler, data.WeightedRandomSampler)
# What these iterate over exists already, so reading them to the end changes nothing that a sampler does.
_FINISHED: tuple[type, ...] = (type(iter([])), type(iter(())), type(iter(range(0))))
_FREE_ANSWERS = 8
_set_class = vars(object)["__class__"].__set__
_ANSWERS_FOR_EACH_PASS = 64  # a sampler that draws anew for every batch gains nothing, and each answer takes time

# Two loaders that run side by side with equally seeded samplers count on one order, as for images and their masks.
_in_use: "weakref.WeakValueDictionary[tuple[int, ...], _Integers]" = weakref.WeakValueDictionary()
_left_to_torch: collections.deque[tuple[int, ...]] = collections.deque(maxlen=4)  # the latest draws without a pack
_shufflers: dict[int, "Shuffler"] = {}  # by the sampler's identity. Some samplers save all of their attributes.


def most_draws(dataset: Any) -> int:
    """A sampler that is longer than this is meant to be endless."""
    return max(1 << 22, 10 * length_of(dataset))


def digest_of(contents: Contents, *arrays: Any) -> str:
    parts = [contents.pack.fingerprint.encode(), *(np.asarray(array, "<i8").tobytes() for array in arrays)]
    return hashlib.blake2s(b"".join(parts), digest_size=16).hexdigest()


@dataclass
class Drawing:
    """What an epoch tells the shuffler while it iterates the samplers, and what it learns from it."""

    dataset: Any
    contents: Contents
    seed: int | None  # of the first order. None lets the sampler choose, and 0 asks for PyTorch's own order.
    draws: int = 0
    orders: list[_Integers] = field(default_factory=list)  # the latest
    is_finished: bool = False  # whether the sampler returned a list's iterator
    plans: int = 1
    digest: str = ""  # of the order of one of PyTorch's samplers, on all ranks


def kind_of(sampler: Any) -> type:
    """Its class, as the script knows it."""
    return type(sampler).__base__ if _ATTRIBUTE in vars(type(sampler)) else type(sampler)  # type: ignore[return-value]


def shuffler_of(samplers: Samplers) -> "Shuffler | None":
    shufflers = (_shufflers.get(id(sampler)) for sampler in samplers.innermost)
    return next(filter(None, shufflers), None)


def seed_for(samplers: Samplers) -> int | None:
    """Drawn as the loader's iterator is made, where the sampler is one of PyTorch's that has a generator."""
    sampler = samplers.innermost[0] if len(samplers.innermost) == 1 else None
    return draw_seed(sampler.generator) if sampler is not None and has_generator(sampler) else None


def origin_of(samplers: Samplers) -> int:
    """Equal on ranks whose samplers were seeded alike."""
    generator = getattr(samplers.innermost[0], "generator", None) if samplers.innermost else None
    return (
        seeds_from(generator.initial_seed() if isinstance(generator, torch.Generator) else torch.initial_seed())[0] >> 1
    )


def has_generator(sampler: Any) -> bool:
    """Whether it is one of PyTorch's that draw from a generator."""
    return kind_of(sampler) in _WITH_GENERATOR


def draws_by_itself(samplers: Samplers) -> bool:
    """Whether a sampler of the script's own may draw from torch's generator as it is iterated."""
    known = (*_WITH_GENERATOR, data.DistributedSampler)
    return any(_can_change_class(sampler) and kind_of(sampler) not in known for sampler in samplers.innermost)


def _can_change_class(sampler: Any) -> bool:
    """Lists, arrays and generator objects cannot, and they call no randperm as they are iterated."""
    kind: Any = kind_of(sampler)
    is_ordinary = kind.__new__ is object.__new__ and not any(vars(base).get("__slots__") for base in kind.__mro__)
    return (
        is_ordinary
        and hasattr(kind, "__iter__")
        and hasattr(sampler, "__dict__")
        and kind is not data.SequentialSampler
    )


@functools.cache
def _shuffled_kind(kind: Any) -> type:
    """A subclass of the same name. Its copies and pickles are of the script's class again."""

    def iterate(self: Any) -> Any:
        shuffler = _shufflers.get(id(self))
        return kind.__iter__(self) if shuffler is None else shuffler.iterate(self, kind)

    def reduce(self: Any, protocol: int) -> Any:
        make, arguments, *rest = kind.__reduce_ex__(self, protocol)
        return make, tuple(kind if each is type(self) else each for each in arguments), *rest

    members = {"__iter__": iterate, "__reduce_ex__": reduce, "__slots__": (), _ATTRIBUTE: None}
    members["__class__"] = property(lambda _self: kind, _set_class)  # for super(self.__class__, self)
    metaclass: type = type(kind)
    shuffled: type = disguisable(metaclass)(kind.__name__, (kind,), members | {"__doc__": kind.__doc__})
    disguise(shuffled, kind)
    return shuffled


class _Answering(TorchFunctionMode):
    def __init__(self, answer: Callable[[torch.Tensor], None], length: int) -> None:
        super().__init__()
        self._answer, self._length = answer, length
        self.answers = self.samples = 0

    def __torch_function__(self, function: Any, _types: Any, arguments: Any = (), options: Any = None) -> Any:
        result = function(*arguments, **options or {})
        is_due = self.answers < _FREE_ANSWERS + _ANSWERS_FOR_EACH_PASS * self.samples / self._length
        if function is torch.randperm and is_due and len(result) == self._length:
            self.answers += 1
            self._answer(result)
        return result


class Shuffler:
    """Attaches itself to a loader's innermost samplers. A sampler that two loaders share keeps the later one's."""

    drawing: Drawing | None = None
    as_worker: Callable[[], None] | None = None  # see find_contents
    is_off = False  # whether the samplers keep PyTorch's orders
    is_steered = False  # whether the script has changed a sampler in mid-epoch
    _is_busy = False  # a sampler may iterate another that is attached too

    def __init__(self, dataset: Any, samplers: Samplers, window_bytes: int) -> None:
        self._dataset = dataset
        self.follow(samplers, window_bytes)
        has_indices = not isinstance(dataset, data.IterableDataset) and isinstance(dataset, Sized)
        for sampler in samplers.innermost if has_indices else ():
            if _can_change_class(sampler):
                with contextlib.suppress(TypeError):  # the class allows no subclass
                    _set_class(sampler, _shuffled_kind(kind_of(sampler)))
                    weakref.finalize(sampler, _shufflers.pop, id(sampler), None)
                    _shufflers[id(sampler)] = self

    def follow(self, samplers: Samplers, window_bytes: int) -> None:
        """Takes up the loader's settings as they are now. It keeps no sampler, since each of those keeps it."""
        self.window_bytes, self._sharing = window_bytes, samplers.sharing()
        self._batching = {id(sampler): samplers.batching_of(sampler) for sampler in samplers.innermost}

    def iterate(self, sampler: Any, kind: Any) -> Iterator[Any]:
        wants_torchs_order = self.is_off or (self.drawing is not None and self.drawing.seed == 0)
        if not self._is_busy and not wants_torchs_order:
            is_torchs = kind in _WITH_GENERATOR or (kind is data.DistributedSampler and sampler.shuffle)
            if not is_torchs:
                return self._answering(sampler, kind)
            if len(sampler) <= most_draws(self._dataset) and (arranged := self._arranged(sampler, kind)) is not None:
                return self._noted(iter(arranged.tolist()))
        return self._noted(kind.__iter__(sampler))

    def _noted(self, items: Iterator[Any]) -> Iterator[Any]:
        if self.drawing is not None:
            self.drawing.is_finished = isinstance(items, _FINISHED)
        return items

    def _answering(self, sampler: Any, kind: Any) -> Iterator[Any]:
        def draw(items: Iterator[Any]) -> Iterator[Any]:
            while True:
                with mode:
                    item = next(items, mode)
                if item is mode:
                    return
                mode.samples += len(item) if isinstance(item, list) else 1
                yield item

        mode = _Answering(functools.partial(self._answer, sampler), max(length_of(self._dataset), 1))
        with mode:
            items = self._noted(kind.__iter__(sampler))
        return items if isinstance(items, _FINISHED) else draw(items)

    def _answer(self, sampler: Any, permutation: torch.Tensor) -> None:
        """The true permutation has moved the sampler's generator as usual. It gives the seed, and is then replaced."""
        if self._is_busy or len(permutation) < 2:
            return
        start = np.array(permutation[:64].tolist(), "<i8").tobytes()
        seed = self._seed(lambda: int.from_bytes(hashlib.blake2s(start).digest()[:8], "little") >> 1)
        contents, sharing, length = self._contents(), self._sharing, len(permutation)
        # Ranks of one machine share each read. Others get a plan each, dealt out in the turns that they take.
        is_remote = contents is not None and any(isinstance(part.path, str) for part in contents.pack.parts)
        plans = sharing.ranks if sharing.turn and (is_remote or sharing.local_ranks < sharing.ranks) else 1
        # A sampler that repeats each sample makes a rank draw on that many plans at once, which share its window.
        copies = np.clip(round((number_of(sampler, "total_size") or 0) / length), 1, plans)
        own = self._plan(contents, np.arange(length), seed, plans, sharing.turn or 1, self.window_bytes // int(copies))
        if (order := self._agreed(contents, own, (length, seed, plans), may_be_shared=True)) is not None:
            permutation.copy_(torch.from_numpy(order))

    def _arranged(self, sampler: Any, kind: Any) -> _Integers | None:
        """What one of PyTorch's samplers draws for all ranks is put in the plan's order, and then dealt out."""
        contents, whole, is_distributed = self._contents(), copy.copy(sampler), kind is data.DistributedSampler
        rank, ranks = (sampler.rank, sampler.num_replicas) if is_distributed else (0, 1)
        if is_distributed:
            seed = (sampler.seed + sampler.epoch) % 2**64
            whole.rank, whole.num_replicas, whole.num_samples = 0, 1, sampler.total_size
        elif contents is None:
            return None
        else:
            seed = self._seed(lambda: draw_seed(sampler.generator))
            whole.generator = torch.Generator("cpu").manual_seed(seed)
        self._is_busy = True
        try:
            with on_cpu():
                drawn = as_indices(list(whole), len(self._dataset))
        finally:
            self._is_busy = False
        if drawn is None:
            return None
        batch_size, drop_last = self._batching[id(sampler)]
        batches, rest = divmod(len(drawn) // ranks, batch_size)
        sizes = [batch_size] * batches + [rest] * (rest > 0 and not drop_last)
        kept = drawn[: ranks * sum(sizes)]
        own = self._plan(contents, kept, seed, ranks, 1, self.window_bytes)
        order = self._agreed(contents, own, (len(kept), seed, ranks), may_be_shared=self._sharing.turn > 0)
        if self.drawing is not None and contents and own is not None and np.array_equal(own, order):  # type: ignore[arg-type]
            self.drawing.digest = digest_of(contents, contents.ids[kept], sizes, [ranks, self.window_bytes])
        return np.concatenate([kept if order is None else kept[order], drawn[len(kept) :]])[rank::ranks]

    def _contents(self) -> Contents | None:
        if self.drawing is not None and self.drawing.dataset is self._dataset:
            return self.drawing.contents
        try:
            found = find_contents(self._dataset, self.as_worker)
        except Exception as error:  # the sampler works without them, and its loader meets the same error
            if raised_by_signal(error):
                raise
            return None
        return None if isinstance(found, str) else found

    def _seed(self, draw: Callable[[], int]) -> int:
        if self.drawing is None or self.drawing.draws:
            return draw()
        self.drawing.seed = self.drawing.seed or draw()
        return self.drawing.seed

    @staticmethod
    def _plan(
        contents: Contents | None, indices: _Integers, seed: int, plans: int, turn: int, window_bytes: int
    ) -> _Integers | None:
        """The places in `indices`, in an order in which the plans take turns."""
        ids = np.empty(0, np.int64) if contents is None else contents.ids[indices]
        if contents is None or not len(known := ids[ids >= 0]):
            return None
        ids[ids < 0] = known[np.random.RandomState(seed % 2**32).randint(len(known), size=len(ids) - len(known))]
        order = np.empty_like(ids)
        by_plan = np.argsort((np.arange(len(ids)) // turn % plans).astype(np.uint32), kind="stable")
        order[by_plan] = _native.arrange(contents.pack._native, ids, seed, max(window_bytes, 1), plans)
        return order

    def _agreed(
        self, contents: Contents | None, own: _Integers | None, draw: tuple[int, int, int], may_be_shared: bool
    ) -> _Integers | None:
        """The order that other loaders and other ranks take for a draw of this length, seed and number of plans."""
        key = *draw, self.window_bytes
        if own is None and key not in _in_use:
            _left_to_torch.extend({key} - set(_left_to_torch))
        elif key in _left_to_torch:
            _left_to_torch.remove(key)
            own = None
        order = _in_use.get(key, own)
        if may_be_shared and self._sharing.local_ranks < self._sharing.ranks:
            order = job.first_order(self._dataset, str(draw), order)
        elif may_be_shared and contents is not None and contents.may_differ_by_rank:
            order = job.first_order(self._dataset, f"{draw}/{contents.pack.fingerprint}", order)
        if order is not None and self.drawing is not None:
            _in_use[key] = order
            self.drawing.orders[:] = [*self.drawing.orders[-1:], order]
            self.drawing.draws, self.drawing.plans = self.drawing.draws + 1, draw[2]
        return order
