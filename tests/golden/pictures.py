"""The generated pictures that the golden packs hold. The fuzzers start from them too."""

import io
import struct

import numpy as np
from PIL import Image


def pictures():
    """Yields the path and the bytes of each file."""
    random = np.random.default_rng(1)

    def saved(format, size=(12, 9), mode="RGB", orientation=None, **options):
        coarse = Image.fromarray(random.integers(0, 256, (3, 3, 4), dtype=np.uint8))
        image = coarse.resize(size, Image.Resampling.BICUBIC)
        image = image if mode == "RGBA" else image.convert("RGB").convert(mode)
        if orientation:
            options["exif"] = Image.Exif()
            options["exif"][0x112] = orientation
        out = io.BytesIO()
        image.save(out, format, **options)
        return out.getvalue()

    for number in range(12):
        size = tuple(int(side) for side in random.integers(1, 70, 2))
        options = {"subsampling": number % 3, "restart_marker_blocks": number % 4, "optimize": number > 0}
        yield f"jpeg/{number:02}.jpg", saved("JPEG", size, **options)
    yield "jpeg/wide.jpg", saved("JPEG", (400, 24), optimize=True)
    yield "jpeg/odd kinds/grey.jpg", saved("JPEG", (33, 41), "L", optimize=True)
    yield "jpeg/odd kinds/cmyk.jpg", saved("JPEG", (20, 30), "CMYK", optimize=True)
    yield "jpeg/odd kinds/progressive.jpg", saved("JPEG", (40, 30), progressive=True)
    yield "jpeg/odd kinds/turned.JPEG", saved("JPEG", (22, 16), orientation=6, optimize=True)
    yield "jpeg/odd kinds/png.jpg", saved("PNG")
    yield "jpeg/truncated.jpg", saved("JPEG", (60, 60), optimize=True)[:-150]

    yield "other/alpha.png", saved("PNG", mode="RGBA", orientation=8)
    yield "other/bilevel.png", saved("PNG", mode="1")
    yield "other/lossless.webp", saved("WEBP", lossless=True, orientation=3)
    yield "other/frames.webp", saved("WEBP", lossless=True, save_all=True, append_images=[Image.new("RGB", (12, 9))])
    yield "other/palette.gif", saved("GIF", (18, 17), "P", transparency=1)
    yield "other/plain.tif", saved("TIFF", orientation=5)
    yield "other/cmyk.tif", saved("TIFF", mode="CMYK", compression="packbits")
    yield "other/bilevel.tif", saved("TIFF", mode="1", compression="group4")
    yield "other/ycbcr.tif", saved("TIFF", mode="YCbCr", compression="tiff_lzw")
    yield "other/empty.png", b""

    yield "raw/colour.bmp", saved("BMP")
    yield "raw/bilevel.bmp", saved("BMP", mode="1")
    header = "<2sI4xIIiiHHI12xI4x"
    runs = b"\3\1\0\0" + b"\0\3\0\1\1\0\0\1"
    yield "raw/runs.bmp", struct.pack(header, b"BM", 0, 62, 40, 3, 2, 1, 8, 1, 2) + random.bytes(8) + runs
    masks = struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
    yield "raw/fields.bmp", struct.pack(header, b"BM", 0, 66, 40, 4, -3, 1, 16, 3, 0) + masks + random.bytes(24)
    yield "raw/colour.ppm", saved("PPM")
    yield "raw/flat.pgm", b"P5 40 30 255\n" + bytes([200] * 1200)  # stored compressed
    yield "raw/text.pgm", b"P2 # a comment\n3 2 10\n0 1 2\n8 9 10\n"
