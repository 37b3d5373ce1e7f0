"""Tells whether the trainer's step has been interrupted, by a signal's handler or by an exception."""

import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

SENT_TO_JOBS = tuple(signal.Signals[f"SIG{name}"] for name in ("INT", "TERM", "HUP", "QUIT", "USR1", "USR2", "XCPU"))
_WATCHED = (*SENT_TO_JOBS, signal.SIGALRM)
_MARK = "_seekless_raised_by_signal"


class _WatchedHandler:
    """Stands in for a script's handler, and notes when that runs and when it raises."""

    running: object = None  # a token for each call
    latest_to_raise: object = None

    def __init__(self, handler: Callable[[int, FrameType | None], Any]) -> None:
        self.__wrapped__ = handler

    def __call__(self, number: int, frame: FrameType | None) -> Any:
        outer, _WatchedHandler.running = _WatchedHandler.running, object()
        try:
            return self.__wrapped__(number, frame)
        except BaseException as error:
            _WatchedHandler.latest_to_raise = object()
            vars(error)[_MARK] = True
            raise
        finally:
            _WatchedHandler.running = outer

    def __eq__(self, other: object) -> bool:
        return other is self or self.__wrapped__ == other

    def __hash__(self) -> int:
        return hash(self.__wrapped__)


def watch_handlers() -> None:
    """Python's own handler for Ctrl-C stays as it is, since all that it does is raise."""
    if threading.current_thread() is not threading.main_thread():
        return
    for number in _WATCHED:
        handler = signal.getsignal(number)
        if callable(handler) and handler is not signal.default_int_handler and type(handler) is not _WatchedHandler:
            signal.signal(number, _WatchedHandler(handler))


def raised_by_signal(error: BaseException) -> bool:
    """Such an error is not the fault of the batch that was being made, and must reach the trainer at once."""
    return _MARK in vars(error)


def interruptions() -> tuple[object, ...]:
    """What is being dealt with now. Whatever is new in a later answer has interrupted the code in between."""
    error = sys.exc_info()[1]
    # A framework such as Lightning stops between two steps with a kind of SystemExit of its own.
    is_orderly = isinstance(error, SystemExit) and type(error) is not SystemExit
    ended_script = getattr(sys, "last_value", None)  # for atexit, and for a notebook's next cell
    return None if is_orderly else error, ended_script, _WatchedHandler.running, _WatchedHandler.latest_to_raise
