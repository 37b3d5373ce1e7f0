"""Made the packs in the folder 0.2.0, with that release's commands and package. Never make them again.

contents.json holds what that release read from each. The source of tiles.pack is kept too, since it has files that the
release cut into tiles with a loss.
"""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image

import seekless

GOLDEN = Path(__file__).resolve().parent
WRITTEN = GOLDEN / "0.2.0"
PACKS = ["tiles.pack", "grown.pack", "repaired.pack"]


def plain(value):
    if isinstance(value, np.ndarray):
        return f"{value.dtype} {list(value.shape)} {hashlib.sha256(value.tobytes()).hexdigest()[:16]}"
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def contents(path):
    """All that a program can read from a pack."""
    pack = seekless.Pack(path)
    samples = [
        [id, pack[id].path, pack[id].label, plain(pack.decode(id)), plain(dict(pack[id].fields))]
        for id in pack.ids.tolist()
    ]
    listed = subprocess.run(["seekless", "ls", path, "--left-out", "--json"], capture_output=True, check=True).stdout
    holes = [[hole["id"], hole["path"], hole["label"]] for hole in json.loads(listed)]
    return {"classes": pack.classes, "samples": samples, "holes": holes}


def write_tiles():
    source = WRITTEN / "source"
    random = np.random.default_rng(0)
    for name, shape, dtype in [
        ("plain/colour.png", (9, 12, 3), np.uint8),
        ("plain/grey.png", (9, 12), np.uint8),
        ("rich/alpha.png", (9, 12, 4), np.uint8),
        ("rich/deep.png", (9, 12), np.uint16),
    ]:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, np.iinfo(dtype).max, shape, dtype)).save(source / name)
    (source / "plain/bad.png").write_bytes(b"no image")
    subprocess.run(["pack-imagenet", source, WRITTEN / "tiles.pack", "--tile", "--skip-bad"], check=True)


def write_grown():
    """It has fields of every kind, tiles and three appends. Those bring a class, a tag and two holes."""
    kinds = {"age": "int", "point": "float", "caption": "text", "meta": "json", "vector": "array"}
    kinds |= {"mask": "mask", "small": "image", "boxes": "boxes"}
    for week in range(4):
        tags = ["fog", "road", "snow"][: 2 + week // 2]
        fields = kinds | {"tags": seekless.Field("tags", tags)}
        with seekless.Writer(WRITTEN / "grown.pack", fields=fields, tile=True, append=week > 0) as pack:
            for number in range(3 * week, 3 * week + 3):
                random = np.random.default_rng(number)
                pack.add(
                    b"no image" if number in (4, 9) else random.integers(0, 256, (8, 12, 3), np.uint8),
                    label="zya"[number % 2 + week // 3],
                    path=f"{number}.png",
                    age=number - 2,
                    point=[number / 4, -1.0],
                    caption="é\n" * number,
                    meta={"n": [number, None]},
                    vector=random.integers(-9, 9, (2, 3), np.int16),
                    mask=random.integers(0, 5, (8, 12), np.uint8),
                    small=random.integers(0, 256, (4, 6, 3), np.uint8),
                    boxes={"boxes": [[1, 2, 3.5 + number / 2, 6]], "labels": [number]},
                    tags=tags[number % 2 :],
                )


def write_repaired():
    """A repair gave up one record of the grown pack."""
    repaired = shutil.copytree(WRITTEN / "grown.pack", WRITTEN / "repaired.pack")
    shard = repaired / "shard-00002.bin"
    shard.write_bytes(shard.read_bytes().replace(b"SKLTILES", b"SKLTILEZ", 1))
    assert subprocess.run(["verify-shards", repaired, "--repair"]).returncode == 3


if __name__ == "__main__":
    write_tiles()
    write_grown()
    write_repaired()
    (WRITTEN / "contents.json").write_text(json.dumps({name: contents(WRITTEN / name) for name in PACKS}) + "\n")
