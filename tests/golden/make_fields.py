"""Makes the golden pack with a field of each kind, and its source: `python tests/golden/make_fields.py FOLDER`.

As with make.py, the files in fields/ stand for users' packs, so never make them again.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

SIZE = (132, 66)  # four tiles
FIELDS = [
    "age:int",
    "mask:mask=masks/*.png",
    "y:float=a,b",
    "caption:text",
    "tags:tags",
    "meta:json=meta/*.json",
    "vector:array=vectors/*.npy",
    "small:image=small/*.png",
    "objects:boxes=objects/*.txt",
    "deep:mask=deep/*.png",
]
OPTIONS = ["--images", "images/*.jpg", "--shard-size", "4KiB", *(f"--field={field}" for field in FIELDS)]


def values(number):
    """What sample `number` holds."""
    mask = np.full(SIZE[::-1], number, np.uint8)
    mask[10:30, 100 + number : 130] = 255
    return {
        "age": number - 1,
        "mask": mask,
        "y": [number / 4, -1],
        "caption": "é\n" * number,
        "tags": [number % 2, 1],
        "meta": {"n": [number, None]},
        "vector": np.arange(6, dtype=np.int16).reshape(2, 3) * number,
        "small": np.full((11, 22, 3), (number, 100, 200), np.uint8),
        "objects": {"boxes": np.tile([33, 0, 99, 33], (number, 1)), "labels": [5] * number, "iscrowd": [0] * number},
        "deep": mask.astype(np.uint16) * 257,
        "boxes": {"boxes": [[number, 2, number + 3.5, 6]], "labels": [2], "iscrowd": [number % 2]},
    }


def main(folder):
    def path(name):
        (folder / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        return folder / "source" / name

    table, coco = "image,age,a,b,caption,tags,label\n", {"images": [], "annotations": []}
    for number in range(4):
        sample = values(number)
        Image.new("RGB", SIZE, (60 * number, 0, 0)).save(path(f"images/{number}.jpg"))
        for top, name in {"masks": "mask", "deep": "deep", "small": "small"}.items():
            Image.fromarray(sample[name]).save(path(f"{top}/{number}.png"))
        np.save(path(f"vectors/{number}.npy"), sample["vector"])
        path(f"meta/{number}.json").write_text(json.dumps(sample["meta"]))
        path(f"objects/{number}.txt").write_text("5 0.5 0.25 0.5 0.5\n" * number)
        tags = "odd|some" if number % 2 else "some"
        table += f'{number}.jpg,{sample["age"]},{number / 4},-1,"{sample["caption"]}",{tags},{"xy"[number // 2]}\n'
        coco["images"].append({"id": number, "file_name": f"{number}.jpg", "width": SIZE[0], "height": SIZE[1]})
        box = {"image_id": number, "bbox": [number, 2, 3.5, 4], "category_id": 2, "iscrowd": number % 2}
        coco["annotations"].append(box)
    (folder / "table.csv").write_text(table, "utf-8")
    (folder / "coco.json").write_text(json.dumps(coco | {"categories": [{"id": 2, "name": "two"}]}))
    inputs = ["--labels", folder / "table.csv", "--coco", folder / "coco.json"]
    subprocess.run(["pack-imagenet", folder / "source", folder / "pack", *inputs, *OPTIONS], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
