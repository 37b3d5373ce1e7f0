"""cv2.imread decodes the pack's copy of the file, as it would have decoded the file."""

import sys
from typing import Any

import numpy as np

from seekless._run.hooks.fallback import or_original
from seekless._run.lookup import from_mirror

_IMREAD_COLOR = 1


@or_original("cv2.imread")
def imread(filename: Any, flags: int = _IMREAD_COLOR) -> Any:
    cv2: Any = sys.modules["cv2"]
    if flags > 0 and flags & cv2.IMREAD_LOAD_GDAL:  # which reads only files
        return None
    return from_mirror(filename, lambda pack, id: cv2.imdecode(np.frombuffer(pack.read(id), np.uint8), flags))
