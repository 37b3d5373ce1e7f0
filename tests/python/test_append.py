"""--append. tests/converter/resume_test.cc interrupts it at every step."""

import json
import os
import pickle
import random
import shutil
import subprocess
from pathlib import Path

import every_field
import numpy as np
import pytest
from packing import Contents, files_of, picture, pictures, saved, tar_bytes, write_file, write_folder

import seekless

GOLDEN = Path(__file__).parents[1] / "golden"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FIRST = pictures("cat/1.jpg", "dog/2.jpg", "dog/3.jpg")
MORE = pictures("ant/4.jpg", "cat/0.jpg")


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "source", FIRST)


@pytest.fixture
def pack(folder, tmp_path):
    return seekless.convert(folder, tmp_path / "pack", shard_bytes=1024).path


@pytest.fixture
def append(run, pack):
    def append(*arguments, status=0):
        result = run("pack-imagenet", *arguments, pack, "--append", "--json", status=status)
        return json.loads(result.stdout) if result.stdout else result.stderr

    return append


@pytest.mark.parametrize("seed", range(4))
def test_whatever_is_appended_the_old_stays_and_the_new_follows(tmp_path, run, seed):
    draws = random.Random(seed)
    folder, pack = tmp_path / "source", tmp_path / "pack"
    files, ids, classes = {}, [], []
    options = {"keep_order": seed == 3, "shard_bytes": 2000}
    for week in range(5):
        new = pictures(*(f"{draws.choice('zyxabc')}/{week}-{n}.jpg" for n in range(draws.randint(1, 6))))
        before = files_of(pack) if week else {}
        write_folder(folder, files := files | new)
        given = draws.choice([new, files])
        items = [{"image": given[path], "label": path[0], "path": path} for path in sorted(given)]
        archive = write_file(tmp_path / f"{week}.tar", tar_bytes(given, prefix="top/"))
        other = seekless.convert(items, tmp_path / f"{week}.pack").path
        source = [folder, archive, items, other][(seed + week) % 4]
        result = seekless.convert(source, pack, append=week > 0, **options)
        ids += sorted(new)
        classes += sorted({path[0] for path in new} - set(classes))
        contents = Contents(pack)
        assert contents.samples == [(id, path, classes.index(path[0]), files[path]) for id, path in enumerate(ids)]
        assert contents.classes == classes
        assert all(files_of(pack)[name] == before[name] for name in before if name != "manifest.json")
        if week:
            assert (result.appended, result.passed_over) == (
                len(new),
                len(files if source is folder else given) - len(new),
            )
    run("verify-shards", pack, "--deep", "--source", folder)
    delivered = [id for *_, batch in seekless.Loader(pack, 3, decode=False, with_ids=True) for id in batch]
    assert sorted(delivered) == list(range(len(ids)))


def test_nothing_new_changes_nothing(pack, folder, append):
    before = files_of(pack)
    summary = append(folder)
    assert (summary["appended"], summary["passed_over"], summary["samples"]) == (0, 3, 3)
    assert seekless.convert([], pack, append=True).appended == 0
    assert files_of(pack) == before


def test_samples_without_paths_are_known_by_their_bytes(tmp_path):
    items = [(picture(str(number)), number % 2) for number in range(5)]
    seekless.convert(items[:3], tmp_path / "pack", classes=["z", "a"])
    seekless.convert(items[3:], tmp_path / "pack", append=True)
    contents = Contents(tmp_path / "pack")
    assert [(file, label) for _, _, label, file in contents.samples] == items and contents.classes == ["z", "a"]
    by_name = [(file, "za"[label]) for file, label in items]
    assert seekless.convert(by_name, tmp_path / "pack", append=True).passed_over == 5
    with pytest.raises(seekless.Error, match=r'label "2" .* not among the 2 classes of the pack'):
        seekless.convert([(picture("x"), 2)], tmp_path / "pack", append=True)


def test_other_bytes_under_a_path_are_an_error(pack, folder, append):
    before = files_of(pack)
    changed = FIRST["dog/2.jpg"][:-3] + b"\0\xff\xd9"
    assert len(changed) == len(FIRST["dog/2.jpg"])
    write_folder(folder, MORE | {"dog/2.jpg": changed})
    assert 'has "dog/2.jpg" already, as sample 1, but with other bytes' in append(folder, status=1)
    with pytest.raises(seekless.Error, match="other bytes"):
        seekless.convert([{"image": changed, "path": "dog/2.jpg"}], pack, append=True)
    assert files_of(pack) == before


def test_refusals(pack, folder, tmp_path, append, run):
    before = files_of(pack)
    write_folder(folder, MORE)
    assert "no class folders" in append(folder / "ant", status=1)
    assert "packed without --max-short-side" in append(folder, "--max-short-side", 8, status=2)
    assert "cannot be split" in append(folder, "--part", "0/2", status=2)
    assert "there is no pack" in run("pack-imagenet", folder, tmp_path / "typo", "--append", status=1).stderr
    with pytest.raises(seekless.Error, match="the pack has no field caption"):
        seekless.Writer(pack, fields={"caption": "text"}, append=True)
    assert files_of(pack) == before
    (pack / "shard-00001.bin").unlink()
    assert "verify-shards --repair" in append(folder, status=1)


