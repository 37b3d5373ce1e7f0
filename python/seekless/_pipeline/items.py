"""What passes between the stages. There is one of each for every batch."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from seekless import _native

# The end of a transform, left for the device: (byte / 255 - mean) / std, rounded to the named dtype.
Normalization = tuple[Sequence[float], Sequence[float], str]


class Read(NamedTuple):
    """From the reader, for the stage that makes batches."""

    indices: Any  # what the dataset is asked for
    records: _native.Batch | None  # None where the dataset has to read for itself
    seed: int | None = None  # of the augmentation, unless the dataset seeds each sample itself
    step: int = 0
    seeds_moves: bool = False  # whether `seed` also decides an ImageFolder's crops, and not torch's generator


class Tally(NamedTuple):
    """What the making of a batch adds to the stats."""

    samples: int = 0
    from_pack: int = 0
    own_reads: int = 0  # of records that the reader had not read ahead
    step_seconds: Mapping[str, float] = {}  # of the steps that ran in Python, by name
    seconds: float = 0.0  # of the dataset's code and the collation together


class Made(NamedTuple):
    """A batch on its way to the trainer, or the error that takes its place."""

    batch: Any = None
    tally: Tally = Tally()
    ids: Any = None  # they stay on the host, and join the batch as it is handed over
    normalizations: Sequence[Normalization] = ()  # one for each view in batch[0]
    has_views: bool = False
    error: Exception | None = None
    ends_epoch: bool = False  # whether no batch can follow the error


def one_by_one(make: Callable[[Read], Made], reads: Iterator[Read]) -> Generator[Made, None, None]:
    """A stage that makes each batch as it is asked for. Unlike a loop, it keeps none that the trainer has dropped."""
    yield from map(make, reads)
