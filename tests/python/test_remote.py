"""Runs the cases in remote/ once, in a network namespace that has only loopback, and reports each of them."""

import re
import sys
from xml.etree import ElementTree

import jobs
import pytest
import servers

FOLDER = jobs.TESTS / "remote"
CASES = [
    (file.stem, name)
    for file in sorted(FOLDER.glob("*_cases.py"))
    for name in re.findall(r"^def test_(\w+)", file.read_text(), re.MULTILINE)
]


@pytest.fixture(scope="module")
def results(request, run, tmp_path_factory):
    pytest.importorskip("botocore")
    if missing := [name for name in ("minio", "nginx", "openssl") if not servers.program(name)]:
        pytest.skip(f"there is no {' and no '.join(missing)}, which scripts/test installs")
    if not jobs.can_isolate():
        pytest.skip("the servers are only started in a network namespace, and unshare cannot make one here")
    folder = tmp_path_factory.mktemp("remote")
    selected = [item.callspec.params for item in request.session.items if item.module is request.module]
    chosen = [f"{FOLDER}/{case['module']}.py::test_{case['name']}" for case in selected]
    command = [sys.executable, "-m", "pytest", *chosen, f"--junitxml={folder}/results", f"--basetemp={folder}/files"]
    environment = servers.clean_environment(folder)
    environment["PYTHONPATH"] = jobs.environment()["PYTHONPATH"]
    output = run(*jobs.ISOLATED, *command, env=environment, status=None, timeout=1200)
    assert output.returncode in (0, 1), output.stdout + output.stderr
    return ElementTree.parse(folder / "results").findall(".//testcase")


@pytest.mark.parametrize(("module", "name"), CASES)
def test_isolated(results, module, name):
    of_module = [case for case in results if case.get("classname").endswith(f".{module}")]
    cases = [case for case in of_module if case.get("name").partition("[")[0] == f"test_{name}"]
    assert cases
    faults = [
        f"{case.get('name')}\n{fault.text}" for case in cases for fault in case if fault.tag in ("failure", "error")
    ]
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    for case in cases:
        if (skipped := case.find("skipped")) is not None:
            pytest.skip(skipped.get("message"))
