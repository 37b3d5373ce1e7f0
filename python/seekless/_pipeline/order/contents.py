"""Finds which stored sample each index of a dataset stands for."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from torch.utils.data import ConcatDataset, Dataset, IterableDataset, Subset, TensorDataset

from seekless._errors import UsageError
from seekless._pack import Pack
from seekless._pipeline.order import probe
from seekless.torch._dataset.image_folder import ImageFolder
from seekless.torch._dataset.recipe import Recipe

_Integers = NDArray[np.int64]
_MAX_DEPTH = 50
_TRIAL_INDICES = 8
_MOST_INDICES_TO_ASK = 1 << 26


class Snapshot(Protocol):
    """A dataset of files outside its pack, as it was when the epoch began. The decode pool opens none of them."""

    def __getitem__(self, index: int) -> Any: ...
    def are_files_unchanged(self, indices: list[int]) -> bool: ...
    def is_dataset_unchanged(self, indices: list[int]) -> bool: ...


class Folder(NamedTuple):
    """A dataset whose samples are known without running its code."""

    pack: Pack
    ids: _Integers  # for each index, or -1 where the pack does not serve it
    recipe: Recipe | str  # or why only the dataset's own code can make its samples
    target: Callable[[int, dict[str, Any]], Any]  # of an index, given the sample's stored fields
    likeness: object = None  # folders in which it is equal make their samples in the same way
    snapshot: Snapshot | None = None
    has_other_recipe: Callable[[], bool] = lambda: False  # by now, since the script has changed the transform


class Contents(NamedTuple):
    pack: Pack  # all of the dataset's packs as one
    ids: _Integers  # in `pack`, for each index, or -1 where nothing is known
    # Where the ids are certain: the folders, and for each index its folder's number and its index there.
    folders: Sequence[Folder] = ()
    rows: _Integers | None = None
    obstacle: str = ""  # why no id is known, though the dataset reads from the pack

    @property
    def may_differ_by_rank(self) -> bool:
        """Whether the ids are guessed, or depend on when each rank looked at the files."""
        return self.rows is None or any(folder.snapshot is not None for folder in self.folders)

    def stored_ids(self) -> _Integers:
        """The distinct ids that an epoch may ask for."""
        return self.pack.ids if self.obstacle else np.flatnonzero(np.bincount(self.ids[self.ids >= 0]))


def _our_folder(dataset: ImageFolder) -> Folder | None:
    def target(index: int, stored: dict[str, Any]) -> Any:
        _, value = samples[index]
        if dataset._chosen is not None:
            value = dataset._chosen.of_sample(stored, value, int(ids[index]))
        return value if dataset.target_transform is None else dataset.target_transform(value)

    if (found := dataset._ids()) is None:
        return None
    ids, samples = found, list(dataset.samples)  # a script may edit them while an iterator lives
    transform, is_joint = dataset._whole_transform()
    recipe = dataset._recipe(dataset.pack) if dataset.loader.users is None else "The dataset has a loader= of its own."
    likeness = id(transform), is_joint, dataset.target, dataset.pixels
    return Folder(
        dataset.pack, ids, recipe, target, likeness, None, lambda: dataset._recipe(dataset.pack) is not recipe
    )


FOLDERS: dict[type, Callable[[Any], Folder | None]] = {ImageFolder: _our_folder}


def as_indices(values: Any, length: int) -> _Integers | None:
    """None unless all of them are whole numbers that index a list of this length."""
    try:
        indices = np.asarray(values)
    except (TypeError, ValueError, RuntimeError):
        return None
    if indices.ndim != 1 or (
        indices.size and (indices.dtype.kind not in "iu" or not -length <= indices.min() <= indices.max() < length)
    ):
        return None
    return indices.astype(np.int64) % max(length, 1)


def find_contents(dataset: Any, as_worker: Callable[[], None] | None, trusts_guess: bool = False) -> Contents | str:
    """Or a sentence on why no pack can be read ahead for this dataset.

    `as_worker` prepares a child process that asks the dataset. `trusts_guess` asks no wrapper of a known dataset, as
    release 0.2.0 did not, whose states stand for the orders that follow from that.
    """
    name = type(dataset).__name__
    if isinstance(dataset, IterableDataset) or not length_of(dataset):
        return f"The dataset {name} has no indices, or no length."
    if type(dataset) in (TensorDataset, list, tuple, range, np.ndarray) or len(dataset) > _MOST_INDICES_TO_ASK:
        return f"The dataset {name} opens no packed file."
    try:
        structure = _Structure(dataset)
        if structure.is_certain or (trusts_guess and structure.is_whole):
            return structure.contents()
        return _asked_contents(dataset, structure, as_worker)
    except UsageError as error:
        return f"The packs of the dataset {name} cannot be read as one: {error}."


def length_of(sized: Any) -> int:
    """0 for what has none."""
    try:
        return len(sized)
    except (TypeError, NotImplementedError):
        return 0


def _is_plain(dataset: Any, kind: type) -> bool:
    """Whether it gets its samples just as `kind` does."""
    return all(
        getattr(type(dataset), name, None) is getattr(kind, name, None) for name in ("__getitem__", "__getitems__")
    )


def _places_in_parent(subset: Any) -> _Integers | None:
    # Brackets on a pandas Series go by its labels, not by place.
    places = None if hasattr(subset.indices, "iloc") else as_indices(subset.indices, length_of(subset.dataset))
    return places if places is not None and len(places) == len(subset) else None


class _Structure:
    """What Subset, ConcatDataset and the folders say. Where a script's own code stands between them, it is a guess."""

    def __init__(self, dataset: Any) -> None:
        self.is_certain = True
        self.folders: list[Folder] = []
        self._numbers: dict[int, int | None] = {}  # in `folders`, by the dataset's identity
        self._rows = np.full((len(dataset), 2), -1, np.int64)
        self._ids = np.full(len(dataset), -1, np.int64)
        everything = np.arange(len(dataset))
        self._visit(dataset, everything, everything, depth=0)

    @property
    def is_whole(self) -> bool:
        return bool(self._ids.min() >= 0)

    def contents(self) -> Contents:
        packs = list({folder.pack.fingerprint: folder.pack for folder in self.folders}.values())
        pack = packs[0] if len(packs) == 1 else Pack(packs)
        first_ids = {part.fingerprint: id for part, id in zip(pack.parts, pack.first_ids, strict=True)}
        offsets = np.array([first_ids[folder.pack.fingerprint] for folder in self.folders], np.int64)
        ids = np.where(self._ids < 0, -1, self._ids + offsets[self._rows[:, 0]])
        return Contents(pack, ids, self.folders, self._rows) if self.is_certain else Contents(pack, ids)

    def answers(self, places: _Integers) -> _Integers:
        """As the probe would give them."""
        keys = np.array([*(probe.key_of(folder.pack) for folder in self.folders), 0], np.int64)
        return np.where(self._ids[places] < 0, probe.NO_FILE, keys[self._rows[places, 0]] << 32 | self._ids[places])

    def _visit(self, dataset: Any, indices: _Integers, places: _Integers, depth: int) -> None:
        """The whole dataset's `places` are these `indices` of this part."""
        kind = next((kind for kind in (*FOLDERS, Subset, ConcatDataset) if isinstance(dataset, kind)), None)
        self.is_certain &= kind is not None and _is_plain(dataset, kind)
        if depth > _MAX_DEPTH:
            self.is_certain = False
        elif kind is Subset and (in_parent := _places_in_parent(dataset)) is not None:
            self._visit(dataset.dataset, in_parent[indices], places, depth + 1)
        elif kind is ConcatDataset and np.cumsum(list(map(len, dataset.datasets))).tolist() == dataset.cumulative_sizes:
            by_index = np.argsort(indices, kind="stable")
            shares = np.split(by_index, np.searchsorted(indices[by_index], dataset.cumulative_sizes))
            for part, start, share in zip(dataset.datasets, [0, *dataset.cumulative_sizes], shares, strict=False):
                self._visit(part, indices[share] - start, places[share], depth + 1)
        elif kind in FOLDERS and (number := self._number_of(dataset, FOLDERS[kind])) is not None:
            self._rows[places, 0], self._rows[places, 1] = number, indices
            self._ids[places] = self.folders[number].ids[indices]
        else:
            # It may wrap one other dataset, as those do that give a subset its own transform.
            self.is_certain = False
            inner = [value for value in getattr(dataset, "__dict__", {}).values() if isinstance(value, Dataset)]
            if len(inner) == 1 and length_of(inner[0]) == len(dataset):
                self._visit(inner[0], indices, places, depth + 1)

    def _number_of(self, dataset: Any, find: Callable[[Any], Folder | None]) -> int | None:
        if id(dataset) not in self._numbers:
            folder = find(dataset)
            self._numbers[id(dataset)] = None
            if folder is not None and len(folder.ids) == len(dataset):
                self._numbers[id(dataset)] = len(self.folders)
                self.folders.append(folder)
        return self._numbers[id(dataset)]


