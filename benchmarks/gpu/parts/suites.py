"""The test programs, and the Python tests that need a GPU."""

import collections
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from parts.job import Job, Results
from parts.machine import CPUS, cpu_info, need_torch_device, no_device

AVX512_FLAGS = {"avx512f", "avx512vl", "avx512dq", "avx512bw", "avx512_vbmi2", "avx512_vnni", "vaes"}


class Test(NamedTuple):
    name: str
    outcome: str  # passed, skipped or failed
    message: str


def read_test(case: ElementTree.Element) -> Test:
    name = f"{case.get('classname')}.{case.get('name')}"
    for tag, outcome in (("failure", "failed"), ("error", "failed"), ("skipped", "skipped")):
        if (detail := case.find(tag)) is not None:
            return Test(name, outcome, " ".join(detail.get("message", "").split())[:300])
    return Test(name, "passed", "")


def run_tests(command: list[str | Path], junit_file: Path) -> list[Test]:
    """A program that crashes, or runs no test, counts as a failed test."""
    # The bundle's few images are not the set that the tests on real images expect.
    environment = {name: value for name, value in os.environ.items() if name != "SEEKLESS_TEST_IMAGES"}
    status = subprocess.run(command, env={**environment, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).returncode
    tests = list(map(read_test, ElementTree.parse(junit_file).iter("testcase"))) if junit_file.exists() else []
    if (status or not tests) and all(test.outcome != "failed" for test in tests):
        tests.append(Test(junit_file.stem, "failed", f"it ended with status {status}, having reported {len(tests)}"))
    return tests


def run_googletest(program: Path, *options: str) -> list[Test]:
    junit_file = program.with_suffix(".xml")
    return run_tests([program, "--gtest_brief=1", f"--gtest_output=xml:{junit_file}", *options], junit_file)


def count_outcomes(tests: list[Test]) -> dict[str, int]:
    return {outcome: sum(test.outcome == outcome for test in tests) for outcome in ("passed", "skipped", "failed")}


def record(results: Results, table: str, row: str, tests: list[Test]) -> None:
    results.set(table, row, count_outcomes(tests))
    for test in tests:
        if test.outcome == "failed":
            results.fail(f"{test.name}: {test.message}")
    for reason, count in collections.Counter(test.message for test in tests if test.outcome == "skipped").items():
        results.skip(f"{count} of {row}'s tests: {reason}")


def cpp_gpu_tests(job: Job, results: Results) -> None:
    tests = run_googletest(job.work / "bin" / "cuda_test", "--gtest_filter=GpuTest.*")
    if all(test.outcome == "skipped" for test in tests):
        raise no_device("cuda_test")
    record(results, "Tests", "cuda_test", tests)


def torch_gpu_tests(job: Job, results: Results) -> None:
    folder, junit_file = job.bundle / "tests", job.work / "pytest.xml"
    options = ["-q", "--tb=short", "-m", "gpu", "-p", "no:cacheprovider", f"--junitxml={junit_file}"]
    tests = run_tests([sys.executable, "-m", "pytest", "-c", folder / "pytest.ini", *options, folder], junit_file)
    if all(test.outcome == "skipped" for test in tests):
        need_torch_device("cuda")
        results.fail("PyTorch has a CUDA device, but every test was skipped")
    record(results, "Tests", "pytest", tests)


def simd_tests(job: Job, results: Results) -> None:
    programs = sorted(path for path in (job.work / "bin").glob("*_test") if path.name != "cuda_test")
    targets = collections.defaultdict(list)
    with ThreadPoolExecutor(len(CPUS)) as pool:
        for program, tests in zip(programs, pool.map(run_googletest, programs), strict=True):
            record(results, "Tests by program", program.name, tests)
            for test in tests:
                # SEEKLESS_ON_EACH_SIMD_TARGET names its tests Each/SUITE.TEST/TARGET.
                if test.name.startswith("Each/"):
                    targets[test.name.rpartition("/")[2]].append(test)
    for target, tests in targets.items():
        results.set("Those that run once for each SIMD target (AVX3_DL is AVX-512)", target, count_outcomes(tests))
    if "AVX3_DL" in targets:
        return
    if AVX512_FLAGS.issubset(cpu_info("flags").split()):
        results.fail("this processor has AVX-512, but no test ran on it")
    else:
        results.skip("AVX-512 as of Ice Lake and Zen 4, which this processor lacks")
