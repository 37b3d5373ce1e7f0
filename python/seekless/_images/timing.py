"""Counts the seconds that this process spends in each step that is written in Python."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

_by_step: defaultdict[str, float] = defaultdict(float)
_counted = 0.0  # all seconds so far, so that a step can leave out the steps and the native work inside it


def note_native(seconds: float) -> None:
    global _counted
    _counted += seconds


def timed(name: str, step: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Calls the step, and counts its own time under `name`."""
    global _counted
    start, counted = time.perf_counter(), _counted
    result = step(*arguments, **options)
    own = max(time.perf_counter() - start - (_counted - counted), 0.0)
    _by_step[name] += own
    _counted += own
    return result


def take_step_seconds() -> dict[str, float]:
    """The seconds by step name since the last call."""
    return {name: _by_step.pop(name) for name in list(_by_step)}
