"""cv2.imread reads the pack's copy of the file, from memory. cv2.imdecode would treat some files differently."""

import ctypes
import io
from collections.abc import Callable
from typing import Any

from seekless._pack import Pack
from seekless._run.hooks.fallback import or_original
from seekless._run.lookup import from_mirror

_memfd_create = ctypes.CDLL(None).memfd_create  # which the os module of Conda's Python lacks
_MFD_CLOEXEC = 1


@or_original("cv2.imread")
def imread(original: Callable[..., Any], /, filename: Any, *arguments: Any, **keywords: Any) -> Any:
    def read(pack: Pack, id: int) -> Any:
        content = pack.read(id)
        with io.FileIO(_memfd_create(b"seekless-image", _MFD_CLOEXEC), "w") as file:
            file.write(content)
            return original(f"/proc/self/fd/{file.fileno()}", *arguments, **keywords)

    return from_mirror(filename, read)
