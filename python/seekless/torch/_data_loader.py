"""PyTorch's DataLoader, reading a pack in long runs."""

import contextlib
import json
import sys
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch.utils.data._utils.pin_memory import pin_memory as pin_tensors

from seekless import _native
from seekless._arguments import UINT64_MAX, integer
from seekless._errors import UsageError
from seekless._handover import EpochIterator, Handover
from seekless._stats import Stats
from seekless.torch import _handed_records, _recycling_collate, _seeking, _upload, _workers
from seekless.torch._contents import Contents, find_contents
from seekless.torch._data_loader_state import State
from seekless.torch._dataset.recipe import Result
from seekless.torch._generators import draw_seed, seeds_from
from seekless.torch._given_epoch import GivenEpoch, Stacked, stacks_tensors
from seekless.torch._loader import Loader
from seekless.torch._order import Order, Sampling
from seekless.torch._worker_pool import WorkerPool, unless_failed

_T_co = TypeVar("_T_co", covariant=True)
_Batches = Generator[Any, None, None]

_SMALL_GROUP_BYTES = 8 << 20  # where seeking is cheap, reads are sorted only this far, so the first batch comes at once
_WORKER_OPTIONS = (
    "num_workers",
    "collate_fn",
    "pin_memory",
    "timeout",
    "worker_init_fn",
    "multiprocessing_context",
    "prefetch_factor",
    "persistent_workers",
)
_WHY_NO_PLAN = "the sampler decides as it goes, or the dataset is not all of packs"
_REMEDY = (
    "It does not fit in memory either, so the reads are only sorted. Use shuffle=True or one of PyTorch's random "
    "samplers, read it with seekless.torch.Loader, or pack it with --keep-order if it is only ever read unshuffled"
)