def test_the_packs_options_go_on(folder, tmp_path, run):
    write_folder(folder, {"cat/big.jpg": picture("big", (200, 100))})
    pack = seekless.convert(folder, tmp_path / "small", max_short_side=20).path
    write_folder(folder, {"cat/large.jpg": picture("large", (100, 200))})
    assert seekless.convert(folder, pack, append=True, force=True).passed_over == 4
    assert Contents(pack).records[-1].size == (20, 40)
    assert "altered 2 images" in run("verify-shards", pack, "--source", folder, status=3).stdout


def test_a_bad_file_gets_one_hole_and_a_new_id_once_it_is_good(pack, folder, append, run):
    write_folder(folder, MORE | {"cat/bad.jpg": b"bad"})
    assert [file["id"] for file in append(folder, status=3)["left_out"]] == [5]
    write_folder(folder, pictures("dog/5.jpg"))
    assert "still cannot be packed" in append(folder)["notes"][0]
    write_folder(folder, pictures("cat/bad.jpg"))
    assert append(folder)["appended"] == 1
    assert [sample[:2] for sample in Contents(pack).samples[-2:]] == [(6, "dog/5.jpg"), (7, "cat/bad.jpg")]
    run("verify-shards", pack, "--source", folder)


def test_a_label_file_need_cover_only_the_new_images(pack, folder, append, tmp_path):
    write_folder(folder, MORE)
    append(folder, "--labels", write_file(tmp_path / "labels.csv", "image,label\n1.jpg,cat\n4.jpg,bee\n0.jpg,dog\n"))
    assert list(Contents(pack).labels.values()) == [0, 1, 1, 2, 1]


def test_fields_of_every_kind_and_new_tags(tmp_path, run):
    pack = tmp_path / "pack"
    fields = every_field.FIELDS
    seekless.convert(map(every_field.sample, [1, 4]), pack, fields=fields | {"tags": seekless.Field("tags", ["road"])})
    seekless.convert(map(every_field.sample, range(6)), pack, fields=fields, append=True)
    every_field.check(pack, [1, 4, 0, 2, 3, 5])
    assert seekless.Pack(pack).column("tags")[:3].tolist() == [[1, 0, 0], [1, 0, 0], [0, 1, 1]]
    run("verify-shards", pack, "--deep")


def test_patterns_and_columns_are_remembered_and_restored(tmp_path, run):
    def grow(tags):
        for number in range(len(tags)):
            mask = saved(np.full((12, 16), number, np.uint8))
            write_folder(folder, pictures(f"in/{number}.jpg") | {f"m/{number}.png": mask})
        write_file(table, "image,tags\n" + "".join(f"{number}.jpg,{tag}\n" for number, tag in enumerate(tags)))

    folder, table, pack = tmp_path / "source", tmp_path / "table.csv", tmp_path / "pack"
    grow(["x", "y"])
    seekless.convert(folder, pack, images="in/*.jpg", labels=table, fields={"m": "mask=m/*.png", "tags": "tags"})
    grow(["x", "y", "a|y"])
    run("pack-imagenet", folder, pack, "--append", "--labels", table)
    values = Contents(pack).values
    assert [(one["m"].max(), one["tags"]) for one in values.values()] == [(0, ["x"]), (1, ["y"]), (2, ["y", "a"])]
    shards = {path: path.read_bytes() for path in pack.glob("shard-*")}
    for path in shards:
        path.unlink()
        run("verify-shards", pack, "--repair", "--source", folder, "--labels", table)
        assert path.read_bytes() == shards[path]


def test_repair_and_extract(pack, folder, append, run, tmp_path):
    for new in (MORE, pictures("bee/5.jpg")):
        append(write_folder(folder, new))
    whole = files_of(pack)
    for lost in (["manifest.json"], ["manifest.json", "index-*"], ["shard-00000.bin"], [max(whole)]):
        copy = shutil.copytree(pack, tmp_path / str(len(list(tmp_path.iterdir()))))
        for path in [path for pattern in lost for path in copy.glob(pattern)]:
            path.unlink()
        run("verify-shards", copy, status=1)
        run("verify-shards", copy, "--repair", "--source", folder)
        assert files_of(copy).items() <= whole.items() and Contents(copy).samples == Contents(pack).samples
    run("seekless", "extract", pack, tmp_path / "out")
    extracted = {str(path.relative_to(tmp_path / "out")): path.read_bytes() for path in tmp_path.glob("out/*/*")}
    assert extracted == FIRST | MORE | pictures("bee/5.jpg")


