"""The command `seekless run`. tools/seekless/run.cc starts it."""

import argparse
import itertools
import os
import re
import shutil
import signal
import sys
from pathlib import Path
from typing import NoReturn

from seekless._errors import UsageError
from seekless._run import begin
from seekless._run.mirror import Mirror, packs_folder
from seekless._run.report.publish import Report
from seekless._run.settings import Settings, name_run_folder, run_folder
from seekless._run.startup import REPORTER_VARIABLE, note
from seekless._run.words import quoted, say, size

_DESCRIPTION = """\
Runs a training script with no line changed, and reports what limits each of its PyTorch DataLoaders.
With --data it first packs that folder, and the script then gets the same images from the pack."""
_EXAMPLES = """\
examples:
  seekless run -- python train.py imagenet
  seekless run --data imagenet -- torchrun --nproc-per-node 8 train.py imagenet"""
_LONGEST_SHOWN_COMMAND = 8000  # it travels in an environment variable, whose size Linux limits
_WRONG_USAGE, _NOT_EXECUTABLE, _NOT_FOUND = 2, 126, 127  # the last two are a shell's


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "seekless run",
        "%(prog)s [OPTIONS] -- COMMAND...",
        _DESCRIPTION,
        _EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--data", action="append", default=[], metavar="FOLDER", help="a folder of images to mirror; may be repeated")
    add("--packs", metavar="DIR", help="where the mirrors are kept (by default ~/.cache/seekless/mirrors)")
    add("--cache-dir", metavar="DIR", help="a folder on a fast local disk that keeps what is read from the mirrors")
    add("--report", metavar="FILE", help="also write the report there, as JSON")
    add("--list", action="store_true", help="show the mirrors, with their folders and sizes")
    add("--forget", metavar="FOLDER", help="delete the mirror of this folder, or those of its splits")
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.command[:1] == ["--"]:
        del arguments.command[0]
    if arguments.list + (arguments.forget is not None) + bool(arguments.command) != 1:
        parser.error("give one of a command to run, --list and --forget")
    return arguments


def _list(packs: Path) -> None:
    mirrors = Mirror.all_in(packs)
    for mirror in mirrors:
        remark = "" if mirror.editions() else "  (unfinished)"
        remark += "" if os.path.isdir(mirror.folder) else "  (the folder is gone)"
        print(f"{size(mirror.bytes()):>8}  {quoted(mirror.folder)}{remark}")
    print(f"The mirrors are in {quoted(packs)}." if mirrors else f"There is no mirror in {quoted(packs)}.")


def _forget(packs: Path, folder: str) -> None:
    real = os.path.realpath(folder)
    mirrors = [mirror for mirror in Mirror.all_in(packs) if folder and Path(mirror.folder).is_relative_to(real)]
    if not mirrors:
        raise UsageError(f"{quoted(packs)} has no mirror of {quoted(folder)}. `seekless run --list` shows those it has")
    for mirror in mirrors:
        freed = size(mirror.bytes())
        mirror.forget()
        print(f"Deleted the mirror of {quoted(mirror.folder)}, which took {freed}.")


def _option_that_skips_hooks(command: list[str]) -> str | None:
    """Python's -I and -E make it ignore PYTHONPATH, and its -S makes it run no sitecustomize."""
    if not re.fullmatch(r"python[\d.]*t?", os.path.basename(command[0])):
        return None
    for before, word in itertools.pairwise(command):
        if found := re.match(r"-[bBdiOPqRsuvx]*([IES])", word):
            return f"-{found[1]}"
        if before not in ("-W", "-X") and not re.match(r"-[bBdiOPqRsuvx]*([WX]|$)", word):
            return None
    return None


def _become_command(arguments: argparse.Namespace) -> NoReturn:
    """The command replaces this process, so its terminal, its signals and its exit status are simply its own."""
    command = arguments.command
    shown = command if sum(len(word) + 4 for word in command) < _LONGEST_SHOWN_COMMAND else [command[0], "..."]
    cache_dir, report = (path and os.path.abspath(path) for path in (arguments.cache_dir, arguments.report))
    settings = Settings(shown, arguments.data, arguments.packs, cache_dir, report)
    begin.check(settings, settings.data)
    if not shutil.which(command[0]):
        say(
            f"{quoted(command[0])} is no command that can be run. A script needs its interpreter, as in python train.py"
        )
        sys.exit(_NOT_EXECUTABLE if os.path.exists(command[0]) else _NOT_FOUND)
    name_run_folder()
    try:
        begin.mirror_folders(settings, settings.data)
        settings.export()
        if option := _option_that_skips_hooks(command):
            note(f"Python's option {option} keeps Seekless out of it, so that process runs as before, unmeasured.")
            Report().publish("the report")
        os.environ.pop(REPORTER_VARIABLE, None)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execvp(command[0], command)
    finally:
        shutil.rmtree(run_folder(), ignore_errors=True)


def main() -> None:
    arguments = _parse()
    try:
        if arguments.list:
            _list(packs_folder(arguments.packs))
        elif arguments.forget is not None:
            _forget(packs_folder(arguments.packs), arguments.forget)
        else:
            _become_command(arguments)
    except (UsageError, OSError) as error:
        say(str(error))
        sys.exit(_WRONG_USAGE if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        say("interrupted. The same command resumes the packing")
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.raise_signal(signal.SIGINT)
