"""Archives with lost parts, and those that pack-imagenet cannot read."""

import bz2
import gzip
import io
import random
import struct
import tarfile
import zipfile

import pytest
import zstandard
from packing import Contents, picture, pictures, tar_bytes, write_file, zip_bytes

FILES = pictures(*(f"c{number % 2}/{number}.jpg" for number in range(12)))
COMPRESSORS = {"plain": bytes, "gzip": gzip.compress, "bzip2": bz2.compress, "zstd": zstandard.compress}


def members(tar):
    with tarfile.open(fileobj=io.BytesIO(tar)) as archive:
        return archive.getmembers()


def overwritten(data, begin, end, byte=b"\0"):
    return data[:begin] + byte * (end - begin) + data[end:]


@pytest.mark.parametrize("compress", COMPRESSORS)
@pytest.mark.parametrize("damage", ["zeroed header", "garbled header", "zeroed member"])
def test_lost_member_costs_only_itself_and_is_reported(tmp_path, make_pack, compress, damage):
    tar = tar_bytes(FILES)
    before, lost, after = members(tar)[4:7]
    end = after.offset if damage == "zeroed member" else lost.offset_data
    broken = overwritten(tar, lost.offset, end, b"x" if damage == "garbled header" else b"\0")
    pack = Contents(make_pack(write_file(tmp_path / "set.tar", COMPRESSORS[compress](broken)), status=3))
    assert {path: file for _, path, _, file in pack.samples} == {k: v for k, v in FILES.items() if k != lost.name}
    assert f"after {before.name}" in pack.left_out["set.tar"]


