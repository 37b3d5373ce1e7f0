"""Streams a pack as batches."""

import inspect
import json
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from seekless import _arguments, _native
from seekless._arguments import INT32_MAX, UINT64_MAX, choice, flag, integer
from seekless._errors import UsageError
from seekless._handover import EpochIterator, Handover
from seekless._pack import Pack, name_of, open_pack
from seekless._rank import RankInJob, find_rank
from seekless._stats import Stats
from seekless._targets import Targets, by_view, kinds_of, parse_json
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

    A batch belongs to the caller for as long as the caller holds it. docs/reading.md explains each argument, and
    docs/targets.md how `target` puts masks, boxes, captions and other fields in the labels' place.
    """

    _handover: Handover  # see _record
    _rank = RankInJob()
    # Loaders that an earlier release pickled lack these.
    _targets: Targets | None = None
    _stack = True

    def __init__(
        self,
        pack: str | os.PathLike[str] | Pack | Sequence[str | os.PathLike[str] | Pack],
        batch_size: int = 1,
        transform: Any = None,
        *,
        shuffle: bool = False,
        seed: int = 0,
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
        cache_dir: str | os.PathLike[str] | None = None,
        cache_dir_bytes: int | None = None,
    ) -> None:
        if isinstance(reducing_gap, bool | np.bool_):  # True would pass for 1, the gap that costs the most quality
            raise UsageError(f"reducing_gap must be a number, not {reducing_gap!r}")
        _arguments.warn_if_pandas("indices", indices, 'Use pack.ids_of(table["image"])')
        _arguments.warn_if_pandas(
            "weights", weights, 'Put them in the order of np.argsort(pack.ids_of(table["image"]))'
        )
        balanced = isinstance(weights, str) and weights == "balanced"
        self._options: dict[str, Any] = {
            "batch_size": integer("batch_size", batch_size, 1, INT32_MAX),
            "shuffle": flag("shuffle", shuffle),
            "seed": integer("seed", seed, -(2**63), UINT64_MAX) % 2**64,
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
        }
        self._transform = transform
        self._with_ids = flag("with_ids", with_ids)
        self._distributed = None if distributed is None else flag("distributed", distributed)
        self._given_rank = _checked_rank(rank, world_size, self._distributed)
        self._open_pack: Pack | None = open_pack(pack, cache_dir, cache_dir_bytes)
        self._pack_path = self._open_pack._source
        self._targets = None if target is None else Targets(target, self._open_pack)
        self._stack = flag("stack", stack)
        self._open_reader: _native.Reader | None = None
        self._iterations = 0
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
        """As it was given, to the constructor or to set_transform."""
        return self.__dict__.get("transform", self._transform)

    @transform.setter
    def transform(self, value: Any) -> None:
        self.__dict__["transform"] = value  # only a user's subclass gets here, which has its own use for the name

    @property
    def classes(self) -> list[str]:
        """The class names, by delivered label."""
        return self._reader().classes()

    @property
    def epoch(self) -> int:
        """The epoch in progress, just ended, restored or chosen."""
        return self._reader().epoch()

    @property
    def next_epoch(self) -> int:
        """The epoch that the next iterator will read. After load_state_dict, a training loop starts from it."""
        return self._reader().next_epoch()

    @property
    def step(self) -> int:
        """How many batches of `epoch` were handed over, including those before a restored state."""
        return self._record().position.step

    def __len__(self) -> int:
        """The batches that this rank gets in a whole epoch."""
        return self._ranked_reader().size()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """Starts the next epoch if the previous iterator yielded anything, unless one was chosen or restored since."""
        handover = Handover()
        return EpochIterator(self._epoch(handover), handover, self._keep_unread_epoch)

    def order(self) -> NDArray[np.int64]:
        """The ids that the next iterator will deliver on this rank, in order."""
        return self._ranked_reader().order()

    def set_epoch(self, epoch: int) -> None:
        """Chooses the next iterator's epoch. Choosing the restored epoch keeps the restored position."""
        self._reader().set_epoch(integer("epoch", epoch, 0, 2**63))
        self._handover.move_to(self._reader().save_state(None))

    def set_transform(self, transform: Any) -> None:
        """Changes the transform between epochs, to raise the resolution for example."""
        self._reader().set_transform(to_native(transform, kinds_of(self._targets)))
        self._transform = transform

    def state_dict(self, batches_consumed: int | None = None) -> dict[str, Any]:
        """The position, as small JSON-serialisable data that restores any rank.

        It counts the batches that were handed over, except one whose step a signal may have cut short. A trainer that
        fetches ahead, or knows better, passes how many of this epoch's batches it has used, counted as `step` is.
        """
        if batches_consumed is None:
            text = self._record().state_to_save()
        else:
            text = self._state_after(integer("batches_consumed", batches_consumed, 0, UINT64_MAX))
        state: dict[str, Any] = json.loads(text)
        return state

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from a state. The world size and the batch size may have changed since."""
        try:
            text = json.dumps(dict(state))
        except (TypeError, ValueError, RecursionError) as error:
            raise UsageError(f"this is not a Seekless loader's state: {error}") from None
        self._restore(text)

    def stats(self) -> Stats:
        """The rates of the latest epoch, and a verdict on what limits them."""
        return self._reader().stats()

    def close(self) -> None:
        """Frees the threads and the window now. Iterating again starts them anew, on `next_epoch`."""
        if self._open_reader is not None:
            self._open_reader.stop()

    def __repr__(self) -> str:
        """It opens no pack and looks up no rank."""
        name = type(self).__qualname__
        package = type(self).__module__.removesuffix("._loader")
        arguments = ", ".join(f"{key}={value}" for key, value in self._shown_arguments().items())
        return f"<{package}.{name} {name_of(self._pack_path)!r}: {arguments}>"

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts where this loader's next iterator would, and finds its own rank."""
        first_epoch = self._first_epoch if self._open_reader is None else self._open_reader.next_epoch()
        closed = {"_open_pack": None, "_open_reader": None, "_rank": RankInJob(), "_first_epoch": first_epoch}
        return {name: value for name, value in self.__dict__.items() if name != "_handover"} | closed

    def _reader(self) -> _native.Reader:
        if self._open_reader is None:
            reader = _native.Reader(self.pack._native, **self._reader_options())
            if self._restored_state is not None:
                reader.load_state(self._restored_state)
            reader.set_epoch(self._first_epoch)
            self.__dict__.setdefault("_handover", Handover(reader.save_state(None)))
            self._open_reader = reader
            _warn(reader, stacklevel=4)
        return self._open_reader

    def _replace_reader(self) -> None:
        """The next use opens a new reader, which starts where this one's next epoch would."""
        self._first_epoch = self._reader().next_epoch()
        self._reader().stop()
        self._open_reader, self._rank = None, RankInJob()

    def _ranked_reader(self) -> _native.Reader:
        """The reader, with the rank that this process has now."""
        reader = self._reader()
        self._check_dtype(reader.dtype())
        rank = find_rank(self._distributed, self._given_rank, self._options["shuffle"])
        if rank != self._rank:
            reader.set_placement(*rank)
            self._rank = rank
        return reader

    def _record(self) -> Handover:
        """The one record of the trainer's position. The reader's own count may be ahead of it."""
        self._reader()  # a pickled copy gets its record along with its reader
        return self._handover

    def _state_after(self, steps: int) -> str:
        position = self._record().position
        if steps > position.step:
            raise UsageError(
                f"batches_consumed is {steps}, but only {position.step} batches of epoch {self.epoch} were handed over"
            )
        return position.state if steps == position.step else self._reader().save_state(steps)

    def _restore(self, state: str) -> None:
        self._reader().load_state(state)
        self._restored_state, self._handover = state, Handover(self._reader().save_state(None))

    def _keep_unread_epoch(self, failed: Handover) -> None:
        """If the reader has moved and the trainer has not, the next iterator must not skip this epoch."""
        if failed is self._handover and failed.position is failed.start and self._reader().step() > failed.start.step:
            self._restore(failed.start.state)

    def _batches(self, handover: Handover) -> Iterator[_native.Batch]:
        """One epoch. It starts at the first next(), since Lightning calls set_epoch after iter()."""
        reader = self._ranked_reader()
        self._iterations = iteration = self._iterations + 1
        reader.start()
        handover.begin(reader.save_state(None))
        self._handover = handover
        while True:
            if iteration != self._iterations:
                raise UsageError("a newer iterator has taken over this loader; make a second loader to read twice")
            batch = [reader.next()]
            self._restored_state = None
            _warn(reader, stacklevel=4)
            if batch[0] is None:
                handover.note_end(reader.save_state(None))
                return
            handover.note_fetched(reader.save_state(None))
            # Popped, so that this frame does not keep a batch that the caller has dropped.
            yield batch.pop()  # type: ignore[misc]

    def _to_tuple(self, batch: _native.Batch) -> tuple[Any, ...]:
        ids = batch.ids()
        images = self._by_view(self._wrap_views(batch), len(ids)) if self._options["decode"] else batch.files()
        if self._targets is None:
            labels = self._wrap_integers(batch.labels())
        else:
            kinds = self._targets.kinds
            labels = self._targets.arranged({name: self._target(batch, name, kind) for name, kind in kinds.items()})
        return (images, labels, self._wrap_integers(ids)) if self._with_ids else (images, labels)

    def _target(self, batch: _native.Batch, name: str, kind: str) -> Any:
        if name in ("label", "id"):
            return self._wrap_integers(batch.labels() if name == "label" else batch.ids())
        items = batch.target(name)
        if kind in ("text", "json"):
            return parse_json(items) if kind == "json" else items
        if kind == "boxes":
            dicts = [{key: self._wrap_array(array, None) for key, array in boxes.items()} for boxes in items]
            return self._one_or_all(by_view(dicts, len(batch.ids())))
        wrap = self._wrap_second_image if kind == "image" else self._wrap_array
        arrays = [wrap(array, owner) for array, owner in items]
        return self._by_view(arrays, len(batch.ids())) if kind in ("mask", "image") else arrays[0]

    def _by_view(self, arrays: list[Any], samples: int) -> Any:
        """Unless they are stacked, each of the arrays is a batch of one."""
        is_stacked = self._stack and self._options["decode"]
        return self._one_or_all(arrays if is_stacked else by_view([array[0] for array in arrays], samples))

    def _one_or_all(self, views: list[Any]) -> Any:
        return tuple(views) if self._reader().has_views() else views[0]

    # The rest is for subclasses to override.

    def _epoch(self, handover: Handover) -> Iterator[tuple[Any, ...]]:
        """One item for each of `_batches`, in order. Once it has lost one, it must yield no other."""
        return map(self._to_tuple, self._batches(handover))

    def _shown_arguments(self) -> dict[str, str]:
        """The batch size, and the other arguments that differ from their defaults."""
        given = self._options | {"with_ids": self._with_ids, "distributed": self._distributed}
        given |= {"target": self._targets, "stack": self._stack}
        given["rank"], given["world_size"] = self._given_rank or (None, None)
        given["threads"] = given["threads"] or None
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
        """`allocate(bytes)` returns (owner, address). It must not refer to the loader, or neither is ever freed."""
        allocate: Callable[[int], tuple[Any, int]] | None = None
        transform = to_native(self._transform, kinds_of(self._targets))
        native = {"transform": transform, "allocate": allocate, "defer_normalization": False}
        return {**self._options, **self._target_options(), **native}

    def _target_options(self) -> dict[str, Any]:
        return {"targets": self._targets.stored if self._targets else [], "stack": self._stack}

    def _check_dtype(self, name: str) -> None:
        if name == "bfloat16":
            raise UsageError("NumPy has no bfloat16; use float16, or seekless.torch.Loader")

    def _wrap_views(self, batch: _native.Batch) -> list[Any]:
        return batch.views()

    def _wrap_integers(self, values: NDArray[np.int64]) -> Any:
        return values

    def _wrap_array(self, array: NDArray[Any], owner: Any) -> Any:
        """`owner` is what `allocate` returned for the array's memory, or None."""
        return array

    def _wrap_second_image(self, array: NDArray[Any], owner: Any) -> Any:
        return array


def _checked_rank(rank: int | None, world_size: int | None, distributed: bool | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if rank is None or world_size is None:
        raise UsageError("give both rank and world_size, or neither")
    world_size = integer("world_size", world_size, 1, INT32_MAX)
    if distributed is False and world_size > 1:
        raise UsageError(f"distributed=False contradicts world_size={world_size}")
    return integer("rank", rank, 0, world_size - 1), world_size


def _warn(reader: _native.Reader, stacklevel: int) -> None:
    for text in reader.take_warnings():
        warnings.warn(text, RuntimeWarning, stacklevel=stacklevel)
