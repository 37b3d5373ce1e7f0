"""Notices when a script changes a transform: a step's size, for example, or the list of steps."""

import enum
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any

from seekless.transforms._effects import LIBRARIES

_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_modules")


class Watch:
    def __init__(self, transform: Any) -> None:
        self._containers = list(_containers(transform, set()))
        self._as_read = list(itertools.chain.from_iterable(self._containers))

    def has_changed(self) -> bool:
        return not are_identical(list(itertools.chain.from_iterable(self._containers)), self._as_read)


def are_identical(first: Any, second: Any) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))


def _is_empty_table(value: Any) -> bool:
    return isinstance(value, dict) and not value


def _containers(value: Any, seen: set[int]) -> Iterator[Iterable[Any]]:
    """Live views of the lists and dictionaries that hold the settings of the steps that we read."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if type(value).__module__.startswith(LIBRARIES) and not isinstance(value, enum.Enum):
        attributes = getattr(value, "__dict__", {})
        yield attributes.values()
        # Most of a torch module's attributes are empty tables that have no say in what it does to an image.
        value = tuple(item for name, item in attributes.items() if not _is_empty_table(item) or name in _HOOKS)
    if isinstance(value, list | tuple | dict):
        children = value.values() if isinstance(value, dict) else value
        if not isinstance(value, tuple):
            yield children
        for child in children:
            yield from _containers(child, seen)
