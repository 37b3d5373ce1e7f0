"""What a part is given, and how it hands back what it finds."""

import contextlib
import json
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple


class Job(NamedTuple):
    bundle: Path
    work: Path  # holds the programs, in bin
    data: Path  # for images and packs, which the parts share
    device: str
    brief: bool

    def results_file(self, part: str) -> Path:
        return self.work / f"{part}.json"

    def to_json(self) -> str:
        return json.dumps(self, default=str)

    @staticmethod
    def from_json(text: str) -> "Job":
        bundle, work, data, *rest = json.loads(text)
        return Job(Path(bundle), Path(work), Path(data), *rest)


class Skip(Exception):
    """The rest of the part cannot run on this machine, for the reason given."""


class Results:
    """Saved at every change, so that a part which is killed keeps what it had."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._found = self.load(file)

    @staticmethod
    def load(file: Path) -> dict[str, Any]:
        return json.loads(file.read_text()) if file.exists() else {"tables": {}, "skipped": [], "failed": []}

    def set(self, table: str, row: str, cells: dict[str, Any]) -> None:
        self._found["tables"].setdefault(table, {}).setdefault(row, {}).update(cells)
        self._save()

    def skip(self, reason: str) -> None:
        self._found["skipped"].append(reason)
        self._save()

    def fail(self, reason: str) -> None:
        self._found["failed"].append(reason)
        self._save()

    @contextlib.contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Records an exception as a failure, and goes on."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.fail(f"{what}: {type(error).__name__}: {str(error).strip()[:300]}")

    def _save(self) -> None:
        unfinished = self._file.with_suffix(".new")
        unfinished.write_text(json.dumps(self._found))
        unfinished.replace(self._file)
