"""A conversion's progress: one line that is rewritten in a terminal or a notebook, and a line now and then in a log."""

import shutil
import sys
import time

_STAGES = ("Listing", "Reading (1/2)", "Writing (2/2)")
_BAR_CELLS = 20
_LOG_SECONDS = 30


class ProgressBar:
    def __init__(self, enabled: bool) -> None:
        in_notebook = "ipykernel" in sys.modules
        # A notebook paints stderr as an error.
        self._file = (sys.stdout if in_notebook else sys.stderr) if enabled else None
        self._rewrites = self._file is not None and (in_notebook or self._file.isatty())
        self._stage = -1
        self._start = self._shown_at = time.monotonic()
        self._start_bytes = 0
        self._width = 0

    def update(self, stage: int, images: int, done_bytes: int, total_bytes: int) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._start, self._start_bytes = stage, now, done_bytes
        if self._file is None or (not self._rewrites and now - self._shown_at < _LOG_SECONDS):
            return
        seconds = now - self._start
        words = [_STAGES[stage]]
        if total_bytes:
            words += [
                f"[{'#' * (_BAR_CELLS * done_bytes // total_bytes):<{_BAR_CELLS}}] {done_bytes / total_bytes:4.0%}"
            ]
        words += [f"{images:,} images"] + [f"{done_bytes / 1e6:,.0f} MB"] * (done_bytes > 0)
        if seconds > 0:
            words += [f"{images / seconds:,.0f}/s"]
        if total_bytes and done_bytes > self._start_bytes:
            left = round(seconds * (total_bytes - done_bytes) / (done_bytes - self._start_bytes))
            words += [f"{left // 60}:{left % 60:02} left"]
        line = "  ".join(words)
        if self._rewrites:
            line = line[: shutil.get_terminal_size().columns - 1]
            self._file.write(f"\r{line:<{self._width}}")
            self._width = len(line)
        else:
            self._file.write(line + "\n")
        self._file.flush()
        self._shown_at = now

    def clear(self) -> None:
        if self._file is not None and self._width:
            self._file.write(f"\r{'':<{self._width}}\r")
            self._file.flush()
            self._width = 0
