"""The process that reads Parquet for pack-imagenet. tools/pack_imagenet/parquet.cc starts it."""

import contextlib
import os
import signal
import sys

from seekless._convert.columns import Wanted
from seekless._convert.parquet import open_parquet
from seekless._convert.stream import Stream, message
from seekless._errors import Error, UsageError
from seekless._fields import Field

_SOCKET = 0


def _flag(option: str) -> str:
    return "--field" if option == "fields" else "--" + option.replace("_", "-")


def main() -> None:
    # The command answers Ctrl-C. Once it has gone, the next write ends this process in silence.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    image_column, label_column, allow_folder, count, *rest = sys.argv[1:]
    words, paths = rest[: 3 * int(count)], rest[3 * int(count) :]
    fields = {words[at]: (Field(words[at + 1]), words[at + 2]) for at in range(0, len(words), 3)}
    with contextlib.suppress(ConnectionError), open(_SOCKET, "wb", buffering=1 << 14, closefd=False) as socket:
        try:
            if len(fields) < int(count):
                raise UsageError("two fields have one name")
            stream = Stream(open_parquet(paths, Wanted(image_column, label_column, fields, allow_folder, _flag)))
            socket.write(stream.header())
            socket.flush()
            saved = os.read(_SOCKET, 8)
            for parts in stream.chunks(int.from_bytes(saved, "little")) if saved else ():
                socket.writelines(parts)
        except Exception as error:
            cause = str(error) if isinstance(error, Error) else f"reading the Parquet files failed: {error!r}"
            socket.write(message("U" if isinstance(error, UsageError) else "X", cause))
