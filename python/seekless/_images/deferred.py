"""A PIL image that notes down what is done to it, and makes its pixels natively when something looks at them."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from seekless import _native
from seekless._images import timing
from seekless._images.disguise import Disguisable, disguise
from seekless._native import pillow
from seekless._native.transforms import Interpolation, Transform, grayscale

Key = tuple[int, int, int, int]  # the seed, epoch, id and repeat that decide a native step's draws
NO_DRAWS: Key = (0, 0, 0, 0)

# The attribute in which Pillow keeps an image's pixels. A deferred image lacks it until it is first read.
CORE = "_im" if isinstance(getattr(Image.Image, "im", None), property) else "im"
_BLANK = {name: value for name, value in vars(Image.Image()).items() if name not in (CORE, "info")}
_MODE = "_mode" if "_mode" in _BLANK else "mode"
_CHANNELS = {"L": 1, "RGB": 3}
_TO_GRAY, _TO_RGB = grayscale(1), grayscale(3)
# By Pillow's numbers: its filters, and the EXIF orientation that does what each of its transpositions does.
_FILTERS = [Interpolation[name] for name in ("nearest", "lanczos", "bilinear", "bicubic", "box", "hamming")]
_TRANSPOSITIONS = [pillow.transpose(orientation) for orientation in (2, 4, 8, 3, 6, 5, 7)]
_WHOLE_NUMBERS = int | np.integer
_NUMBERS = _WHOLE_NUMBERS | float | np.floating
# Beyond these limits, Pillow does the work.
_LONGEST_SIDE = 32768
_MOST_PIXELS = 180_000_000
_MOST_HEIGHT_TO_WIDTH = 100  # how a taller image is resized depends on Pillow's version
_LARGEST_BLUR_RADIUS = 32


class Deferred(Image.Image, metaclass=Disguisable):
    """Each method that is written here gives another deferred image, unless only Pillow can do what is asked.

    Every other method reads the pixels, which makes them. From then on Pillow does everything. The class stays as it
    is, since another thread may be in one of these methods.
    """

    _work: _native.DeferredImage
    _find_info: Callable[[], dict[Any, Any]]

    def _pending(self) -> _native.DeferredImage | None:
        return None if CORE in self.__dict__ else self.__dict__.get("_work")

    def _then(self, work: _native.DeferredImage, step: Transform) -> Image.Image:
        return derived(self, work.then(step, NO_DRAWS))

    def _settle(self) -> None:
        """Makes the pixels. They may be changed in place from now on, so the pending work no longer describes them."""
        if (work := self._pending()) is not None:
            pixels = render(work, channels_last=True)
            self.__dict__.setdefault(CORE, Image.frombytes(self.mode, self.size, pixels.tobytes()).im)
        self._become_plain()

    def _become_plain(self) -> None:
        self.info = self.info
        self.__dict__.pop("_work", None)
        self.__dict__.pop("_find_info", None)

    def __getattr__(self, name: str) -> Any:
        if name == CORE:
            self._settle()
        elif name == "info" and (find_info := self.__dict__.get("_find_info")):
            self.__dict__.setdefault("info", find_info().copy())
        return object.__getattribute__(self, name)

    def __eq__(self, other: object) -> bool:
        return bool(_as_pillows(self) == _as_pillows(other))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Image.Image, (), self.__getstate__()

    @property
    def __array_interface__(self) -> dict[str, Any]:
        if (work := self._pending()) is None:
            return super().__array_interface__
        pixels = render(work, channels_last=True)
        shape = pixels.shape if self.mode == "RGB" else pixels.shape[:2]
        return {"version": 3, "shape": shape, "typestr": "|u1", "data": pixels.data.toreadonly()}

    def copy(self) -> Image.Image:
        work = self._pending()
        return super().copy() if work is None else derived(self, work)

    def convert(self, mode: str | None = None, *rest: Any, **options: Any) -> Image.Image:
        is_plain = not rest and not options and "transparency" not in self.__dict__.get("info", ())
        if not is_plain or mode not in _CHANNELS or not (work := self._pending()):
            return super().convert(mode, *rest, **options)
        return self.copy() if mode == self.mode else self._then(work, _TO_GRAY if mode == "L" else _TO_RGB)

    def crop(self, box: Any = None) -> Image.Image:
        is_box = isinstance(box, tuple | list) and len(box) == 4 and all(map(_is_position, box))
        if is_box and (work := self._pending()):
            left, top, right, bottom = map(int, map(round, box))
            if _is_within_limits(right - left, bottom - top):
                return self._then(work, pillow.crop(left, top, right, bottom))
        return super().crop(box)

    def resize(self, size: Any, resample: Any = None, box: Any = None, reducing_gap: Any = None) -> Image.Image:
        number = Image.Resampling.BICUBIC if resample is None else resample
        if (
            box is None
            and reducing_gap is None
            and _is_index(number, _FILTERS)
            and isinstance(size, tuple | list)
            and len(size) == 2
            and all(isinstance(side, _WHOLE_NUMBERS) for side in size)
            and _is_within_limits(int(size[0]), int(size[1]))
            and self.height <= _MOST_HEIGHT_TO_WIDTH * self.width
            and (work := self._pending())
        ):
            return self._then(work, pillow.resize(int(size[0]), int(size[1]), _FILTERS[number]))
        return super().resize(size, resample, box, reducing_gap)

    def transpose(self, method: Any) -> Image.Image:
        if _is_index(method, _TRANSPOSITIONS) and (work := self._pending()):
            return self._then(work, _TRANSPOSITIONS[method])
        return super().transpose(method)

    def filter(self, filter: Any) -> Image.Image:
        if type(filter) is ImageFilter.GaussianBlur and (work := self._pending()):
            radii = filter.radius if isinstance(filter.radius, tuple | list) else (filter.radius, filter.radius)
            if len(radii) == 2 and all(
                isinstance(r, _NUMBERS) and 0 <= float(r) <= _LARGEST_BLUR_RADIUS for r in radii
            ):
                return self._then(work, pillow.gaussian_blur(float(radii[0]), float(radii[1])))
        return super().filter(filter)

    def point(self, lut: Any, mode: str | None = None) -> Image.Image:
        """ImageOps solarizes, posterizes and inverts through this."""
        is_table = isinstance(lut, list) and len(lut) == 256 * _CHANNELS.get(self.mode, 0)
        if mode is None and is_table and (work := self._pending()):
            try:
                return self._then(work, pillow.point(bytes(lut)))
            except (TypeError, ValueError):  # Pillow rounds and clips such levels
                pass
        return super().point(lut, mode)


disguise(Deferred, Image.Image)


def _as_pillows(value: object) -> object:
    """Pillow takes images of different classes to be unequal."""
    if isinstance(value, Deferred):
        value._settle()
    if not isinstance(value, Deferred):  # a file has its plug-in's class by now
        return value
    image = object.__new__(Image.Image)
    image.__dict__ = value.__dict__
    return image


def _is_position(value: object) -> bool:
    return isinstance(value, _NUMBERS) and bool(-(2**28) < value < 2**28)


def _is_index(value: object, table: list[Any]) -> bool:
    return isinstance(value, int) and 0 <= value < len(table)


def _is_within_limits(width: int, height: int) -> bool:
    most = min(Image.MAX_IMAGE_PIXELS or _MOST_PIXELS, _MOST_PIXELS)
    return 0 < width <= _LONGEST_SIDE and 0 < height <= _LONGEST_SIDE and width * height <= most


def _of_work(work: _native.DeferredImage) -> Deferred:
    channels, width, height = work.shape()
    image = object.__new__(Deferred)
    image.__dict__ = {**_BLANK, _MODE: "RGB" if channels == 3 else "L", "_size": (width, height), "_work": work}
    return image


def original(work: _native.DeferredImage, find_info: Callable[[], dict[Any, Any]]) -> Image.Image:
    """An image whose `info` is looked for only if it, or an image that is made from it, needs one."""
    image = _of_work(work)
    found: list[dict[Any, Any]] = []

    def find_once() -> dict[Any, Any]:
        found[:] = found or [find_info()]
        return found[0]

    image._find_info = find_once
    return image


def derived(source: Image.Image, work: _native.DeferredImage) -> Image.Image:
    """The image that `work` gives, with a copy of the source's `info`."""
    image = _of_work(work)
    if (find_info := source.__dict__.get("_find_info")) and "info" not in source.__dict__:
        image._find_info = find_info
    else:
        image.info = source.info.copy()
    return image


def work_of(image: object) -> _native.DeferredImage | None:
    """What native steps can be added to. It is None for anything but a PIL image in RGB or L."""
    if isinstance(image, Deferred) and (work := image._pending()) is not None:
        return work
    if isinstance(image, Image.Image) and image.mode in _CHANNELS and 0 < image.width * image.height <= _MOST_PIXELS:
        pixels = image.tobytes()  # a TIFF may change its size as it loads
        return _native.DeferredImage.of_pixels(_CHANNELS[image.mode], image.width, image.height, pixels)
    return None


def render(work: _native.DeferredImage, channels_last: bool) -> NDArray[Any]:
    """C x H x W, or H x W x C. bfloat16 comes as uint16."""
    start = time.perf_counter()
    pixels: NDArray[Any] = work.render(channels_last)[0]
    timing.note_native(time.perf_counter() - start)
    return pixels
