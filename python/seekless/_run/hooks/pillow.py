"""PIL.Image.open of a mirrored file gives the pack's image, which decodes only what is asked of it."""

import os
from typing import Any

from seekless._run.hooks.fallback import or_original
from seekless._run.lookup import from_mirror


@or_original("PIL.Image.open")
def open_image(fp: Any, mode: str = "r", formats: Any = None) -> Any:
    image: Any = from_mirror(fp, lambda pack, id: pack.open(id)) if mode == "r" and formats is None else None
    if image is not None:
        image.filename = os.fspath(fp) if isinstance(fp, str | bytes | os.PathLike) else ""
    return image
