"""What the converter writes is what spec.md says, and what ImageFolder would have given."""

import os
import struct

import pytest
import spec_reader
import xxhash
from PIL import Image
from spec_entry_points import check_entry_points

import seekless


def test_the_independent_reader_reads_what_the_converter_wrote(make_image_folder, make_pack):
    folder = make_image_folder(samples=24, classes=3, sides=(20, 300))
    Image.new("RGB", (50, 40), "red").save(folder / "class0/flat.bmp")
    Image.new("RGB", (9, 7), "blue").save(folder / os.fsdecode(b"class1/caf\xe9.png"))
    (folder / "class2/empty.jpg").touch()
    path = make_pack(folder, "--shard-size", "64KiB", status=3)

    manifest, records, holes = spec_reader.read_pack(path)

    assert manifest["shard_count"] > 1
    assert [(label, name) for _, label, name, _ in holes] == [(2, b"class2/empty.jpg")]
    assert len(records) == 26
    for record in records:
        source = folder / os.fsdecode(record.path)
        assert record.file == source.read_bytes()
        assert manifest["classes"][record.label] == source.parent.name
        with Image.open(source) as image:
            assert (record.size, record.codec) == (image.size, {"JPEG": 1, "PNG": 2, "BMP": 4}[image.format])
        if record.codec == 1:
            check_entry_points(record.file, record.fields[1])
    loader = seekless.Loader(path, 5, decode=False, order="stored")
    assert loader.order().tolist() == [record.id for record in records]
    assert loader.pack.fingerprint == manifest["fingerprint"]


def test_a_resized_record_names_its_source_file(make_image_folder, make_pack):
    folder = make_image_folder(samples=3, classes=1, sides=(100, 160))
    manifest, records, _ = spec_reader.read_pack(make_pack(folder, "--max-short-side", "32"))
    assert manifest["packing"]["max_short_side"] == 32 and "jpeg" in manifest["packing"]["encoder"]
    assert len(records) == 3
    for record in records:
        source = (folder / os.fsdecode(record.path)).read_bytes()
        assert record.fields[2] == struct.pack("<QQ", len(source), xxhash.xxh3_64_intdigest(source))


def test_real_images_come_back_once_as_image_folder_has_them(real_images, real_pack_path):
    dataset = pytest.importorskip("torchvision.datasets").ImageFolder(real_images / "imagenet-400")
    loader = seekless.Loader(real_pack_path, 64, shuffle=True, decode=False, with_ids=True)
    delivered = [sample for files, labels, ids in loader for sample in zip(ids, labels, files, strict=True)]

    assert loader.classes == dataset.classes
    assert sorted(id for id, _, _ in delivered) == list(range(len(dataset)))
    for id, label, file in delivered:
        with open(dataset.samples[id][0], "rb") as source:
            assert (file, label) == (source.read(), dataset.targets[id])
    _, records, _ = spec_reader.read_pack(real_pack_path)
    assert sum(1 in record.fields for record in records) >= 0.98 * len(records)
    pack_bytes = sum(file.stat().st_size for file in real_pack_path.iterdir())
    assert pack_bytes <= 1.02 * sum(len(file) for _, _, file in delivered)


def test_lost_record_is_described_by_a_structure(run, pack_copy):
    _, (first, *_), _ = spec_reader.read_pack(pack_copy)
    shard = pack_copy / "shard-00000.bin"
    data = shard.read_bytes()
    shard.write_bytes(data.replace(first.file, bytes(len(first.file))))
    run("verify-shards", pack_copy, "--repair", status=3)
    manifest, _, [(hole_id, *_)] = spec_reader.read_pack(pack_copy)
    repaired = shard.read_bytes()
    seed = int.from_bytes(bytes.fromhex(manifest["lineage"])[:8], "little")
    lost = spec_reader.Cursor(repaired, repaired.rindex(b"LOST")).block(b"LOST", seed)
    id, offset, length, checksum = struct.unpack("<IQIQ", lost)
    record = data[offset : offset + length]
    assert id == hole_id == first.id
    assert record.startswith(b"SKLR" + checksum.to_bytes(8, "little")) and record.endswith(first.file)
