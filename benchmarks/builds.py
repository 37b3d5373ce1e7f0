"""Do two installations read equally fast, such as the wheel and a build from source? Name each one's python."""

import contextlib
import statistics
import subprocess

from harness import copy_dataset, make_pack, make_parser, scratch_folder

# Reads an epoch for each line of its input, so that the installations can take turns without starting again.
READER = """
import sys, time, seekless
from seekless import transforms as T
steps = {"train": [T.RandomResizedCrop(224), T.RandomHorizontalFlip()], "eval": [T.Resize(256), T.CenterCrop(224)]}
loader = seekless.Loader(sys.argv[1], 64, steps[sys.argv[2]], shuffle=True)
for _ in sys.stdin:
    start, cpu_start = time.perf_counter(), time.process_time()
    images = sum(len(labels) for _, labels in loader)
    print(images / (time.perf_counter() - start), (time.process_time() - cpu_start) / images * 1e6, flush=True)
"""


def read_epoch(reader: subprocess.Popen[str]) -> list[float]:
    print(file=reader.stdin, flush=True)
    rate, microseconds = map(float, reader.stdout.readline().split())
    return [rate, microseconds]


def main() -> None:
    parser = make_parser(__doc__, copies=10)
    parser.add_argument("pythons", nargs="+", metavar="python")
    parser.add_argument("--transform", choices=["train", "eval"], default="train")
    arguments = parser.parse_args()
    with scratch_folder(arguments.ram) as ram, contextlib.ExitStack() as stack:
        pack = make_pack(copy_dataset(arguments.folder, ram / "images", arguments.copies), ram / "images.pack")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        # With -I, no PYTHONPATH can put a third installation in their place.
        commands = ([python, "-I", "-c", READER, pack, arguments.transform] for python in arguments.pythons)
        readers = [stack.enter_context(subprocess.Popen(command, **pipes)) for command in commands]
        _, *rounds = [[read_epoch(reader) for reader in readers] for _ in range(1 + arguments.rounds)]

    for number, python in enumerate(arguments.pythons):
        rate, microseconds = map(statistics.median, zip(*(epochs[number] for epochs in rounds), strict=True))
        ratio = statistics.median(epochs[number][0] / epochs[0][0] for epochs in rounds)
        print(f"{python}: {rate:,.0f} images/s, {microseconds:.0f} CPU µs an image, {ratio:.3f} times the first")


if __name__ == "__main__":
    main()
