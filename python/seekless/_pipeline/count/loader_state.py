"""A Loader's position, as spec.md describes it. The reader writes and checks a state, and this counts on from one."""

import functools
import json
from typing import Any

from seekless._arguments import UINT64_MAX
from seekless._pipeline.count.position import Count


def state_after(start: dict[str, Any], world_size: int, batch_size: int, steps: int, ended: bool) -> dict[str, Any]:
    """The state after `steps` of the epoch of `start`. Those beyond its own were taken with these two sizes."""
    rest = {"world_size": world_size, "batch_size": batch_size, "steps": UINT64_MAX}
    earlier = start["stages"]
    if earlier and earlier[-1] | {"steps": UINT64_MAX} == rest:
        earlier = earlier[:-1]
    stages = []
    for stage in (*earlier, rest):
        if taken := min(stage["steps"], steps):
            stages.append(stage | {"steps": taken})
            steps -= taken
    return start | {"settings": dict(start["settings"]), "stages": stages, "ended": ended}


def count_from(text: str) -> Count:
    """One that stands at this state."""
    state = json.loads(text)
    steps = sum(stage["steps"] for stage in state["stages"])
    return Count(functools.partial(state_after, state, 0, 0), steps, state["ended"])