def test_any_zeroed_range_is_noticed_or_harmless(tmp_path, run):
    tar = tar_bytes(FILES)
    draw = random.Random(1)
    for _ in range(25):
        begin = draw.randrange(1, members(tar)[-1].offset // 512 - 8) * 512
        source = write_file(tmp_path / "set.tar", overwritten(tar, begin, begin + 512 * draw.randint(1, 8)))
        result = run("pack-imagenet", source, tmp_path / "pack", "--force", status=None)
        pack = Contents(tmp_path / "pack")
        assert result.returncode == (0 if len(pack.samples) == len(FILES) else 3)
        assert all(path.startswith(f"c{label}/") for path, label in pack.labels.items())


def test_lost_header_of_an_inner_tar_or_of_a_name_invents_no_class(tmp_path, make_pack):
    nested = tar_bytes({f"train/{name}.tar": tar_bytes(pictures("1.jpg")) for name in "abc"})
    accented = tar_bytes(pictures("a/1.jpg", "é/1.jpg", "é/2.jpg"))
    for tar, labels in [(nested, {"a/1.jpg": 0, "c/1.jpg": 1}), (accented, {"a/1.jpg": 0, "é/2.jpg": 1})]:
        at = members(tar)[1].offset
        source = write_file(tmp_path / "set.tar", overwritten(tar, at, at + 512))
        assert Contents(make_pack(source, status=3)).labels == labels


@pytest.mark.parametrize("record_blocks", [1, 20, 64])
def test_joined_tars_are_not_damaged(tmp_path, make_pack, monkeypatch, record_blocks):
    monkeypatch.setattr(tarfile, "RECORDSIZE", 512 * record_blocks)
    joined = b"".join(tar_bytes({name: content}) for name, content in FILES.items())
    assert set(Contents(make_pack(write_file(tmp_path / "set.tar", joined))).labels) == set(FILES)


@pytest.mark.parametrize("extra", [0, 100, 5000])
def test_large_tar_that_is_cut_short_is_not_said_to_hold_zeros(tmp_path, make_pack, extra):
    tar = tar_bytes({f"{name}/1.bmp": picture(name, (600, 600), "BMP") for name in "abc"})
    pack = Contents(make_pack(write_file(tmp_path / "set.tar", tar[: members(tar)[2].offset + extra]), status=3))
    assert len(pack.samples) == 2 and "cut short" in pack.left_out["set.tar"]


@pytest.mark.parametrize("compress", ["plain", "gzip"])
@pytest.mark.parametrize("zeros", ["to the end", "to a whole record", "from within a file"])
def test_more_zeros_than_a_record_are_damage(tmp_path, make_pack, compress, zeros):
    tar = tar_bytes(pictures(*(f"c{number % 2}/{number}.jpg" for number in range(60))))
    starts = [member.offset for member in members(tar)]
    begin = next(start for start in starts[8:] if start % 4096 == 0)
    end = next(start for start in starts if start > begin + 12000 and start % 10240 == 0)
    begin += 700 * (zeros == "from within a file")
    broken = overwritten(tar, begin, end if zeros == "to a whole record" else len(tar))
    pack = Contents(make_pack(write_file(tmp_path / "set.tar", COMPRESSORS[compress](broken)), status=3))
    assert "zeros" in pack.left_out["set.tar"]


def test_joined_tars_with_equal_names_lose_no_file_in_silence(tmp_path, make_pack):
    other = {"c0/0.jpg": picture("other"), "c1/1.jpg": FILES["c1/1.jpg"]}
    pack = Contents(make_pack(write_file(tmp_path / "set.tar", tar_bytes(FILES) + tar_bytes(other)), status=3))
    assert {path: file for _, path, _, file in pack.samples} == FILES | other
    assert list(pack.left_out) == ["c0/0.jpg"] and "later file of this name" in pack.left_out["c0/0.jpg"]


def test_joined_tars_with_only_equal_names_are_not_taken_for_images_and_masks(tmp_path, make_pack):
    tars = [tar_bytes({name: picture(part + name, format="PNG") for name in ("a/1.png", "b/2.png")}) for part in "xy"]
    pack = Contents(make_pack(write_file(tmp_path / "set.tar", b"".join(tars)), status=3))
    assert list(pack.labels) == list(pack.left_out) == ["a/1.png", "b/2.png"]


def test_padded_gzip_files_that_were_joined(tmp_path, make_pack):
    joined = b"".join(gzip.compress(tar_bytes({name: content})) + bytes(300) for name, content in FILES.items())
    assert set(Contents(make_pack(write_file(tmp_path / "set.tgz", joined))).labels) == set(FILES)


@pytest.mark.parametrize("lost", [0, 3, 11])
def test_a_zeroed_header_in_a_zip_costs_only_its_file(tmp_path, make_pack, lost):
    archive = zip_bytes(FILES)
    member = zipfile.ZipFile(io.BytesIO(archive)).infolist()[lost]
    source = write_file(tmp_path / "set.zip", overwritten(archive, member.header_offset, member.header_offset + 30))
    pack = Contents(make_pack(source, status=3))
    assert {path: file for _, path, _, file in pack.samples} == {k: v for k, v in FILES.items() if k != member.filename}
    assert list(pack.left_out) == [member.filename]


@pytest.mark.parametrize("nested", [False, True])
def test_any_zeroed_range_of_a_zip_is_noticed_or_harmless(tmp_path, run, nested):
    archive = zip_bytes(FILES)
    draw = random.Random(2)
    for _ in range(25):
        begin = draw.randrange(100, len(archive))
        broken = overwritten(archive, begin, min(begin + draw.choice([4, 40, 2000]), len(archive)))
        source = write_file(tmp_path / "set", tar_bytes({"set.zip": broken}) if nested else broken)
        result = run("pack-imagenet", source, tmp_path / "pack", "--force", "--accept-layout", status=None)
        if result.returncode == 0:
            assert sorted(file for *_, file in Contents(tmp_path / "pack").samples) == sorted(FILES.values()), begin
        else:
            assert result.returncode in (1, 3)


def test_joined_zips(tmp_path, make_pack):
    source = write_file(tmp_path / "set.zip", zip_bytes(FILES) + zip_bytes(pictures("c0/a.jpg", "c1/b.jpg")))
    assert "joined" in Contents(make_pack(source, status=3)).left_out["set.zip"]


def with_zip_field(archive, name, offset, value):
    """Sets a 16-bit field of a member, by its offset in the local header, there and in the directory."""
    patched = bytearray(archive)
    struct.pack_into("<H", patched, archive.index(name) - 30 + offset, value)
    struct.pack_into("<H", patched, archive.rindex(name) - 46 + offset + 2, value)
    return patched


@pytest.mark.parametrize(("offset", "value", "cause"), [(8, 9, "Deflate64"), (6, 1, "password")])
def test_zip_that_must_be_unzipped_first(tmp_path, run, make_pack, offset, value, cause):
    archive = zip_bytes({**FILES, "README": b"text"})
    source = write_file(tmp_path / "set.zip", with_zip_field(archive, b"c1/7.jpg", offset, value))
    said = run("pack-imagenet", source, tmp_path / "pack", "-q", status=1).stderr
    assert cause in said and "Unzip the archive first" in said and len(said.splitlines()) == 1
    assert not (tmp_path / "pack").exists()
    write_file(source, with_zip_field(archive, b"README", offset, value))
    assert len(Contents(make_pack(source)).samples) == len(FILES)


def test_split_zip_and_other_archives_are_called_what_they_are(tmp_path, run):
    archive = zip_bytes(FILES)
    last_part = bytearray(archive[4000:])
    struct.pack_into("<HH", last_part, len(last_part) - 18, 1, 1)
    parts = {"set.z01": b"PK\7\x08" + archive[:4000], "set.zip": last_part}
    parts |= {"cut.zip.001": archive[:4000], "cut.zip.002": archive[4000:]}
    (tmp_path / "parts").mkdir()
    for source in [*[write_file(tmp_path / "parts" / name, part) for name, part in parts.items()], tmp_path / "parts"]:
        assert "one part of a split zip" in run("pack-imagenet", source, tmp_path / "pack", status=1).stderr
    source = write_file(tmp_path / "set.7z", b"7z\xbc\xaf\x27\x1c" + bytes(100))
    assert "7z or RAR" in run("pack-imagenet", source, tmp_path / "pack", status=1).stderr
    assert not (tmp_path / "pack").exists()


def test_cut_is_reported_however_many_files_are_bad(tmp_path, run):
    bad = {f"a/{side}.pgm": b"P5 %d 99999 255\n" % side for side in range(10000, 10080)}
    source = write_file(tmp_path / "set.tar", tar_bytes({**FILES, **bad}).rstrip(b"\0"))
    said = run("pack-imagenet", source, tmp_path / "pack", "-q", status=3).stderr
    assert "more with other causes" in said and "cut short" in said


def test_stray_archive_before_a_lost_header_costs_no_later_image(tmp_path, make_pack):
    tar = tar_bytes({**pictures("c0/a.jpg"), "c0/notes.zip": zip_bytes({"notes.txt": b""}), **FILES})
    at = members(tar)[2].offset
    pack = make_pack(write_file(tmp_path / "set.tar", overwritten(tar, at, at + 512)), status=3)
    assert len(Contents(pack).samples) == len(FILES)
