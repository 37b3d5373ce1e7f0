"""--tile, against Pillow and the independent reader."""

import io
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from packing import Contents, files_of, picture, saved, write_folder
from PIL import Image, ImageOps
from spec_reader import read_tiled_image
from torchvision import transforms as v1

import seekless
import seekless.torch
from seekless import transforms as T

GOLDEN = Path(__file__).parents[1] / "golden"
TILES = 8


def rgb(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def photograph(name, size):
    smooth = rgb(picture(name, size, "PNG"))
    return (smooth + np.random.default_rng(0).normal(0, 4, smooth.shape)).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def files():
    random = np.random.default_rng(0)
    files = {"a/large.png": saved(photograph("large", (700, 500))), "a/kept.jpg": picture("kept", (40, 30))}
    for number, (mode, format) in enumerate(
        [("RGB", "PNG"), ("L", "PNG"), ("L", "BMP"), ("L", "TIFF"), ("RGB", "BMP"), ("RGB", "TIFF"), ("L", "PPM")] * 2
    ):
        size = tuple(random.choice([1, 15, 17, 63, 65, 128, 129, 300], 2).tolist())
        image = Image.fromarray(photograph(str(number), size)).convert(mode)
        files[f"b/{number:02}.{format.lower()}"] = saved(image, format)
    return files


@pytest.fixture(scope="module")
def source(files, tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("source"), files)


@pytest.fixture(scope="module")
def tiled(source, make_pack):
    return make_pack(source, "--tile")


def test_every_way_out_of_the_pack_gives_pillows_pixels(files, tiled, run, tmp_path):
    pack = seekless.Pack(tiled)
    run("seekless", "extract", tiled, tmp_path / "out")
    undecoded = {int(ids[0]): data[0] for data, _, ids in seekless.Loader(pack, decode=False, with_ids=True)}
    for record in Contents(tiled).records:
        path = record.path.decode()
        if path.endswith(".jpg"):
            assert record.file == files[path]
            continue
        assert record.codec == TILES
        assert np.array_equal(read_tiled_image(record.file), rgb(files[path]))
        assert np.array_equal(pack.decode(record.id), rgb(files[path]))
        for file in (pack[record.id].data, undecoded[record.id], (tmp_path / "out" / path).read_bytes()):
            assert file.startswith(b"\x89PNG") and np.array_equal(rgb(file), rgb(files[path]))


def test_crops_equal_those_of_the_untiled_pack(source, tiled, make_pack):
    steps = T.Views(T.RandomResizedCrop(48), [T.RandomCrop(130, pad_if_needed=True), T.RandomHorizontalFlip()])
    plain = make_pack(source)
    for seed, cache_bytes in enumerate([None, None, None, 0]):
        batches = []
        for pack in (plain, tiled):
            [(views, _, ids)] = seekless.Loader(pack, 99, steps, seed=seed, with_ids=True, cache_bytes=cache_bytes)
            batches.append([view[np.argsort(ids)].tobytes() for view in views])
        assert batches[0] == batches[1]


def test_python_transforms_get_the_same_image(files, tiled):
    transform = v1.Compose([lambda image: image, v1.Resize((20, 20)), v1.PILToTensor()])
    dataset = seekless.torch.ImageFolder(tiled, transform)
    [(images, _, ids)] = seekless.torch.Loader(tiled, 99, transform, workers=1, with_ids=True)
    expected = torch.stack([transform(Image.fromarray(rgb(files[path]))) for path in dataset.pack.paths])
    assert torch.equal(images[ids.argsort()], expected)
    assert torch.equal(next(iter(seekless.torch.DataLoader(dataset, 99)))[0], expected)


def test_a_cached_crop_reads_only_its_part_and_checks_all_that_it_uses(make_pack, tmp_path):
    pixels = photograph("large", (1024, 512))
    pack = make_pack(write_folder(tmp_path / "source", {"a.png": saved(pixels)}), "--tile")
    shard = pack / "shard-00000.bin"
    sound = shard.read_bytes()
    start, data = sound.index(b"SKLR"), sound.index(b"SKLTILES")
    end = data + len(Contents(pack).records[0].file)
    harmless = []
    for place in [*range(start, data + 400, 37), *range(data + 400, end, 9001)]:
        shard.write_bytes(sound[:place] + bytes([sound[place] ^ 4]) + sound[place + 1 :])
        try:
            [(images, _)] = seekless.Loader(pack, 1, T.CenterCrop(64), channels_last=True, threads=1)
        except seekless.CorruptDataError as error:
            assert "a.png" in str(error)
        else:
            assert np.array_equal(images[0], pixels[224:288, 480:544])
            harmless.append(place)
        with pytest.raises(seekless.CorruptDataError):
            seekless.Pack(pack).decode(0)
    assert min(harmless) > data + 8192
    assert 0.7 < len(harmless) * 9001 / (end - data) < 0.97


def test_verify_compares_with_the_source_and_repairs_from_it(source, tiled, run, tmp_path):
    run("verify-shards", tiled, "--deep", "--source", source)
    changed = shutil.copytree(source, tmp_path / "changed")
    (changed / "a/large.png").write_bytes(picture("other", format="PNG"))
    assert "a/large.png" in run("verify-shards", tiled, "--source", changed, status=1).stdout
    hurt = shutil.copytree(tiled, tmp_path / "hurt")
    data = bytearray((hurt / "shard-00000.bin").read_bytes())
    data[len(data) // 2] ^= 1
    (hurt / "shard-00000.bin").write_bytes(data)
    run("verify-shards", hurt, "--repair", "--source", source)
    assert files_of(hurt)["shard-00000.bin"] == files_of(tiled)["shard-00000.bin"]


def test_it_is_suggested_and_passed_on(source, tiled, make_pack, run, tmp_path):
    assert "With --tile" in run("pack-imagenet", source, tmp_path / "plain").stdout
    assert "--tile" not in run("pack-imagenet", tmp_path / "plain", tmp_path / "again", "--tile").stdout
    merged = make_pack(tiled)
    assert Contents(merged).samples == Contents(tmp_path / "again").samples == Contents(tiled).samples
    run("verify-shards", merged, "--source", source)
    assert json.loads(run("seekless", "info", merged, "--json").stdout)["packing"]["tile"] is True

    seekless.convert([(photograph("new", (9, 9)), "a")], merged, append=True)
    assert Contents(merged).records[-1].codec == TILES
    untiled = make_pack(write_folder(tmp_path / "one", {"c/1.jpg": picture("1")}))
    run("pack-imagenet", tiled, untiled, "--append")
    for ours, theirs in zip(Contents(untiled).records[1:], seekless.Pack(tiled), strict=True):
        assert ours.codec != TILES and np.array_equal(rgb(ours.file), rgb(theirs.data))


def test_a_file_that_tiles_cannot_hold_exactly_stays_as_it_is(tiled, make_pack, run, tmp_path):
    colour = Image.fromarray(photograph("colour", (20, 10)))
    pages = {"save_all": True, "append_images": [colour.rotate(9)]}
    exif = Image.Exif()
    exif[0x112] = 6
    files = {"P.png": saved(colour.convert("P")), "pages-alpha.png": saved(colour.convert("RGBA"), **pages)}
    files |= {f"{mode}.tif": saved(colour.convert(mode), "TIFF") for mode in ("CMYK", "P", "I")}
    files |= {f"{mode}.bmp": saved(colour.convert(mode), "BMP") for mode in ("RGBA", "P")}
    files |= {"pages.png": saved(colour, **pages), "pages.tif": saved(colour, "TIFF", **pages)}
    files |= {"keyed.png": saved(colour, transparency=(1, 2, 3)), "turned.png": saved(colour, exif=exif)}
    files = {f"c/{name}": file for name, file in (files | {"pages.ppm": saved(colour, "PPM") * 2}).items()}
    source = write_folder(tmp_path / "source", files)
    assert {path: file for _, path, _, file in Contents(make_pack(source, "--tile")).samples} == files

    plain = {"c/plain.png": saved(colour)}
    run("pack-imagenet", tiled, write_folder(source, plain), tmp_path / "merged")
    merged = {path: file for _, path, _, file in Contents(tmp_path / "merged").samples}
    assert (files | plain).items() <= merged.items()


def test_turned_images_and_second_images(make_pack, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    large = photograph("pair", (260, 140))
    files = {"large/1.png": saved(large, exif=exif), "small/1.png": saved(large[::2, ::2], exif=exif)}
    options = ["--tile", "--exif-rotate", "--images=large/*.png", "--field=small:image=small/*.png"]
    pack = make_pack(write_folder(tmp_path, files), *options)
    [(images, smalls)] = seekless.Loader(pack, target="small", channels_last=True)
    for ours, file in zip((images[0], smalls[0]), files.values(), strict=True):
        assert np.array_equal(ours, ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    assert Contents(pack).values["large/1.png"]["small"].codec == TILES


def test_real_files_of_many_kinds_keep_their_pixels(real_images, make_pack):
    plain, tiled = (seekless.Pack(make_pack(real_images / "formats", *options)) for options in ([], ["--tile"]))
    assert plain.paths == tiled.paths
    for id in plain.ids:
        assert np.array_equal(plain.decode(id, pixels="rgb"), tiled.decode(id, pixels="rgb"))


def test_the_golden_pack(run):
    pack = seekless.Pack(GOLDEN / "tiles.pack")
    pictures = runpy.run_path(GOLDEN / "make_tiles.py")["pictures"]()
    for record, pixels in zip(Contents(pack.path).records, pictures, strict=True):
        assert np.array_equal(read_tiled_image(record.file), pixels)
        assert np.array_equal(pack.decode(record.id), pixels)
    run("verify-shards", pack.path, "--deep")
