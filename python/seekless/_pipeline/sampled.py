"""The stages of an epoch whose order a DataLoader's sampler gives."""

import contextlib
import functools
import itertools
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np
from torch.utils.data import DistributedSampler, SequentialSampler
from torch.utils.data._utils.pin_memory import pin_memory

from seekless import _native
from seekless._errors import Error
from seekless._pipeline import read
from seekless._pipeline.batches import collate, tasks
from seekless._pipeline.batches.accelerated_dataset import AcceleratedDataset, step_names_in
from seekless._pipeline.batches.pool import Pool, choose_pool, whole_batches
from seekless._pipeline.batches.seeds import seeds_from
from seekless._pipeline.batches.stacking_dataset import StackingDataset
from seekless._pipeline.batches.workers import Workers
from seekless._pipeline.count.meter import Meter
from seekless._pipeline.items import Made, Read, one_by_one
from seekless._pipeline.order.contents import Contents, find_contents
from seekless._pipeline.order.shuffler import Drawing, digest_of, kind_of, shuffler_of
from seekless._pipeline.order.stretches import Stretch, ask_in_turn, draw_stretches
from seekless._pipeline.settings import Settings

_SAMPLES_TO_JUDGE_BY = 200


def _sample_maker(settings: Settings) -> Any:
    return AcceleratedDataset(settings.dataset) if settings.accelerates else settings.dataset


def workers_for(settings: Settings) -> Workers:
    is_default = settings.stacks_tensors
    maker = _sample_maker(settings)
    return Workers(
        StackingDataset(maker) if is_default and settings.samplers.is_batched else maker,
        settings.samplers.is_batched,
        collate.stacked if is_default else functools.partial(_collate_and_send, settings.collate_fn),
        settings.worker_init_fn,
        num_workers=settings.num_workers,
        pin_memory=settings.is_pinned,
        **settings.worker_options,
    )


def _collate_and_send(collate_fn: Callable[[Any], Any], samples: Any) -> Any:
    return collate.sendable(collate_fn(samples))


