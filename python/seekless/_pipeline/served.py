"""Runs a PyTorch DataLoader, of whatever class, on the pipeline. It keeps what lasts from one epoch to the next."""

import functools
import warnings
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch.utils.data import DistributedSampler

from seekless._errors import UsageError
from seekless._pipeline import upload
from seekless._pipeline.batches.seeds import draw_seed, seeds_from
from seekless._pipeline.batches.workers import Workers
from seekless._pipeline.count.data_loader_state import State
from seekless._pipeline.count.meter import Meter
from seekless._pipeline.count.position import Count
from seekless._pipeline.epoch import Epoch, Stages
from seekless._pipeline.items import Made, Read, one_by_one
from seekless._pipeline.order import pairs
from seekless._pipeline.order.contents import Contents, find_contents
from seekless._pipeline.order.probe import act_as_worker
from seekless._pipeline.order.samplers import Samplers
from seekless._pipeline.order.shuffler import (
    Shuffler,
    draws_by_itself,
    has_generator,
    kind_of,
    origin_of,
    seed_for,
    shuffler_of,
)
from seekless._pipeline.sampled import SampledEpoch, workers_for
from seekless._pipeline.settings import Settings
from seekless._stats import Stats

_ATTRIBUTE = "_seekless"
_WORKER_OPTIONS = ("timeout", "multiprocessing_context", "prefetch_factor", "persistent_workers")
_STATE_DOES_NOT_FIT = (
    "the restored state is of other batches: the pack, the dataset's samples, the sampler's draws, the batch size, the "
    "window or the number of ranks has changed. Seed random_split and any sampler of your own, or leave the state out"
)


def served(loader: Any) -> "Served":
    """The loader's own. A copy of the loader gets another."""
    found = vars(loader).get(_ATTRIBUTE)
    if found is None or found.loader() is not loader:
        found = vars(loader)[_ATTRIBUTE] = Served(loader)
    return found  # type: ignore[no-any-return]


def _as_worker(loader: Any) -> Callable[[], None] | None:
    arguments = loader.dataset, loader.num_workers, loader.worker_init_fn
    return functools.partial(act_as_worker, *arguments) if loader.num_workers else None


def _reads_pack(loader: Any) -> bool:
    return not isinstance(find_contents(loader.dataset, _as_worker(loader)), str)


def _seed_to_restore(samplers: Samplers, restored: State) -> int | None:
    """None where the sampler has to arrive at its seed by itself, so that the state's digest can show a difference."""
    sharing = samplers.sharing()
    if restored.order_seed == 0:
        return 0
    if has_generator(samplers.only):
        is_own = restored.rank == sharing.rank or restored.origin == origin_of(samplers)
        return restored.order_seed if is_own else seeds_from(restored.order_seed, sharing.rank)[0] >> 1
    has_hidden_epoch = samplers.counter is None and any(hasattr(each, "set_epoch") for each in samplers.chain)
    return None if sharing.ranks > 1 or has_hidden_epoch else restored.order_seed


class _Seeds(NamedTuple):
    order: int | None
    augmentation: Callable[[], int]


class SizedEpoch(Epoch):
    """PyTorch's iterators have their loader's length."""

    sampler: Any = ()

    def __len__(self) -> int:
        return len(self.sampler)

    def __bool__(self) -> bool:
        return True

    def _shutdown_workers(self) -> None:
        """Scripts call this on PyTorch's iterator."""
        self.abandon()


