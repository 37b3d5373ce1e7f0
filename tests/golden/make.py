"""Makes the golden packs and their expected contents: `python tests/golden/make.py FOLDER`.

The files beside this script were made by it, and stand for the packs and saved states that users have. Every release
must pass them, so never make them again: for a new format or plan version, add new ones.
"""

import hashlib
import io
import json
import subprocess
import sys
from pathlib import Path

import forge
from pictures import pictures
from PIL import Image, ImageOps

import seekless

PACKS = {
    "plain.pack": ["--seed", "7", "--shard-size", "6KiB"],
    "resized.pack": ["--max-short-side", "24", "--exif-rotate", "--keep-order"],
    "rewritten.pack": ["--rewrite-jpegs", "--exif-rotate"],
}
REJECTED = {"jpeg/truncated.jpg", "other/empty.png"}
SHUFFLED = {"batch_size": 4, "shuffle": True, "seed": 3}
PLANS = {
    "stored": {"batch_size": 4},
    "shuffled": SHUFFLED,
    "small window": SHUFFLED | {"window_bytes": 8192},
    "three ranks": SHUFFLED | {"world_size": 3, "window_bytes": 8192},
    "unshuffled ranks": {"batch_size": 4, "world_size": 2},
    "drop last": SHUFFLED | {"world_size": 2, "drop_last": True},
    "repeats": SHUFFLED | {"world_size": 2, "repeats": 3},
    "balanced": SHUFFLED | {"weights": "balanced"},
    "weights": SHUFFLED | {"weights": [id % 4 for id in range(36)]},
    "subset": SHUFFLED | {"indices": list(range(1, 18, 2))},
    "classes": SHUFFLED | {"classes": ["raw", "other"]},
}


def write(folder, files):
    for name, data in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def expected_samples(pack, rotated):
    """From the pictures and Pillow. Only the bytes of a re-encoded file are taken from the pack."""
    files = dict(pictures())
    paths = sorted(files, key=lambda path: path.rpartition("/")[::2])
    classes = sorted({path.split("/")[0] for path in paths})
    for id, path in enumerate(paths):
        if path in REJECTED:
            continue
        data = pack[id].data if rotated else files[path]
        image = Image.open(io.BytesIO(data))
        image = (ImageOps.exif_transpose(image) if rotated else image).convert("RGB")
        sample = {"id": id, "label": classes.index(path.split("/")[0]), "path": path, "size": image.size}
        yield sample | {"file": hashlib.sha256(data).hexdigest(), "pixels": hashlib.sha256(image.tobytes()).hexdigest()}


def loaders(pack, options):
    ranks = options.get("world_size", 1)
    options = options | {"world_size": ranks, "decode": False, "with_ids": True}
    return [seekless.Loader(pack, rank=rank, **options) for rank in range(ranks)]


def epoch(loader):
    return [ids.tolist() for _, _, ids in loader]


def expected_plan(pack, options):
    """Each rank's batches in epochs 0 and 1."""
    return {"options": options, "ranks": [[epoch(loader), epoch(loader)] for loader in loaders(pack, options)]}


def expected_resume(pack, saving, resuming):
    """A state from two steps into epoch 1, and each rank's batches in the rest of it and in the next."""
    loader = loaders(pack, saving)[0]
    loader.set_epoch(1)
    batches = iter(loader)
    next(batches), next(batches)
    state = loader.state_dict()
    ranks = []
    for loader in loaders(pack, resuming):
        loader.load_state_dict(state)
        ranks.append([epoch(loader), epoch(loader)])
    return {"options": resuming, "state": state, "ranks": ranks}


def write_json(path, entries):
    """An entry a line."""
    lines = [f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items()]
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(folder):
    write(folder / "source", pictures())
    for name, options in PACKS.items():
        subprocess.run(["pack-imagenet", folder / "source", folder / name, "--skip-bad", *options], check=True)
        samples = expected_samples(seekless.Pack(folder / name), "--exif-rotate" in options)
        write_json((folder / name).with_suffix(".json"), {sample.pop("path"): sample for sample in samples})

    pack = folder / "plain.pack"
    write_json(folder / "orders.json", {name: expected_plan(pack, options) for name, options in PLANS.items()})
    resumes = {name: (PLANS[name], PLANS[name]) for name in ["shuffled", "three ranks", "repeats", "weights", "subset"]}
    resumes["other ranks"] = PLANS["three ranks"], PLANS["three ranks"] | {"world_size": 2, "batch_size": 3}
    write_json(folder / "states.json", {name: expected_resume(pack, *options) for name, options in resumes.items()})

    write(folder / "additions.pack", forge.later_additions().items())
    for kind, packs in {"future": forge.from_the_future(), "absurd": forge.absurd()}.items():
        for name, files in packs:
            write(folder / "refused" / f"{kind}-{name}", files.items())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
