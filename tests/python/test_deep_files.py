"""Deep images in a pack, against tifffile, Pillow and the independent reader."""

import io
import json
import runpy
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from deep_support import assert_same_bits, scene, tensor, tiff
from packing import Contents, files_of, picture, saved, write_folder
from PIL import Image, ImageOps
from spec_reader import read_tiled_bands
from torchvision.transforms import v2

import seekless

GOLDEN = Path(__file__).parents[1] / "golden"
TILED_BANDS = 9
BOTH_CHOICES = 'pixels="stored".*pixels="rgb"'


def wide_png(pixels):
    """Pillow writes no colour of 16 bits."""
    height, width, bands = pixels.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    header = struct.pack(">IIBBBBB", width, height, 16, [0, 4, 2, 6][bands - 1], 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def read_elsewhere(file):
    """H x W x bands, by tifffile or by Pillow."""
    if file[:2] in (b"II", b"MM"):
        return np.atleast_3d(tifffile.imread(io.BytesIO(file)))
    return np.atleast_3d(Image.open(io.BytesIO(file)))


@pytest.fixture(scope="module")
def cases():
    """For each path, the file and its pixels. The folder says whether it is deep."""
    found = {}
    styles = [{}, {"compression": "zlib", "rowsperstrip": 9}, {"tile": (32, 48), "byteorder": ">"}, {"bigtiff": True}]
    for dtype in ("uint8", "uint16", "int16", "float32"):
        kinds = [
            (1, "interleaved"),
            (3, "pages"),
            (4, "interleaved"),
            (13, "planes"),
            (13, "pages"),
            (13, "interleaved"),
        ]
        for bands, layout in kinds[dtype == "uint8" :]:
            pixels = scene(dtype, bands)
            if dtype == "float32":
                pixels[3, 5:8, 0] = [np.nan, np.inf, -0.0]
            style = styles[len(found) % len(styles)]
            found[f"deep/{dtype}-{bands}-{layout}.tif"] = tiff(pixels, layout, **style), pixels
    many, grey, floats = scene("uint16", 256, (9, 7)), scene("uint16", 1), scene("float32", 3)
    found["deep/many.tif"] = tiff(many), many
    found["deep/predicted.tif"] = tiff(grey, compression="zlib", predictor=True), grey
    found["deep/float-rgb.tif"] = tiff(floats, photometric="rgb"), floats
    found["deep/rgb-nir.tif"] = tiff(scene("uint16", 4), photometric="rgb"), scene("uint16", 4)
    found["deep/rgb-nir-8.tif"] = tiff(scene("uint8", 4), photometric="rgb", extrasamples=[0]), scene("uint8", 4)
    found["deep/flat.tif"] = tiff(0 * grey), 0 * grey
    found["deep/12-in-16.png"] = saved(grey[..., 0] >> 4), grey >> 4
    found["deep/grey.pgm"] = saved(grey[..., 0], "PPM"), grey
    found["deep/alpha.png"] = wide_png(scene("uint16", 2)), scene("uint16", 2)
    found["photo/wide.png"] = wide_png(scene("uint16", 3)), scene("uint16", 3)
    for name, bands, format in [("rgba.png", 4, "PNG"), ("la.png", 2, "PNG"), ("rgba.tif", 4, "TIFF")]:
        found[f"photo/{name}"] = saved(scene("uint8", bands), format), scene("uint8", bands)
    return found


@pytest.fixture(scope="module")
def source(cases, tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("deep"), {path: file for path, (file, _) in cases.items()})


@pytest.fixture(scope="module")
def plain(source, make_pack):
    return seekless.Pack(make_pack(source))


@pytest.fixture(scope="module")
def tiled(source, make_pack):
    return seekless.Pack(make_pack(source, "--tile"))


def pack_of(make_pack, folder, files, *options):
    return seekless.Pack(make_pack(write_folder(folder, files), *options))


def test_stored_pixels_are_the_files_own(cases, plain, tiled):
    for pack in (plain, tiled):
        assert sorted(pack.paths) == sorted(cases)
        for id, path in enumerate(pack.paths):
            pixels = cases[path][1]
            assert_same_bits(pack.decode(id, pixels="stored"), pixels)
            padded = np.pad(pixels, [(0, 80), (3, 160), (0, 0)])
            assert_same_bits(pack.decode(id, (-3, 5, 140, 75), pixels="stored"), padded[5:75, :143])
        assert pack.decode(0, (2, 2, 2, 9), pixels="stored").shape == (7, 0, 1)
        for [image], _, [id] in seekless.Loader(pack, pixels="stored", channels_last=True, with_ids=True):
            assert_same_bits(image, cases[pack.paths[id]][1])


def test_photographs_are_stored_as_pillow_holds_them(make_pack, tmp_path):
    rgba = Image.fromarray(scene("uint8", 4))
    files = {
        f"a/{mode}.{end}": saved(rgba.convert(mode), kind)
        for mode in ("L", "RGB")
        for end, kind in [("png", "PNG"), ("jpg", "JPEG"), ("tif", "TIFF"), ("ppm", "PPM")]
    }
    files["a/progressive.jpg"] = saved(rgba.convert("L"), "JPEG", progressive=True)
    files["a/alpha.webp"], files["a/palette.png"] = saved(rgba, "WEBP"), saved(rgba.convert("RGB").convert("P"))
    for options in ([], ["--tile"]):
        pack = pack_of(make_pack, tmp_path, files, *options)
        for id, path in enumerate(pack.paths):
            image = Image.open(tmp_path / path)
            assert_same_bits(
                pack.decode(id, pixels="stored"), np.atleast_3d(image.convert("RGB") if image.mode == "P" else image)
            )


def test_only_deep_images_need_a_choice(plain, tiled):
    for pack in (plain, tiled):
        for id, path in enumerate(pack.paths):
            rgb = pack.decode(id, pixels="rgb")
            assert_same_bits(rgb, plain.decode(id, pixels="rgb"))
            assert_same_bits(pack.decode(id, (1, 2, 6, 8), pixels="rgb"), rgb[2:8, 1:6])
            if path.startswith("photo/"):
                assert_same_bits(pack.decode(id), rgb)
                continue
            with pytest.raises(seekless.UsageError, match=f"{path}.*{BOTH_CHOICES}"):
                pack.decode(id)


def test_tiles_follow_the_specification_and_leave_as_files(cases, tiled, run, tmp_path):
    run("seekless", "extract", tiled.path, tmp_path / "out")
    for record in Contents(tiled.path).records:
        path = record.path.decode()
        if path == "deep/alpha.png":  # whose RGB is rounded unlike that of other grey
            assert record.file == cases[path][0]
            continue
        assert record.codec == TILED_BANDS
        assert_same_bits(read_tiled_bands(record.file), cases[path][1])
        for file in (tiled.read(record.id), (tmp_path / "out" / path).read_bytes()):
            if path == "photo/wide.png":  # of which Pillow reads only the high bytes
                assert_same_bits(read_elsewhere(file), read_elsewhere(cases[path][0]))
            else:
                assert_same_bits(read_elsewhere(file), cases[path][1])


def test_the_golden_pack():
    pack = seekless.Pack(GOLDEN / "tiled-bands.pack")
    scenes = runpy.run_path(GOLDEN / "make_tiled_bands.py")["scenes"]()
    for record, pixels in zip(Contents(pack.path).records, scenes, strict=True):
        assert_same_bits(read_tiled_bands(record.file), pixels)
        assert_same_bits(pack.decode(record.id, pixels="stored"), pixels)


def test_pack_open_is_pillows(cases, plain, tiled):
    for path in ("deep/12-in-16.png", "deep/float32-1-interleaved.tif", "deep/int16-1-interleaved.tif", "photo/la.png"):
        for pack in (plain, tiled):
            ours, theirs = pack.open(path), Image.open(io.BytesIO(cases[path][0]))
            assert np.array_equal(ours, theirs, equal_nan=True)
            assert_same_bits(ours.convert("RGB"), theirs.convert("RGB"))


def test_tiles_are_verified_repaired_and_untiled(source, plain, tiled, make_pack, run, tmp_path):
    run("verify-shards", tiled.path, "--deep", "--source", source)
    run("verify-shards", plain.path, "--deep", "--source", source)
    hurt = shutil.copytree(tiled.path, tmp_path / "hurt")
    data = bytearray((hurt / "shard-00000.bin").read_bytes())
    data[len(data) // 2] ^= 1
    (hurt / "shard-00000.bin").write_bytes(data)
    run("verify-shards", hurt, "--repair", "--source", source)
    assert files_of(hurt)["shard-00000.bin"] == files_of(tiled.path)["shard-00000.bin"]

    untiled = make_pack(write_folder(tmp_path / "one", {"c/1.jpg": picture("1")}))
    run("pack-imagenet", tiled.path, untiled, "--append")
    assert all(record.codec != TILED_BANDS for record in Contents(untiled).records)
    grown = seekless.Pack(untiled)
    for id in plain.ids:
        for pixels in ("stored", "rgb"):
            assert_same_bits(grown.decode(id + 1, pixels=pixels), plain.decode(id, pixels=pixels))


def test_earlier_releases_are_told_to_upgrade_for_many_bands(plain):
    shard = (plain.path / "shard-00000.bin").read_bytes()
    for path, is_new in [("deep/uint16-13-planes.tif", True), ("deep/float-rgb.tif", True), ("deep/flat.tif", False)]:
        flags = shard[shard.index(path.encode()) - 4]
        assert bool(flags & 2) == is_new


def test_a_crop_decodes_and_reads_only_its_own_tiles(make_pack, tmp_path):
    pixels = scene("uint16", 4, (512, 768))
    pack = pack_of(make_pack, tmp_path, {"a/1.tif": tiff(pixels), "a/2.tif": tiff(pixels)}, "--tile")
    deflated = tiff(pixels, compression="zlib", predictor=True)
    assert len(Contents(pack.path).records[0].file) < len(deflated)
    shard = pack.path / "shard-00000.bin"
    data = bytearray(shard.read_bytes())
    data[-20_000] ^= 1
    shard.write_bytes(data)
    [(images, _)] = seekless.Loader(pack.path, 2, v2.CenterCrop(64), pixels="stored", channels_last=True)
    assert_same_bits(images, [pixels[224:288, 352:416]] * 2)
    with pytest.raises(seekless.CorruptDataError):
        list(seekless.Loader(pack.path, pixels="stored"))


@pytest.mark.parametrize("options", [[], ["--tile"]])
def test_downscaling_keeps_bands_and_type(cases, source, make_pack, options):
    pack = seekless.Pack(make_pack(source, "--max-short-side=28", *options))
    for id, path in enumerate(pack.paths):
        pixels = cases[path][1]
        if path.startswith("photo/") and pixels.dtype == np.uint8:
            continue
        ours, expected = tensor(pack.decode(id, pixels="stored")), tensor(pixels)
        expected = v2.Resize(28)(expected) if path != "deep/many.tif" else expected
        assert ours.dtype == expected.dtype
        level = 1e-6 if ours.is_floating_point() else 1
        torch.testing.assert_close(ours.double(), expected.double(), atol=level, rtol=0, equal_nan=True)


@pytest.mark.parametrize("options", [[], ["--tile"]])
def test_orientations(make_pack, tmp_path, options):
    pixels, files = scene("uint16", 1, (20, 30)), {}
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x112] = orientation
        files[f"a/{orientation}.png"] = saved(pixels[..., 0], exif=exif)
        files[f"a/{orientation}-tagged.tif"] = tiff(pixels, extratags=[(0x112, "H", 1, orientation, False)])
    pack = pack_of(make_pack, tmp_path, files, "--exif-rotate", "--accept-layout", *options)
    for id, path in enumerate(pack.paths):
        upright = np.atleast_3d(ImageOps.exif_transpose(Image.open(tmp_path / f"{path[:3]}.png")))
        assert_same_bits(pack.decode(id, (2, 3, 11, 17), pixels="stored"), upright[3:17, 2:11])


def test_numbers_below_16_bits_are_not_scaled(make_pack, tmp_path):
    pixels = scene("uint16", 1, (3, 6)) >> 4
    packed = np.packbits(np.unpackbits(pixels.astype(">u2").view(np.uint8), axis=2)[..., 4:]).tobytes()
    with tifffile.TiffFile(buffer := io.BytesIO(tiff(pixels))) as file:
        page = file.pages[0]
        page.tags["BitsPerSample"].overwrite(12)
        buffer.seek(page.dataoffsets[0])
        buffer.write(packed)
        twelve = buffer.getvalue()
    files = {"a/12.tif": twelve, "a/binary.pgm": b"P5 6 3 4095\n" + pixels.astype(">u2").tobytes()}
    files["a/text.pgm"] = f"P2 6 3 4095 {' '.join(map(str, pixels.ravel()))}\n".encode()
    pack = pack_of(make_pack, tmp_path, files, "--tile", "--max-short-side=2")
    for id in range(3):
        assert_same_bits(pack.decode(id, pixels="stored"), pixels)


def test_pages_that_are_no_bands(make_pack, tmp_path):
    pixels = scene("uint16", 1)[..., 0]
    (tmp_path / "a").mkdir()
    for name, kind in [("overview", 1), ("smaller", 0)]:
        with tifffile.TiffWriter(tmp_path / f"a/{name}.tif") as writer:
            writer.write(pixels)
            writer.write(pixels[::2, ::2], subfiletype=kind)
    files = {
        "a/whole.tif": tiff(pixels[..., None].astype(np.int32)),
        "a/x257.tif": tiff(scene("uint8", 257, (5, 5)), "pages"),
    }
    tifffile.imwrite(tmp_path / "a/y13.tif", scene("uint16", 13, (64, 64)))
    pack = pack_of(make_pack, tmp_path, files, "--tile", "--max-short-side=70")
    assert_same_bits(pack.decode(0, pixels="stored")[..., 0], pixels)
    for id, cause in [(1, "further pages"), (2, "another type"), (3, "more than 256 bands"), (4, "planarconfig")]:
        assert pack.read(id) == (tmp_path / pack.paths[id]).read_bytes()
        for choice in ("stored", None):
            with pytest.raises(seekless.UsageError, match=f'{pack.paths[id]}.*{cause}.*pixels="rgb"'):
                pack.decode(id, pixels=choice)


@pytest.mark.parametrize("options", [[], ["--tile"]])
def test_a_damaged_last_band_leaves_the_file_out(make_pack, tmp_path, options):
    file = bytearray(tiff(scene("uint16", 5), "pages", compression="zlib"))
    start = tifffile.TiffFile(io.BytesIO(file)).pages[4].dataoffsets[0]
    file[start : start + 50] = bytes(50)
    source = write_folder(tmp_path, {"a/bad.tif": file, **{f"a/{n}.jpg": picture(str(n)) for n in range(200)}})
    assert list(Contents(make_pack(source, *options, status=None)).left_out) == ["a/bad.tif"]


@pytest.mark.parametrize("tile", [False, True])
def test_writer_takes_deep_arrays(tmp_path, tile):
    arrays = [
        scene(dtype, bands, (21, 15)) for dtype in ("uint8", "uint16", "int16", "float32") for bands in (1, 2, 3, 13)
    ]
    with seekless.Writer(tmp_path / "out", tile=tile) as writer:
        for array in arrays:
            writer.add(array.astype(array.dtype.newbyteorder(">")))
            writer.add(tensor(array[::-1]))
        with pytest.raises(seekless.UsageError, match=r"looks like C x H x W.*moveaxis"):
            writer.add(np.zeros((13, 20, 20), np.uint16))
        with pytest.raises(seekless.UsageError, match="float32, but these are float64"):
            writer.add(np.zeros((4, 4)))
    pack = seekless.Pack(tmp_path / "out")
    assert len(pack) == 2 * len(arrays)
    for id in pack.ids:
        expected = arrays[id // 2][:: -1 if id % 2 else 1]
        assert_same_bits(pack.decode(id, pixels="stored"), expected)
        assert_same_bits(read_elsewhere(pack.read(id)), expected)


def test_info_shows_types_and_bands(plain, tiled, run):
    for pack in (plain, tiled):
        shown = run("seekless", "info", pack.path).stdout
        assert "3 with 13 bands of float32" in shown and 'pixels="stored"' in shown
        pixels = json.loads(run("seekless", "info", pack.path, "--json").stdout)["pixels"]
        assert pixels["examined"] == len(pack)
        assert {"bands": 256, "dtype": "uint16", "deep": True, "samples": 1} in pixels["kinds"]


def test_preview_stretches(make_pack, run, tmp_path):
    ramp = np.tile(np.linspace(0, 1, 224, dtype=np.float32), (224, 1))[..., None]
    holed = np.where(ramp < 0.01, np.nan, ramp)
    sheets = []
    for pixels in (holed, (ramp * 900 - 1000).astype(np.int16), 0 * ramp):
        pack = pack_of(make_pack, tmp_path / "source", {"a/1.tif": tiff(pixels)})
        run("seekless", "preview", pack.path, tmp_path / "sheet.png", "--recipe=simclr")
        sheets.append(np.bincount(np.asarray(Image.open(tmp_path / "sheet.png"))[..., 0].ravel(), minlength=256))
    levels = [np.count_nonzero(counts >= 224) for counts in sheets]
    assert min(levels[:2]) > 200 and levels[2] < 20
