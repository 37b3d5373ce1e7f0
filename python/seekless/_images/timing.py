"""Counts the seconds that this process spends in each step that is written in Python."""

import os
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

_by_name: defaultdict[str, float] = defaultdict(float)
_counted = 0.0  # all seconds so far, so that a step can leave out the steps and the native work inside it


class Stopwatch:
    """`seconds` is the time of one step's own code."""

    def __init__(self, name: str) -> None:
        self.name, self.seconds = name, 0.0

    def call(self, step: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        global _counted
        start, counted = time.perf_counter(), _counted
        result = step(*arguments, **options)
        own = max(time.perf_counter() - start - (_counted - counted), 0.0)
        self.seconds += own
        _by_name[self.name] += own
        _counted += own
        return result


def note_native(seconds: float) -> None:
    global _counted
    _counted += seconds


def take_step_seconds() -> dict[str, float]:
    """The seconds by step name since the last call."""
    return {name: _by_name.pop(name) for name in list(_by_name)}


os.register_at_fork(after_in_child=_by_name.clear)
