"""The packs that release 0.2.0 wrote, with its fields, tiles, appends and holes, and its DataLoader states."""

import json
import runpy
import shutil
from pathlib import Path

import pytest
from packing import Contents

import seekless

GOLDEN = Path(__file__).parents[1] / "golden"
RECORDED = json.loads((GOLDEN / "0.2.0/contents.json").read_text())
STATES = json.loads((GOLDEN / "0.2.0/data_loader_states.json").read_text())
contents = runpy.run_path(GOLDEN / "record_packs.py")["contents"]


@pytest.fixture(params=RECORDED)
def pack(request, tmp_path):
    return shutil.copytree(GOLDEN / "0.2.0" / request.param, tmp_path / request.param)


def test_it_opens_whole(pack, run):
    recorded = RECORDED[pack.name]
    assert contents(pack) == recorded
    assert [record.id for record in Contents(pack).records] == [sample[0] for sample in recorded["samples"]]
    delivered = [int(ids[0]) for *_, ids in seekless.Loader(pack, 1, shuffle=True, with_ids=True)]
    assert sorted(delivered) == [sample[0] for sample in recorded["samples"]]
    run("verify-shards", pack, "--deep")


@pytest.mark.parametrize("lost", ["manifest.json", "index-*"])
def test_a_repair_rebuilds_it_from_its_shards(pack, run, lost):
    for path in list(pack.glob(lost)):
        path.unlink()
    run("verify-shards", pack, "--repair")
    assert contents(pack) == RECORDED[pack.name]


def test_it_can_be_the_source_of_a_new_pack(pack, make_pack):
    assert contents(make_pack(pack, status=3)) == RECORDED[pack.name]


@pytest.mark.filterwarnings("ignore:.*--keep-order")
@pytest.mark.parametrize("case", STATES)
def test_a_data_loaders_state_resumes_on_the_same_samples(case):
    loader = runpy.run_path(GOLDEN / "record_data_loader_states.py")["make"](case)
    loader.load_state_dict(STATES[case]["state"])
    assert [labels.tolist() for _, labels in loader] == STATES[case]["rest"]