class DataLoader(torch.utils.data.DataLoader[_T_co]):
    """Takes the arguments of PyTorch's, and gives its batches. docs/pytorch.md says what differs.

    device: where the batches' tensors arrive. On CUDA they are uploaded ahead of the trainer.
    threads, window_bytes, cache_bytes: as in seekless.Loader.
    """

    _restored: State | None = None  # until its epoch gives a batch
    _is_strict = True  # whether a state that does not fit is an error
    _handover: Handover | None = None  # of the iterator that gave the latest batch
    _reading: Loader | None = None
    _wait_seconds: float | None = None  # known only where the dataset's code makes the samples
    _pool: WorkerPool | None = None  # of persistent workers

    def __init__(
        self,
        dataset: torch.utils.data.Dataset[_T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        device: str | int | torch.device | None = None,
        threads: int | None = None,
        window_bytes: int = 1 << 30,
        cache_bytes: int | None = None,
        **kwargs: Any,
    ) -> None:
        positional = (
            dataset,
            batch_size,
            shuffle,
            sampler,
            batch_sampler,
            num_workers,
            collate_fn,
            pin_memory,
            drop_last,
        )
        super().__init__(*positional, timeout, worker_init_fn, multiprocessing_context, generator, **kwargs)
        # Under the arguments' own names, from which Lightning builds a copy with its sampler.
        self.device = _upload.parse_device(device)
        self.threads = None if threads is None else integer("threads", threads, 1, 1024)
        self.window_bytes = integer("window_bytes", window_bytes, 1, 1 << 44)
        self.cache_bytes = None if cache_bytes is None else integer("cache_bytes", cache_bytes, 0, UINT64_MAX)

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        contents = find_contents(self.dataset)
        if contents is None and self.device is None:
            self._handover, self._reading = Handover(State(ended=False).as_json()), None
            return super().__iter__()
        # Drawn now, as PyTorch does. The rest waits for the first next(), since Lightning calls set_epoch after iter().
        fresh = None if self._restored or contents is None else self._draw_state()
        handover = Handover()
        return _Iterator(self._epoch(contents, fresh, handover), handover, self)

    def state_dict(self) -> dict[str, Any]:
        """The position, as small JSON-serialisable data that restores any rank. It counts as Loader's does."""
        text = (self._restored or State()).as_json() if self._handover is None else self._handover.state_to_save()
        state: dict[str, Any] = json.loads(text)
        if not state["ended"] and not state["order"] and not _is_called_by_lightning():
            warnings.warn(
                "this DataLoader's epoch cannot be resumed, and will start anew: " + _WHY_NO_PLAN, stacklevel=2
            )
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next iterator gives the rest of the state's epoch, unless that had ended."""
        restored = State.parse(state)
        # Lightning restores by itself, and it never asks for the batch after the last.
        self._is_strict = not _is_called_by_lightning()
        has_ended = restored.ended or (not self._is_strict and restored.steps == restored.batches)
        self._handover, self._restored = None, None if has_ended or not restored.order else restored
        sampling = Sampling(self)
        if self._restored and sampling.is_distributed:
            sampling.sampler.set_epoch(restored.sampler_epoch)

    def stats(self) -> Stats:
        """The rates of the latest epoch, and a verdict on what limits them."""
        if self._reading is None:
            raise UsageError("there are no stats before the first batch, or where " + _WHY_NO_PLAN)
        stats = self._reading.stats()
        return (
            stats if self._wait_seconds is None else _workers.correct_stats(stats, self._wait_seconds, self.num_workers)
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_handover", "_reading", "_pool")}

    def _draw_state(self) -> State:
        return State(order_seed=Sampling(self).draw_seed(), augmentation_seed=draw_seed(self.generator), ended=False)

    def _epoch(self, contents: Contents | None, fresh: State | None, handover: Handover) -> Iterator[tuple[Any, ...]]:
        """Yields each batch as `_for_upload` gives it, on the device."""
        device = _upload.resolve_device(self.device)
        reading, normalizations = None, []
        if contents is None:
            state, batches = State(ended=False), (batch for batch in super().__iter__())
        else:
            state, order = self._choose_order(contents, fresh)
            if isinstance(order, Order):
                reading, batches = self._read(contents, order, state)
            else:
                batches = self._run_dataset(order, state.augmentation_seed)
        if reading is not None:
            normalizations = reading._reader().deferred_normalization()
        handover.begin(state.as_json())
        self._handover, self._reading = handover, reading
        with contextlib.closing(batches):
            for item in _upload.to_device(map(_for_upload, batches), device, normalizations):
                state = replace(state, steps=state.steps + 1)
                handover.note_fetched(state.as_json())
                self._handover, self._reading, self._restored = handover, reading, None
                yield item
        handover.note_end(replace(state, ended=True).as_json())
        self._handover, self._restored = handover, None

    def _choose_order(self, contents: Contents, fresh: State | None) -> tuple[State, Order | Iterator[Any]]:
        sampling = Sampling(self)
        sampler_epoch = sampling.sampler.epoch if sampling.is_distributed else 0
        restored = self._restored if self._restored and self._restored.sampler_epoch == sampler_epoch else None
        state = restored or fresh or self._draw_state()
        order: Order | Iterator[Any] | None = None
        if sampling.is_random(contents):
            order = sampling.random_order(contents, state.order_seed, self.window_bytes)
        if order is None:
            order = self._exact_order(contents, sampling)
        digest, batches = (order.digest, len(order.batch_sizes)) if isinstance(order, Order) else ("", 0)
        if restored and restored.order != digest:
            self._restored = None
            cause = (
                "the restored state is of other batches: the pack, the dataset's samples, the sampler's draws, the "
                "batch size, the window or the number of ranks has changed. Seed random_split and any "
                "sampler of your own"
            )
            if self._is_strict:
                raise UsageError(cause + ", or leave the state out")
            warnings.warn(cause + ". This epoch starts anew", stacklevel=2)
            state = replace(state, steps=0)
        return replace(state, order=digest, batches=batches, sampler_epoch=int(sampler_epoch)), order

    def _exact_order(self, contents: Contents, sampling: Sampling) -> Order | Iterator[Any]:
        pack = contents.pack
        cost = _seeking.cost_in_any_order(pack, contents.ids)
        order = sampling.exact_order(contents, look_ahead=cost is _native.Seeking.always)
        if isinstance(order, Order):
            order.seeks = _seeking.prepare(pack, contents.ids[order.indices], contents.ids, cost)
        elif cost is _native.Seeking.until_cached:
            _seeking.sweep(pack, contents.ids)
        seeks = order.seeks if isinstance(order, Order) else cost is _native.Seeking.always
        if seeks:
            contents.folders[0]._files.warn_of_seeking(_REMEDY)
        return order

    def _read(self, contents: Contents, order: Order, state: State) -> tuple[Loader | None, _Batches]:
        if state.steps >= len(order.batch_sizes):
            return None, (batch for batch in list[Any]())
        read_keys = order.read_keys
        if read_keys is None:
            group_bytes = self.window_bytes if order.seeks else _SMALL_GROUP_BYTES
            read_keys = _native.sorted_read_keys(contents.pack._native, contents.ids[order.indices], group_bytes)
        epoch = GivenEpoch(contents, order, read_keys, seeds_from(state.augmentation_seed, order.rank)[0], state.steps)
        options = {"threads": self.threads, "window_bytes": self.window_bytes, "cache_bytes": self.cache_bytes}
        options["shuffle"] = order.read_keys is not None or order.seeks  # which sets aside the window's memory

        steps = contents.native_steps()
        # A script that asks for workers and gives them code to run gets them.
        needs_workers = self.num_workers > 0 and not (stacks_tensors(self) and self.worker_init_fn is None)
        if steps is not None and steps.result is not Result.PIL and not needs_workers:
            is_stacked = stacks_tensors(self)
            pinned = _upload.should_pin(self.pin_memory or None, self.device or torch.device("cpu"), self.pin_memory)
            with contextlib.suppress(UsageError):  # such as for a step that refuses one of the images
                folder, device = contents.folders[0], self.device if is_stacked else None
                batching = {"target": folder.target, "stack": is_stacked, "pin_memory": pinned and is_stacked}
                loader = epoch.open(folder._whole_transform()[0], device=device, **batching, **options)
                self._wait_seconds = None
                batches = epoch.native_batches(loader, steps, self)
                return loader, (pin_tensors(batch) for batch in batches) if pinned else batches
        loader = epoch.open(None, decode=False, pin_memory=False, **options)
        return loader, self._run_dataset(epoch.tasks(loader, self.batch_sampler is not None), epoch.seed)

    def _run_dataset(self, tasks: Iterator[Any], seed: int) -> _Batches:
        """The dataset's own code makes each sample, in PyTorch's workers if there are any."""
        pool = self._pool
        if pool is None or pool.is_running:
            options = {name: getattr(self, name) for name in _WORKER_OPTIONS}
            options["pin_memory"] |= self.device is not None and self.device.type == "cuda"
            if self.collate_fn is torch.utils.data.default_collate:
                options["collate_fn"] = _recycling_collate.default_collate
            pool = WorkerPool(self.dataset, batched=self.batch_sampler is not None, **options)
            self._pool = self._pool or (pool if self.persistent_workers else None)
        self._wait_seconds = waited = 0.0
        with contextlib.closing(
            pool.run(tasks if self.num_workers else _handed_records.begin_each(tasks), seed)
        ) as results:
            asked = None  # the first wait includes starting up
            for result in results:
                _handed_records.forget()
                self._wait_seconds = waited = 0.0 if asked is None else waited + time.perf_counter() - asked
                yield result
                asked = time.perf_counter()


class _Iterator(EpochIterator):
    def __init__(self, pairs: Iterator[tuple[Any, ...]], handover: Handover, loader: DataLoader[Any]) -> None:
        super().__init__(pairs, handover, lambda _: None)
        self._loader = loader

    def __next__(self) -> Any:
        first, targets, is_stacked = super().__next__()
        return [list(first) if isinstance(first, tuple) else first, targets] if is_stacked else unless_failed(first)

    def __len__(self) -> int:
        return len(self._loader)


def _for_upload(batch: Any) -> tuple[Any, Any, bool]:
    """`to_device` moves the first two, and normalises the first if the decode pool has left that to it."""
    return (batch.images, batch.targets, True) if isinstance(batch, Stacked) else (batch, None, False)


def _is_called_by_lightning() -> bool:
    return "lightning" in sys._getframe(2).f_globals.get("__name__", "").partition(".")[0]
