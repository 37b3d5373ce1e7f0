"""An image or a mask, however Python holds it, as a file's bytes or as pixels for a PNG or a TIFF."""

import functools
import os
import stat
import sys
import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seekless._errors import UsageError

# A file's bytes, or pixels that the object owns.
Picture = bytes | memoryview | NDArray[Any]

MAX_FILE_BYTES = 512 << 20
_MAX_BANDS = 256
_PIXEL_TYPES = ("uint8", "uint16", "int16", "float32")
_READABLE_FORMATS = {"JPEG", "MPO", "PNG", "WEBP", "BMP", "TIFF", "PPM", "GIF"}


class BadValueError(Exception):
    """What leaves one sample out, as a bad file does. A mistake in the program is a UsageError instead."""


def _require_within_limit(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadValueError("the file is over the limit of 512 MiB")


def read_file(path: str | os.PathLike[str]) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
            raise BadValueError(f"{os.fspath(path)} is not a regular file of up to 512 MiB")
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, PermissionError, ValueError) as error:
        raise BadValueError(f"cannot read {os.fspath(path)}: {getattr(error, 'strerror', error)}") from None


class RowFiles:
    """Reads the files that a table's rows name, as PATH or as zip://MEMBER::PATH.

    If there are `folders`, a file must lie in one of them, and a relative path starts from the first. A table may come
    from a stranger, and must not bring the user's other files into a pack. `option` is the one that adds a folder.
    """

    def __init__(self, folders: Sequence[str] = (), option: str = "") -> None:
        self._folders, self._option = [os.path.realpath(folder) for folder in folders], option
        self._open_zip = functools.lru_cache(16)(zipfile.ZipFile)

    def load(self, content: memoryview | None, path: str | None) -> bytes | memoryview:
        """A row's own bytes come before its path."""
        if content is not None:
            _require_within_limit(len(content))
            return content
        if not path:
            raise BadValueError("it has neither bytes nor a path")
        member, _, file = path.partition("::") if path.startswith("zip://") else ("", "", path)
        if "://" in (file := file.removeprefix("file://")):
            raise BadValueError("it has no bytes, only an address, and nothing is downloaded")
        try:
            if self._folders:
                file = os.path.realpath(os.path.join(self._folders[0], file))
                if not any(os.path.commonpath([folder, file]) == folder for folder in self._folders):
                    raise UsageError(
                        f"its path {path!r} leads to {file!r}, outside the Parquet file's folder. If you trust the "
                        f"Parquet file, give the folder that holds its images as {self._option}"
                    )
            if not member or not os.path.isfile(file):
                return read_file(file)
            entry = self._open_zip(file).getinfo(member.removeprefix("zip://"))
            _require_within_limit(entry.file_size)
            return self._open_zip(file).read(entry)
        except UsageError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
            raise BadValueError(f"cannot read {path}: {error}") from None


def is_a(value: object, module: str, *names: str) -> bool:
    """Whoever made such an object has imported its library, so this imports nothing."""
    return isinstance(value, tuple(getattr(sys.modules.get(module), name, ()) for name in names))


def _untouched_file(image: Any) -> bytes | None:
    """Pillow decodes lazily, so an image that still waits for that is exactly its file."""
    file = getattr(image, "fp", None)
    if file is None or getattr(file, "closed", False) or image.tell() != 0:
        return None
    # WebP has its own decoder, and no tiles. Pillow before 11 keeps the pixels in `im`.
    if not image.tile and (image.format != "WEBP" or (vars(image).get("_im") or vars(image).get("im")) is not None):
        return None
    if image.format not in _READABLE_FORMATS or image.decoderconfig:  # draft() sets that
        return None
    position = file.tell()
    file.seek(0)
    content: bytes = file.read()
    file.seek(position)
    return content


