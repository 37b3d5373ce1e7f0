"""Samples with a field of every kind, and what the independent reader must find of them."""

import io

import numpy as np
from packing import Contents, picture, saved
from PIL import Image

import seekless

TAGS = ["fog", "road", "snow"]
FIELDS = {
    "age": "int",
    "point": "float",
    "tags": seekless.Field("tags", TAGS),
    "caption": "text",
    "meta": "json",
    "vector": "array",
    "mask": "mask",
    "small": "image",
    "boxes": "boxes",
}
SIZE = (32, 24)


def sample(number):
    random = np.random.default_rng(number)
    corners = random.integers(0, 8, (number % 3, 2))
    return {
        "image": picture(str(number), SIZE, quality=100),
        "label": "ab"[number % 2],
        "path": f"{'ab'[number % 2]}/{number}.jpg",
        "age": number - 2,
        "point": [number / 4, -1.0],
        "tags": TAGS[number % 3 :: 2],
        "caption": f'a "{number}"\né' * (number % 3),
        "meta": {"n": [number, None]},
        "vector": random.integers(-9, 9, (2, 3), np.int16),
        "mask": random.integers(0, 5, SIZE[::-1], np.uint8),
        "small": random.integers(0, 256, (SIZE[1] // 2, SIZE[0] // 2, 3), np.uint8),
        "boxes": {"boxes": np.hstack([corners, corners + 8.0]), "labels": [7] * len(corners)},
    }


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def with_files(one):
    """As a table would hold it."""
    boxes = {name: np.asarray(value).tolist() for name, value in one["boxes"].items()}
    return one | {
        "mask": saved(one["mask"]),
        "small": saved(one["small"]),
        "vector": one["vector"].tolist(),
        "boxes": boxes,
    }


def check(pack, numbers):
    """The pack has these samples, in this order."""
    contents = Contents(pack)
    assert [path for _, path, _, _ in contents.samples] == [sample(number)["path"] for number in numbers]
    for (_, path, label, file), wanted in zip(contents.samples, map(sample, numbers), strict=True):
        found = contents.values[path]
        assert (file, contents.classes[label]) == (wanted["image"], wanted["label"])
        assert sorted(found["tags"]) == wanted["tags"] and found["vector"].dtype == np.int16
        assert (found["caption"], found["meta"]) == (wanted["caption"], wanted["meta"])
        for name in ("age", "point", "vector", "mask"):
            assert np.array_equal(found[name], wanted[name]), name
        assert np.array_equal(pixels(found["small"].file), wanted["small"])
        assert found["boxes"] == [(*box, 7, 0) for box in wanted["boxes"]["boxes"].tolist()]
