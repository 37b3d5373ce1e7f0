"""Streams a pack as batches."""

import functools
import inspect
import json
import os
import warnings
import weakref
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seekless import _arguments, _native
from seekless._arguments import INT32_MAX, UINT64_MAX, choice, flag, integer
from seekless._errors import UsageError
from seekless._pack import Pack, name_of, open_pack
from seekless._pipeline import read
from seekless._pipeline.batches.arrays import Arrays
from seekless._pipeline.count.loader_state import count_from, state_after
from seekless._pipeline.count.meter import Meter
from seekless._pipeline.count.position import Count
from seekless._pipeline.epoch import Epoch, Stages
from seekless._pipeline.items import Read, one_by_one
from seekless._pipeline.order.ranks import RankInJob, find_rank
from seekless._stats import Stats
from seekless._targets import Targets, kinds_of
from seekless.transforms._convert import to_native

_DTYPES = ("uint8", "float32", "float16", "bfloat16")


class GuardedAttributes:
    """Refuses assignments that look as if they changed the batches. Frameworks may still add names of their own."""

    _INSTEAD_OF_ASSIGNING: ClassVar[Mapping[str, str]] = {}

    def __setattr__(self, name: str, value: object) -> None:
        # A user's subclass may have its own use for any name.
        if type(self).__module__.startswith("seekless.") and (advice := self._INSTEAD_OF_ASSIGNING.get(name)):
            raise UsageError(f"assigning to {type(self).__name__}.{name} would change no batch: {advice}")
        super().__setattr__(name, value)


def new_loader_advice(names: Iterable[str]) -> dict[str, str]:
    return {name: f"make a new loader with {name}=" for name in names}


