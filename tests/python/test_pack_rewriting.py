"""pack-imagenet --rewrite-jpegs: Pillow must see the same pixels in the stored file as in the source."""

import io
import json

import numpy as np
from packing import Contents, picture, write_folder
from PIL import Image, ImageCms, ImageOps

import seekless


def pixels(file, upright=False):
    image = Image.open(io.BytesIO(file))
    return np.asarray((ImageOps.exif_transpose(image) if upright else image).convert("RGB"))


def converted(mode, **options):
    file = io.BytesIO()
    Image.open(io.BytesIO(picture(mode, (70, 45)))).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def progressive(name, **options):
    return picture(name, (70, 45), progressive=True, **options)


def test_only_files_that_gain_the_fast_path_with_the_same_pixels_are_rewritten(tmp_path, run):
    rewritten = {f"a/sampling{n}.jpg": progressive(str(n), subsampling=n) for n in range(3)}
    rewritten["a/grey.jpg"] = converted("L", progressive=True)
    whole = progressive("smoothed")
    second_scan = whole.index(b"\xff\xda", whole.index(b"\xff\xda") + 2)
    kept = {
        "b/baseline.jpg": picture("baseline"),
        "b/cmyk.jpg": converted("CMYK", progressive=True),
        "b/one scan only.jpg": whole[:second_scan] + b"\xff\xd9",
        "b/other.png": picture("png", format="PNG"),
    }
    source, path = write_folder(tmp_path / "source", rewritten | kept), tmp_path / "pack"
    summary = json.loads(run("pack-imagenet", source, path, "--rewrite-jpegs", "--json").stdout)
    assert (summary["samples"], summary["reencoded"], summary["fast_path"]) == (8, 4, 5)

    pack = seekless.Pack(path)
    for id, name, _, stored in Contents(path).samples:
        original = (source / name).read_bytes()
        assert (stored == original) == (name in kept), name
        assert name in kept or not Image.open(io.BytesIO(stored)).info.get("progressive")
        assert np.array_equal(pixels(stored), pixels(original)), name
        assert name in kept or np.array_equal(pack.decode(id), pixels(original)), name
    assert "--rewrite-jpegs" in run("seekless", "info", path).stdout
    run("verify-shards", path, "--deep", "--source", source)


def test_nothing_is_rewritten_unasked(tmp_path, make_pack):
    file = progressive("a")
    assert seekless.Pack(make_pack(write_folder(tmp_path, {"a/1.jpg": file})))[0].data == file


def test_orientation_and_colour_profile_are_kept(tmp_path, make_pack):
    exif = Image.Exif()
    exif[0x0112] = 6
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    file = progressive("turned", exif=exif, icc_profile=profile)
    pack = seekless.Pack(make_pack(write_folder(tmp_path, {"a/1.jpg": file}), "--rewrite-jpegs", "--exif-rotate"))
    assert pack[0].data != file
    assert np.array_equal(pack.decode(0), pixels(file, upright=True))
    assert np.array_equal(pixels(pack[0].data, upright=True), pixels(file, upright=True))
    assert Image.open(io.BytesIO(pack[0].data)).info["icc_profile"] == profile


def test_a_repair_rewrites_the_source_again(tmp_path, run, make_pack):
    source = write_folder(tmp_path, {f"a/{n}.jpg": progressive(str(n)) for n in range(3)})
    path = make_pack(source, "--rewrite-jpegs")
    shard, stored = path / "shard-00000.bin", seekless.Pack(path)[1].data
    intact = shard.read_bytes()
    shard.write_bytes(intact.replace(stored, bytes(len(stored))))
    run("verify-shards", path, "--repair", "--source", source)
    assert shard.read_bytes() == intact


def test_real_files_of_many_kinds_keep_their_pixels(make_pack, real_images):
    plain = seekless.Pack(make_pack(real_images / "formats"))
    pack = seekless.Pack(make_pack(real_images / "formats", "--rewrite-jpegs"))
    changed = [id for id in pack.ids.tolist() if pack[id].data != plain[id].data]
    assert len(changed) >= 4 and len(pack) == len(plain)
    for id in changed:
        assert np.array_equal(pack.decode(id), pixels(plain[id].data)), pack[id].path
