"""Small datasets for the tests of pack-imagenet, and what a pack of them holds."""

import io
import os
import tarfile
import zipfile
import zlib

import numpy as np
from PIL import Image
from spec_reader import from_json, read_pack, read_values


def picture(name, size=(16, 12), format="JPEG", **options):
    """The bytes of an image file that differs for each name."""
    random = np.random.default_rng(zlib.crc32(os.fsencode(name)))
    coarse = Image.fromarray(random.integers(0, 256, (4, 4, 3), dtype=np.uint8))
    file = io.BytesIO()
    coarse.resize(size, Image.Resampling.BICUBIC).save(file, format, **options)
    return file.getvalue()


def saved(image, format="PNG", **options):
    """The bytes of a file of a Pillow image, or of an array as one."""
    file = io.BytesIO()
    (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(file, format, **options)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def pictures(*names):
    return {name: picture(name) for name in names}


def write_folder(folder, files):
    """`files` maps paths to bytes. A path that ends with a slash is an empty folder."""
    for name, content in files.items():
        path = folder / name
        if name.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    return folder


def tar_bytes(files, mode="w", prefix=""):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode=mode) as tar:
        for name, content in files.items() if isinstance(files, dict) else files:
            entry = tarfile.TarInfo(prefix + name)
            entry.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return archive.getvalue()


def zip_bytes(files, prefix=""):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zip:
        for name, content in files.items():
            zip.writestr(prefix + name, content)
    return archive.getvalue()


def write_file(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Contents:
    """A pack as the independent reader sees it."""

    def __init__(self, pack):
        self.manifest, self.stored, holes = read_pack(pack)
        self.records = sorted(self.stored, key=lambda record: record.id)
        self.classes = [os.fsdecode(from_json(name)) for name in self.manifest["classes"]]
        self.labels = {os.fsdecode(record.path): record.label for record in self.records}
        self.samples = [(record.id, os.fsdecode(record.path), record.label, record.file) for record in self.records]
        self.left_out = {os.fsdecode(path): cause.decode() for _, _, path, cause in holes}
        self.values = {os.fsdecode(record.path): read_values(self.manifest, record) for record in self.records}
