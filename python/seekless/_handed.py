"""Brings the records that a loader has read ahead to the dataset, whatever code stands between the two.

They only save reads. A dataset that asks for another sample reads it from the pack.
"""

import threading
from typing import NamedTuple


class Handed(NamedTuple):
    record: bytes = b""  # if it is empty, it has to be read
    seed: int | None = None  # with `repeat`, it decides the native steps' draws
    repeat: int = 0
    first_id: int = 0  # of its pack, among those of the dataset


class _Current(threading.local):
    def __init__(self) -> None:
        self.samples: dict[tuple[str, int], list[Handed]] = {}


current = _Current()


def take(fingerprint: str, id: int) -> Handed:
    """Every read that a dataset makes of a single pack begins here."""
    copies = current.samples.get((fingerprint, id))
    if not copies:
        return Handed()
    handed = copies.pop(0)
    if not copies:
        copies.append(Handed(handed.record))  # a dataset that makes two views asks twice, and needs new draws
    return handed