@dataclass
class _Learned:
    answers: _Integers  # for each index
    packs: dict[int, Pack] = field(default_factory=dict)
    opens_none: bool = False


_learned: dict[int, _Learned] = {}  # by the dataset's identity, for as long as that lives


def _learned_of(dataset: Any) -> _Learned:
    learned = _learned.get(id(dataset))
    if learned is None or len(learned.answers) != len(dataset):
        learned = _Learned(np.full(len(dataset), probe.UNKNOWN, np.int64))
        if hasattr(dataset, "__weakref__"):
            _learned[id(dataset)] = learned
            weakref.finalize(dataset, _learned.pop, id(dataset), None)
    return learned


def _mostly_equal(one: _Integers, other: _Integers) -> bool:
    return 4 * int(np.count_nonzero(one != other)) <= len(one)


def _asked_contents(dataset: Any, structure: _Structure, as_worker: Callable[[], None] | None) -> Contents | str:
    """Each call tries a few indices, and all are asked only if what is known does not fit those."""
    indices = np.arange(len(dataset))
    # Folds of one dataset share what is learned.
    while isinstance(dataset, Subset) and _is_plain(dataset, Subset) and (up := _places_in_parent(dataset)) is not None:
        dataset, indices = dataset.dataset, up[indices]
    name, learned = type(dataset).__name__, _learned_of(dataset)
    places = np.unique(np.linspace(0, len(indices) - 1, _TRIAL_INDICES).astype(np.int64))
    if not learned.opens_none:
        learned.packs |= {probe.key_of(folder.pack): folder.pack for folder in structure.folders}
        first, second = np.split(probe.ask(dataset, np.tile(indices[places], 2), learned.packs, as_worker), 2)
        is_known = structure.is_whole or learned.answers.max() >= 0
        learned.opens_none = max(first.max(), second.max()) < 0 and not is_known
    if learned.opens_none:
        return f"The dataset {name} opens no packed file."
    if 2 * np.count_nonzero(first != second) > len(places):
        obstacle = f"the dataset {name} opens another file each time that it is asked for an index"
        nothing = np.full(len(indices), -1, np.int64)
        return _joined(np.concatenate([first, second]), learned.packs)._replace(ids=nothing, obstacle=obstacle)
    # A dataset that keeps its samples in memory opens nothing for those that it has.
    places, first = places[first >= 0], first[first >= 0]
    if structure.folders and np.array_equal(structure.answers(places), first):
        return structure.contents()
    known = learned.answers[indices[places]]
    if not _mostly_equal(known[known != probe.UNKNOWN], first[known != probe.UNKNOWN]):
        learned.answers[:] = probe.UNKNOWN  # the dataset has changed
    if len(unknown := np.unique(indices[learned.answers[indices] == probe.UNKNOWN])):
        learned.answers[unknown] = probe.ask(dataset, unknown, learned.packs, as_worker)
    if learned.answers[indices].max() < 0:
        return f"The dataset {name} opens no packed file."
    return _joined(learned.answers[indices], learned.packs)


def _joined(answers: _Integers, packs: dict[int, Pack]) -> Contents:
    keys = [key for key in sorted(packs) if np.any(answers >> 32 == key)]
    pack = packs[keys[0]] if len(keys) == 1 else Pack([packs[key] for key in keys])
    first_ids = np.array(pack.first_ids, np.int64)[np.searchsorted(keys, answers >> 32)]
    return Contents(pack, np.where(answers < 0, -1, first_ids + (answers & 0xFFFFFFFF)))