class Served:
    device: torch.device | None = None
    threads: int | None = None
    window_bytes = 1 << 30
    cache_bytes: int | None = None
    # Under `seekless run` the script knows nothing of Seekless. So its dataset reads for itself once the reader has
    # failed, its workers are seeded only as PyTorch seeds them, and it gets no warnings.
    is_guest = False
    accelerates = False  # see Settings
    reason = ""  # why `iterate` declined

    def __init__(self, loader: Any) -> None:
        self.loader = weakref.ref(loader)
        pairs.note(loader)
        self._shuffler = self._attach(loader)
        self.restored: State | None = None  # until its epoch moves
        self._count: Count | None = None  # of the iterator that moved last
        self._meter: Meter | None = None
        self.drop_workers()
        self._warnings: set[str] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()

    def drop_workers(self) -> None:
        """The next epoch starts persistent workers anew, with the dataset as it is then."""
        self._workers: Workers | None = None  # if they are persistent
        self._kept_contents: Contents | None = None  # which the decode pool keeps, as they would keep their dataset
        self._latest: Callable[[], SizedEpoch | None] = lambda: None

    def follow(self, loader: Any) -> Samplers:
        """Takes up the loader's samplers as they are now, since frameworks replace them."""
        samplers = Samplers(loader)
        if (shuffler := shuffler_of(samplers)) is None:
            self._shuffler = self._attach(loader)
        elif shuffler is self._shuffler:
            shuffler.follow(samplers, self.window_bytes)
        return samplers

    def leave_to_pytorch(self, loader: Any) -> bool:
        """Whether the loader may have to keep in step with one that reads no pack. Its sampler then draws as usual."""
        must_keep = not all(map(_reads_pack, pairs.shuffled_like(loader))) and _reads_pack(loader)
        if (shuffler := shuffler_of(self.follow(loader))) is not None:
            shuffler.is_off = must_keep
        return must_keep

    def iterate(self, loader: Any) -> SizedEpoch | None:
        """None if no sample comes from a pack."""
        is_of_earlier_release = self.restored is not None and not self.restored.origin
        contents: Contents | str | None = self._kept_contents
        if not isinstance(contents, Contents) or len(contents.ids) < len(loader.dataset):
            contents = find_contents(loader.dataset, _as_worker(loader), is_of_earlier_release)
        if isinstance(contents, str):
            self.reason, self.restored, self._meter = contents, None, None
            self._count = Count(lambda _steps, _ended: State(ended=False).as_dict())
            return None
        self._kept_contents = contents if self.is_guest and loader.persistent_workers else None
        settings = self._settings(loader)
        draw = functools.partial(draw_seed, loader.generator)
        # Drawn now, as PyTorch does, unless that would move the generator under a sampler that has still to draw.
        order_seed = None if self.restored else seed_for(settings.samplers)
        seed = 0 if "generator" in settings.worker_options else None  # PyTorch draws the workers' seed itself
        if seed is None and not self.restored and not draws_by_itself(settings.samplers):
            seed = draw()
        seeds = _Seeds(order_seed, lambda: draw() if seed is None else seed)
        begin = functools.partial(self._begin, settings, contents, seeds, self._listen(loader))
        # With persistent workers PyTorch has one iterator, which each iter() starts anew.
        if (epoch := self._latest() if loader.persistent_workers else None) is None:
            epoch = SizedEpoch(begin)
        epoch.restart(begin)
        epoch.sampler, self._latest = settings.samplers.outermost, weakref.ref(epoch)
        return epoch

    def only_upload(self, batches: Iterator[Any]) -> SizedEpoch:
        """For the iterator that PyTorch made where `iterate` declined."""

        def begin(_epoch: Epoch) -> Stages:
            reads = (Read(batch, None) for batch in batches)
            to_device = functools.partial(upload.to_device, upload.resolve_device(self.device))
            make = functools.partial(one_by_one, lambda read: Made(read.indices))
            return Stages(reads, make, to_device, Count(lambda _steps, _ended: {}), Meter(), lambda: None)

        epoch = SizedEpoch(begin)
        epoch.sampler = batches
        return epoch

    def stats(self) -> Stats:
        if self._meter is None:
            raise UsageError(f"there are no stats. {self.reason or 'Take a batch from the loader first.'}")
        return self._meter.stats()

    def state_dict(self) -> dict[str, Any]:
        state = (self.restored or State()).as_dict() if self._count is None else self._count.state()
        if not state["ended"] and not state["order"]:
            cause = self.reason or "Its sampler decides as it goes, or has no end."
            warnings.warn(f"this DataLoader's epoch cannot be resumed, and will start anew. {cause}", stacklevel=3)
        return state

    def load_state_dict(self, loader: Any, state: Mapping[str, Any]) -> None:
        restored = State.parse(state, Samplers(loader).sharing().rank)
        self._count, self.restored = None, None if restored.ended or not restored.order else restored
        if self.restored and (counter := Samplers(loader).counter) is not None:
            counter.set_epoch(restored.sampler_epoch)

    def _attach(self, loader: Any) -> Shuffler:
        shuffler = Shuffler(loader.dataset, Samplers(loader), self.window_bytes)
        shuffler.as_worker = _as_worker(loader)
        return shuffler

    def _settings(self, loader: Any) -> Settings:
        is_for_cuda = self.device is not None and self.device.type == "cuda"
        is_paired = pairs.has_partner_in_moves(loader)
        # Such workers get PyTorch's own seeds, as those of a partner do that reads no pack.
        seeding = {"generator": loader.generator} if is_paired and self.is_guest else {}
        return Settings(
            loader.dataset,
            self.follow(loader),
            loader.collate_fn,
            loader.num_workers,
            loader.worker_init_fn,
            {name: getattr(loader, name) for name in _WORKER_OPTIONS} | seeding,
            upload.should_pin(loader.pin_memory or is_for_cuda, self.device, was_pinned=loader.pin_memory),
            self.device,
            {"threads": self.threads or 0, "window_bytes": self.window_bytes, "cache_bytes": self.cache_bytes},
            self.accelerates,
            self.is_guest,
            is_paired,
        )

    def _listen(self, loader: Any) -> Callable[[], object]:
        """A state from an epoch's last step leaves an empty rest, unless the trainer goes on to announce a new epoch.

        Lightning does so after iter(), to any sampler that has set_epoch. So for that moment, each sampler has it.
        Returns what ends the moment.
        """
        restored, attributes = self.restored, getattr(loader.sampler, "__dict__", {})
        if restored and restored.steps == restored.batches and not hasattr(loader.sampler, "set_epoch"):
            attributes["set_epoch"] = listener = lambda _epoch: setattr(self, "restored", None)
            self._stop_listening = lambda: attributes.get("set_epoch") is listener and attributes.pop("set_epoch")
        return vars(self).get("_stop_listening", lambda: None)  # type: ignore[no-any-return]

    def _begin(
        self,
        settings: Settings,
        contents: Contents,
        seeds: _Seeds,
        stop_listening: Callable[[], object],
        _epoch: Epoch,
    ) -> Stages:
        stop_listening()
        to_device = functools.partial(upload.to_device, upload.resolve_device(settings.device))
        counter, only = settings.samplers.counter, settings.samplers.only
        sampler_epoch = 0 if counter is None else counter.epoch
        restored = self.restored if self.restored and self.restored.sampler_epoch == sampler_epoch else None
        order_seed = seeds.order if restored is None else _seed_to_restore(settings.samplers, restored)
        is_distributed = only is not None and kind_of(only) is DistributedSampler  # it has a seed of its own
        sampled = SampledEpoch(settings, contents, None if is_distributed else order_seed, self._warn)
        (digest, is_common), rank = sampled.digest(), sampled.sharing.rank
        if restored is not None and restored.order != digest:
            # Where each rank has its own order, only the rank that saved the state can check that.
            is_anothers = restored.rank != rank and (not is_common or order_seed != restored.order_seed)
            if not (is_anothers and restored.batches == sampled.batches):
                self.restored = None
                if restored.steps < restored.batches:
                    raise UsageError(_STATE_DOES_NOT_FIT)
                restored = None  # its epoch was over, and the sampler has moved on
        order_seed = 0 if is_distributed or not sampled.drawing.draws else sampled.drawing.seed or 1
        seed = seeds.augmentation() if restored is None else restored.augmentation_seed
        origin = origin_of(settings.samplers) if restored is None or restored.origin else 0
        state = State(digest, order_seed, seed, sampler_epoch, 0, sampled.batches, False, rank, origin)
        count = Count(
            lambda steps, ended: replace(state, steps=steps, ended=ended).as_dict(), restored.steps if restored else 0
        )
        # Ranks often have one torch seed, and must not augment their copies of a sample alike.
        is_torchs = is_common or is_distributed or has_generator(only)
        seed = seeds_from(seed, rank if is_torchs else sampled.checksum_of_indices() + rank)[0]

        def on_move() -> None:
            self._count, self._meter, self.restored = count, sampled.meter, None

        self._count, self._meter, self.reason = count, sampled.meter, ""
        reads = sampled.reads(seed, count.steps)
        make = functools.partial(sampled.make, functools.partial(self._workers_for, settings), seed)
        return Stages(reads, make, to_device, count, sampled.meter, on_move, sampled.drawing.orders.clear)

    def _workers_for(self, settings: Settings) -> Workers:
        workers = self._workers or workers_for(settings)
        self._workers = workers if settings.worker_options["persistent_workers"] else None
        return workers

    def _warn(self, message: str) -> None:
        if message not in self._warnings and not self.is_guest:
            self._warnings.add(message)
            warnings.warn(message, stacklevel=2)
