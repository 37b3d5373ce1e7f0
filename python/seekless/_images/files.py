"""Opens a pack's files as PIL images."""

# mypy: disable-error-code="metaclass"

import io
import itertools
import math
from collections.abc import Callable
from typing import Any, ClassVar

from PIL import Image, ImageFile, ImageOps, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

from seekless import _native
from seekless._images import deferred
from seekless._images.deferred import CORE, Deferred
from seekless._images.disguise import disguisable, disguise

_JPEG = JpegImagePlugin.JpegImageFile
_PILLOWS_METACLASS: type = type(ImageFile.ImageFile)  # from Pillow 13 on, files are of an abstract class
_METACLASS = disguisable(_PILLOWS_METACLASS)
_START_OF_SCAN = b"\xff\xda"


class _DeferredFile(Deferred, ImageFile.ImageFile, metaclass=_METACLASS):
    """A grey or RGB file that Pillow has opened, and whose pixels Seekless makes. Once loaded, it is of `_PLAIN`."""

    _PLAIN: ClassVar[type[ImageFile.ImageFile]]
    _rgb: _native.DeferredImage

    def _pending(self) -> _native.DeferredImage | None:
        """Whatever asks for this would have made Pillow load the file, so the image counts as loaded from now on."""
        self.tile, self.fp, self.readonly = [], None, 0
        return super()._pending()

    def _become_plain(self) -> None:
        self.__dict__.pop("_rgb", None)
        super()._become_plain()
        self.__class__ = self._PLAIN  # type: ignore[assignment]

    def __reduce_ex__(self, protocol: Any) -> Any:
        self._settle()
        return self.__reduce_ex__(protocol)

    def load(self) -> Any:
        self._settle()
        return self.load()

    def convert(self, mode: str | None = None, *rest: Any, **options: Any) -> Image.Image:
        """The decoder gives a grey file three channels anyway, so a later crop still decodes only its own part."""
        if (
            mode == "RGB"
            and not rest
            and not options
            and "transparency" not in vars(self).get("info", ())
            and self._pending()
        ):
            return deferred.derived(self, self._rgb)
        return super().convert(mode, *rest, **options)


class _DeferredJpeg(_DeferredFile, JpegImagePlugin.JpegImageFile):
    """Pillow may not have read the header yet. It does so once something asks for what that holds."""

    _PLAIN = _JPEG

    def _read_header(self) -> None:
        if (file := self.__dict__.pop("_file", None)) is not None:
            header = vars(open_with_pillow(file, _JPEG))
            del header[CORE]
            self.__dict__ = header | self.__dict__

    def __getattr__(self, name: str) -> Any:
        if name != CORE and not name.startswith("__"):
            self._read_header()
        return self.__dict__[name] if name in self.__dict__ else super().__getattr__(name)

    def _become_plain(self) -> None:
        self._read_header()
        super()._become_plain()

    def draft(self, mode: str | None, size: tuple[int, int] | None) -> Any:
        """Only Pillow's own decoder can do this."""
        if not self.tile or self.fp is None:
            return None
        self.__dict__.setdefault(CORE, None)
        self._become_plain()
        return self.draft(mode, size)


class _DeferredPng(_DeferredFile, PngImagePlugin.PngImageFile):
    _PLAIN = PngImagePlugin.PngImageFile

    def _pending(self) -> _native.DeferredImage | None:
        if self.png is not None:
            self._text, self.png = self.png.im_text, None  # as Pillow leaves them after loading
        return super()._pending()


class _DeferredWebp(_DeferredFile, WebPImagePlugin.WebPImageFile):
    _PLAIN = WebPImagePlugin.WebPImageFile

    def _pending(self) -> _native.DeferredImage | None:
        self.info.update(timestamp=0, duration=0)  # as Pillow does on loading
        return super()._pending()

    def _settle(self) -> None:
        """Pillow's first `load` decodes a WebP even if it has pixels already, so it is left to make them."""
        self.__dict__.setdefault(CORE, None)
        self._become_plain()
        self.load()


for _kind in (_DeferredJpeg, _DeferredPng, _DeferredWebp):
    disguise(_kind, _kind._PLAIN)


