"""Runs remote_cases.py once, in a network namespace that has only loopback, and reports each of its tests."""

import re
import sys
from xml.etree import ElementTree

import jobs
import pytest
import servers

CASES = jobs.TESTS / "remote_cases.py"


@pytest.fixture(scope="module")
def results(request, run, tmp_path_factory):
    pytest.importorskip("botocore")
    if missing := [name for name in ("minio", "nginx", "openssl") if not servers.program(name)]:
        pytest.skip(f"there is no {' and no '.join(missing)}, which scripts/test installs")
    if not jobs.can_isolate():
        pytest.skip("the servers are only started in a network namespace, and unshare cannot make one here")
    folder = tmp_path_factory.mktemp("remote")
    chosen = [f"{CASES}::test_{item.callspec.id}" for item in request.session.items if item.module is request.module]
    command = [sys.executable, "-m", "pytest", *chosen, f"--junitxml={folder}/results", f"--basetemp={folder}/files"]
    environment = servers.clean_environment(folder)
    environment["PYTHONPATH"] = jobs.environment()["PYTHONPATH"]
    output = run(*jobs.ISOLATED, *command, env=environment, status=None, timeout=1200)
    assert output.returncode in (0, 1), output.stdout + output.stderr
    return ElementTree.parse(folder / "results").findall(".//testcase")


@pytest.mark.parametrize("name", re.findall(r"^def test_(\w+)", CASES.read_text(), re.MULTILINE))
def test_isolated(results, name):
    cases = [case for case in results if case.get("name").partition("[")[0] == f"test_{name}"]
    assert cases
    faults = [
        f"{case.get('name')}\n{fault.text}" for case in cases for fault in case if fault.tag in ("failure", "error")
    ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    for case in cases:
        if (skipped := case.find("skipped")) is not None:
            pytest.skip(skipped.get("message"))
