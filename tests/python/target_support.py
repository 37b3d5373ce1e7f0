"""A pack with a field of every kind, and the sources of those fields, for the tests of targets."""

import json
from dataclasses import dataclass

import numpy as np
from PIL import Image
from transform_support import coordinates

# Multiples of 4, so that a second image can be a quarter of the size. Some masks have several tiles.
SIZES = [(64, 48), (40, 72), (148, 100), (52, 52), (200, 136), (88, 44), (60, 120)]
TAGS = ["blue", "green", "red"]


@dataclass
class Source:
    image: Image.Image  # see coordinates()
    mask: np.ndarray  # noise
    places: np.ndarray  # a mask of 16 bits: 256 * row + column + 1
    twin: Image.Image  # noise
    boxes: np.ndarray  # XYXY; the first four are points, at the corner pixels
    caption: str
    age: float
    tags: list[str]
    vector: np.ndarray

    @property
    def labels(self):
        return np.arange(len(self.boxes)) + 1

    @property
    def crowds(self):
        return (self.labels % 3 == 0).astype(np.int64)


def make_source(number):
    random = np.random.default_rng(number)
    width, height = SIZES[number % len(SIZES)]
    y, x = np.mgrid[:height, :width]
    points = [(x, y, x, y) for x, y in [(0, 0), (width - 1, 0), (width - 1, height - 1), (0, height - 1)]]
    corner = random.integers(-16, (3 * width, 3 * height), (6, 2)) / 4
    boxes = np.vstack([points, np.hstack([corner, corner + random.integers(2, (2 * width, 2 * height), (6, 2)) / 4])])
    return Source(
        image=coordinates(width, height),
        mask=random.integers(1, 200, (height, width), dtype=np.uint8),
        places=(256 * y + x + 1).astype(np.uint16),
        twin=Image.fromarray(random.integers(0, 256, (height, width, 3), dtype=np.uint8)),
        boxes=boxes[: 0 if number == 3 else None].astype(np.float32),
        caption=f'"{number}"\n猫' * (number % 4),
        age=number / 4,
        tags=TAGS[number % 3 :],
        vector=random.integers(-9, 9, (2, 3), dtype=np.int16),
    )


SOURCES = [make_source(number) for number in range(14)]


def write_pack(folder, make_pack):
    """Sample i has SOURCES[i], and the label i % 2. "quarter" and "double" are the image, resized by whole pixels."""
    pictures = ["mask", "places", "twin", "quarter", "double"]
    for name in ["images", "text", "vector", *pictures]:
        (folder / "source" / name).mkdir(parents=True)
    coco = {"images": [], "annotations": [], "categories": [{"id": id, "name": f"c{id}"} for id in range(1, 11)]}
    rows = ["name,class,age,tags"]
    for number, source in enumerate(SOURCES):
        name, pixels = f"{number:02}", np.asarray(source.image)
        for kind, picture in {
            "images": pixels,
            "mask": source.mask,
            "places": source.places,
            "twin": np.asarray(source.twin),
            "quarter": pixels[::4, ::4],
            "double": pixels.repeat(2, 0).repeat(2, 1),
        }.items():
            Image.fromarray(picture).save(folder / "source" / kind / f"{name}.png")
        (folder / "source/text" / f"{name}.txt").write_text(source.caption)
        (folder / "source/text" / f"{name}.json").write_text(json.dumps({"n": [number]}))
        np.save(folder / "source/vector" / f"{name}.npy", source.vector)
        rows.append(f"images/{name}.png,class{number % 2},{source.age},{' '.join(source.tags)}")
        width, height = source.image.size
        coco["images"].append({"id": number, "file_name": f"images/{name}.png", "width": width, "height": height})
        for (x, y, right, bottom), label, crowd in zip(
            source.boxes.tolist(), source.labels.tolist(), source.crowds.tolist(), strict=True
        ):
            annotation = {
                "image_id": number,
                "bbox": [x, y, right - x, bottom - y],
                "category_id": label,
                "iscrowd": crowd,
            }
            coco["annotations"].append({"id": len(coco["annotations"]), **annotation})
    (folder / "coco.json").write_text(json.dumps(coco))
    (folder / "table.csv").write_text("\n".join(rows) + "\n")
    fields = [f"{name}:{'mask' if name in ('mask', 'places') else 'image'}={name}/*.png" for name in pictures]
    fields += [
        "caption:text=text/*.txt",
        "meta:json=text/*.json",
        "vector:array=vector/*.npy",
        "age:float",
        "tags:tags",
    ]
    table = ["--labels", folder / "table.csv", "--image-column", "name", "--label-column", "class"]
    options = ["--images", "images/*.png", "--coco", folder / "coco.json", *table]
    return make_pack(folder / "source", *options, *(f"--field={field}" for field in fields))
