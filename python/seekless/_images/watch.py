"""Notices when a script changes a transform: a step's size, for example, or the list of steps."""

import enum
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

from seekless.transforms._effects import LIBRARIES


class Watch:
    def __init__(self, transform: Any) -> None:
        self._containers = list(_containers(transform, set()))
        self._as_read = list(itertools.chain.from_iterable(self._containers))

    def has_changed(self) -> bool:
        return not are_identical(list(itertools.chain.from_iterable(self._containers)), self._as_read)


def are_identical(first: Any, second: Any) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _containers(value: Any, seen: set[int]) -> Iterator[Iterable[Any]]:
    """Live views of the lists and dictionaries that hold the settings of the steps that we read."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if type(value).__module__.startswith(LIBRARIES) and not isinstance(value, enum.Enum):
        value = getattr(value, "__dict__", None)
    if isinstance(value, list | tuple | dict):
        children = value.values() if isinstance(value, dict) else value
        if not isinstance(value, tuple):
            yield children
        for child in children:
            yield from _containers(child, seen)
