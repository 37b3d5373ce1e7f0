"""A folder's mirror: a pack of its images' original bytes, and the stamps that the files had when they were packed.

PACKS/NAME-DIGEST/folder               the real path of the mirrored folder
                  lock                 held by the process that packs
                  unfinished/          the edition that is being packed
                  NUMBER/pack          an edition. A running command keeps its own when a newer one is made.
                  NUMBER/stamps.npy    two rows: the stamps in rising order, and their ids, or -1 for a bad file
                  NUMBER/damaged       left by a process that could not read the pack
"""

import contextlib
import errno
import fcntl
import hashlib
import os
import shutil
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seekless._convert.convert import convert
from seekless._errors import Error, UsageError
from seekless._pack import Pack
from seekless._run.listing import Listing
from seekless._run.words import counted, quoted, say, size

# On a hard disk a file costs as much as 14 samples of a pack, so this share of files slows an epoch by a seventh.
_MOST_STALE_SHARE = 0.01
_MOST_REMOVED_SHARE = 0.2


def packs_folder(given: str | None) -> Path:
    if given is not None:
        return Path(given).expanduser().absolute()
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("SEEKLESS_CACHE") or Path(user_cache, "seekless"), "mirrors").absolute()


def _lock(descriptor: int, operation: int) -> bool:
    """False if another process is in the way. Where the file system has no locks, none ever is."""
    try:
        fcntl.flock(descriptor, operation)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


class Edition:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.pack = path / "pack"
        self.stamps = path / "stamps.npy"
        self.damage_mark = path / "damaged"

    def read_stamps(self) -> NDArray[np.int64]:
        stamps: NDArray[np.int64] = np.load(self.stamps)
        return stamps

    def keep(self) -> None:
        """Protects it from removal until this process, or the command that takes its place, has ended."""
        descriptor = os.open(self.stamps, os.O_RDONLY)
        os.set_inheritable(descriptor, True)
        _lock(descriptor, fcntl.LOCK_SH)

    def remove_unless_kept(self) -> bool:
        with open(self.stamps, "ab") as stamps:
            if not _lock(stamps.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB):
                return False
            self.stamps.unlink()
        shutil.rmtree(self.path)
        return True


class Mirror:
    def __init__(self, home: Path, folder: str) -> None:
        self._home = home
        self.folder = folder

    @classmethod
    def of(cls, packs: Path, folder: str) -> "Mirror":
        real = os.path.realpath(folder)
        digest = hashlib.sha256(os.fsencode(f"{os.getuid()}:{real}")).hexdigest()[:16]
        return cls(packs / f"{os.path.basename(real)[:40]}-{digest}", real)

    @classmethod
    def all_in(cls, packs: Path) -> "list[Mirror]":
        homes = (path.parent for path in packs.glob("*/folder") if path.is_file() and os.access(path, os.R_OK))
        found = (cls(home, os.fsdecode((home / "folder").read_bytes())) for home in homes)
        mirrors = (mirror for mirror in found if cls.of(packs, mirror.folder)._home == mirror._home)
        return sorted(mirrors, key=lambda mirror: mirror.folder)

    def bytes(self) -> int:
        return sum(path.stat().st_size for path in self._home.rglob("*") if path.is_file())

    def editions(self) -> list[Edition]:
        """The newest comes first."""
        return [Edition(path) for path in sorted(self._home.glob("[0-9]*"), reverse=True)]

    def usable_edition(self, stamps: NDArray[np.int64], must_be_fresh: bool) -> Edition | None:
        for edition in self.editions():
            with contextlib.suppress(OSError, ValueError, EOFError, Error):
                known = edition.read_stamps()[0]
                held = int(np.isin(stamps, known).sum())
                is_fresh = (
                    held >= (1 - _MOST_STALE_SHARE) * len(stamps)
                    and held >= (1 - _MOST_REMOVED_SHARE) * len(known)
                    and not edition.damage_mark.exists()
                )
                if is_fresh or not must_be_fresh:
                    Pack(edition.pack)
                    edition.keep()
                    return edition
        return None

    def bring_up_to_date(self, listing: Listing, stamps: NDArray[np.int64], name: str) -> Edition:
        """Raises OSError or Error if the folder needs packing and cannot be packed."""
        if edition := self.usable_edition(stamps, must_be_fresh=True):
            return edition
        self._home.mkdir(0o700, parents=True, exist_ok=True)  # the images may be private
        with self._turn():
            if edition := self.usable_edition(stamps, must_be_fresh=True):
                return edition
            (self._home / "folder").write_bytes(os.fsencode(self.folder))
            older_editions = self.editions()
            edition = self._pack(listing, stamps, name)
            edition.keep()
            for older in older_editions:
                with contextlib.suppress(OSError):
                    older.remove_unless_kept()
            return edition

    def forget(self) -> None:
        with self._turn():
            if not all([edition.remove_unless_kept() for edition in self.editions()]):
                raise UsageError(f"a running command uses the mirror of {quoted(self.folder)}. Let it end first")
        shutil.rmtree(self._home)

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        with open(self._home / "lock", "ab") as lock:
            if not _lock(lock.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB):
                say(f"waiting for another process, which is packing {quoted(self.folder)}")
                _lock(lock.fileno(), fcntl.LOCK_EX)
            yield

    def _pack(self, listing: Listing, stamps: NDArray[np.int64], name: str) -> Edition:
        draft = Edition(self._home / "unfinished")
        amount = f"{counted(len(stamps), 'image')} of {size(listing.sizes.sum())}"
        action = "resuming the packing of" if draft.path.exists() else "packing"
        say(f"{action} {quoted(name)} ({amount}) in {quoted(self._home)}")
        draft.path.mkdir(exist_ok=True)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # they are about labels and bad files, which stay the script's business
                convert(self.folder, draft.pack, images="*", accept_layout=True, skip_bad=True, force=True)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            shutil.rmtree(draft.path)
            free = size(shutil.disk_usage(self._home).free)
            raise Error(
                f"there is no room for its {amount} in {quoted(self._home.parent)}, whose disk has {free} free. "
                "Name another folder with --packs, or see what `seekless run --list` shows"
            ) from None
        pack = Pack(draft.pack)
        id_of = dict(zip(pack.paths, pack.ids.tolist(), strict=True))
        table = np.stack([stamps, np.fromiter((id_of.get(name, -1) for name in listing.names), np.int64)])
        # Of a file that changed meanwhile, the pack may hold either content.
        table = table[:, np.isin(stamps, Listing.of(self.folder).stamps())]
        np.save(draft.stamps, np.ascontiguousarray(table[:, np.argsort(table[0])]))
        return Edition(draft.path.rename(self._home / f"{time.time_ns():020}"))
