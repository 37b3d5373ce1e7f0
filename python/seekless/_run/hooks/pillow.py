"""PIL.Image.open of a mirrored file gives the pack's image, which decodes only what is asked of it."""

import functools
import os
import random
from collections.abc import Callable
from typing import Any

import PIL
from PIL import Image, ImageFilter, features

from seekless._images import deferred
from seekless._images.files import open_file, open_with_pillow
from seekless._pack import Pack
from seekless._run.hooks.fallback import or_original
from seekless._run.lookup import from_mirror
from seekless._run.measure import opened
from seekless._run.startup import note


def _results_of_operations(image: Image.Image) -> list[bytes]:
    results = [image.resize(size, number) for number in range(6) for size in ((9, 7), (31, 29), (21, 7), (9, 17))]
    results += [image.convert("L"), image.filter(ImageFilter.GaussianBlur(1.3))]
    results += [image.crop((-1, 2, 9, 8)), image.transpose(Image.Transpose.ROTATE_90)]
    return [result.tobytes() for result in results]


@functools.cache
def has_known_pixels() -> bool:
    """Whether this Pillow has the pixels of the native code. Pillow-SIMD has not, nor has a build on IJG's libjpeg."""
    try:
        noise = Image.frombytes("RGB", (23, 19), random.Random(0).randbytes(3 * 23 * 19))
        work = deferred.work_of(noise)
        assert work is not None
        if not features.check_feature("libjpeg_turbo"):
            cause = "it is not built on libjpeg-turbo"
        elif _results_of_operations(deferred.derived(noise, work)) != _results_of_operations(noise):
            cause = "its operations give other pixels than Seekless's"
        else:
            return True
    except (AttributeError, TypeError, ValueError) as error:
        cause = f"Seekless met {error!r} in it"
    note(f"Pillow {PIL.__version__} decodes and transforms the images as before, because {cause}.")
    return False


def _open(original: Callable[..., Any], pack: Pack, id: int) -> Any:
    file = pack._file(id)
    return open_file(file, original) if has_known_pixels() else open_with_pillow(file, original)


@or_original("PIL.Image.open")
def open_image(original: Callable[..., Any], /, fp: Any, mode: str = "r", formats: Any = None) -> Any:
    """Pack.open would call Image.open anew, and so run twice any patch that the script has put around this hook."""
    if mode != "r" or formats is not None:
        return None
    image: Any = from_mirror(fp, functools.partial(_open, original))
    if image is not None:
        image.filename = os.fspath(fp) if isinstance(fp, str | bytes | os.PathLike) else ""
    if isinstance(image, deferred.Deferred):
        opened.note_native_decoding()
    return image
