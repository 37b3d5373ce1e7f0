"""A script written against the commands of release 0.1.0: `python commands.py GOLDEN SCRATCH`.

It prints a name and a JSON value on each line. Never edit it to make a test pass: it stands for users' scripts.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

GOLDEN, SCRATCH = (Path(argument).resolve() for argument in sys.argv[1:])

# Only the type of these members is promised: they are words for people, or depend on the machine.
WORDS = {"cause", "notes", "actions", "advice", "encoder"}
MEASURED = {"seconds", "threads", "io_mode", "verdict", "epoch_seconds", "cached_epoch_seconds"}
MEASURED |= {"disk_bytes_per_second", "disk_images_per_second", "decode_images_per_second"}
# And these, in a pack that was written just now, depend on the compressors.
ENCODED = {"fingerprint", "bytes", "image_bytes"}


def show(name, value):
    print(f"{name}\t{json.dumps(value)}")


def with_types(value, names):
    if isinstance(value, list):
        return [with_types(item, names) for item in value]
    if isinstance(value, dict):
        return {key: type(item).__name__ if key in names else with_types(item, names) for key, item in value.items()}
    return value


def run(command, name=None, varying=ENCODED):
    """Shows the exit status, and the JSON if it was asked for."""
    result = subprocess.run(command.split(), capture_output=True, text=True)
    outcome = {"status": result.returncode}
    if "--json" in command:
        outcome["json"] = with_types(json.loads(result.stdout), WORDS | MEASURED | varying)
    show(name or command, outcome)
    return result.stdout


def files_in(folder):
    files = {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
    return sorted([name, hashlib.sha256(data).hexdigest()[:12]] for name, data in files.items())


def read_old_pack(name):
    pack = shutil.copytree(GOLDEN / "0.1.0" / name, name)
    for command in (
        f"seekless info {pack} --json",
        f"seekless ls {pack} --json",
        f"seekless ls {pack} --left-out --json",
        f"verify-shards {pack} --json -q",
        f"verify-shards {pack} --deep --threads 2 --source source --json --quiet",
        f"verify-shards {pack}/shard-00000.bin --json",
        f"seekless extract {pack} from-{pack} --json -q",
        f"seekless extract {pack} from-{pack} --json --quiet",
    ):
        run(command, varying=set())
    show(f"the files of {pack}", files_in(f"from-{pack}"))
    show(f"the columns of {pack}", [line.split("\t") for line in run(f"seekless ls {pack}").splitlines()])
    run(f"verify-shards {pack} --repair --source source --json")
    run(f"seekless ls {pack} --left-out --json", name=f"left out of {pack} after the repair")


def repair_old_pack():
    pack = shutil.copytree(GOLDEN / "0.1.0/holes.pack", Path("damaged.pack"))
    picture = Path("source/jpeg/wide.jpg").read_bytes()
    for shard in pack.glob("shard-*"):
        shard.write_bytes(shard.read_bytes().replace(picture, bytes(len(picture))))
    run("verify-shards damaged.pack --json")
    run("seekless extract damaged.pack from-damaged --json")
    run("verify-shards damaged.pack --repair --json")
    run("seekless info damaged.pack --json")
    run("seekless ls damaged.pack --left-out --json")
    run("verify-shards damaged.pack --repair --source source --deep --json")


def write_packs():
    Path("classes.txt").write_text("raw\nother\njpeg\n")
    shutil.copy(GOLDEN / "0.1.0/labels.csv", "labels.csv")
    with tarfile.open("source.tar", "w") as tar:
        tar.add("source")
    for arguments in (
        "source a.pack",
        "source a.pack --force --skip-bad --seed 7 --shard-size 6KiB --memory 1GiB --threads 2 -q",
        "source b.pack --max-short-side 24 --quality 80 --exif-rotate --keep-order --quiet",
        "source c.pack --rewrite-jpegs --classes classes.txt",
        "source d.pack --labels labels.csv",
        "source.tar/source e.pack --classes c.pack",
    ):
        run(f"pack-imagenet {arguments} --json")
        target = arguments.split()[1]
        run(f"seekless info {target} --json", name=f"info after {arguments}")
        listing = subprocess.run(["seekless", "ls", target, "--json"], capture_output=True).stdout
        show(f"samples after {arguments}", [[row["id"], row["label"], row["shard"]] for row in json.loads(listing)])
    for part in (1, 2):
        run(f"pack-imagenet source parts.pack --shard-size 6KiB --skip-bad --part {part}/2 --json")


def other_uses():
    run("seekless bench holes.pack --seconds 0.02 --threads 1 --json")
    run("seekless preview holes.pack sheet.png --count 3 --columns 2 --seed 1 --recipe plain")
    run("seekless preview holes.pack sheet.png --ids 0,1 --force")
    show("the preview", Path("sheet.png").read_bytes()[1:4].decode())
    for command in ("pack-imagenet", "verify-shards", "seekless"):
        for flag in ("--help", "--version", "--no-such-flag"):
            run(f"{command} {flag}")
    run("pack-imagenet source")
    run("pack-imagenet source/raw holes.pack")
    run("pack-imagenet nowhere f.pack")
    run("verify-shards nowhere")
    run("seekless info nowhere")


if __name__ == "__main__":
    os.chdir(SCRATCH)
    shutil.copytree(GOLDEN / "source", "source")
    read_old_pack("holes.pack")
    read_old_pack("repaired.pack")
    repair_old_pack()
    write_packs()
    other_uses()
