"""Runs clang-tidy once on all C++ that the given build trees compile, a unity file at a time."""

import argparse
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Highway would repeat each kernel for every instruction set, and Clang does not know all of GCC's options.
EXTRA_ARGUMENTS = ["-DHWY_COMPILE_ONLY_STATIC", "-Wno-error", "-Wno-unknown-warning-option"]


def sources_of(unit):
    if unit.parent.name != "Unity":
        return {unit}
    return {Path(name) for name in re.findall(r'#include "(.+)"', unit.read_text())}


def units_to_check(trees):
    """(tree, unit) pairs that cover every source of ours, the largest first so that the last to finish is short."""
    seen = set()
    units = []
    for tree in trees:
        for entry in json.loads((tree / "compile_commands.json").read_text()):
            unit = Path(entry["file"])
            new = {source for source in sources_of(unit) if source.suffix == ".cc" and ROOT in source.parents} - seen
            if new:
                seen |= new
                units.append((sum(source.stat().st_size for source in new), tree, unit))
    return [(tree, unit) for _, tree, unit in sorted(units, reverse=True)]


def check(tree, unit):
    start = time.monotonic()
    command = ["clang-tidy", "--quiet", "-p", tree, *(f"--extra-arg={word}" for word in EXTRA_ARGUMENTS), unit]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    findings = result.stdout + result.stderr if result.returncode else ""
    print(f"{time.monotonic() - start:4.0f} s  {unit.relative_to(ROOT)}\n{findings}", end="", flush=True)
    return result.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trees", type=Path, nargs="+")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="check only the units whose path matches this expression")
    args = parser.parse_args()

    units = [(tree, unit) for tree, unit in units_to_check(args.trees) if re.search(args.only, str(unit))]
    if not units:
        sys.exit("found nothing to check")
    with ThreadPoolExecutor(args.jobs) as pool:
        results = list(pool.map(check, *zip(*units, strict=True)))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
