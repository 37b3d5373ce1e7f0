"""Makes a subclass of ours pass for the class that a script expects.

Scripts write `type(image) == Image.Image` and `"PIL" in str(type(image))`, and torchvision looks types up in tables.
"""

import copy
import copyreg
import functools
from typing import Any

_SHOWN = "_seekless_passes_for"


def _shown(kind: Any) -> Any:
    return vars(kind).get(_SHOWN, kind) if isinstance(kind, type) else kind


class Disguisable(type):
    """The metaclass of what `disguise` takes."""

    def __eq__(cls, other: object) -> bool:
        return _shown(cls) is _shown(other)

    def __hash__(cls) -> int:
        return type.__hash__(_shown(cls))


@functools.cache
def disguisable(metaclass: type) -> type:
    """The metaclass for a subclass of a script's class, which may have a metaclass of its own."""
    return Disguisable if metaclass is type else type(metaclass.__name__, (Disguisable, metaclass), {})


def disguise(kind: type, shown: type) -> None:
    """Only `is` tells the two apart from now on. A pickle of the class itself holds the one that is shown."""
    kind.__name__, kind.__qualname__, kind.__module__ = shown.__name__, shown.__qualname__, shown.__module__
    setattr(kind, _SHOWN, shown)
    copyreg.pickle(type(kind), lambda each: (copy.copy, (_shown(each),)))
