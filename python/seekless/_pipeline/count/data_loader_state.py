"""A DataLoader's position, as spec.md describes it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from seekless._errors import UsageError

_PLAN_VERSION = 1


@dataclass(frozen=True)
class State:
    order: str = ""  # the digest of the epoch's batches, or "" where they cannot be had again
    order_seed: int = 0
    augmentation_seed: int = 0
    sampler_epoch: int = 0
    steps: int = 0
    batches: int = 0
    ended: bool = True
    rank: int = 0  # that saved it
    origin: int = 0  # stands for the seed that its sampler's generator was given

    def as_dict(self) -> dict[str, Any]:
        return {"plan_version": _PLAN_VERSION, **asdict(self)}

    @staticmethod
    def parse(given: Any, rank: int) -> "State":
        """A state of release 0.2.0 names no rank, and is taken for this one's."""
        if isinstance(given, Mapping) and "stages" in given:
            raise UsageError(
                "this is the state of a Loader, which a DataLoader cannot go on from. Load it into a Loader"
            )
        version = given.get("plan_version") if isinstance(given, Mapping) else None
        if type(version) is int and version > _PLAN_VERSION:
            raise UsageError(
                f"the state has plan version {version}, and this release knows {_PLAN_VERSION}; upgrade Seekless"
            )
        values = {"rank": rank, "origin": 0, **given} if version == _PLAN_VERSION else {}
        for field in fields(State):
            value = values.get(field.name)
            if type(value) is not field.type or (type(value) is int and not 0 <= value < 2**63):
                raise UsageError(
                    f'this is not the state of a seekless.torch.DataLoader: it has no valid "{field.name}"'
                )
        return State(**{field.name: values[field.name] for field in fields(State)})
