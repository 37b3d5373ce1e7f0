"""Packs and saved states of format version 1, which every release must read as the first one did."""

import hashlib
import json
import os
import resource
import shutil
import struct
import sys
from pathlib import Path

import pytest

import seekless

GOLDEN = Path(__file__).parents[1] / "golden"
PLAIN = GOLDEN / "plain.pack"
FUTURE = sorted(GOLDEN.glob("refused/future-*"))
ABSURD = sorted(GOLDEN.glob("refused/absurd-*"))


def expected(name):
    return json.loads((GOLDEN / name).read_text())


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def two_epochs(case, rank):
    # A state brings its own order. Without one, the first release's has to be asked for.
    options = {"world_size": 1, "order": "id" if "state" in case else "stored", **case["options"]}
    loader = seekless.Loader(PLAIN, rank=rank, decode=False, with_ids=True, **options)
    if "state" in case:
        loader.load_state_dict(case["state"])
    return [[ids.tolist() for _, _, ids in loader] for _ in range(2)]


@pytest.mark.parametrize("name", ["plain", "resized", "rewritten"])
def test_contents(name, run):
    pack = seekless.Pack(GOLDEN / f"{name}.pack")
    assert pack.classes == ["jpeg", "other", "raw"]
    found = {}
    for id in pack.ids.tolist():
        sample, pixels = pack[id], pack.decode(id)
        found[sample.path] = {"id": id, "label": sample.label, "size": [pixels.shape[1], pixels.shape[0]]}
        found[sample.path] |= {"file": hashlib.sha256(sample.data).hexdigest()}
        found[sample.path] |= {"pixels": hashlib.sha256(pixels.tobytes()).hexdigest()}
    assert found == expected(f"{name}.json")
    report = run("verify-shards", pack.path, "--deep", "--source", GOLDEN / "source", "--json", status=3).stdout
    left_out = [problem["path"] for problem in json.loads(report)["problems"] if problem["kind"] == "left_out"]
    assert left_out == ["jpeg/truncated.jpg", "other/empty.png"]


def test_entry_points_inside_a_row_still_serve():
    pack = seekless.Pack(PLAIN)
    id = expected("plain.json")["jpeg/wide.jpg"]["id"]
    assert (pack.decode(id, box=(301, 17, 399, 23)) == pack.decode(id)[17:23, 301:399]).all()


@pytest.mark.parametrize("file", ["orders.json", "states.json"])
def test_orders_and_saved_states(file):
    for name, case in expected(file).items():
        assert [two_epochs(case, rank) for rank in range(len(case["ranks"]))] == case["ranks"], name


def test_a_record_can_still_be_restored_from_its_source(run, tmp_path):
    pack = shutil.copytree(PLAIN, tmp_path / "pack")
    picture = (GOLDEN / "source/jpeg/wide.jpg").read_bytes()
    for shard in pack.glob("shard-*"):
        shard.write_bytes(shard.read_bytes().replace(picture, bytes(len(picture))))
    result = run("verify-shards", pack, "--repair", "--source", GOLDEN / "source", "--json")
    assert json.loads(result.stdout)["repair"]["restored"] == 1


def test_later_additions_are_ignored(run):
    pack = GOLDEN / "additions.pack"
    assert seekless.Pack(pack).decode(0).tolist() == [[[97] * 3, [98] * 3]]
    run("verify-shards", pack, "--deep")


def test_a_repair_keeps_fields_that_it_does_not_know(run, tmp_path):
    pack = shutil.copytree(GOLDEN / "additions.pack", tmp_path / "pack")
    shard = pack / "shard-00000.bin"
    field = struct.pack("<HI", 99, 3) + b"new"
    shard.write_bytes(shard.read_bytes() + b"trailing")
    run("verify-shards", pack, "--repair", "--deep")
    assert field in shard.read_bytes() and seekless.Pack(pack).decode(0).tolist() == [[[97] * 3, [98] * 3]]


def test_a_repair_keeps_the_first_form_of_lost_records(run, tmp_path):
    pack = shutil.copytree(GOLDEN / "0.1.0/repaired.pack", tmp_path / "pack")
    (pack / "manifest.json").unlink()
    run("verify-shards", pack, "--repair")
    for option in ("--left-out", "--json"):
        assert (
            run("seekless", "ls", pack, option).stdout
            == run("seekless", "ls", GOLDEN / "0.1.0/repaired.pack", option).stdout
        )
    assert all(
        path.read_bytes() == (pack / path.name).read_bytes() for path in GOLDEN.glob("0.1.0/repaired.pack/shard-*")
    )


@pytest.mark.parametrize("path", FUTURE, ids=lambda path: path.name)
def test_a_later_format_is_refused_and_not_taken_for_damage(path, run, tmp_path):
    with pytest.raises(seekless.Error, match="upgrade") as caught:
        seekless.Pack(path)[0]
    assert not isinstance(caught.value, seekless.CorruptDataError) and str(path) in str(caught.value)
    with pytest.raises(seekless.Error, match=f"{path.name}.*upgrade"):
        list(seekless.Loader(path, decode=False))
    copy = shutil.copytree(path, tmp_path / "pack")
    assert "upgrade" in run("verify-shards", copy, "--repair", status=1).stderr
    assert contents(copy) == contents(path)


def limit(cpu_seconds):
    def apply():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    return apply


@pytest.mark.parametrize("path", ABSURD, ids=lambda path: path.name)
def test_the_commands_refuse_absurd_numbers_in_a_second_and_a_gibibyte(path, run, tmp_path):
    def limited(*command):
        result = run(*command, status=None, preexec_fn=limit(cpu_seconds=1))
        assert result.returncode in (0, 1, 3) and "memory" not in result.stderr, result
        return result.returncode

    assert limited("verify-shards", path, "--deep") == 1
    limited("seekless", "info", path)
    limited("seekless", "extract", path, tmp_path / "extracted")
    copy = shutil.copytree(path, tmp_path / "pack")
    if limited("verify-shards", copy, "--repair") != 1:
        run("verify-shards", copy)


READ_ABSURD_PACKS = """
import sys, time
import seekless
from seekless import transforms as T

def load(path):
    list(seekless.Loader(path, transform=[T.Resize(4), T.CenterCrop(4)], threads=1))

for path in sys.argv[1:]:
    for read in (load, lambda path: seekless.Pack(path).decode(0)):
        start = time.process_time()
        try:
            read(path)
        except seekless.CorruptDataError:
            assert time.process_time() - start < 1, path
        except Exception as error:
            sys.exit(f"{path}: {error!r}")
        else:
            sys.exit(f"{path} was read")
"""


def test_the_reader_refuses_absurd_numbers_in_a_second_and_a_gibibyte(run):
    assert ABSURD and FUTURE
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    run(sys.executable, "-c", READ_ABSURD_PACKS, *ABSURD, preexec_fn=limit(cpu_seconds=60), env=environment)
