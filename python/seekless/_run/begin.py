"""What happens before the script reads anything: the checks of the arguments, and the mirrors."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from seekless._errors import Error, UsageError
from seekless._run import startup
from seekless._run.listing import Listing
from seekless._run.mirror import Mirror, packs_folder
from seekless._run.settings import Settings
from seekless._run.words import quoted, say

_PROGRESS_SECONDS = 30


def check(settings: Settings, folders: Iterable[str]) -> None:
    written = {"packs": packs_folder(settings.packs), "cache": settings.cache_dir}
    for folder in folders:
        if not os.path.isdir(folder):
            raise UsageError(
                f"{quoted(folder)} is not a folder. Name the folder from which the script reads its images"
            )
        for name, path in written.items():
            if path and Path(path).resolve().is_relative_to(Path(folder).resolve()):
                raise UsageError(
                    f"the folder for the {name}, {quoted(path)}, is inside {quoted(folder)}, where Seekless writes "
                    f"nothing. Name another with {'--packs' if name == 'packs' else '--cache-dir'}"
                )
    if settings.report and (os.path.isdir(settings.report) or not os.access(Path(settings.report).parent, os.W_OK)):
        raise UsageError(f"cannot write the report to {quoted(settings.report)}. Name a file in a folder that exists")


def mirror_folders(settings: Settings, folders: Iterable[str]) -> None:
    """Adds each folder's mirrors to the settings. A folder that cannot be packed is read as before."""
    for real, name in {os.path.realpath(folder): os.path.normpath(folder) for folder in folders}.items():
        try:
            whole = Listing.of(real, _progress_of_checking(name))
            if not whole.names:
                raise Error("it holds no images")
        except Error as error:
            _tell(f"{quoted(name)} is read as before, because {error}.")
            continue
        for subfolder, listing in whole.splits().items():
            mirror = Mirror.of(packs_folder(settings.packs), os.path.join(real, subfolder))
            _mirror(settings, mirror, listing, os.path.normpath(os.path.join(name, subfolder)))


def _mirror(settings: Settings, mirror: Mirror, listing: Listing, name: str) -> None:
    stamps = listing.stamps()
    try:
        settings.mirrors[mirror.folder] = name, str(mirror.bring_up_to_date(listing, stamps, name).path)
    except (OSError, Error) as error:
        if older := mirror.usable_edition(stamps, must_be_fresh=False):
            settings.mirrors[mirror.folder] = name, str(older.path)
        what = "The new and changed files of {} are" if older else "{} is"
        _tell(f"{what.format(quoted(name))} read as before, because packing failed: {error}.")


def _tell(text: str) -> None:
    say(text)
    startup.note(text)


def _progress_of_checking(name: str) -> Callable[[int], None]:
    shown_at = time.monotonic()

    def show(images: int) -> None:
        nonlocal shown_at
        if time.monotonic() > shown_at + _PROGRESS_SECONDS:
            shown_at = time.monotonic()
            say(f"looking for changed files in {quoted(name)}: {images:,} images so far")

    return show
