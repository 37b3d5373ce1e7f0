"""For the forecast, divides a sample's CPU time into the work that Seekless would do natively, and the rest."""

import sys
import time
from types import FrameType
from typing import Any

from seekless import transforms

_MOST_EVENTS = 10_000
_MOST_OTHER_EVENTS_IN_A_ROW = 300
_NATIVE_IN_PILLOW = {"open", "load", "convert", "crop", "resize", "transpose"}
_NATIVE_MODULES = ("timm.data.", "torchvision.datasets.", "torch.utils.data.")
_SERVING_PACKAGES = {"PIL", "numpy", "seekless", "torch", "torchvision", *sys.stdlib_module_names} - {"__main__"}


def _is_replaceable(frame: FrameType | None) -> bool:
    """Code that serves others, such as NumPy's, goes by who called it."""
    while frame is not None:
        module, function = str(frame.f_globals.get("__name__")), frame.f_code.co_name
        if module.startswith(_NATIVE_MODULES) or (module.startswith("PIL.") and function in _NATIVE_IN_PILLOW):
            return True
        if module.startswith("torchvision.transforms.") and function in ("forward", "__call__"):
            return type(frame.f_locals.get("self")).__name__ in transforms.__all__
        if module.partition(".")[0] not in _SERVING_PACKAGES:
            return False
        frame = frame.f_back
    return False


class CostProfile:
    """Follows the calls of this thread until `stop`."""

    def __init__(self) -> None:
        self.seconds = {True: 0.0, False: 0.0}  # by whether the work is replaceable
        self.own_seconds = 0.0
        self._is_replaceable = True
        self._events = self._other_events = 0
        self._since = time.thread_time()
        sys.setprofile(self._follow)

    def stop(self) -> None:
        if sys.getprofile() == self._follow:
            sys.setprofile(None)
        self.seconds[self._is_replaceable] += time.thread_time() - self._since

    def _follow(self, frame: FrameType, event: str, callee: Any) -> None:
        now = time.thread_time()
        self.seconds[self._is_replaceable] += now - self._since
        is_blur = event == "c_call" and callee.__name__ == "gaussian_blur"
        self._is_replaceable = is_blur or _is_replaceable(frame.f_back if event == "return" else frame)
        self._events += 1
        self._other_events = 0 if self._is_replaceable else self._other_events + 1
        # A loop in Python would be slowed many times over, so it is taken to go on as it is.
        if self._events == _MOST_EVENTS or self._other_events == _MOST_OTHER_EVENTS_IN_A_ROW:
            sys.setprofile(None)
        self._since = time.thread_time()
        self.own_seconds += self._since - now
