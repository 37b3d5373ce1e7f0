"""A reader of packs, written from spec.md alone. It shares no code with Seekless, and asserts every rule it meets."""

import json
import struct
from collections import namedtuple

import numpy as np
import xxhash
import zstandard

Record = namedtuple("Record", "id label path size codec orientation file fields")
checksum = xxhash.xxh3_64_intdigest


def digest(data):
    return xxhash.xxh3_128_hexdigest(data)


def from_json(value):
    return value.encode() if isinstance(value, str) else bytes.fromhex(value["hex"])


class Cursor:
    def __init__(self, data, at=0):
        self.data, self.at = data, at

    def take(self, count):
        assert self.at + count <= len(self.data)
        self.at += count
        return self.data[self.at - count : self.at]

    def get(self, layout):
        return struct.unpack("<" + layout, self.take(struct.calcsize("<" + layout)))

    def counted(self, layout):
        return self.take(*self.get(layout))

    def more(self):
        return self.at < len(self.data)

    def stamp(self, magic, identity, number):
        sealed = self.take(48)
        assert self.get("Q") == (checksum(sealed),)
        *values, offset = struct.unpack("<8sII16sQQ", sealed)
        assert values == [magic, 1, 0, bytes.fromhex(identity), number]
        return offset

    def block(self, tag, seed):
        sealed = self.take(32)
        assert self.get("Q") == (checksum(sealed, seed),)
        found, flags, stored_bytes, content_bytes, stored_checksum = struct.unpack("<4sIQQQ", sealed)
        stored = self.take(stored_bytes)
        assert (found, checksum(stored)) == (tag, stored_checksum)
        content = zstandard.decompress(stored) if flags & 1 else stored
        assert len(content) == content_bytes <= 64 * stored_bytes + 4096
        return content


def read_record(data, seed):
    cursor = Cursor(data)
    assert cursor.get("4sQQ") == (b"SKLR", checksum(data[12:56], seed), checksum(data[56:]))
    id, label, width, height, file_bytes, *lengths, codec, orientation, flags = cursor.get("IiIIIHIIBBI")
    path, fields, stored = (cursor.take(length) for length in lengths)
    file = zstandard.decompress(stored) if flags & 1 else stored
    assert len(file) == file_bytes and not cursor.more()
    cursor, by_tag = Cursor(fields), {}
    while cursor.more():
        (tag,) = cursor.get("H")
        by_tag[tag] = cursor.counted("I")
    assert (6 in by_tag) == (codec in (8, 9) and len(stored) >= 256 << 10)
    if 6 in by_tag:
        pieces = [checksum(stored[at : at + 8192]) for at in range(0, len(stored), 8192)]
        head = checksum(data[20 : len(data) - len(stored) - 8], seed)
        assert list(by_tag)[-1] == 6 and by_tag[6] == struct.pack(f"<{len(pieces) + 1}Q", *pieces, head)
    return Record(id, label, path, (width, height), codec, orientation, file, by_tag)


def read_tiles(value):
    cursor = Cursor(value)
    width, height, tile_width, tile_height, planes, content = cursor.get("IIHHHH")
    number = np.dtype(["u1", "u1", "<u2", "<u4"][content])
    image = np.empty((planes, height, width), number)
    corners = [(y, x) for y in range(0, height, tile_height) for x in range(0, width, tile_width)]
    ends, start = cursor.get(f"{len(corners)}I"), cursor.at
    for (y, x), end in zip(corners, ends, strict=True):
        tile, stored = image[:, y : y + tile_height, x : x + tile_width], cursor.take(start + end - cursor.at)
        if len(stored) == planes:
            tile[:] = np.repeat(np.frombuffer(stored, np.uint8), number.itemsize).view(number).reshape(planes, 1, 1)
            continue
        filters = stored[: planes * (content > 0)]
        by_byte = np.frombuffer(zstandard.decompress(stored[len(filters) :]), np.uint8).reshape(
            planes, number.itemsize, -1
        )
        tile[:] = by_byte.transpose(0, 2, 1).copy().view(number).reshape(tile.shape)
        for plane, bits in enumerate(filters):
            if bits and content > 1:
                tile[plane] = np.where(tile[plane] & 1, ~(tile[plane] >> 1), tile[plane] >> 1)
            for bit, axis in [(1, 1), (2, 0)]:
                tile[plane] = np.cumsum(tile[plane], axis, number) if bits & bit else tile[plane]
        for plane, bits in enumerate(filters):
            assert bits < (8 if content == 1 and planes == 3 and plane != 1 else 4)
            tile[plane] += tile[1] if bits & 4 else 0
    assert not cursor.more()
    return image


