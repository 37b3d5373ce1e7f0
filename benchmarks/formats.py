"""Runs compare.py from RAM on the same photographs in each format, and prints one table of formats against loaders.

The photographs are those of the folder, scaled to a long side of 640 pixels and saved by Pillow. The packs are made
with no options. Any further arguments go to compare.py.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import harness
from PIL import Image

LONG_SIDE = 640
FORMATS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "jpeg": ("JPEG", "jpg", {"quality": 90}),
    "progressive": ("Progressive JPEG", "jpg", {"quality": 90, "progressive": True}),
    "png": ("PNG", "png", {}),
    "webp": ("WebP", "webp", {"quality": 80}),
}
PEERS = ["torchvision", "torchvision-v2", "torchcodec", "dali-files"]


def write_photographs(files: list[Path], folder: Path, extension: str, options: dict[str, Any]) -> None:
    (folder / "all").mkdir(parents=True)
    for number, file in enumerate(files):
        with Image.open(file) as image:
            size = [max(1, round(side * LONG_SIDE / max(image.size))) for side in image.size]
            image.convert("RGB").resize((size[0], size[1])).save(folder / f"all/{number}.{extension}", **options)


def cell(contender: dict[str, Any]) -> str:
    if "missing" in contender:
        return "not measured"
    ratio = "" if contender["name"] == "seekless" else f" ({contender['seekless_ratio']:.1f}x)"
    return f"{contender['median']:,.0f}{ratio}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a folder with JPEG photographs in or below it")
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    arguments, others = parser.parse_known_args()
    files = sorted(path for path in arguments.folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        parser.error(f"{arguments.folder} has no JPEG files")
    columns = {}
    for title, extension, options in map(FORMATS.__getitem__, arguments.formats):
        with harness.scratch_folder(None) as scratch:
            write_photographs(files, scratch / "images", extension, options)
            results = scratch / "results.json"
            compare = [sys.executable, Path(__file__).with_name("compare.py"), scratch / "images", "--json", results]
            subprocess.run(
                [*compare, "--transform", "float", "--peers", *PEERS, *others], check=True, stdout=sys.stderr
            )
            columns[title] = json.loads(results.read_text())["contenders"]
    print(f"| Loader | {' | '.join(columns)} |\n| --- |{' ---: |' * len(columns)}")
    for row in zip(*columns.values(), strict=True):
        print(f"| {row[0]['title']} | {' | '.join(map(cell, row))} |")


if __name__ == "__main__":
    main()
