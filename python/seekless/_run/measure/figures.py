"""What is known of one DataLoader. Each process keeps its own figures in a file, and the report sums them."""

import dataclasses
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Figures:
    """All of these add up over epochs, workers and ranks. The lists hold each entry once."""

    samples: int = 0
    from_pack: int = 0
    batches: int = 0
    epochs: int = 0
    start_seconds: float = 0  # spent waiting for each epoch's first batch, and for its workers to end
    wait_seconds: float = 0  # spent waiting for the other batches
    step_seconds: float = 0  # spent in the trainer, between batches

    # The makers are the workers, or the trainer's own thread while it makes a batch. They are observed in stretches.
    observed_samples: int = 0
    observed_seconds: float = 0
    maker_seconds: float = 0  # the time of all makers together
    maker_cpu_seconds: float = 0
    maker_queued_seconds: float = 0  # spent waiting for a core
    maker_read_bytes: int = 0  # from a disk, and not from the page cache
    trainer_cpu_seconds: float = 0

    # Of the image files that the dataset's code opened.
    files: int = 0
    files_from_pack: int = 0
    files_out_of_date: int = 0  # they lie in a mirrored folder, but its pack could not give them
    decoded_natively: int = 0
    mirrored_folders: list[str] = field(default_factory=list)
    other_folders: list[str] = field(default_factory=list)  # some of those that hold the other files
    sized_files: int = 0  # a sample of the other files
    sized_bytes: int = 0
    sized_jpeg_bytes: int = 0
    replaceable_seconds: float = 0  # of a few samples: the CPU time of the work that Seekless does natively
    remaining_seconds: float = 0  # and that of the rest

    # What the pipeline says, where it serves the loader.
    sequential_samples: int = 0
    pool_samples: int = 0  # made in the decode pool
    disk_wait_seconds: float = 0  # the waits of the epochs in which the disk was the limit
    native: list[str] = field(default_factory=list)
    python: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)

    def add(self, other: "Figures") -> None:
        own = vars(self)
        for name, value in vars(other).items():
            own[name] = (
                list(dict.fromkeys(own[name] + value))[:_MOST_ENTRIES] if isinstance(value, list) else own[name] + value
            )


_MOST_ENTRIES = 2000


@dataclass
class Tally:
    first_used: float  # in seconds since 1970
    dataset: str  # the name of its class
    kind: str  # the same on every rank, for the same loader
    length: int | None  # of the dataset
    samples_per_epoch: int | None  # on this rank
    root: str | None  # if the dataset is torchvision's ImageFolder, which can run in the decode pool
    workers: int
    rank: int
    ranks: int
    cores: int  # that this rank has to itself
    figures: Figures = field(default_factory=Figures)

    def write(self, path: Path) -> None:
        draft = path.with_name(f"draft-{path.name}")
        draft.write_text(json.dumps(vars(self) | {"figures": vars(self.figures)}))
        os.replace(draft, path)

    @classmethod
    def read(cls, path: Path) -> "Tally":
        values: dict[str, Any] = json.loads(path.read_text())
        return dataclasses.replace(cls(**values), figures=Figures(**values["figures"]))