def read_tiled_image(file):
    """H x W x 3."""
    planes = read_tiles(file[8:])
    assert file[:8] == b"SKLTILES" and len(planes) in (1, 3)
    return np.broadcast_to(planes, (3, *planes.shape[1:])).transpose(1, 2, 0)


def read_tiled_bands(file):
    """H x W x bands."""
    assert file[:8] == b"SKLBANDS" and file[9] < 8
    return read_tiles(file[10:]).view(["u1", "<u2", "<i2", "<f4"][file[8]]).transpose(1, 2, 0)


def read_value(field, value, record):
    kind = field["kind"]
    if -1 in field["shape"]:
        axes = len(field["shape"])
        assert kind == "array" and field["shape"] == [-1] * axes
        return np.frombuffer(value[4 * axes :], field["dtype"]).reshape(struct.unpack_from(f"<{axes}I", value))
    if kind in ("int", "float", "array"):
        return np.frombuffer(value, field["dtype"]).reshape(field["shape"])
    if kind == "tags":
        places = [place for (place,) in struct.iter_unpack("<I", value)]
        assert places == sorted(set(places)) and field["shape"] == [len(field["names"])]
        return [field["names"][place] for place in places]
    if kind == "mask":
        planes = read_tiles(value).astype(field["dtype"])
        assert planes.shape == ({"uint8": 1, "int32": 2}[field["dtype"]], *record.size[::-1])
        return planes[0] if len(planes) == 1 else planes[0] + 256 * planes[1]
    if kind == "image":
        image = read_record(value, 0)
        small, large = sorted([image.size, record.size])
        assert image[:3] == (0, -1, b"") and large == tuple(side * (large[0] // small[0]) for side in small)
        return image
    if kind == "boxes":
        return list(struct.iter_unpack("<4fqB", value))
    return {"text": str, "json": json.loads}[kind](value.decode())


def read_values(manifest, record):
    """The record's named fields. Tags are a list of names, a second image is a Record, and a box is six numbers."""
    columns, others = Cursor(record.fields.get(3, b"")), Cursor(record.fields.get(4, b""))
    fields, values = manifest.get("fields", []), {}
    for field in fields:
        cursor = columns if field["kind"] in ("int", "float", "tags") else others
        values[field["name"]] = read_value(field, cursor.counted("I"), record)
    assert not columns.more() and not others.more()
    assert len(record.fields.get(5, b"")) == 8 * sum(b"*" in from_json(field["from"]) for field in fields)
    return values


def read_records(shard, recs, info, seed, start, end):
    recs, info = Cursor(recs), Cursor(info)
    (count,) = recs.get("I")
    locations = zip(*[recs.get(f"{count}{kind}") for kind in "IiIQQ"], strict=True)
    details = zip(*[info.get(f"{count}{kind}") for kind in "IIIBBH"], strict=True)
    cursor, columns = Cursor(shard[:end]), []
    for (id, label, length, header_checksum, gap), (*values, path_bytes) in zip(locations, details, strict=True):
        assert not any(cursor.take(gap)[max(0, start - cursor.at + gap) :])
        data = cursor.take(length)
        record = read_record(data, seed)
        traits = (1 in record.fields) + 2 * (2 in record.fields)
        assert (record.id, record.label, data[4:12]) == (id, label, struct.pack("<Q", header_checksum))
        assert [*record.size, len(record.file), record.codec, traits] == values
        assert record.path == info.take(path_bytes)
        columns.append(record.fields.get(3, b""))
        yield record
    if any(columns):
        assert columns == [info.take(length) for length in info.get(f"{count}I")]
    assert not (any(shard[max(cursor.at, start) : end]) or recs.more() or info.more())


def read_holes(content):
    cursor = Cursor(content)
    while cursor.more():
        yield (*cursor.get("Ii"), cursor.counted("H"), cursor.counted("H"))


def read_file(folder, entry):
    data = (folder / entry["file"]).read_bytes()
    assert (len(data), digest(data)) == (entry["bytes"], entry["digest"])
    return data


def description_of(manifest, number):
    """What shard `number` must say of the pack."""
    names = ["format", "version", "lineage", "id_count", "shard_count", "packing", "classes", "fields", "appends"]
    description = {name: manifest[name] for name in names if name in manifest}
    for place, append in reversed(list(enumerate(manifest.get("appends", [])))):
        if number < append["shard_count"]:
            description |= {"id_count": append["id_count"], "shard_count": append["shard_count"]}
            description |= {"classes": manifest["classes"][: append["class_count"]]}
            description |= {"appends": manifest["appends"][:place], "fields": []}
            for field, count in zip(manifest.get("fields", []), append["name_counts"], strict=True):
                shape = [count] if field["kind"] == "tags" else field["shape"]
                description["fields"].append(field | {"names": field["names"][:count], "shape": shape})
    features = [name for name in ("fields", "appends") if description.get(name)]
    return {name: description[name] for name in names[:7] + features} | {
        "requires": required_by(manifest | description)
    }


def required_by(description):
    """The features that a shard's copy of this description requires."""
    is_used = {
        "tiles": "tiles" in description["requires"],
        "fields": description.get("fields"),
        "array_shapes": any(-1 in field["shape"] for field in description.get("fields", [])),
        "appends": description.get("appends"),
    }
    return [name for name, used in is_used.items() if used]


def read_pack(folder):
    """Returns the manifest, the records in the stored order, and the holes as (id, label, path, cause)."""
    text = (folder / "manifest.json").read_bytes()
    assert text[:49] == b'{\n  "checksum": "' + digest(text[49:]).encode()
    manifest = json.loads(text)
    assert (manifest["format"], manifest["version"]) == ("seekless", 1)
    assert manifest["requires"] == required_by(manifest) + ([] if "left_out" in manifest else ["indexed_holes"])
    lineage, fingerprint, shards = manifest["lineage"], manifest["fingerprint"], manifest["shards"]
    assert fingerprint == digest(b"".join(bytes.fromhex(shard["digest"]) for shard in shards))
    assert manifest["index"]["file"] == f"index-{fingerprint[:16]}.bin"
    seed = int.from_bytes(bytes.fromhex(lineage)[:8], "little")

    index_bytes = read_file(folder, manifest["index"])
    index_recs = Cursor(index_bytes)
    index_info = Cursor(index_bytes, index_recs.stamp(b"SKLINDEX", fingerprint, manifest["shard_count"]))
    records, hole_blocks = [], []
    for number, entry in enumerate(shards):
        shard = read_file(folder, entry)
        assert entry["file"] == f"shard-{number:05}.bin" and len(shard) % 4096 == 0
        head = Cursor(shard)
        start = head.stamp(b"SKLSHARD", lineage, number)
        description = json.loads(head.block(b"DESC", seed))
        assert head.at == start and description == description_of(manifest, number)
        end = Cursor(shard[-56:]).stamp(b"SKLSHEND", lineage, number)
        table = Cursor(shard[:-56], end)
        recs, info = table.block(b"RECS", seed), table.block(b"INFO", seed)
        assert (recs, info) == (index_recs.block(b"RECS", seed), index_info.block(b"INFO", seed))
        hole_block = table.block(b"HOLE", seed)
        hole_blocks.append((hole_block, table.block(b"LOST", seed) if any(table.data[table.at :]) else b""))
        assert not any(table.data[table.at :])
        in_shard = list(read_records(shard, recs, info, seed, start, end))
        assert len(in_shard) == entry["records"]
        assert all(one.id < description["id_count"] and one.label < len(description["classes"]) for one in in_shard)
        records += in_shard

    holes = [hole for block, _ in hole_blocks for hole in read_holes(block)]
    lost = [entry for _, block in hole_blocks for entry in struct.iter_unpack("<IQIQ", block)]
    assert [id for id, *_ in lost] == [id for id, _, _, cause in holes if cause == b"lost to damage"]
    if "indexed_holes" in manifest["requires"]:
        assert hole_blocks == [(index_info.block(b"HOLE", seed), index_info.block(b"LOST", seed)) for _ in shards]
        assert len(holes) == manifest["indexed_holes"]
    else:
        listed = [hole["lost"] | hole for hole in manifest["left_out"] if "lost" in hole]
        assert sorted(lost) == [(hole["id"], hole["offset"], hole["bytes"], hole["checksum"]) for hole in listed]
        assert sorted(holes) == [
            (hole["id"], -1 if hole["label"] is None else hole["label"], *map(from_json, (hole["path"], hole["cause"])))
            for hole in manifest["left_out"]
        ]
    assert sorted(entry[0] for entry in records + holes) == list(range(manifest["id_count"]))
    assert len(records) == manifest["samples"] and not index_info.more()
    return manifest, records, sorted(holes)
