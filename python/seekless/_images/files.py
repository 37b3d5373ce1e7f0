"""Opens a pack's files as PIL images."""

import io
from collections.abc import Callable
from typing import Any

from PIL import Image, ImageOps, JpegImagePlugin

from seekless import _native
from seekless._images import deferred
from seekless._images.deferred import CORE, Deferred


class _DeferredJpeg(Deferred, JpegImagePlugin.JpegImageFile):
    """A JPEG whose header Pillow has read, and whose pixels the region decoder makes."""

    _PLAIN = JpegImagePlugin.JpegImageFile
    _rgb: _native.DeferredImage

    def _pending(self) -> _native.DeferredImage | None:
        """Whatever asks for this would have made Pillow load the file, so the image counts as loaded from now on."""
        if self.tile:
            self.tile, self.fp, self.readonly = [], None, 0
        return super()._pending()

    def _become_plain(self) -> None:
        self.__dict__.pop("_rgb", None)
        super()._become_plain()

    def load(self) -> Any:
        self._settle()
        return self.load()

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> Any:
        """Only Pillow's own decoder can do this."""
        if not self.tile or self.fp is None:
            return None
        self.__dict__.setdefault(CORE, None)
        self._become_plain()
        return self.draft(mode, size)

    def convert(self, mode: str | None = None, *rest: Any, **options: Any) -> Image.Image:
        """The decoder gives a grey file three channels anyway, so a later crop still decodes only its own part."""
        if mode == "RGB" and not rest and not options and "transparency" not in self.info and self._pending():
            return deferred.derived(self, self._rgb)
        return super().convert(mode, *rest, **options)


_DeferredJpeg.__name__ = "JpegImageFile"


def open_file(file: _native.StoredFile, opener: Callable[[io.BytesIO], Any] | None = None) -> Image.Image:
    """What Image.open, or `opener`, gives for the file, turned upright if the pack was made with --exif-rotate."""
    if file.is_tiled():
        return open_as_rgb(file).convert("L" if file.channels_of_tiles() == 1 else "RGB")
    image: Any = _open_with_pillow(file, opener)
    if not file.has_entry_points() or type(image) is not JpegImagePlugin.JpegImageFile or not image.tile:
        return image if file.orientation() == 1 else ImageOps.exif_transpose(image)
    if file.orientation() != 1:
        return open_as_rgb(file).convert(image.mode)
    jpeg: Any = image
    jpeg._rgb = _native.DeferredImage(file)
    jpeg._work = jpeg._rgb if image.mode == "RGB" else jpeg._rgb.then(deferred.TO_GRAY, deferred.NO_DRAWS)
    del vars(image)[CORE]
    image.__class__ = _DeferredJpeg
    return image


def open_as_rgb(file: _native.StoredFile) -> Image.Image:
    """The image that a dataset gives its transform. Its pixels are those that the decode pool makes of the file."""
    return deferred.original(_native.DeferredImage(file), lambda: _info_as_rgb(file))


def _open_with_pillow(file: _native.StoredFile, opener: Callable[[io.BytesIO], Any] | None = None) -> Any:
    contents = io.BytesIO(file.bytes())
    image: Any = (opener or Image.open)(contents)
    image.filename = file.path()
    if not hasattr(image, "load_read") and not hasattr(image, "load_seek"):
        image.load_seek = contents.seek  # otherwise Pillow would map whichever file has that name
    return image


def _info_as_rgb(file: _native.StoredFile) -> dict[Any, Any]:
    if file.is_tiled():
        return {}
    try:
        image = _open_with_pillow(file)
    except (OSError, ValueError, Image.DecompressionBombError):  # Seekless decodes some files that Pillow refuses
        return {}
    info: dict[Any, Any] = image.info
    info.pop("transparency", None)
    if file.orientation() == 1:
        return info
    # The pixels are upright already, so the orientation has to leave the EXIF data, as it does in exif_transpose.
    stand_in = Image.new("L", (1, 1))
    stand_in.info = info
    return ImageOps.exif_transpose(stand_in).info
