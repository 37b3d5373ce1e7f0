"""Streams a pack from S3 or a web server, with a local disk as its cache, and says where each epoch's bytes came from.

    torchrun --nproc-per-node 8 examples/read_remote.py s3://bucket/train.pack --cache-dir /ssd/cache --cache-gib 200

The keys are those that AWS's own tools would use. The ranks of a machine share the cache, and so does the next run.
"""

import argparse

import torch
import torch.distributed as dist

import seekless.torch
from seekless import transforms as T


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("--cache-dir")
    parser.add_argument("--cache-gib", type=int, help="by default, four fifths of the free space")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    args = parser.parse_args()
    dist.init_process_group("gloo")

    loader = seekless.torch.Loader(
        args.url,
        batch_size=64,
        transform=[T.RandomResizedCrop(args.size), T.RandomHorizontalFlip()],
        shuffle=True,
        cache_dir=args.cache_dir,
        cache_dir_bytes=None if args.cache_gib is None else args.cache_gib << 30,
    )
    for epoch in range(args.epochs):
        for _images, _labels in loader:
            pass  # the training step goes here

        stats = loader.stats()
        totals = torch.tensor([stats["images"], stats["network_bytes"], stats["cache_dir_hit_bytes"]])
        dist.all_reduce(totals)
        images, fetched, cached = totals.tolist()
        if dist.get_rank() == 0:
            sources = f"{fetched / 1e6:,.1f} MB from the network, {cached / 1e6:,.1f} MB from the cache"
            print(f"epoch {epoch}: {images} images, {sources}, {stats['verdict']}", flush=True)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
