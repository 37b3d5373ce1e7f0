"""Packs an ImageFolder on many machines at once, as Ray tasks. The pack equals the one that a single machine makes.

    python examples/pack_with_ray.py /shared/imagenet/train /shared/train.pack --parts 8 [--max-short-side 256 ...]

Both paths must be on a file system that all nodes share. Other options go to pack-imagenet.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import ray

FINISHED_WITH_FILES_LEFT_OUT = 3


@ray.remote  # Ray runs a task again if its node dies, and the part then resumes
def pack_part(arguments, part):
    return subprocess.run(["pack-imagenet", *arguments, "--part", part]).returncode


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("source", type=Path)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--parts", type=int, default=8)
    parser.add_argument("--threads", type=int, default=1, help="the cores that each part takes")
    args, options = parser.parse_known_args()
    if args.parts < 1:
        parser.error("--parts must be at least 1")

    paths = [str(path.expanduser().resolve()) for path in (args.source, args.pack)]
    arguments = [*paths, "--threads", str(args.threads), *options]
    task = pack_part.options(num_cpus=args.threads)
    statuses = ray.get([task.remote(arguments, f"{i + 1}/{args.parts}") for i in range(args.parts)])

    # The last part to finish has committed the pack.
    failures = [status for status in statuses if status not in (0, FINISHED_WITH_FILES_LEFT_OUT)]
    if failures:
        sys.exit(f"{len(failures)} of {args.parts} parts failed. The same command resumes them.")
    sys.exit(max(statuses))


if __name__ == "__main__":
    main()
