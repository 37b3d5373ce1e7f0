"""What a loader's `target` names, and how a batch's values for it are arranged."""

import json
from typing import Any

from seekless._errors import UsageError
from seekless._fields import GEOMETRIC_KINDS
from seekless._pack import Pack

_BUILT_IN = {"label": "int", "id": "int", "path": "text", "original_size": "int", "crop_top_left": "int"}


class Targets:
    """One name, whose values stand alone, or a list of names, whose values come in a dict."""

    def __init__(self, target: object, pack: Pack) -> None:
        names = [target] if isinstance(target, str) else target
        if not isinstance(names, list | tuple) or not names or not all(isinstance(name, str) for name in names):
            raise UsageError(f"target must be a field's name, or a list of them, not {target!r}")
        known = {name: field.kind for name, field in pack.fields.items()}
        known |= {name: kind for name, kind in _BUILT_IN.items() if name not in known}
        for name in names:
            if name not in known:
                if len(pack.parts) > 1:
                    pack.column(name)  # raises, and says which of the packs lacks it or differs
                raise UsageError(f"the pack has no field {name!r}. Give target= one of these: {', '.join(known)}")
            if names.count(name) > 1:
                raise UsageError(f"target names {name!r} twice")
        self.is_single = isinstance(target, str)
        self.kinds = {name: known[name] for name in names}

    def __repr__(self) -> str:
        return repr(self.as_given)

    @property
    def as_given(self) -> str | list[str]:
        return next(iter(self.kinds)) if self.is_single else list(self.kinds)

    @property
    def stored(self) -> list[str]:
        """The names for the native reader, which delivers labels and ids anyway."""
        return [name for name in self.kinds if name not in ("label", "id")]

    @property
    def has_geometry(self) -> bool:
        return any(kind in GEOMETRIC_KINDS for kind in self.kinds.values())

    def of_sample(self, stored: dict[str, Any], label: Any, id: int) -> Any:
        values = {"label": label, "id": id, **stored}
        return self.arranged({name: values[name] for name in self.kinds})

    def arranged(self, by_name: dict[str, Any]) -> Any:
        return next(iter(by_name.values())) if self.is_single else by_name


def kinds_of(targets: Targets | None) -> frozenset[str]:
    return frozenset(targets.kinds.values() if targets else ())


def parse_json(texts: list[str]) -> list[Any]:
    return [json.loads(text) for text in texts]


def by_view(items: list[Any], samples: int) -> list[list[Any]]:
    """Splits a list that holds every sample's first view, then every sample's second, and so on."""
    return [items[start : start + samples] for start in range(0, len(items), samples)]
