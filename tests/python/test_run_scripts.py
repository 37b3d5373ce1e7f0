"""Each shape of script in script_shapes.py gives under `seekless run` what it gives without it."""

import json
import sys

import pytest
import script_shapes
from launched import Launcher


@pytest.fixture(scope="module")
def launch(run, tmp_path_factory, make_image_folder):
    launch = Launcher(run, tmp_path_factory.mktemp("scripts"))
    make_image_folder(samples=24, classes=3, sides=(30, 50)).rename(launch.folder / "data")
    return launch


@pytest.fixture(scope="module")
def results(launch):
    command = sys.executable, script_shapes.__file__
    return json.loads(launch.plainly(*command).stdout), json.loads(launch(*command, data=["data"]).stdout)


@pytest.mark.parametrize("name", script_shapes.SHAPES)
def test_it_gives_what_it_gave(results, name):
    expected, found = (each[name] for each in results)
    if "ModuleNotFoundError" in str(expected):
        pytest.skip(expected)
    assert "It raised" not in str(expected)
    assert found == expected


def test_an_endless_loader_is_read_ahead_after_its_reset(launch):
    launch(sys.executable, script_shapes.__file__, "an_endless_loader_is_reset", data=["data"])
    (loader,) = launch.report()["loaders"]
    assert (loader["samples"], loader["from_pack"], loader["sequential"]) == (72, 72, True)


@pytest.mark.parametrize(
    ("options", "is_named"), [(["-I"], True), (["-X", "utf8", "-uE"], True), (["-u", "-Wignore::ImportWarning"], False)]
)
def test_an_option_that_keeps_the_hooks_out_of_python_is_named(launch, options, is_named):
    result = launch(sys.executable, *options, "-c", "print(7)", "-S")
    assert result.stdout == "7\n"
    assert ("keeps Seekless out" in result.stderr) == bool(launch.report()["notes"]) == is_named


@pytest.mark.parametrize(
    "change",
    [
        "features.check_feature = lambda _name: False",
        "resize = Image.Image.resize; Image.Image.resize = lambda image, size, *_, **__: resize(image, size, 0)",
    ],
    ids=["another libjpeg", "another resize"],
)
def test_a_pillow_with_other_pixels_does_the_work_itself(launch, change):
    script = launch.script(f"""
        from PIL import Image, features
        {change}
        from script_shapes import DataLoader, Files, ImageFolder, centre, seen
        print(seen([list(DataLoader(each, 8)) for each in (ImageFolder("data", centre()), Files())]))
    """)
    assert launch(*script, data=["data"]).stdout == launch.plainly(*script).stdout
    report = launch.report()
    assert [(loader["from_pack"], loader["native"]) for loader in report["loaders"]] == [(24, [])] * 2
    assert "decodes and transforms the images as before" in report["notes"][0]


def test_a_loader_that_only_one_rank_has_changes_no_ranks_share(launch):
    script = launch.script("""
        import json, sys, torch
        from script_shapes import DataLoader, ImageFolder, data, moving, same
        dataset, rank = ImageFolder("data", moving()), int(sys.argv[1])
        dataset.samples = [(path, index) for index, (path, _) in enumerate(dataset.samples)]
        loader = DataLoader(dataset, 4, sampler=data.DistributedSampler(dataset, 2, rank))
        if rank == 0:
            unpacked = data.TensorDataset(torch.zeros(24))
            unpacked.transform = moving(same)
            others = DataLoader(unpacked), DataLoader(unpacked, sampler=data.DistributedSampler(unpacked, 2, 0))
        print(json.dumps([index for _, labels in loader for index in labels.tolist()]))
    """)
    shares = [json.loads(launch(*script, str(rank), data=["data"]).stdout) for rank in range(2)]
    assert sorted(shares[0] + shares[1]) == list(range(24))