def _of_pillow(image: Any, is_mask: bool) -> Picture:
    if getattr(image, "tile", None) and getattr(image.fp, "closed", image.fp is None):
        raise UsageError(
            "the PIL image's file was closed before it was read. Give the path, or add it while it is open"
        )
    content = _untouched_file(image)
    if content is not None:
        return content
    # Readers get RGB in any case. A mask's palette is dropped, and never applied.
    kept = ("L", "LA", "RGB", "RGBA", "I", "F", *(("P", "1") if is_mask else ()))
    try:
        return _of_pixels(np.asarray(image if image.mode.split(";")[0] in kept else image.convert("RGB")), is_mask)
    except OSError as error:
        raise BadValueError(f"Pillow cannot decode it: {error}") from None


def _of_pixels(pixels: NDArray[Any], is_mask: bool) -> Picture:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[:, :, 0]
    if pixels.size == 0 or pixels.nbytes > MAX_FILE_BYTES:
        raise BadValueError(f"its shape {pixels.shape} is empty, or over the limit of 512 MiB")
    if is_mask and pixels.ndim == 2 and pixels.dtype.kind in "biu":
        if pixels.min() < 0 or int(pixels.max()) > 65535:
            raise BadValueError(f"its indices are from {pixels.min()} to {pixels.max()}, and not within 0 to 65535")
        return pixels.astype(np.uint16 if pixels.max() > 255 or pixels.dtype == np.uint16 else np.uint8, order="C")
    if pixels.dtype.name not in (("uint8",) if is_mask else _PIXEL_TYPES):
        wanted = "whole numbers" if is_mask else "uint8, uint16, int16 or float32"
        raise UsageError(f"pixels must be {wanted}, but these are {pixels.dtype}. Convert them to the type to store")
    if pixels.ndim != 2 and not (pixels.ndim == 3 and pixels.shape[2] <= (4 if is_mask else _MAX_BANDS)):
        raise UsageError(
            f"an array must be H x W or H x W x C, and a tensor C x H x W, with up to {_MAX_BANDS} bands, not "
            f"H x W x C = {pixels.shape}"
        )
    return pixels.astype(pixels.dtype.name, order="C")  # a copy, in this machine's byte order


def _check_bands_are_last(shape: tuple[int, ...]) -> None:
    if len(shape) == 3 and shape[2] > 4 and shape[0] < min(shape[1:]):
        raise UsageError(
            f"an array must be H x W or H x W x C, but one of the shape {shape} looks like C x H x W. If it is, give "
            f"np.moveaxis(array, 0, -1). If it does have {shape[2]} bands, give a tensor of C x H x W or a TIFF"
        )


def is_picture(value: object) -> bool:
    plain = isinstance(value, bytes | bytearray | memoryview | np.ndarray | str | os.PathLike)
    return plain or is_a(value, "PIL.Image", "Image") or is_a(value, "torch", "Tensor")


def to_picture(value: Any, is_mask: bool = False) -> Picture:
    """It copies whatever the caller could change afterwards."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, str | os.PathLike):
        return read_file(value)
    if is_a(value, "PIL.Image", "Image"):
        return _of_pillow(value, is_mask)
    if isinstance(value, np.ndarray):
        _check_bands_are_last(value.shape)
    if is_a(value, "torch", "Tensor"):
        value = value.detach().cpu().numpy()
        value = value.transpose(1, 2, 0) if value.ndim == 3 else value
    if not isinstance(value, np.ndarray):
        raise UsageError(
            f"an image must be a file's bytes or path, a PIL image or an array, not {type(value).__name__}"
        )
    return value.tobytes() if value.ndim == 1 and value.dtype == np.uint8 else _of_pixels(value, is_mask)


def is_wide(mask: Picture) -> bool:
    """Whether it has 16 bits, as far as pixels or a PNG's header show."""
    if isinstance(mask, np.ndarray):
        return mask.dtype == np.uint16
    return mask[:4] == b"\x89PNG" and mask[24:25] == b"\x10"
