"""Made the folder 0.1.0, with that release's commands and package: `python record_release.py CPP_API_PROGRAM`.

The folder holds packs and states that the release wrote, and what the programs in `programs` printed with it. Never
make it again. A later release that promises more adds programs and a folder of its own.
"""

import itertools
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import seekless

GOLDEN = Path(__file__).resolve().parent
WRITTEN = GOLDEN / "0.1.0"


def write_packs():
    """holes.pack lacks bad files and unlabelled ones. repaired.pack lost a shard and one more record besides."""
    source = GOLDEN / "source"
    paths = sorted(str(path.relative_to(source)) for path in source.rglob("*") if path.is_file())
    unlabelled = {"jpeg/02.jpg", "jpeg/03.jpg", "jpeg/04.jpg", "other/palette.gif", "raw/text.pgm"}
    rows = [f"{path},{['even', 'odd'][row % 2]}\n" for row, path in enumerate(paths) if path not in unlabelled]
    (WRITTEN / "labels.csv").write_text("".join(["path,label\n", *rows]))
    options = ["--labels", WRITTEN / "labels.csv", "--seed", "4", "--shard-size", "5KiB", "--exif-rotate", "--skip-bad"]
    subprocess.run(["pack-imagenet", source, WRITTEN / "holes.pack", *options], check=True)

    repaired = shutil.copytree(WRITTEN / "holes.pack", WRITTEN / "repaired.pack")
    (repaired / "shard-00001.bin").unlink()
    shard = bytearray((repaired / "shard-00000.bin").read_bytes())
    shard[len(shard) // 2] ^= 1
    (repaired / "shard-00000.bin").write_bytes(shard)
    assert subprocess.run(["verify-shards", repaired, "--repair"]).returncode == 3


def saved_state(pack, steps, batch_size=7, **options):
    loader = seekless.Loader(
        WRITTEN / pack, batch_size, decode=False, shuffle=True, seed=3, window_bytes=8192, **options
    )
    loader.set_epoch(1)
    list(itertools.islice(loader, steps))
    return {"pack": pack, "state": loader.state_dict()}


def write_states():
    states = {
        "holes": saved_state("holes.pack", 2),
        "repaired": saved_state("repaired.pack", 1),
        "other ranks": saved_state("holes.pack", 2, batch_size=2, rank=0, world_size=3),
        "ended": saved_state("repaired.pack", None),
    }
    (WRITTEN / "states.json").write_text(json.dumps(states) + "\n")
    for name in ("holes", "repaired"):
        (WRITTEN / f"{name}.state").write_text(json.dumps(states[name]["state"]) + "\n")


def record(name, *command):
    with tempfile.TemporaryDirectory() as scratch, (WRITTEN / f"{name}.txt").open("w") as output:
        subprocess.run([*command, GOLDEN, scratch], stdout=output, check=True)


if __name__ == "__main__":
    WRITTEN.mkdir()
    write_packs()
    write_states()
    for name in ("python_api", "commands"):
        record(name, sys.executable, GOLDEN / "programs" / f"{name}.py")
    record("cpp_api", sys.argv[1])
