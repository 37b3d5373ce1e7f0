"""Parquet files as one source, read a few rows at a time."""

import contextlib
import hashlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

from seekless._convert.columns import ROWS_AT_ONCE, Columns, Wanted
from seekless._convert.pictures import RowFiles
from seekless._convert.samples import NewSample, Source
from seekless._errors import Error, IoError, UsageError

_BYTES_AT_ONCE = 2 << 20


def is_parquet(path: str) -> bool:
    return path.endswith(".parquet") and not os.path.isdir(path)


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise Error(f"reading {path} needs pyarrow. Run: pip install 'seekless[parquet]'") from None
    try:
        # pyarrow would take a URL for a path too, and go to the network.
        with open(path, "rb", buffering=0), pyarrow.OSFile(os.fsencode(path)) as file:
            yield pyarrow.parquet.ParquetFile(
                file, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
            )
    except Error:
        raise
    except (OSError, pyarrow.ArrowException) as error:
        if isinstance(error, OSError) and error.errno:
            raise IoError(f"cannot read {path}: {os.strerror(error.errno)}", error.errno) from None
        raise Error(f"{path} is damaged, or is no Parquet file: {str(error).strip()}") from None


def _cells(paths: Sequence[str], column: str) -> Iterator[Any]:
    for path in paths:
        with _opened(path) as file:
            for rows in file.iter_batches(columns=[column], use_threads=False):
                yield from rows.column(0).to_pylist()


def _samples(paths: Sequence[str], columns: Columns, wanted: Wanted, saved: int) -> Iterator[NewSample]:
    allowed = [wanted.allow_folder] if wanted.allow_folder else []
    for path in paths:
        with _opened(path) as file:
            row, files = 0, RowFiles([os.path.dirname(path), *allowed], wanted.option("allow_folder"))
            for group in range(file.num_row_groups):
                count = file.metadata.row_group(group).num_rows
                if saved >= count:
                    saved, row = saved - count, row + count
                    continue
                fitting = _BYTES_AT_ONCE * count // (file.metadata.row_group(group).total_byte_size + 1)
                for rows in file.iter_batches(min(fitting + 1, ROWS_AT_ONCE), [group], columns.used, use_threads=False):
                    skipped = min(saved, rows.num_rows)
                    yield from columns.samples(rows.slice(skipped), files, path, row + skipped)
                    saved, row = saved - skipped, row + rows.num_rows


def open_parquet(paths: Sequence[str], wanted: Wanted) -> Source:
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise UsageError("a Parquet file is given twice")
    with _opened(paths[0]) as file:
        schema = file.schema_arrow
    columns = Columns(paths[0], schema, wanted, lambda column: _cells(paths, column))
    version = hashlib.sha256(repr((columns.image, columns.label, wanted.fields)).encode())
    total = 0
    for path in paths:
        with _opened(path) as file:
            columns.require_alike(path, file.schema_arrow)
        status = os.stat(path)
        version.update(repr((os.path.basename(path), status.st_size, status.st_mtime_ns)).encode())
        total += status.st_size
    splits = sorted({os.path.basename(path).split("-")[0] for path in paths} & {"train", "validation", "val", "test"})
    return Source(
        paths[0] + " and the other sources" * (len(paths) > 1),
        lambda saved: _samples(paths, columns, wanted, saved),
        columns.fields,
        columns.classes,
        version.hexdigest(),
        total,
        columns.image,
        columns.label,
        columns.notes()
        + [f"the splits {' and '.join(splits)} go into one pack. To keep them apart, pack each by itself"]
        * (len(splits) > 1),
        columns.needs_exif_rotation,
    )
