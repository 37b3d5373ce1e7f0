"""What the launcher tells the processes of the command, through their environment."""

import contextlib
import dataclasses
import functools
import json
import os
import secrets
import shutil
import tempfile
import time
from pathlib import Path

from seekless._run.startup import FOLDER_VARIABLE

_VARIABLE = "SEEKLESS_RUN"
_PREFIX = "seekless-run-"
_ABANDONED_SECONDS = 7 * 24 * 3600


def _own_rank() -> str | None:
    variables = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")
    return next((os.environ[variable] for variable in variables if variable in os.environ), None)


@dataclasses.dataclass
class Settings:
    command: list[str]  # empty under install()
    data: list[str]  # as the user gave them
    packs: str | None = None  # likewise
    cache_dir: str | None = None
    report: str | None = None
    process: int = dataclasses.field(default_factory=os.getpid)  # the launcher's id, which the command takes over
    working_folder: str = dataclasses.field(default_factory=os.getcwd)
    # Set where each rank has a launcher of its own, as under srun, or calls install().
    rank: str | None = dataclasses.field(default_factory=_own_rank)
    # For the real path of each mirrored folder: its name for the user, and the folder of its mirror's current edition.
    mirrors: dict[str, tuple[str, str]] = dataclasses.field(default_factory=dict)

    def export(self) -> None:
        """Makes them those of this process, and of every Python process that it starts."""
        os.environ[_VARIABLE] = json.dumps(dataclasses.asdict(self))
        site, rest = str(Path(__file__).absolute().with_name("site")), os.environ.get("PYTHONPATH")
        if not rest or rest.split(os.pathsep)[0] != site:
            os.environ["PYTHONPATH"] = site + os.pathsep + rest if rest else site
        current.cache_clear()


@functools.cache
def current() -> Settings:
    return Settings(**json.loads(os.environ[_VARIABLE]))


def is_running() -> bool:
    return _VARIABLE in os.environ


def run_folder() -> Path:
    return Path(os.environ[FOLDER_VARIABLE])


def name_run_folder() -> None:
    """The first process that has something to leave in it makes it.

    A command that is killed, or is no Python process itself, leaves its folder behind for a later run to remove.
    """
    for folder in Path(tempfile.gettempdir()).glob(_PREFIX + "*"):
        with contextlib.suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and status.st_mtime < time.time() - _ABANDONED_SECONDS:
                shutil.rmtree(folder)
    os.environ[FOLDER_VARIABLE] = os.path.join(os.path.realpath(tempfile.gettempdir()), _PREFIX + secrets.token_hex(12))
