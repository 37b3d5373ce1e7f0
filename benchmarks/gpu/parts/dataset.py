"""The bundle's few images, many times over."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from parts.job import Job

IMAGES = 16384  # 64 batches, so that a run of training steps fits in an epoch
BRIEF_IMAGES = 64


def image_folder(job: Job, count: int) -> Path:
    """An ImageFolder of `count` files, in which each of the bundle's images is a class of hard links."""
    folder = job.data / f"images-{count}"
    if not folder.exists():
        unfinished = Path(tempfile.mkdtemp(dir=job.data))
        images = sorted((job.bundle / "images").iterdir())[:count]
        for label, image in enumerate(images):
            first = unfinished / f"class{label:02}" / "0.jpg"
            first.parent.mkdir()
            shutil.copyfile(image, first)
            for number in range(label + len(images), count, len(images)):
                os.link(first, first.with_stem(str(number)))
        unfinished.rename(folder)
    return folder


def make_pack(folder: Path, pack: Path, *options: str) -> None:
    subprocess.run(["pack-imagenet", folder, pack, "--quiet", *options], check=True)


def folder_and_pack(job: Job, count: int = IMAGES) -> tuple[Path, Path]:
    """Made by the first part that asks for them."""
    folder = image_folder(job, BRIEF_IMAGES if job.brief else count)
    pack = folder.with_suffix(".pack")
    if not (pack / "manifest.json").exists():
        make_pack(folder, pack)
    return folder, pack
