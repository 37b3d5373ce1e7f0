"""Writes packs of one sample from spec.md alone, with valid checksums around any value."""

import json
import struct

import xxhash
import zstandard

LINEAGE = bytes(range(16))
SEED = int.from_bytes(LINEAGE[:8], "little")
PICTURE = b"P5 2 1 255 ab"
IGNORABLE = 1 << 16
PACKING = {"seed": 0, "shard_bytes": 4096, "keep_order": False, "exif_rotate": False}
PACKING |= {"max_short_side": 0, "quality": 0, "encoder": ""}


def checksum(data, seed=0):
    return struct.pack("<Q", xxhash.xxh3_64_intdigest(data, seed))


def digest(data):
    return xxhash.xxh3_128_hexdigest(data)


def claiming_zstd_frame(content_bytes):
    """A frame that states this length, and holds one byte."""
    return b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", content_bytes) + b"\x09\0\0x"


def forge(**forged):
    """Returns the files by name. Each keyword replaces the value that `value` reads under that name."""
    used = set()

    def value(name, honest):
        used.add(name)
        return forged.get(name, honest)

    def stamp(magic, identity, number, offset):
        name = magic.decode()
        numbers = struct.pack("<QQ", value(f"{name}_number", number), value(f"{name}_offset", offset))
        body = magic + struct.pack("<II", value("stamp_version", 1), value("stamp_flags", 0)) + identity + numbers
        return body + checksum(body)

    def block(tag, content, flags=0):
        stored = value(f"{tag}_stored", content)
        lengths = value(f"{tag}_stored_bytes", len(stored)), value(f"{tag}_content_bytes", len(content))
        header = tag.encode() + struct.pack("<IQQ", value(f"{tag}_flags", flags), *lengths) + checksum(stored)
        return header + checksum(header, SEED) + stored

    extra = block("NEXT", b"from a later release", IGNORABLE) if value("extra_blocks", False) else b""
    description = {"format": "seekless", "version": 1, "requires": [], "lineage": LINEAGE.hex(), "id_count": 1}
    description |= {"shard_count": 1, "packing": PACKING, "classes": ["a"], **value("description", {})}
    head = block("DESC", json.dumps(description).encode()) + extra
    records_at = 56 + len(head)

    path, fields, data = b"a/0.pgm", value("fields", b""), value("data", PICTURE)
    id, label, codec = value("id", 0), value("label", 0), value("codec", 6)
    sizes = struct.pack("<III", value("width", 2), value("height", 1), value("file_bytes", len(PICTURE)))
    lengths = struct.pack("<HII", len(path), value("fields_bytes", len(fields)), value("data_bytes", len(data)))
    header = checksum(path + fields + data) + struct.pack("<Ii", id, label) + sizes + lengths
    header += struct.pack("<BBI", codec, value("orientation", 1), value("record_flags", 0))
    record = b"SKLR" + checksum(header, SEED) + header + path + fields + data

    locations = struct.pack("<IIiI", value("count", 1), id, label, value("record_bytes", len(record)))
    locations = block("RECS", locations + record[4:12] + struct.pack("<Q", value("gap", records_at))) + extra
    details = block("INFO", sizes + struct.pack("<BBH", codec, 0, value("path_bytes", len(path))) + path)
    shard = stamp(b"SKLSHARD", LINEAGE, 0, records_at) + head + record + locations + details + block("HOLE", b"")
    shard = (shard + extra).ljust(4096 - 56, b"\0") + stamp(b"SKLSHEND", LINEAGE, 0, records_at + len(record))

    fingerprint = digest(bytes.fromhex(digest(shard)))
    index = stamp(b"SKLINDEX", bytes.fromhex(fingerprint), 1, 56 + len(locations)) + locations + details
    index_name = f"index-{fingerprint[:16]}.bin"
    listed = {"file": "shard-00000.bin", "bytes": len(shard), "records": 1, "digest": digest(shard)}
    manifest = {"checksum": "0" * 32, **description, "samples": 1, "fingerprint": fingerprint, "left_out": []}
    manifest["index"] = {"file": index_name, "bytes": len(index), "digest": digest(index), **value("index", {})}
    manifest |= {"shards": [listed | value("shard", {})], **value("manifest", {})}
    text = json.dumps(manifest, indent=2).encode() + b"\n"
    assert used >= forged.keys(), forged.keys() - used
    return {
        "manifest.json": text[:17] + digest(text[49:]).encode() + text[49:],
        index_name: index,
        listed["file"]: shard,
    }


def later_additions():
    """All that a later release may add, and this one must ignore."""
    return forge(
        description={"caption_language": "en"},
        shard={"tier": "cold"},
        extra_blocks=True,
        stamp_flags=IGNORABLE,
        record_flags=IGNORABLE,
        fields=struct.pack("<HI", 99, 3) + b"new",
    )


def from_the_future():
    """Intact packs that a reader must refuse as needing a later release."""
    yield "version", forge(description={"version": 2}, stamp_version=2)
    yield "feature", forge(description={"requires": ["time travel"]})
    yield "stamp-flag", forge(stamp_flags=1 << 15)
    yield "block-flag", forge(RECS_flags=1 << 15)
    yield "record-flag", forge(record_flags=1 << 15)
    yield "field", forge(fields=struct.pack("<HI", 0xFFFF, 0))
    yield "codec", forge(codec=255)


def absurd():
    """Packs that a reader must refuse as damaged, without believing their numbers."""
    most = 2**31 - 1
    many = {"description": {"id_count": most}, "manifest": {"samples": most}}
    yield "samples", forge(**many, shard={"bytes": 2**44, "records": most})
    yield "shard-count", forge(description={"shard_count": 2**32 + 1})
    yield "shard-name", forge(shard={"file": "../shard-00000.bin"})
    yield "index-length", forge(index={"bytes": 2**44})
    yield "index-offset", forge(SKLINDEX_offset=2**63)
    yield "nesting", forge(description={"deep": json.loads("[" * 20 + "]" * 20)})
    yield "block-length", forge(RECS_stored_bytes=2**32, RECS_content_bytes=2**32)
    yield "block-bomb", forge(RECS_flags=1, RECS_stored=claiming_zstd_frame(2**32), RECS_content_bytes=2**32)
    yield "table-count", forge(count=2**32 - 1)
    yield "id", forge(id=most - 1)
    yield "label", forge(label=most)
    yield "record-offset", forge(gap=2**64 - 8)
    yield "record-far-away", forge(gap=2**43, shard={"bytes": 2**44})
    yield "record-length", forge(record_bytes=576 << 20, shard={"bytes": 2**44})
    yield "data-length", forge(data_bytes=2**32 - 1)
    yield "field-length", forge(fields=struct.pack("<HI", 1, 2**32 - 1))
    yield "file-bomb", forge(record_flags=1, data=claiming_zstd_frame(512 << 20), file_bytes=512 << 20)
    yield "file-of-another-length", forge(record_flags=1, data=zstandard.compress(PICTURE * 2))
    yield "image-size", forge(width=2**28, height=2**28)
    yield "orientation", forge(orientation=9)
