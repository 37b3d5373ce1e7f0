"""Runs a script's own code with stand-ins in place of some of its attributes, and puts the originals back afterwards.

The code runs on the script's own objects, not on copies, since its lambdas and bound methods refer to those.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

_CONTAINERS = (list, tuple, dict, OrderedDict)
# The search for attributes to replace goes no further than this.
_MOST_ITEMS = 100
_MOST_OBJECTS = 5000
_MAX_DEPTH = 12


class _Place(NamedTuple):
    """An item of a list or a dictionary. It is its own stand-in if what is replaced lies deeper inside it."""

    container: Any
    key: Any
    original: Any
    stand_in: Any


class Lender:
    """`replace` gives what is to stand in for a callable inside `owner`, or None."""

    def __init__(self, owner: Any, replace: Callable[[Any], Any]) -> None:
        self._owner, self._replace = owner, replace
        self._is_lent = threading.Lock()
        self._answers: dict[int, tuple[Any, Any]] = {}  # each callable and what `replace` gave for it, by its id
        self._search_owner()

    def replacements(self) -> list[Any]:
        return [stand_in for _, stand_in in self._answers.values() if stand_in is not None]

    def call(self, method: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        """A call within another call, or beside one, finds the attributes as that one has left them."""
        if not self._places or not self._is_lent.acquire(blocking=False):
            return method(*arguments, **options)
        try:
            if not self._is_as_found():
                self._search_owner()
            for container, key, original, stand_in in self._places:
                if stand_in is not original:
                    container[key] = stand_in
            return method(*arguments, **options)
        finally:
            self._put_back()
            self._is_lent.release()

    def _is_as_found(self) -> bool:
        try:
            return all(container[key] is original for container, key, original, _ in self._places)
        except LookupError:
            return False

    def _put_back(self) -> None:
        """The code may have moved a stand-in, as it does when it shuffles its steps."""
        originals = self._originals
        for container in self._containers:
            for key, item in _items_of(container):
                if id(item) in originals:
                    container[key] = originals[id(item)]

    def _search_owner(self) -> None:
        """Code that shuffles its steps causes a search in every call, so the answers of the last one are used again."""
        self._earlier_answers, self._answers = self._answers, {}
        self._places: list[_Place] = []
        self._search(self._owner, set(), depth=0)
        pairs = [*self._answers.values(), *(place[2:] for place in self._places)]
        self._originals = {id(new): old for old, new in pairs if new is not None and new is not old}
        self._containers = list({id(place.container): place.container for place in self._places}.values())

    def _search(self, value: Any, seen: set[int], depth: int) -> Any:
        """Gives the value's stand-in, or None if nothing in it is to be replaced."""
        if depth and callable(value):
            answer = self._answers.get(id(value)) or self._earlier_answers.get(id(value))
            self._answers[id(value)] = answer = answer or (value, self._replace(value))
            if answer[1] is not None:
                return answer[1]
        if (container := _enter(value, seen, depth)) is None:
            return None
        places = [_Place(container, *pair, self._search(pair[1], seen, depth + 1)) for pair in _items_of(container)]
        found = [place for place in places if place.stand_in is not None]
        if found and type(value) is tuple:
            return tuple(place.original if place.stand_in is None else place.stand_in for place in places)
        self._places += found
        return value if found else None


def places_in(owners: list[Any]) -> list[tuple[Any, Any]]:
    """The container and the key of each setting in these objects, and in the steps and datasets that they hold."""
    seen: set[int] = set()

    def search(value: Any, depth: int) -> Iterator[tuple[Any, Any]]:
        if (container := _enter(value, seen, depth)) is not None:
            for key, item in _items_of(container):
                if type(container) is not tuple:
                    yield container, key
                yield from search(item, depth + 1)

    return [place for owner in owners for place in search(owner, depth=0)]


def _enter(value: Any, seen: set[int], depth: int) -> Any:
    """The container of its items or attributes, or None if a search does not go in there."""
    is_container = type(value) in _CONTAINERS
    if id(value) in seen or len(seen) > _MOST_OBJECTS or depth > _MAX_DEPTH:
        return None
    if not (len(value) <= _MOST_ITEMS if is_container else _may_hold_steps(value, is_owner=depth == 0)):
        return None
    seen.add(id(value))
    return value if is_container else vars(value)


def _items_of(container: Any) -> Iterable[tuple[Any, Any]]:
    return list(container.items() if isinstance(container, dict) else enumerate(container))


def _may_hold_steps(value: Any, is_owner: bool) -> bool:
    """Inside the owner, only steps and datasets are searched."""
    kind = type(value)
    return (
        (is_owner or callable(value) or hasattr(kind, "__getitem__"))
        and not issubclass(kind, type | FunctionType | MethodType | ModuleType)
        and kind.__dictoffset__ != 0
    )
