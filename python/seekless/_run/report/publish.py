"""Prints the report, and writes it as JSON."""

import contextlib
import fcntl
import json
import os
import shutil
from pathlib import Path
from typing import Any, TextIO

from seekless._run import settings as run_settings
from seekless._run.mirror import packs_folder
from seekless._run.report import advice
from seekless._run.report.forecast import Forecast
from seekless._run.report.loaders import LoaderSum, read_loaders
from seekless._run.settings import run_folder
from seekless._run.words import say


class Report:
    def __init__(self) -> None:
        self._settings = run_settings.current()
        self._loaders = [loader for loader in read_loaders(run_folder()) if loader.figures.samples]
        self._notes = sorted(path.read_text(errors="replace") for path in run_folder().glob("note-*"))
        self._packs = Path(self._settings.working_folder, packs_folder(self._settings.packs))
        self._forecasts = {loader: forecast for loader in self._loaders if (forecast := self._forecast(loader))}
        self.is_empty = not (self._loaders or self._notes)

    def _forecast(self, loader: LoaderSum) -> Forecast | None:
        with contextlib.suppress(OSError):  # the script may have removed the folder
            return Forecast(loader, self._packs) if loader.figures.sized_files else None
        return None

    def _command(self) -> str | None:
        if not any(map(advice.is_worth_packing, self._forecasts.values())):
            return None
        sizes = {tuple(loader.other_folders): forecast.bytes for loader, forecast in self._forecasts.items()}
        read = list(dict.fromkeys(folder for folders in sizes for folder in folders))
        outermost = [folder for folder in read if not any(Path(other) in Path(folder).parents for other in read)]
        packs = advice.packs_with_room(self._settings, sum(sizes.values()), outermost[0])
        return advice.command_to_paste(self._settings, outermost, packs)

    def as_data(self) -> dict[str, Any]:
        return {"loaders": [*map(self._entry, self._loaders)], "notes": self._notes, "command": self._command()}

    def _entry(self, loader: LoaderSum) -> dict[str, Any]:
        figures, forecast = loader.figures, self._forecasts.get(loader)
        return {
            "samples": figures.samples,
            "from_pack": loader.from_pack,
            "wait_share": round(loader.wait_share, 4),
            "verdict": loader.verdict,
            "sequential": figures.sequential_samples == figures.samples,
            "folders": figures.mirrored_folders
            + [advice.name_of(each, self._settings) for each in loader.other_folders],
            "native": loader.native,
            "python": figures.python,
            "reasons": advice.reasons(loader, self._settings) + self._notes,
            "expected_gain": forecast and round(forecast.gain(forecast.shares_disk), 2),
        }

    def as_text(self) -> str:
        lines = []
        # A script that builds its loader anew for each epoch gets one paragraph for it.
        alike: dict[Any, list[int]] = {}
        for number, loader in enumerate(self._loaders, 1):
            key = advice.heading(loader), loader.first.kind, loader.first.root, *loader.figures.mirrored_folders
            alike.setdefault((*key, *loader.other_folders), []).append(number)
        for numbers in alike.values():
            number = max(numbers, key=lambda each: self._loaders[each - 1].figures.samples)
            others = f" ({len(numbers) - 1} more like it)" * (len(numbers) > 1)
            lines.append(f"DataLoader {number}: {advice.heading(self._loaders[number - 1])}{others}")
            lines += [f"  {sentence}" for sentence in self._sentences(self._loaders[number - 1])]
        lines += [] if self._loaders else ["No PyTorch DataLoader was seen to give a batch."]
        lines += self._notes
        if command := self._command():
            lines += ["To get that speed, run:", f"  {command}"]
        return "\n".join(lines)

    def _sentences(self, loader: LoaderSum) -> list[str]:
        forecast = self._forecasts.get(loader)
        sentences = [
            *advice.on_speed(loader),
            *advice.on_ranks(loader, forecast, self._settings),
            *advice.on_packs(loader),
        ]
        sentences += advice.reasons(loader, self._settings)
        return sentences + ([*advice.on_packing(loader, forecast, self._settings)] if forecast else [])

    def publish(self, title: str) -> None:
        """Where each rank has a report of its own, only the first prints it."""
        if self._settings.report:
            try:
                with open(self._settings.report, "a") as file:
                    _replace_content(file, json.dumps(self.as_data(), indent=2) + "\n")
            except OSError as error:
                say(f"cannot write the report: {error}")
        if self._settings.rank in (None, "0"):
            say(f"{title}\n{self.as_text()}")


def _replace_content(file: TextIO, text: str) -> None:
    """Several ranks may name one file, and it may be a pipe or a terminal."""
    with contextlib.suppress(OSError):
        fcntl.lockf(file, fcntl.LOCK_EX)
    with contextlib.suppress(OSError):
        file.truncate(0)
    file.write(text)


def publish_once_early() -> None:
    """Of the processes that call this, the first gives the report."""
    with contextlib.suppress(FileExistsError):
        (run_folder() / "reported-early").touch(exist_ok=False)
        Report().publish("the report after the first minute")


def publish_at_exit() -> None:
    """A shell script may start one Python after another, and each then adds to the report."""
    is_whole_command = os.getpid() == run_settings.current().process
    report = Report()
    if is_whole_command or not report.is_empty:
        report.publish("the report")
    if is_whole_command:
        shutil.rmtree(run_folder())
