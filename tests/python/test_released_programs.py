"""Programs written against release 0.1.0 still print what they did, on the packs and states that it wrote."""

import json
import os
import sys
from pathlib import Path

import pytest

GOLDEN = Path(__file__).resolve().parents[1] / "golden"
ROUNDING = 0.001  # of the programs' fractional numbers
# These now name the files that packing left out, as the changelog says. test_verify_source.py has their results.
COMPARISONS_WITH_THE_SOURCE = {
    "verify-shards holes.pack --deep --threads 2 --source source --json --quiet",
    "verify-shards repaired.pack --deep --threads 2 --source source --json --quiet",
    "whole again",
}
# Resizes round as those of the installed Pillow do, and the scripts were recorded with version 12.
WITH_THE_RECORDED_ROUNDING = """
import runpy, sys, seekless
seekless._native.pillow.follow_version(12)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def differences(found, recorded, place):
    """Yields each place where `found` breaks the promise. An object may have gained members."""
    if type(found) is not type(recorded):
        yield f"{place}: {found!r}, and was {recorded!r}"
    elif isinstance(recorded, dict):
        for key, value in recorded.items():
            yield from differences(found[key], value, f"{place}.{key}") if key in found else [f"{place}.{key} is gone"]
    elif isinstance(recorded, list) and len(found) == len(recorded):
        for index, value in enumerate(recorded):
            yield from differences(found[index], value, f"{place}[{index}]")
    elif found != (pytest.approx(recorded, abs=ROUNDING) if isinstance(recorded, float) else recorded):
        yield f"{place}: {found!r}, and was {recorded!r}"


def parsed(output):
    lines = [line.split("\t") for line in output.splitlines()]
    values = {name: json.loads(value) for name, value in lines}
    assert len(values) == len(lines) > 0
    return values


def assert_as_recorded(name, output):
    recorded = parsed((GOLDEN / "0.1.0" / f"{name}.txt").read_text())
    recorded = {step: result for step, result in recorded.items() if step not in COMPARISONS_WITH_THE_SOURCE}
    broken = list(differences(parsed(output), recorded, name))
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize("name", ["python_api", "commands"])
def test_a_script(run, tmp_path, name):
    script = GOLDEN / "programs" / f"{name}.py"
    assert_as_recorded(name, run(sys.executable, "-c", WITH_THE_RECORDED_ROUNDING, script, GOLDEN, tmp_path).stdout)


def test_a_cpp_program(run, tmp_path):
    build = os.environ.get("SEEKLESS_BUILD_DIR")
    if not build:
        pytest.skip("SEEKLESS_BUILD_DIR does not name a finished build, as it does under scripts/test")
    run("cmake", "--install", build, "--prefix", tmp_path / "installed")
    run("cmake", "-S", GOLDEN / "programs", "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'}")
    run("cmake", "--build", tmp_path)
    assert_as_recorded("cpp_api", run(tmp_path / "cpp_api", GOLDEN, tmp_path).stdout)


@pytest.mark.parametrize("found", [{}, {"a": [1]}, {"a": [1, 0.5, 2]}, {"a": [True, 0.5]}, {"a": [1, 0.51]}, {"a": 1}])
def test_only_an_added_member_passes_the_comparison(found):
    recorded = {"a": [1, 0.5]}
    assert list(differences(found, recorded, "")) and not list(differences(found | recorded | {"b": 2}, recorded, ""))
