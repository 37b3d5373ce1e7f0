"""Puts a bundle together from a wheel, built programs and images. scripts/gpu-bundle builds those, and calls this."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from PIL import Image

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MAX_BYTES = 32 << 20
MAX_IMAGES = 64


def is_common_jpeg(path: Path) -> bool:
    """Whether every contender can decode it. nvJPEG takes no CMYK."""
    try:
        with Image.open(path) as image:
            image.load()
            return image.format == "JPEG" and image.mode in ("RGB", "L")
    except (OSError, Image.DecompressionBombError):
        return False


def choose_images(folder: Path, room: int) -> list[Path]:
    """From all over the folder, and as many as fit. Choosing the smaller ones would flatter the rates."""
    files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    stride = max(len(files) // MAX_IMAGES, 1)
    chosen: list[Path] = []
    for path in filter(is_common_jpeg, (path for start in range(stride) for path in files[start::stride])):
        room -= path.stat().st_size
        if room < 0 or len(chosen) == MAX_IMAGES:
            break
        chosen.append(path)
    if not chosen:
        cause = "the first is too large for the bundle" if room < 0 else "it has none in RGB or grey"
        sys.exit(f"Cannot take JPEG files from {folder}: {cause}. Name another folder, or none for generated pictures.")
    return chosen


def libraries_of(program: Path, prefix: Path) -> set[Path]:
    found = re.findall(r"=> (/.*) \(0x", subprocess.check_output(["ldd", program], text=True))
    return {Path(path) for path in found if Path(path).resolve().is_relative_to(prefix.resolve())}


def pack_programs(programs: list[Path], prefix: Path | None, archive_path: Path) -> None:
    """An archive keeps them executable however the bundle travels."""
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(archive_path, "w:gz", compresslevel=6) as archive:
        libraries = {path.name: path for program in programs if prefix for path in libraries_of(program, prefix)}
        for folder, files in (("bin", programs), ("lib", libraries.values())):
            for file in files:
                copy = shutil.copy(file, Path(scratch, file.name))
                if prefix:
                    subprocess.run(["strip", copy], check=True)
                    subprocess.run(["patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/../lib", copy], check=True)
                archive.add(copy, f"{folder}/{file.name}")


def copy_python_tests(folder: Path) -> None:
    """Those files that have GPU tests, and all that they may import."""
    folder.mkdir()
    for file in (ROOT / "tests" / "python").glob("*.py"):
        if not file.name.startswith("test_") or re.search(r"^@pytest\.mark\.gpu", file.read_text(), re.MULTILINE):
            shutil.copyfile(file, folder / file.name)
    (folder / "pytest.ini").write_text("[pytest]\nmarkers = gpu: needs a CUDA device\n")


def commit() -> str:
    describe = ["git", "-C", ROOT, "describe", "--always", "--dirty"]
    return (
        shutil.which("git") and subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    ) or "unknown"


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path, help="a new folder")
    parser.add_argument("--wheel", type=Path, required=True)
    parser.add_argument("--images", type=Path, required=True)
    parser.add_argument("--programs", type=Path, nargs="+", required=True)
    parser.add_argument("--libraries", type=Path, help="the conda environment whose libraries the programs take along")
    args = parser.parse_args()

    shutil.copytree(HERE, args.bundle, ignore=shutil.ignore_patterns("__pycache__", Path(__file__).name))
    for file in (args.wheel, ROOT / "benchmarks" / "upload.py"):
        shutil.copyfile(file, args.bundle / file.name)
    copy_python_tests(args.bundle / "tests")
    pack_programs(args.programs, args.libraries, args.bundle / "programs.tar.gz")

    spare = 512 << 10  # for about.json, and for a file system that rounds sizes up
    images = choose_images(args.images, MAX_BYTES - spare - folder_bytes(args.bundle))
    (args.bundle / "images").mkdir()
    for number, image in enumerate(images):
        shutil.copyfile(image, args.bundle / "images" / f"{number:02}.jpg")
    about = {"wheel": args.wheel.name, "commit": commit(), "images": len(images), "source": args.images.resolve().name}
    (args.bundle / "about.json").write_text(json.dumps(about))
    print(f"The bundle takes {folder_bytes(args.bundle) / 2**20:.1f} MiB, with {len(images)} images")


if __name__ == "__main__":
    main()
