"""Adds to a wheel the licences of all that it carries, and refuses one that carries a library which is not listed."""

import argparse
import importlib.metadata
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# The conda packages whose code is in the wheel: as shared libraries, or linked or compiled in.
SHARED = """bzip2 giflib isa-l lerc libdeflate libhwy libjpeg-turbo liblzma libpng libtiff libutf8proc libwebp-base
    xxhash zstd"""
BUILT_IN = "cli11 fmt libarchive libgcc libstdcxx nlohmann_json"


def installed_packages(environment: Path) -> dict[str, dict[str, Any]]:
    records = (json.loads(path.read_text()) for path in (environment / "conda-meta").glob("*.json"))
    return {record["name"]: record for record in records}


def library_stem(name: str) -> str:
    """libwebp, from libwebp.so.7 and from auditwheel's libwebp-1a2b3c4d.so.7.2.0."""
    return re.split(r"[-.]", Path(name).name)[0]


def check_libraries(wheel: Path, packages: dict[str, dict[str, Any]]) -> None:
    listed = {library_stem(file) for name in SHARED.split() for file in packages[name]["files"] if ".so" in file}
    if others := [path.name for path in (wheel / "seekless.libs").iterdir() if library_stem(path.name) not in listed]:
        sys.exit(
            f"The wheel would carry {', '.join(others)}, whose packages {__file__} does not list. Add those that "
            "Seekless calls to SHARED, and keep the others from being linked."
        )


def conda_licences(environment: Path, record: dict[str, Any]) -> dict[str, bytes]:
    """Most packages keep them in conda's cache. GCC's install theirs."""
    files = [path for path in Path(record["extracted_package_dir"], "info", "licenses").rglob("*") if path.is_file()]
    files += [environment / file for file in record["files"] if file.startswith("share/licenses/")]
    if not files:
        sys.exit(
            f"{record['name']} has no licence file in {record['extracted_package_dir']}. If conda's cache was cleaned, "
            f"delete {environment} and run this again."
        )
    return {file.name: file.read_bytes() for file in files}


def nanobind_licences() -> dict[str, bytes]:
    """It includes robin-map, whose licence is the comment at the top of its headers."""
    files = {file.name: Path(file.locate()) for file in importlib.metadata.files("nanobind") or []}
    comment, end, _ = files["robin_map.h"].read_bytes().partition(b"*/\n")
    return {"LICENSE": files["LICENSE"].read_bytes(), "LICENSE.robin-map": comment + end}


def add_licences(wheel: Path, environment: Path) -> None:
    packages = installed_packages(environment)
    check_libraries(wheel, packages)
    licences = {name: conda_licences(environment, packages[name]) for name in f"{SHARED} {BUILT_IN}".split()}
    licences["nanobind"] = nanobind_licences()

    (info,) = wheel.glob("*.dist-info")
    fields = ""
    for name, files in sorted(licences.items()):
        (info / "licenses" / name).mkdir()
        for file, text in sorted(files.items()):
            (info / "licenses" / name / file).write_bytes(text)
            fields += f"License-File: {name}/{file}\n"
    metadata = (info / "METADATA").read_text(encoding="utf-8")
    (info / "METADATA").write_text(metadata.replace("License-File:", f"{fields}License-File:", 1), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path, help="the conda environment that built the wheel")
    parser.add_argument("wheel", type=Path)
    parser.add_argument("folder", type=Path, help="for the finished wheel")
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        wheel_tool = [sys.executable, "-m", "wheel"]
        subprocess.run([*wheel_tool, "unpack", args.wheel, "--dest", scratch], check=True, stdout=subprocess.DEVNULL)
        (unpacked,) = Path(scratch).iterdir()
        add_licences(unpacked, args.environment)
        subprocess.run([*wheel_tool, "pack", unpacked, "--dest-dir", args.folder], check=True)


if __name__ == "__main__":
    main()