class Loader(GuardedAttributes):
    """Yields (images, labels) as NumPy arrays: N x 3 x H x W, or N x H x W x 3 with `channels_last`, and int64.

    A batch belongs to the caller for as long as the caller holds it. docs/reference/loaders.md explains each
    argument, and docs/reference/fields.md shows how `target` puts masks, boxes and other fields in the labels' place.
    With pixels="stored", images keep their file's own bands and type, as docs/guide/deep-pixels.md explains.
    """

    # A copy, which opens its own pack and reader, starts with these.
    _open_pack: Pack | None = None
    _open_reader: _native.Reader | None = None
    _rank = RankInJob()
    _count: Count | None = None  # the one record of the trainer's position, which the reader may be ahead of
    _meter: Meter | None = None
    _running: "weakref.ref[Epoch] | None" = None

    def __init__(
        self,
        pack: str | os.PathLike[str] | Pack | Sequence[str | os.PathLike[str] | Pack],
        batch_size: int = 1,
        transform: Any = None,
        *,
        shuffle: bool = False,
        order: Literal["id", "stored"] = "id",
        seed: int | None = None,
        drop_last: bool = False,
        distributed: bool | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        threads: int | None = None,
        window_bytes: int = 1 << 30,
        cache_bytes: int | None = None,
        indices: Iterable[int] | None = None,
        classes: Sequence[str] | None = None,
        weights: Literal["balanced"] | ArrayLike | None = None,
        repeats: int = 1,
        with_ids: bool = False,
        decode: bool = True,
        channels_last: bool = False,
        dtype: Any = None,
        reducing_gap: float | None = None,
        on_damage: Literal["raise", "replace"] = "raise",
        target: str | Sequence[str] | None = None,
        stack: bool = True,
        buckets: Sequence[Sequence[int]] | None = None,
        pixels: Literal["stored", "rgb"] | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_dir_bytes: int | None = None,
    ) -> None:
        if isinstance(reducing_gap, bool | np.bool_):  # True would pass for 1, the gap that costs the most quality
            raise UsageError(f"reducing_gap must be a number, not {reducing_gap!r}")
        _arguments.refuse_pandas("indices", indices, 'Use pack.ids_of(table["image"])')
        _arguments.refuse_pandas("weights", weights, 'Put them in the order of np.argsort(pack.ids_of(table["image"]))')
        balanced = isinstance(weights, str) and weights == "balanced"
        self._options: dict[str, Any] = {
            "batch_size": integer("batch_size", batch_size, 1, INT32_MAX),
            "shuffle": flag("shuffle", shuffle),
            "by_id": choice("order", order, ("id", "stored")) == "id" and buckets is None,
            "seed": self._own_seed() if seed is None else integer("seed", seed, -(2**63), UINT64_MAX) % 2**64,
            "drop_last": flag("drop_last", drop_last),
            "threads": 0 if threads is None else integer("threads", threads, 1, INT32_MAX),
            "window_bytes": integer("window_bytes", window_bytes, 1, UINT64_MAX),
            "cache_bytes": None if cache_bytes is None else integer("cache_bytes", cache_bytes, 0, UINT64_MAX),
            "indices": None if indices is None else _arguments.ids(indices),
            "classes": None if classes is None else _arguments.class_names(classes),
            "weights": None if weights is None or balanced else _arguments.weights(weights),
            "balance_classes": balanced,
            "repeats": integer("repeats", repeats, 1, INT32_MAX),
            "decode": flag("decode", decode),
            "channels_last": flag("channels_last", channels_last),
            "dtype": None if dtype is None else choice("dtype", _arguments.dtype_name(dtype), _DTYPES),
            "reducing_gap": None if reducing_gap is None else _arguments.number("reducing_gap", reducing_gap),
            "on_damage": choice("on_damage", on_damage, ("raise", "replace")),
            "stack": flag("stack", stack),
            "buckets": [] if buckets is None else _arguments.buckets(buckets),
            "pixels": _arguments.pixels(pixels),
        }
        self._ranks_at_seeding = 0
        self._has_given_seed = self._is_seeded = seed is not None
        self._transform = transform
        self._with_ids = flag("with_ids", with_ids)
        self._distributed = None if distributed is None else flag("distributed", distributed)
        self._given_rank = _checked_rank(rank, world_size, self._distributed)
        self._open_pack = open_pack(pack, cache_dir, cache_dir_bytes)
        self._pack_path = self._open_pack._source
        self._targets = None if target is None else Targets(target, self._open_pack)
        # What a new reader starts from, such as a pickled copy's.
        self._restored_state: str | None = None
        self._first_epoch = 0
        # Wrong arguments are refused now. The rank is not looked up before it is needed.
        self._check_dtype(self._reader().dtype())
        if self._given_rank:
            self._ranked_reader()

    _INSTEAD_OF_ASSIGNING: ClassVar[Mapping[str, str]] = {
        **new_loader_advice(inspect.signature(__init__).parameters.keys() - {"self"}),
        "transform": "call loader.set_transform(...)",
        "epoch": "call loader.set_epoch(...)",
    }

    @property
    def pack(self) -> Pack:
        if self._open_pack is None:
            self._open_pack = Pack(self._pack_path)
        return self._open_pack

    @property
    def batch_size(self) -> int:
        return int(self._options["batch_size"])

    @property
    def transform(self) -> Any:
        """The transform as it was last given, to the constructor or to set_transform."""
        return self.__dict__.get("transform", self._transform)

    @transform.setter
    def transform(self, value: Any) -> None:
        self.__dict__["transform"] = value  # only a user's subclass gets here, which has its own use for the name

    @property
    def classes(self) -> list[str]:
        """The class names, indexed by the labels that the batches have."""
        return self._reader().classes()

    @property
    def epoch(self) -> int:
        """The number of the epoch that is in progress or has just ended, or that was last restored or chosen."""
        return int(self._position().write(0, False)["epoch"])

    @property
    def next_epoch(self) -> int:
        """The epoch that the next iterator will read. After load_state_dict, a training loop starts from it."""
        return self._reader().next_epoch()

    @property
    def step(self) -> int:
        """How many batches of `epoch` were handed over, including those before a restored state."""
        return self._position().steps

    def __len__(self) -> int:
        """Returns the number of batches that this rank gets in a whole epoch."""
        return self._ranked_reader().size()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Starts the next epoch if the previous iterator yielded anything, unless one was chosen or restored since."""
        return Epoch(self._begin)

    def order(self) -> NDArray[np.int64]:
        """Returns the ids that the next iterator will deliver on this rank, in order."""
        return self._seeded_reader().order()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iterator's epoch. Choosing the restored epoch keeps the restored position."""
        self._reader().set_epoch(integer("epoch", epoch, 0, 2**63))
        self._count = count_from(self._reader().save_state())

    def set_transform(self, transform: Any) -> None:
        """Changes the transform between epochs, to raise the resolution for example."""
        self._reader().set_transform(to_native(transform, kinds_of(self._targets), self._options["pixels"]))
        self._transform = transform
        self._abandon_epoch()

    def state_dict(self, batches_consumed: int | None = None) -> dict[str, Any]:
        """Returns the position in the epoch, as small JSON-serialisable data that restores any rank.

        It counts the batches that were handed over, except one whose step a signal or an exception may have cut short.
        A trainer that fetches ahead, or knows better, passes how many batches it has used, counted as `step` is.
        """
        if self._options["shuffle"] and not self._is_seeded and not self._ranks_at_seeding:
            self._seeded_reader()
        count = self._position()
        if batches_consumed is None:
            return count.state()
        if (steps := integer("batches_consumed", batches_consumed, 0, UINT64_MAX)) > count.steps:
            raise UsageError(
                f"batches_consumed is {steps}, but only {count.steps} batches of epoch {self.epoch} were handed over"
            )
        return count.write(steps, count.ended and steps == count.steps)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from a state. The world size and the batch size may have changed since."""
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError, RecursionError) as error:
            raise UsageError(f"this is not a Seekless loader's state: {error}") from None
        kept = _kept_settings(state, takes_seed=not self._has_given_seed)
        if any(self._options[name] != value for name, value in kept.items()):
            read.open_reader(self.pack, **self._reader_options() | kept).load_state(text)  # it may refuse
            self._change_options(**kept)
        self._restore(text)
        self._is_seeded |= "seed" in kept
        self._abandon_epoch()

    def stats(self) -> Stats:
        """Returns the rates of the latest epoch, and a verdict on what limits them."""
        return (self._meter or Meter(self._reader())).stats()

    def close(self) -> None:
        """Frees the threads and the window now. Iterating again starts them anew, on `next_epoch`."""
        if self._open_reader is not None:
            self._open_reader.stop()
        self._abandon_epoch()

    def __repr__(self) -> str:
        """It opens no pack and looks up no rank."""
        name = type(self).__qualname__
        package = type(self).__module__.removesuffix("._loader")
        arguments = ", ".join(f"{key}={value}" for key, value in self._shown_arguments().items())
        return f"<{package}.{name} {name_of(self._pack_path)!r}: {arguments}>"

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts where this loader's next iterator would, and finds its own rank."""
        first_epoch = self._first_epoch if self._open_reader is None else self._open_reader.next_epoch()
        left_out = ("_open_pack", "_open_reader", "_rank", "_count", "_meter", "_running")
        return {name: value for name, value in vars(self).items() if name not in left_out} | {
            "_first_epoch": first_epoch
        }

    def _reader(self) -> _native.Reader:
        if self._open_reader is None:
            reader = read.open_reader(self.pack, **self._reader_options())
            if self._restored_state is not None:
                reader.load_state(self._restored_state)
            reader.set_epoch(self._first_epoch)
            self._open_reader = reader
            read.pass_on_warnings(reader, stacklevel=4)
        return self._open_reader

    def _change_options(self, **options: Any) -> None:
        """The next use opens a new reader, which starts where this one's next epoch would."""
        self._first_epoch = self._reader().next_epoch()
        self._reader().stop()
        self._options = self._options | options
        self._open_reader, self._rank = None, RankInJob()
        if options:
            self._count = self._restored_state = None

    def _ranked_reader(self) -> _native.Reader:
        """The reader, with the rank that this process has now."""
        reader = self._reader()
        self._check_dtype(reader.dtype())
        rank = find_rank(self._distributed, self._given_rank, self._options["shuffle"])
        if rank != self._rank:
            reader.set_placement(*rank)
            self._rank = rank
        return reader

    def _seeded_reader(self) -> _native.Reader:
        """With the seed that this process has now, if that is still open."""
        self._ranked_reader()
        if self._is_seed_open() and (seed := self._default_seed()) != self._options["seed"]:
            restored = self._restored_state  # one that has no seed
            self._change_options(seed=seed)
            self._restored_state = restored
        return self._ranked_reader()

    def _is_seed_open(self) -> bool:
        """Without seed= or a state's, it is open until an epoch begins, and again when the ranks join a job."""
        return not self._is_seeded and self._ranks_at_seeding != self._rank.world_size

    def _position(self) -> Count:
        if self._count is None:
            self._count = count_from(self._reader().save_state())
        return self._count

    def _restore(self, state: str) -> None:
        self._reader().load_state(state)
        self._restored_state, self._count = state, count_from(self._reader().save_state())

    def _abandon_epoch(self) -> None:
        if self._running is not None and (epoch := self._running()) is not None:
            epoch.abandon()

    def _begin(self, epoch: Epoch) -> Stages:
        self._abandon_epoch()
        reader = self._seeded_reader()
        reader.start()
        start = reader.save_state()
        write = functools.partial(state_after, json.loads(start), self._rank.world_size, self.batch_size)
        count, meter = Count(write, count_from(start).steps), Meter(reader)
        if reader.stats()["reading"] == "seeking":
            remedy = 'Pass order="stored", and match the results to the samples by id'
            meter.reasons.append(
                read.cannot_read_sequentially(self.pack, "they come in the order of their ids", remedy)
            )
            warnings.warn(meter.reasons[0], stacklevel=4)
        self._count, self._meter, self._running = count, meter, weakref.ref(epoch)
        self._ranks_at_seeding = self._rank.world_size

        def on_move() -> None:
            self._count, self._restored_state = count, None

        def on_leave() -> None:
            # The reader may have moved though the trainer has not, and the next iterator must not skip this epoch.
            if self._count is count and count.steps == count.first_step and not count.ended:
                self._restore(start)

        make = functools.partial(one_by_one, self._arrays(reader).make)
        return Stages(_reads(reader), make, iter, count, meter, on_move, on_leave)

    # The rest is for subclasses to override.

    def _own_seed(self) -> int:
        return 0

    def _default_seed(self) -> int:
        """The one that all ranks have."""
        return 0

    def _arrays(self, reader: _native.Reader) -> Arrays:
        return Arrays(reader, self._targets, self._options["decode"], self._options["stack"], self._with_ids)

    def _shown_arguments(self) -> dict[str, str]:
        """The batch size, and the other arguments that differ from their defaults."""
        given = self._options | {"with_ids": self._with_ids, "distributed": self._distributed, "target": self._targets}
        given["rank"], given["world_size"] = self._given_rank or (None, None)
        given["order"], given["seed"] = (
            "id" if given["by_id"] or given["buckets"] else "stored",
            given["seed"] if self._has_given_seed else None,
        )
        given["threads"], given["buckets"] = given["threads"] or None, given["buckets"] or None
        given["weights"] = "balanced" if given["balance_classes"] else given["weights"]
        shown = {"batch_size": str(self.batch_size)}
        for name, parameter in inspect.signature(Loader.__init__).parameters.items():
            value = given.get(name, parameter.default)
            if isinstance(value, np.ndarray | list):
                shown[name] = f"<{len(value)} values>"
            elif value != parameter.default:
                shown[name] = repr(value)
        return shown if self._transform is None else shown | {"transform": repr(self._transform)}

    def _reader_options(self) -> dict[str, Any]:
        transform = to_native(self._transform, kinds_of(self._targets), self._options["pixels"])
        return self._options | {"transform": transform, "targets": self._targets.stored if self._targets else []}

    def _check_dtype(self, name: str) -> None:
        if name == "bfloat16":
            raise UsageError("NumPy has no bfloat16; use float16, or seekless.torch.Loader")


def _reads(reader: _native.Reader) -> Generator[Read, None, None]:
    while (records := [reader.next()]) != [None]:
        yield Read(None, records.pop())  # popped, so that this frame does not keep a batch that the caller has dropped


def _kept_settings(state: Mapping[str, Any], takes_seed: bool) -> dict[str, Any]:
    """The options that a loader takes from a state: an unshuffled one keeps its order, and a shuffled one its seed."""
    settings = state.get("settings") if isinstance(state, Mapping) else None
    if not isinstance(settings, Mapping):
        return {}
    if settings.get("shuffle") is False:
        return {"by_id": settings.get("order") == "id"}
    seed = settings.get("seed")
    return {"seed": seed} if takes_seed and type(seed) is int and 0 <= seed <= UINT64_MAX else {}


def _checked_rank(rank: int | None, world_size: int | None, distributed: bool | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None:
        raise UsageError("give both rank and world_size, or neither")
    world_size = integer("world_size", world_size, 1, INT32_MAX)
    if distributed is False and world_size > 1:
        raise UsageError(f"distributed=False contradicts world_size={world_size}. Leave out one of the two")
    return integer("rank", rank, 0, world_size - 1), world_size
