"""The exceptions that Seekless raises."""

from typing import Any


class Error(Exception):
    """The base of all Seekless's exceptions."""

    __module__ = "seekless"


class UsageError(Error, ValueError):
    """An argument, or a combination of them, cannot work."""

    __module__ = "seekless"


class IoError(Error, OSError):
    """The operating system refused or failed a request."""

    __module__ = "seekless"

    def __init__(self, message: str, errno: int | None = None) -> None:
        super().__init__(message)
        self.errno = errno

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.errno)


class CorruptDataError(Error):
    """A pack is damaged. The shard's file name, the sample's id and its source path are None where unknown."""

    __module__ = "seekless"

    def __init__(
        self, message: str, shard: str | None = None, sample: int | None = None, path: str | None = None
    ) -> None:
        super().__init__(message)
        self.shard = shard
        self.sample = sample
        self.path = path


class NoSuchSampleError(UsageError, IndexError, KeyError):
    """An id that the pack lacks, for callers who take a pack for a sequence or for a mapping."""

    def __str__(self) -> str:
        return str(self.args[0])
