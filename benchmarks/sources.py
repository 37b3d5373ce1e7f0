"""Packing from Parquet, Python and packs beside a folder; their memory; and an append's cost and mixing.

python benchmarks/sources.py imagenet-400 --copies 30 [--only rates memory append] [--keep FOLDER]
"""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import harness
import numpy as np

import seekless

FROM_PYTHON = """
import sys, seekless
from pathlib import Path
way, folder, pack, memory = sys.argv[1:]
items = ((path.read_bytes(), path.parent.name) for path in sorted(Path(folder).glob("*/*")))
if way == "generator":
    seekless.convert(items, pack, memory_bytes=int(memory))
else:
    with seekless.Writer(pack, memory_bytes=int(memory)) as writer:
        for image, label in items:
            writer.add(image, label)
"""
MIB = 1 << 20


def write_parquet(folder, file):
    import datasets

    paths = sorted(folder.glob("*/*"))
    names = sorted({path.parent.name for path in paths})
    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(names=names)})
    rows = {"image": [{"bytes": path.read_bytes(), "path": path.name} for path in paths]}
    datasets.Dataset.from_dict(rows | {"label": [path.parent.name for path in paths]}, features).to_parquet(file)


def prepare(source, work, copies):
    """Returns a folder with the images as a folder, as Parquet and as a pack."""
    home = work / f"copies-{copies}"
    if not (home / "pack").exists():
        write_parquet(harness.copy_dataset(source, home / "folder", copies), home / "train.parquet")
        harness.make_pack(home / "folder", home / "pack")
    return home


def commands(home, target, memory):
    command = ["pack-imagenet", "--quiet", "--memory", str(memory)]
    python = [sys.executable, "-W", "ignore", "-c", FROM_PYTHON]
    return {
        "folder": [*command, home / "folder", target],
        "Parquet": [*command, home / "train.parquet", target],
        "generator": [*python, "generator", home / "folder", target, str(memory)],
        "Writer": [*python, "writer", home / "folder", target, str(memory)],
        "pack": [*command, home / "pack", target],
    }


def rates(home, target, rounds):
    def rate(command):
        start = time.perf_counter()
        subprocess.run(command, check=True)
        seconds = time.perf_counter() - start
        images = len(seekless.Pack(target))
        shutil.rmtree(target)
        return images / seconds

    for path in home.rglob("*"):  # every source starts in the page cache
        with contextlib.suppress(IsADirectoryError), path.open("rb") as file:
            while file.read(MIB):
                pass
    contenders = {
        name: lambda command=command: rate(command) for name, command in commands(home, target, 4 << 30).items()
    }
    harness.report("Packing, with the start of each process", harness.alternate(contenders, rounds, warm_up=False))


def peak_mib(command):
    """The highest resident memory of the process, and that of its child."""
    peaks = {}
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError, IndexError):
                for id in [process.pid, *Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]:
                    peaks[id] = int(Path(f"/proc/{id}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
            time.sleep(0.02)
    assert process.returncode == 0
    return " + ".join(map(str, peaks.values()))


def memory(homes, target):
    import pyarrow.parquet

    for home in homes:
        group = pyarrow.parquet.read_metadata(home / "train.parquet").row_group(0).total_byte_size
        size = harness.pack_bytes(home / "pack") / 1e6
        print(f"Peak MiB with --memory 256MiB, for {size:,.0f} MB in row groups of {group // MIB} MiB")
        for name, command in commands(home, target, 256 * MIB).items():
            print(f"  {name:<10} {peak_mib(command)}", flush=True)
            shutil.rmtree(target)


def written_bytes():
    """By this process and the children that it has waited for."""
    return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])


def mixing(pack, first_new_id, window_bytes):
    """How many new samples each batch of 256 has, over 20 epochs."""
    loader = seekless.Loader(pack, 256, shuffle=True, decode=False, drop_last=True, window_bytes=window_bytes)
    counts = []
    for epoch in range(20):
        loader.set_epoch(epoch)
        counts += (loader.order().reshape(-1, 256) >= first_new_id).sum(axis=1).tolist()
    share = np.mean(np.array(counts) > 0)
    return f"{share:.0%} of batches have a new sample, mean {np.mean(counts):.1f}, most {max(counts)}"


def append(home, work):
    grown, new = work / "grown", work / "new"
    shutil.copytree(home / "pack", grown, copy_function=os.link)
    paths = sorted((home / "folder").glob("*/*"))
    for path in paths[::100]:
        (new / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, new / path.parent.name / f"new-{path.name}")
    size, before, start = harness.pack_bytes(grown), written_bytes(), time.perf_counter()
    harness.make_pack(new, grown, "--append")
    written, seconds = written_bytes() - before, time.perf_counter() - start
    print(f"Appending {len(paths[::100])} images to {len(paths):,} ({size / 1e6:,.0f} MB) took {seconds:.2f} s")
    growth = harness.pack_bytes(grown) / size - 1
    print(f"  and wrote {written / 1e6:.1f} MB, or {written / size:.2%}. The pack grew by {growth:.2%}")
    merged = harness.make_pack(grown, work / "merged")
    for window in (1024, 256, 64):
        for name, pack in {"appended": grown, "merged": merged}.items():
            print(f"  window {window:>4} MiB, {name:<8}: {mixing(pack, len(paths), window * MIB)}")


def main():
    parser = harness.make_parser(__doc__, copies=30)
    parser.add_argument(
        "--only", nargs="*", choices=["rates", "memory", "append"], default=["rates", "memory", "append"]
    )
    parser.add_argument("--keep", type=Path, help="a folder that keeps the sources for the next run")
    args = parser.parse_args()
    os.environ |= {"SEEKLESS_PYTHON": sys.executable, "HF_HUB_OFFLINE": "1"}
    with harness.scratch_folder(args.keep or args.scratch) as work:
        home = prepare(args.folder, args.keep or work, args.copies)
        if "rates" in args.only:
            rates(home, work / "target", args.rounds)
        if "memory" in args.only:
            memory([prepare(args.folder, args.keep or work, max(args.copies // 10, 1)), home], work / "target")
        if "append" in args.only:
            append(home, work)


if __name__ == "__main__":
    main()
