"""How fast do normalised batches reach a CUDA device, and what does that cost the host?

    python benchmarks/upload.py [PACK]

Without PACK it packs generated pictures. It skips without a device. The GPU bundle runs it, and reads its table.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

import seekless.torch
from seekless import transforms as T

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TRANSFORM = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
WAYS = {
    "float32, pageable, .to(device)": {"pin_memory": False},
    "float32, pinned, .to(device)": {"pin_memory": True},
    'device="cuda", float32': {"device": "cuda"},
    'device="cuda", bfloat16, channels last': {"device": "cuda", "dtype": torch.bfloat16, "channels_last": True},
}


def read_epoch(loader):
    count = 0
    for images, labels in loader:
        images.to("cuda", non_blocking=True)
        count += len(labels.to("cuda", non_blocking=True))
    torch.cuda.synchronize()
    return count


def measure(pack, epochs):
    print(f"| {torch.cuda.get_device_name()} | Images a second | Host CPU µs an image |\n| --- | --- | --- |")
    for name, options in WAYS.items():
        loader = seekless.torch.Loader(pack, 256, TRANSFORM, shuffle=True, **options)
        read_epoch(loader)  # fills the page cache and PyTorch's pools
        start, cpu_start = time.perf_counter(), time.process_time()
        count = sum(read_epoch(loader) for _ in range(epochs))
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
        print(f"| {name} | {count / seconds:,.0f} | {1e6 * cpu_seconds / count:.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pack", type=Path, nargs="?")
    parser.add_argument("--epochs", type=int, default=3)
    args = parser.parse_args()
    if not torch.cuda.is_available():
        print("Skipped: PyTorch finds no CUDA device.")
        return

    with tempfile.TemporaryDirectory() as scratch:
        if args.pack is None:
            pictures, args.pack = Path(scratch) / "pictures", Path(scratch) / "pictures.pack"
            generate = Path(__file__).resolve().parent.parent / "scripts" / "generate_pictures.py"
            subprocess.run([sys.executable, generate, pictures, "--count", "8192"], check=True)
            subprocess.run(["pack-imagenet", pictures, args.pack, "--quiet"], check=True)
        measure(args.pack, args.epochs)


if __name__ == "__main__":
    main()