def open_file(file: _native.StoredFile, opener: Callable[[io.BytesIO], Any] | None = None) -> Any:
    """What Image.open, or `opener`, gives for the file, turned upright if the pack was made with --exif-rotate."""
    if file.is_tiled():
        return open_as_rgb(file).convert("L" if file.is_gray() else "RGB")
    rgb = open_as_rgb(file)
    # The header can wait, unless Pillow has to check the size, or a script has patched Image.open.
    is_patched = opener is not None and (opener.__module__ != Image.__name__ or hasattr(opener, "__wrapped__"))
    if not file.is_plain_jpeg() or is_patched or rgb.width * rgb.height > (Image.MAX_IMAGE_PIXELS or math.inf):
        opened = open_with_pillow(file, opener)
        if (kind := _deferred_kind(file, opened)) is None:
            return opened if file.orientation() == 1 else ImageOps.exif_transpose(opened)
        attributes = {name: value for name, value in vars(opened).items() if name != CORE}
        is_gray = opened.mode == "L"
    else:
        attributes = {"_file": file, "filename": file.path(), "_exclusive_fp": False}
        kind, is_gray = _DeferredJpeg, file.is_gray()
    image = rgb.convert("L") if is_gray else rgb
    if file.orientation() == 1:
        vars(image).update(attributes, _rgb=vars(rgb)["_work"])
        image.__class__ = kind
    return image


def open_as_rgb(file: _native.StoredFile) -> Image.Image:
    """The image that a dataset gives its transform. Its pixels are those that the decode pool makes of the file."""
    return deferred.original(_native.DeferredImage(file), lambda: _info_as_rgb(file))


def _deferred_kind(file: _native.StoredFile, opened: Any) -> type[_DeferredFile] | None:
    """The class that can stand for an image that Pillow has opened, if Seekless gives the same pixels and `info`."""
    kind = type(opened)
    if kind not in (_JPEG, _DeferredPng._PLAIN, _DeferredWebp._PLAIN) or vars(opened).get(CORE) is not None:
        return None
    if opened.mode not in ("L", "RGB") or opened.decoderconfig or getattr(opened, "is_animated", False):
        return None
    if kind is _JPEG:
        return _DeferredJpeg if file.is_plain_jpeg() or _has_all_scans(opened) else None
    if kind is _DeferredWebp._PLAIN:
        contents = opened.fp.getvalue()
        is_whole = int.from_bytes(contents[4:8], "little") + 8 == len(contents)
        # Only the plug-in's older decoder has a tile before loading.
        return _DeferredWebp if is_whole and not opened.tile else None
    has_8_bits = opened.tile[0][3] == opened.mode
    return _DeferredPng if has_8_bits and "transparency" not in opened.info and _ends_with_pixels(opened) else None


def _has_all_scans(jpeg: Any) -> bool:
    """libjpeg smooths a progressive file that lacks some scans, and its releases do that differently."""
    contents, finished = jpeg.fp.getvalue(), set[tuple[int, int]]()
    at = contents.rfind(_START_OF_SCAN, 0, jpeg.fp.tell())  # Pillow has read the first scan's header
    while at >= 0:
        header = contents[at + 4 : at + 2 + int.from_bytes(contents[at + 2 : at + 4], "big")]
        if len(header) > 4 and not header[-1] & 0x0F:  # the scan has the lowest bit of its coefficients
            finished.update(itertools.product(header[1:-3:2], range(header[-3], header[-2] + 1)))
        at = contents.find(_START_OF_SCAN, at + 4 + len(header))
    return bool(jpeg.info.get("progressive")) and len(finished) == 64 * jpeg.layers


def _ends_with_pixels(png: Any) -> bool:
    """Pillow adds the chunks that follow a PNG's pixels to `info` only as it decodes them."""
    contents, at = png.fp.getvalue(), png.tile[0][2] - 8
    while contents[at + 4 : at + 8] == b"IDAT":
        at += 12 + int.from_bytes(contents[at : at + 4], "big")
    return bool(contents[at + 4 : at + 8] == b"IEND")


def open_with_pillow(file: _native.StoredFile, opener: Callable[[io.BytesIO], Any] | None = None) -> Any:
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
        image = open_with_pillow(file, _JPEG if file.is_plain_jpeg() else None)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return {}  # Seekless decodes some files that Pillow refuses
    info: dict[Any, Any] = image.info
    info.pop("transparency", None)
    if file.orientation() == 1:
        return info
    # The pixels are upright already, so the orientation has to leave the EXIF data, as it does in exif_transpose.
    stand_in = Image.new("L", (1, 1))
    stand_in.info = info
    return ImageOps.exif_transpose(stand_in).info
