"""Every image format is packed and decoded, and compared with Pillow."""

import io
import itertools
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

import seekless

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:PIL")

WIDTH, HEIGHT = 37, 21
RANDOM = np.random.default_rng(0)
RGBA = Image.fromarray(RANDOM.integers(0, 256, (HEIGHT, WIDTH, 4), dtype=np.uint8))
RGB = RGBA.convert("RGB")
DEEP = RANDOM.integers(0, 65536, (HEIGHT, WIDTH, 4), dtype=np.uint16)


def picture(mode):
    if mode == "I;16":
        return Image.fromarray(DEEP[..., 0])
    if mode in ("I", "F"):
        return Image.fromarray(DEEP[..., 0] / 128 - 100).convert(mode)
    if mode == "CMYK":
        return Image.frombytes("CMYK", RGBA.size, RGBA.tobytes())
    return (RGBA if mode.endswith("A") else RGB).convert(mode)


def saved(image, format, **options):
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def png(samples, colour_type):
    """16-bit colour, which Pillow does not write."""

    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in samples)
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, 16, colour_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def bmp(bits, *, compression=0, masks=(), header_bytes=40, height=HEIGHT, pixels=None):
    pixels = pixels or RANDOM.bytes((WIDTH * bits + 31) // 32 * 4 * HEIGHT)
    if header_bytes == 12:
        header = struct.pack("<IHHHH", 12, WIDTH, height, 1, bits)
    else:
        header = struct.pack("<IiiHHI20x", header_bytes, WIDTH, height, 1, bits, compression)
        header = (header + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_bytes, b"\0")
    header += RANDOM.bytes((3 if header_bytes == 12 else 4) << bits) if bits <= 8 else b""
    return b"BM" + struct.pack("<I4xI", 14 + len(header) + len(pixels), 14 + len(header)) + header + pixels


def tiff(samples, photometric, *, order="<", planar=False, extra=None, bits=None):
    """Deflated strips of kinds that Pillow does not write."""
    samples = samples.astype(samples.dtype.newbyteorder(order))
    count = samples.shape[2]
    strips = [zlib.compress(plane.tobytes()) for plane in (np.moveaxis(samples, 2, 0) if planar else [samples])]
    offsets = list(itertools.accumulate(map(len, strips), initial=8))
    tags = {256: [WIDTH], 257: [HEIGHT], 258: [bits or 8 * samples.itemsize] * count, 259: [8], 262: [photometric]}
    tags |= {273: offsets[:-1], 277: [count], 278: [HEIGHT], 279: list(map(len, strips)), 284: [1 + planar]}
    tags |= {} if extra is None else {338: [extra]}
    data, directory = b"".join(strips), struct.pack(order + "H", len(tags))
    for tag, values in tags.items():
        value = struct.pack(f"{order}{len(values)}H", *values)
        if len(value) > 4:
            data, value = data + value, struct.pack(order + "I", 8 + len(data))
        directory += struct.pack(order + "HHI4s", tag, 3, len(values), value)
    magic = b"II*\0" if order == "<" else b"MM\0*"
    return magic + struct.pack(order + "I", 8 + len(data)) + data + directory + bytes(4)


def pnm(kind, largest):
    samples = DEEP[..., : 3 if kind in (3, 6) else 1].astype(int) % (largest + 1)
    header = f"P{kind} # a comment\n{WIDTH}\t{HEIGHT}\r\n" + ("" if kind == 1 else f"{largest}\n")
    if kind <= 3:
        return (header + ("" if kind == 1 else " ").join(map(str, samples.flat))).encode()
    return header.encode() + samples.astype(">u2" if largest > 255 else "u1").tobytes()


def gif_inside_its_screen(**options):
    data = bytearray(saved(picture("P"), "GIF", **options))
    struct.pack_into("<HH", data, 6, WIDTH + 9, HEIGHT + 2)
    struct.pack_into("<HH", data, data.index(struct.pack("<B4xHH", 0x2C, WIDTH, HEIGHT)) + 1, 4, 5)
    return bytes(data)


def variants():
    for format, modes in {
        "JPEG": "L RGB CMYK",
        "PNG": "1 L LA P RGB RGBA I;16",
        "BMP": "1 L P RGB RGBA",
        "PPM": "1 L RGB I;16",
        "GIF": "1 L P RGBA",
        "WEBP": "RGB RGBA",
        "TIFF": "1 L LA P PA RGB RGBA CMYK I;16 I F",
    }.items():
        for mode in modes.split():
            yield f"{mode}.{format}", saved(picture(mode), format)
    for compression in ["tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg"]:
        for mode in ["L", "RGB", "CMYK", "YCbCr"]:
            yield f"{mode}-{compression}.tif", saved(picture(mode), "TIFF", compression=compression, strip_size=900)
    yield "fax.tif", saved(picture("1"), "TIFF", compression="group4")
    yield "big.tif", saved(RGB, "TIFF", big_tiff=True)
    yield "planar.tif", tiff(np.asarray(RGB), 2, planar=True)
    yield "premultiplied.tif", tiff(np.asarray(RGBA), 2, extra=1)
    yield "white-is-zero.tif", tiff(np.asarray(RGB)[..., :1], 0)
    yield "4-bit.tif", tiff(np.asarray(RGB)[:, : (WIDTH + 1) // 2, :1], 1, bits=4)
    yield "16-bit-rgb.tif", tiff(DEEP[..., :3], 2, order=">")
    yield "16-bit-cmyk.tif", tiff(DEEP, 5)
    for colour_type, channels in {2: 3, 4: 2, 6: 4}.items():
        yield f"16-bit-{channels}.png", png(DEEP[..., :channels], colour_type)
    yield "2-bit.png", saved(RGB.quantize(4), "PNG", bits=2, transparency=1)
    yield "lossless.webp", saved(RGBA, "WEBP", lossless=True, exact=True)
    for format in ["PNG", "GIF", "WEBP", "TIFF"]:
        yield f"frames.{format}", saved(RGBA, format, save_all=True, append_images=[RGBA.rotate(180)])
    yield "inside.gif", gif_inside_its_screen(interlace=False)
    yield "inside-transparent.gif", gif_inside_its_screen(transparency=7)
    for bits in [1, 4, 8, 16, 24, 32]:
        yield f"{bits}-top-down.bmp", bmp(bits, height=-HEIGHT)
        yield f"{bits}-os2.bmp", bmp(bits, header_bytes=12)
    yield "565.bmp", bmp(16, compression=3, masks=(0xF800, 0x7E0, 0x1F))
    yield "abgr.bmp", bmp(32, compression=3, masks=(0xFF000000, 0xFF0000, 0xFF00, 0xFF), header_bytes=124)
    for bits, literal in {8: b"\0\3abc\0", 4: b"\0\6xyz\0"}.items():
        rows = (b"\7\x5a" + literal + b"\0\2\4\0" + b"\2\x31\0\0") * HEIGHT
        yield f"rle{bits}.bmp", bmp(bits, compression=1 if bits == 8 else 2, pixels=rows + b"\0\1")
    yield "plain.pgm", pnm(1, 1)
    for kind, largest in itertools.product([2, 3, 5, 6], [1, 6, 255, 1000, 65535]):
        yield f"p{kind}-{largest}.ppm", pnm(kind, largest)
    for format in ["JPEG", "PNG", "WEBP", "TIFF"]:
        for orientation in range(10):
            exif = Image.Exif()
            exif[0x112] = orientation
            yield f"orientation-{orientation}.{format}", saved(RGB, format, exif=exif)
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    yield "xmp.png", saved(RGB, "PNG", pnginfo=text)
    yield "xmp.jpg", saved(RGB, "JPEG", xmp=xmp)
    yield "xmp.webp", saved(RGB, "WEBP", xmp=xmp)
    yield "broken-exif.jpg", saved(RGB, "JPEG", exif=b"Exif\0\0II*\0\xff\xff\xff\x7f")


def pillow_pixels(path, rotate):
    with Image.open(path) as image:
        deep_grey = image.mode.startswith("I;16") or (image.format, image.mode) == ("PPM", "I")
        image.load()
        if rotate:
            image = ImageOps.exif_transpose(image)
        if deep_grey:
            image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
        return np.asarray(image.convert("RGB"))


def differences(folder, make_pack, rotate):
    """By file, the largest difference from Pillow, where there is one."""
    pack = seekless.Pack(make_pack(folder, *["--exif-rotate"] * rotate))
    assert len(pack) == len(list(folder.glob("*/*")))
    found = {}
    for id in pack.ids:
        path = str(pack[id].path)
        ours, theirs = pack.decode(id, pixels="rgb"), pillow_pixels(folder / path, rotate)
        assert ours.shape == theirs.shape, path
        if difference := np.abs(ours.astype(int) - theirs).max():
            found[path] = difference
    return found


@pytest.fixture(scope="module")
def variant_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variants")
    (folder / "all").mkdir()
    for name, data in variants():
        (folder / "all" / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("rotate", [False, True])
def test_generated_files_decode_as_in_pillow(variant_folder, make_pack, rotate):
    assert differences(variant_folder, make_pack, rotate) == {}


@pytest.mark.parametrize("rotate", [False, True])
def test_real_files_decode_as_in_pillow(real_images, make_pack, rotate):
    assert differences(real_images / "formats", make_pack, rotate) == {}


def test_truncated_files_are_left_out_without_library_chatter(variant_folder, tmp_path, run):
    folder = tmp_path / "source" / "all"
    folder.mkdir(parents=True)
    (folder / "whole.png").write_bytes(saved(RGB, "PNG"))
    names = [f"RGB.{format}" for format in ["PNG", "BMP", "PPM", "WEBP", "TIFF"]] + ["P.GIF", "rle8.bmp"]
    for name in names:
        data = (variant_folder / "all" / name).read_bytes()
        (folder / name).write_bytes(data[: -len(data) // 8])
    result = run("pack-imagenet", folder.parent, tmp_path / "cut.pack", "--quiet", status=3)
    assert len(seekless.Pack(tmp_path / "cut.pack")) == 1
    for name in names:
        assert sum(name in line and "damaged" in line for line in result.stderr.splitlines()) == 1
    assert "libpng" not in result.stderr and "TIFFRead" not in result.stderr
