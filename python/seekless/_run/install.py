"""seekless.torch.install"""

import copy
import os
from collections.abc import Iterable
from typing import Any

from seekless import _arguments
from seekless._errors import UsageError
from seekless._run import begin, lookup, settings, startup
from seekless._run.measure.watch import save_all
from seekless._run.report.publish import Report

_Path = str | os.PathLike[str]


class Installation:
    """The result of `install`, which can report on the DataLoaders so far."""

    def report(self) -> dict[str, Any]:
        """Prints the report so far, and returns what `seekless run --report` would write."""
        save_all()
        report = Report()
        report.publish("the report so far")
        return report.as_data()


def _path(name: str, path: Any) -> str:
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"{name} takes paths, but got {type(path).__name__}")
    return _arguments.path(path)


def install(
    data: _Path | Iterable[_Path] = (), packs: _Path | None = None, *, cache_dir: _Path | None = None
) -> Installation:
    """Does for this process, and those that it starts, what `seekless run` does for a command.

    Call it before the DataLoaders are built. Calling it again looks for changed files, and adds to the folders.
    """
    folders = [
        _path("data", folder)
        for folder in (data if isinstance(data, Iterable) and not isinstance(data, str) else [data])
    ]
    is_first = not settings.is_running()
    new = settings.Settings([], []) if is_first else copy.deepcopy(settings.current())
    new.data = list(dict.fromkeys(new.data + folders))
    new.packs = new.packs if packs is None else _path("packs", packs)
    new.cache_dir = new.cache_dir if cache_dir is None else os.path.abspath(_path("cache_dir", cache_dir))
    begin.check(new, folders)
    if is_first:
        settings.name_run_folder()
    begin.mirror_folders(new, folders)
    new.export()
    lookup.forget_places()
    startup.start()
    return Installation()
