"""Tells whether the code that is running was reached through a signal: in its handler, or by an exception from one."""

import functools
import inspect
import signal
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType


def _installed_handlers() -> set[CodeType]:
    codes = set()
    for number in range(1, signal.NSIG):
        handler = signal.getsignal(number)
        while isinstance(handler, functools.partial):
            handler = handler.func
        if callable(handler):
            function = handler if inspect.isroutine(handler) else type(handler).__call__
            codes.add(getattr(function, "__code__", None))
    return {code for code in codes if code is not None}


def _handles_signal(frame: FrameType, handlers: set[CodeType]) -> bool:
    """A script may also call its handler as an ordinary function, but it then passes no frame."""
    if frame.f_code not in handlers:
        return False
    names, rest, _, values = inspect.getargvalues(frame)
    # An argument that the handler has deleted may have been the frame.
    arguments = [*(values.get(name, frame) for name in names), *(values.get(rest, [frame]) if rest else [])]
    return any(isinstance(argument, FrameType) for argument in arguments)


def _signal_errors(error: BaseException | None, handlers: set[CodeType]) -> Iterator[BaseException]:
    """Of `error` and those during whose handling it was raised, the ones that came from a signal handler."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
        if isinstance(error, KeyboardInterrupt) or any(_handles_signal(frame, handlers) for frame in frames):
            yield error
        error = error.__context__


def raised_by_signal(error: BaseException) -> bool:
    return any(found is error for found in _signal_errors(error, _installed_handlers()))


class SignalWatch:
    """Knows the signals that were being dealt with when it was made, and does not count those."""

    def __init__(self) -> None:
        self._handlers = _installed_handlers()  # kept, since a handler often begins by uninstalling itself
        self._earlier = self._interruptions(None)
        self._has_unwound = False

    def note_unwinding(self, error: BaseException) -> None:
        self._has_unwound |= bool(self._interruptions(error) - self._earlier)

    def interrupted(self) -> bool:
        return self._has_unwound or bool(self._interruptions(None) - self._earlier)

    def _interruptions(self, unwinding: BaseException | None) -> set[int]:
        """The ids of the handlers' frames and of their exceptions. The objects would keep batches alive."""
        handlers = self._handlers | _installed_handlers()
        found = {id(frame) for frame, _ in traceback.walk_stack(sys._getframe()) if _handles_signal(frame, handlers)}
        # last_value is what ended the script, for atexit, or a notebook's cell.
        for error in (unwinding, sys.exc_info()[1], getattr(sys, "last_value", None)):
            found.update(map(id, _signal_errors(error, handlers)))
        return found