def test_a_shard_of_another_append_is_noticed(pack, tmp_path, run):
    other = shutil.copytree(pack, tmp_path / "other")
    for target, name in [(pack, "cat/8.jpg"), (other, "cat/9.jpg")]:
        seekless.convert([{"image": picture("same"), "label": "cat", "path": name}], target, append=True)
    shutil.copy(max(other.glob("shard-*")), pack)
    run("verify-shards", pack, status=1)
    with pytest.raises(seekless.CorruptDataError):
        seekless.Pack(pack)[3]


def test_a_running_loader_goes_on_and_its_state_is_refused_later(pack, folder, append):
    opened = seekless.Pack(pack)
    loader = seekless.Loader(opened, 1, decode=False, shuffle=True, with_ids=True)
    batches = iter(loader)
    ids = [next(batches)[2][0]]
    state = loader.state_dict()
    for new in (MORE, pictures("bee/5.jpg")):
        append(write_folder(folder, new))
    assert sorted(ids + [batch[2][0] for batch in batches]) == [0, 1, 2] and len(list(loader)) == 3
    for copy in (opened, pickle.loads(pickle.dumps(opened))):
        assert (copy.paths, copy.classes, copy[2].data) == (list(FIRST), ["cat", "dog"], FIRST["dog/3.jpg"])
    assert len(pickle.loads(pickle.dumps(seekless.Pack([opened, pack])))) == 3 + 6
    with pytest.raises(seekless.UsageError, match=r"before samples were appended.*set_epoch"):
        seekless.Loader(pack, 1, decode=False, shuffle=True).load_state_dict(state)


def test_an_append_can_be_taken_back(pack, folder, append, run):
    before = files_of(pack)
    append(write_folder(folder, MORE))
    shutil.copy(*pack.glob("earlier-*.json"), pack / "manifest.json")
    run("verify-shards", pack, "--repair")
    assert {name: file for name, file in files_of(pack).items() if "set-aside" not in name} == before


def test_only_the_last_versions_are_kept_but_a_running_job_has_its_own(pack, folder, append):
    append(write_folder(folder, {"cat/bad.jpg": b"bad"} | MORE), status=3)
    opened = seekless.Pack(pack)
    paths = opened.paths
    for number in range(7):
        seekless.convert([(picture(str(number)), f"class{number}")], pack, append=True)
    assert (len(list(pack.glob("earlier-*"))), len(list(pack.glob("index-*")))) == (4, 5)
    for copy in (opened, pickle.loads(pickle.dumps(opened))):
        assert (copy.paths, copy.classes, copy[3].data) == (paths, ["cat", "dog", "ant"], MORE["ant/4.jpg"])
        assert sum(len(labels) for _, labels in seekless.Loader(copy, 2, decode=False, shuffle=True)) == 5
        with pytest.raises(LookupError, match=r"bad\.jpg was left out"):
            copy[5]


def test_an_append_that_another_overtakes_blocks_no_later_one(pack, folder, append, tmp_path):
    os.mkfifo(labels := tmp_path / "labels.csv")
    source = write_folder(tmp_path / "slow", pictures("9.jpg"))
    with subprocess.Popen(
        ["pack-imagenet", source, pack, "--append", "--labels", labels], stderr=subprocess.PIPE, text=True
    ) as slow:
        with labels.open("w") as pipe:  # it reads its labels after it has opened the pack
            append(write_folder(folder, MORE))
            pipe.write("9.jpg,cat\n")
        assert "Run the command again" in slow.stderr.read()
    assert not (pack / "seekless-unfinished").exists()

    (pack / "seekless-unfinished").mkdir()
    write_file(pack / "seekless-unfinished/plan", f"append: on, for the pack {'0' * 32}\n")
    assert append(write_folder(folder, pictures("bee/5.jpg")))["appended"] == 1


def test_workers_that_start_after_an_append_read_the_earlier_pack(pack, folder, append):
    from seekless.torch import ImageFolder

    dataset = ImageFolder(pack)
    append(write_folder(folder, MORE))
    workers_copy = pickle.loads(pickle.dumps(dataset))
    assert len(workers_copy) == 3 and np.array_equal(workers_copy[2][0], dataset[2][0])


def test_replacing_a_grown_pack_leaves_none_of_its_files(pack, folder, append, make_pack):
    append(write_folder(folder, MORE))
    assert files_of(seekless.convert(folder, pack, force=True).path) == files_of(make_pack(folder))


def test_the_golden_pack_and_one_of_the_first_release(tmp_path, run):
    golden = Contents(GOLDEN / "appended.pack")
    assert golden.classes == ["raw", "jpeg", "other"] and len(golden.manifest["appends"]) == 2
    opened = seekless.Pack(GOLDEN / "appended.pack")
    for id, path, label, file in golden.samples:
        assert file == opened[id].data == (GOLDEN / "source" / path).read_bytes()
        assert opened[id].label == label == golden.classes.index(path.split("/")[0])
    run("verify-shards", opened.path, "--deep")
    old = shutil.copytree(GOLDEN / "plain.pack", tmp_path / "old")
    seekless.convert([(picture("new"), "new")], old, append=True)
    assert Contents(old).samples[:-1] == Contents(GOLDEN / "plain.pack").samples
    run("verify-shards", old, "--deep")
