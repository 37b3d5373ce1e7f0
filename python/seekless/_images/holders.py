"""Runs a script's own code with other objects in place of some of its attributes, and leaves its objects as they are.

The code runs on a twin: an object of the same class, which gets a copy of the attributes before each call. So it sees
whatever the script has changed. Whatever the call assigns is copied back, so the code may keep state as usual.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from types import FunctionType, MethodType
from typing import Any

from seekless._images.watch import are_identical

_CONTAINERS = (list, tuple, dict, OrderedDict)
# The search for attributes to replace goes no further than this.
_MOST_ITEMS = 100
_MOST_OBJECTS = 5000
_MAX_DEPTH = 12

_Loan = tuple[Any, Any, Any]  # an object's own list or dictionary, the copy that was lent, and the copy as it was lent


class _Replaced:
    def __init__(self, original: Any, twin: Any) -> None:
        self.original, self.twin = original, twin

    def lend(self, _loans: list[_Loan], originals: dict[int, Any]) -> Any:
        originals[id(self.twin)] = self.original
        return self.twin

    def replacements(self) -> Iterator[Any]:
        yield self.twin


class _Holder(_Replaced):
    """An object or a container that has something to replace inside it. Only an object has a lasting twin."""

    def __init__(self, original: Any, twin: Any, parts: dict[Any, _Replaced]) -> None:
        super().__init__(original, twin)
        self._parts = parts

    def lend(self, loans: list[_Loan], originals: dict[int, Any]) -> Any:
        """Raises LookupError if the script has put something else where a part was."""
        own = self.original if self.twin is None else self.original.__dict__
        lent = list(own) if isinstance(own, tuple) else own.copy()
        for key, part in self._parts.items():
            if lent[key] is not part.original:
                raise LookupError(key)
            lent[key] = part.lend(loans, originals)
        if isinstance(own, tuple):
            lent = tuple(lent)
        else:
            loans.append((own, lent, lent.copy()))
        if self.twin is None:
            originals[id(lent)] = own
            return lent
        object.__setattr__(self.twin, "__dict__", lent)
        return super().lend(loans, originals)

    def replacements(self) -> Iterator[Any]:
        for part in self._parts.values():
            yield from part.replacements()


class Lender:
    """Lends out a twin of `owner`. `replace` gives what is to stand in for a callable inside it, or None.

    With `is_own_twin`, the owner itself gets the copy of its attributes for the length of each call.
    """

    def __init__(self, owner: Any, replace: Callable[[Any], Any], is_own_twin: bool) -> None:
        self._owner, self._replace, self._is_own_twin = owner, replace, is_own_twin
        self._is_lent = threading.Lock()
        self._asked: dict[int, _Replaced] = {}  # what `replace` gave for each callable, by its id
        self._search_owner()

    def _search_owner(self) -> None:
        """Code that shuffles its steps causes a search in every call, so the answers of the last one are used again."""
        self._asked_before, self._asked = self._asked, {}
        self._holder = self._search(self._owner, set(), depth=0)

    def replacements(self) -> list[Any]:
        return list(self._holder.replacements()) if self._holder else []

    def call(self, method: Callable[..., Any], owner: Any, /, *arguments: Any, **options: Any) -> Any:
        """method(owner, ...), on the twin. A call within another call, or beside one, runs on the owner itself."""
        if self._holder is None or owner is not self._owner or not self._is_lent.acquire(blocking=False):
            return method(owner, *arguments, **options)
        loans: list[_Loan] = []
        originals: dict[int, Any] = {}
        attributes = getattr(owner, "__dict__", None)
        try:
            try:
                twin = self._holder.lend(loans, originals)
            except LookupError:
                self._search_owner()
                twin = self._holder.lend(loans, originals) if self._holder else owner
            return method(twin, *arguments, **options)
        finally:
            if self._is_own_twin:
                object.__setattr__(owner, "__dict__", attributes)
            for loan in loans:
                _copy_back(*loan, originals)
            self._is_lent.release()

    def _search(self, value: Any, seen: set[int], depth: int) -> _Replaced | None:
        is_container = type(value) in _CONTAINERS
        if depth and callable(value):
            answer = self._asked_before.get(id(value)) or _Replaced(value, self._replace(value))
            self._asked[id(value)] = answer
            if answer.twin is not None:
                return answer
        if id(value) in seen or len(seen) > _MOST_OBJECTS or depth > _MAX_DEPTH:
            return None
        if not (len(value) <= _MOST_ITEMS if is_container else _can_have_twin(value, is_owner=depth == 0)):
            return None
        seen.add(id(value))
        own = value if is_container else vars(value)
        items = list(own.items() if isinstance(own, dict) else enumerate(own))
        parts = {key: part for key, item in items if (part := self._search(item, seen, depth + 1))}
        if parts and self._is_own_twin and depth == 0:
            return _Holder(value, value, parts)
        try:
            return _Holder(value, None if is_container else object.__new__(type(value)), parts) if parts else None
        except TypeError:  # its class is written in C
            return None


def _can_have_twin(value: Any, is_owner: bool) -> bool:
    """Inside the owner, only steps and datasets are searched. All of a twin's state must be in its dictionary."""
    kind = type(value)
    return (
        (is_owner or callable(value) or hasattr(kind, "__getitem__"))
        and not isinstance(value, type | FunctionType | MethodType)
        and kind.__dictoffset__ != 0
        and not hasattr(kind, "__del__")
        and not any(vars(base).get("__slots__") for base in kind.__mro__)
    )


def _copy_back(own: Any, lent: Any, as_lent: Any, originals: dict[int, Any]) -> None:
    if isinstance(own, list):
        if not are_identical(lent, as_lent):
            own[:] = [originals.get(id(item), item) for item in lent]
    elif not (are_identical(lent.values(), as_lent.values()) and are_identical(lent, as_lent)):
        for key in as_lent.keys() - lent.keys():
            own.pop(key, None)
        for key, item in lent.items():
            if key not in as_lent or item is not as_lent[key]:
                own[key] = originals.get(id(item), item)
