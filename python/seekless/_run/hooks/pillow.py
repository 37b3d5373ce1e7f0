"""PIL.Image.open of a mirrored file gives the pack's image, which decodes only what is asked of it."""

import os
from collections.abc import Callable
from typing import Any

from seekless._images.deferred import Deferred
from seekless._images.files import open_file
from seekless._run.hooks.fallback import or_original
from seekless._run.lookup import from_mirror
from seekless._run.measure import opened


@or_original("PIL.Image.open")
def open_image(original: Callable[..., Any], /, fp: Any, mode: str = "r", formats: Any = None) -> Any:
    """Pack.open would call Image.open anew, and so run twice any patch that the script has put around this hook."""
    if mode != "r" or formats is not None:
        return None
    image: Any = from_mirror(fp, lambda pack, id: open_file(pack._file(id), original))
    if image is not None:
        image.filename = os.fspath(fp) if isinstance(fp, str | bytes | os.PathLike) else ""
    if isinstance(image, Deferred):
        opened.note_native_decoding()
    return image
