"""A folder's images, each with a stamp that changes when the file does."""

import collections
import hashlib
import os
import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seekless import _native

_SPLIT_NAME = re.compile(r"(?<![a-z])(train(ing)?|val(id(ation)?)?|test(ing)?|dev|eval(uation)?)(set)?(?![a-z])", re.I)
_MOST_LOOSE_SHARE = 0.1


def stamp(name: str, size: int, modified_ns: int) -> int:
    text = f"{name}\0{size}\0{modified_ns}".encode(errors="surrogateescape")
    return int.from_bytes(hashlib.blake2s(text, digest_size=8).digest(), "little", signed=True)


class Listing(NamedTuple):
    names: list[str]  # relative to the folder
    sizes: NDArray[np.int64]
    modified_ns: NDArray[np.int64]

    @classmethod
    def of(cls, folder: str, on_progress: Callable[[int], None] = lambda _: None) -> "Listing":
        return cls(*_native.list_image_files(os.fsencode(folder), on_progress))

    def stamps(self) -> NDArray[np.int64]:
        return np.fromiter(map(stamp, self.names, self.sizes.tolist(), self.modified_ns.tolist()), np.int64)

    def splits(self) -> "dict[str, Listing]":
        """The parts that deserve a pack each, by subfolder. A folder without splits is one part, under "".

        The names are only a hint: a wrong guess costs speed, and changes no sample.
        """
        counts = collections.Counter(name.rpartition("/")[0] for name in self.names)
        subfolders = _split_folders(counts)
        if subfolders == [""]:
            return {"": self}
        parts = {}
        for subfolder in subfolders:
            prefix = subfolder + "/"
            places = [place for place, name in enumerate(self.names) if name.startswith(prefix)]
            names = [self.names[place][len(prefix) :] for place in places]
            parts[subfolder] = Listing(names, self.sizes[places], self.modified_ns[places])
        return parts


def _split_folders(counts: dict[str, int]) -> list[str]:
    """`counts` has the number of images in each folder. Splits may lie deeper, as in coco/images/train2017."""
    children: dict[str, dict[str, int]] = collections.defaultdict(dict)
    for folder, count in counts.items():
        if folder:
            child, _, rest = folder.partition("/")
            children[child][rest] = count
    # Images beside the splits are in no pack, so there must be few of them.
    if counts.get("", 0) > _MOST_LOOSE_SHARE * sum(counts.values()):
        return [""]
    # One class may well be called "train", but half of them are not.
    if sum(bool(_SPLIT_NAME.search(child)) for child in children) >= max(2, len(children) / 2):
        return sorted(children)
    deeper = {child: _split_folders(children[child]) for child in sorted(children)} if len(children) <= 4 else {}
    if all(folders == [""] for folders in deeper.values()):
        return [""]
    return [f"{child}/{folder}".rstrip("/") for child, folders in deeper.items() for folder in folders]
