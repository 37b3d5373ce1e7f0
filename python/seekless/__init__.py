"""Seekless feeds image datasets to a trainer at the speed of the disk. For PyTorch tensors, import seekless.torch."""

from seekless import _pillow_version, transforms  # noqa: F401
from seekless._convert.convert import convert
from seekless._convert.job import ConvertResult, LeftOutError
from seekless._convert.writer import Writer
from seekless._errors import CorruptDataError, Error, IoError, UsageError
from seekless._fields import Field
from seekless._loader import Loader
from seekless._pack import Pack, Sample
from seekless._stats import Stats

__all__ = [
    "ConvertResult",
    "CorruptDataError",
    "Error",
    "Field",
    "IoError",
    "LeftOutError",
    "Loader",
    "Pack",
    "Sample",
    "Stats",
    "UsageError",
    "Writer",
    "convert",
    "transforms",
]
