"""Makes native resizes round as those of the installed Pillow do. Importing PIL alone loads none of its codecs."""

import contextlib

from seekless._native import pillow

with contextlib.suppress(ImportError):  # `seekless run` also starts in Pythons that lack it
    import PIL

    pillow.follow_version(int(PIL.__version__.partition(".")[0]))
