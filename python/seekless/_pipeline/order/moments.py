"""Keeps a sampler that is asked ahead from changing anything too early.

As it draws, a sampler may count what it has given, or set the size that the dataset crops to. Such values are noted
after each batch is drawn, and are set again when that batch is asked for.
"""

from typing import Any, NamedTuple

from seekless._images.holders import places_in
from seekless._images.watch import are_identical
from seekless._pipeline.order.samplers import Samplers

_GONE = object()


class Moment(NamedTuple):
    # The samplers' attributes that are numbers, flags or text, by the sampler's place in the chain and the name.
    attributes: dict[tuple[int, str], object]
    settings: list[object]  # of the recorder's followers


class Recorder:
    """`followers` are the objects that would see a sampler's changes at once, such as a dataset without workers."""

    def __init__(self, samplers: Samplers, followers: list[Any]) -> None:
        self._chain, self._places = samplers.chain, places_in(followers)
        self._latest = Moment({}, [])

    def now(self) -> Moment:
        """An epoch keeps one for each batch, so what has not changed is shared."""
        latest, attributes, settings = self._latest, self._attributes(), [_value_at(*place) for place in self._places]
        self._latest = Moment(
            latest.attributes if attributes == latest.attributes else attributes,
            latest.settings if are_identical(settings, latest.settings) else settings,
        )
        return self._latest

    def change(self, before: Moment, after: Moment) -> None:
        """Sets only what differs between the two, so that the script's own changes stay."""
        if before.attributes is not after.attributes:
            for (place, name), value in after.attributes.items():
                if before.attributes.get((place, name)) != value:
                    vars(self._chain[place])[name] = value
        if before.settings is not after.settings:
            for (container, key), old, new in zip(self._places, before.settings, after.settings, strict=True):
                if new is not old and new is not _GONE and _value_at(container, key) is not _GONE:
                    container[key] = new

    def steered_since(self, moment: Moment) -> list[str]:
        """The names of the samplers' attributes that the script has changed."""
        now = self._attributes()
        return [
            f"{type(self._chain[place]).__name__}.{name}"
            for (place, name), value in moment.attributes.items()
            if name != "epoch" and now.get((place, name)) != value
        ]

    def _attributes(self) -> dict[tuple[int, str], object]:
        return {
            (place, name): value
            for place, sampler in enumerate(self._chain)
            for name, value in getattr(sampler, "__dict__", {}).items()
            if type(value) in (int, float, bool, str) and value == value
        }


def _value_at(container: Any, key: Any) -> object:
    try:
        return container[key]
    except LookupError:
        return _GONE