class SampledEpoch:
    """Making it draws the order's first stretch. `order_seed` is as in Drawing, and `warn` shows a message once."""

    def __init__(
        self, settings: Settings, contents: Contents, order_seed: int | None, warn: Callable[[str], None]
    ) -> None:
        self.meter = Meter(workers=settings.num_workers, packs=contents.pack.parts)
        self.sharing = settings.samplers.sharing()
        self.drawing = Drawing(settings.dataset, contents, order_seed)
        self._settings, self._contents, self._warn = settings, contents, warn
        self._cost = functools.cache(
            lambda: _native.cost_of_seeking(
                contents.pack._native, contents.stored_ids(), settings.reader_options["cache_bytes"]
            )
        )
        cost = self._cost
        followers = [] if settings.num_workers else [settings.dataset, settings.collate_fn]
        stretches = draw_stretches(settings.samplers, self.drawing, followers, lambda: cost() is _native.Seeking.always)
        self._first = next(stretches)
        self._stretches = itertools.chain([self._first], stretches)
        self._dataset = _sample_maker(settings)
        self._pool: Pool | None = None
        self._reader: _native.Reader | None = None
        self._choose(self._first)

    @property
    def batches(self) -> int:
        return len(self._first.tasks) if self._first.is_last else 0

    def digest(self) -> tuple[str, bool]:
        """What stands for the epoch's batches, or "" if they are not all known, and whether all ranks have the same."""
        first, contents, only = self._first, self._contents, self._settings.samplers.only
        if first.indices is None or not first.is_last:
            return "", False
        if only is not None and self.drawing.digest:
            return self.drawing.digest, True
        if only is not None and kind_of(only) is DistributedSampler and not only.shuffle:
            return digest_of(contents, contents.ids, first.sizes, [only.num_replicas]), True
        ids = first.indices if contents.obstacle else contents.ids[first.indices]
        return digest_of(contents, ids, first.sizes), False

    def checksum_of_indices(self) -> int:
        """Unlike the digest, it is the same for two loaders that read different packs in one order."""
        return 0 if self._first.indices is None else zlib.crc32(self._first.indices.tobytes()) << 32

    def reads(self, seed: int, first_step: int) -> Generator[Read, None, None]:
        steps = itertools.count(first_step)
        for stretch in self._stretches:
            if stretch is not self._first and stretch.indices is not None and stretch.tasks:
                self._renew(stretch)
                seed = seeds_from(seed)[0]
            first_step = first_step if stretch is self._first else 0
            # Code of the script's that calls an ImageFolder may seed torch first, to get the same crop twice.
            seeds_moves = self._contents.rows is not None and not self._settings.is_paired
            with contextlib.closing(self._records(stretch, seed, first_step)) as records:
                asked = ask_in_turn(stretch, self._notice_steering)
                for task in itertools.islice(asked, first_step, None):
                    own_seed = None if self._settings.is_guest else seed
                    yield Read(task, next(records, None), own_seed, next(steps), seeds_moves)
                    self._notice_own_reads()

    def make(self, workers: Callable[[], Workers], seed: int, reads: Iterator[Read]) -> Generator[Made, None, None]:
        if self.meter.made_in == "workers":
            return workers().make(self._parts(), seed, reads, self.meter.worker_ids)
        return one_by_one(self._make_here, reads)

    def _choose(self, stretch: Stretch) -> None:
        pool = choose_pool(self._settings, self._contents, stretch, functools.partial(self._open_reader, stretch))
        self._pool, self._reader = (None, None) if isinstance(pool, str) else (pool, pool.reader)
        if isinstance(pool, str):
            self.meter.made_in = "workers" if self._settings.num_workers and stretch is self._first else "this process"
            self.meter.why_no_pool = self._note(pool)
        recipes = [folder.recipe for folder in self._contents.folders if not isinstance(folder.recipe, str)]
        self.meter.native = list(dict.fromkeys(name for recipe in recipes for name in recipe.native))
        self.meter.python = list(dict.fromkeys(name for recipe in recipes for name in recipe.python))
        if self._settings.accelerates and not recipes:
            self.meter.native, self.meter.python = step_names_in(self._settings.dataset)

    def _renew(self, stretch: Stretch) -> None:
        """Without workers, PyTorch would follow the script's changes to the dataset. Workers keep their copy."""
        if not self._settings.num_workers and not isinstance(found := find_contents(self._settings.dataset, None), str):
            self._contents = self.drawing.contents = found
            self._choose(stretch)

    def _open_reader(self, stretch: Stretch, **options: Any) -> _native.Reader:
        # A reader of single samples lets their sizes differ, which a later and larger batch could not bear.
        batch_size = int(stretch.sizes.max(initial=1 if stretch.is_last else 2))
        options |= self._settings.reader_options | {"shuffle": self.drawing.draws > 0}
        reader = read.open_reader(
            self._contents.pack, batch_size=batch_size, indices=self._contents.stored_ids(), **options
        )
        reader.set_placement(0, 1, self.sharing.local_ranks)
        return reader

    def _records(self, stretch: Stretch, seed: int, first_step: int) -> Generator[_native.Batch | None, None, None]:
        """It may end early, and the dataset then reads for itself."""
        try:
            if stretch.indices is None or self._contents.obstacle:
                if stretch is self._first:
                    self._prepare_own_reads()
                return
            ids = self._contents.ids[stretch.indices]
            if self._pool is not None:
                ids = np.where(whole_batches(ids, stretch.sizes), ids, -1)
            self.meter.reader = self._reader = self._reader or self._open_reader(stretch, **read.RECORDS_ONLY)
            is_shared = self.sharing.local_ranks > 1 and self.drawing.plans == 1
            order = {"seed": seed, "is_arranged": self.drawing.draws > 0, "is_shared": is_shared}
            records = read.follow(self._reader, ids, stretch.sizes, first_step, **order)
            yield from itertools.islice(records, 1)
            if self._reader.stats()["reading"] == "seeking":
                self._warn_of_seeking(*self._blame_order())
            yield from records
        except GeneratorExit:  # at exit, the name Error may be gone before an endless epoch is closed
            raise
        except Error as error:
            if not self._settings.is_guest:
                raise
            self._note(f"The pack could not be read ahead: {error}.")

    def _prepare_own_reads(self) -> None:
        if self._cost() is _native.Seeking.until_cached:
            self.meter.add_sweep(read.sweep(self._contents.pack, self._contents.stored_ids()).stats())
        elif self._cost() is _native.Seeking.always and self._contents.obstacle:
            self._warn_of_seeking(self._contents.obstacle, "Let the sampler choose the files, and not the dataset")
        elif self._cost() is _native.Seeking.always:
            cause = f"the sampler {self._settings.samplers.name} cannot be asked ahead for a list of indices"
            self._warn_of_seeking(cause, "Give it a length, and make it start from torch.randperm(len(dataset))")

    def _blame_order(self) -> tuple[str, str]:
        samplers = self._settings.samplers
        if kind_of(inner := samplers.chain[-1]) is SequentialSampler or getattr(inner, "shuffle", True) is False:
            return (
                "the loader does not shuffle",
                "Pass shuffle=True, or pack a dataset that is never shuffled with --keep-order",
            )
        if self.drawing.draws:
            return (
                f"the sampler {samplers.name} regroups its permutation",
                "Raise window_bytes, or group within shorter stretches",
            )
        return (
            f"the sampler {samplers.name} does not start from torch.randperm(len(dataset))",
            "Make it draw its permutation with that call",
        )

    def _notice_steering(self, name: str) -> None:
        if (shuffler := shuffler_of(self._settings.samplers)) is not None:
            shuffler.is_steered = True
        self._note(f"{name} was changed in mid-epoch, after that epoch's batches had been drawn.")
        self._warn(
            f"{name} was changed in mid-epoch, but this epoch's batches had been drawn ahead. From the next epoch on, "
            "the sampler is asked for one batch at a time, which is slower. To keep the speed, change it between epochs"
        )

    def _notice_own_reads(self) -> None:
        total = self.meter.total
        are_many = self._reader and 2 * total.own_reads > max(total.samples, _SAMPLES_TO_JUDGE_BY)
        if are_many and self._cost() is not _native.Seeking.cheap:
            name = type(self._settings.dataset).__name__
            self._warn(
                self._note(
                    f"The dataset {name} opens more than one file for an index, or not always the same one. Only one "
                    "is read ahead, and each of the others costs a seek. Pack a sample's other files as its fields."
                )
            )

    def _warn_of_seeking(self, cause: str, remedy: str) -> None:
        self._warn(self._note(read.cannot_read_sequentially(self._contents.pack, cause, remedy)))

    def _note(self, reason: str) -> str:
        if reason not in self.meter.reasons:
            self.meter.reasons.append(reason)
        return reason

    def _parts(self) -> tasks.Parts:
        pack = self._contents.pack
        return [(part.fingerprint, first_id) for part, first_id in zip(pack.parts, pack.first_ids, strict=True)]

    def _make_here(self, read: Read) -> Made:
        settings, pool = self._settings, self._pool
        if pool is not None and read.records is not None and pool.is_current(read.indices):
            made = pool.make(read.indices, read.records)
        else:
            dataset = pool if pool is not None and settings.num_workers else self._dataset
            read = read if pool is None else read._replace(records=None)
            made = tasks.make_here(dataset, settings.samplers.is_batched, settings.collate_fn, self._parts(), read)
        return made._replace(batch=pin_memory(made.batch)) if settings.is_pinned else made
