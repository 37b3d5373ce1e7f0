"""WebDataset and LitData reading from S3, for remote.py, which sends a line of JSON for each epoch and gets its rate.

Both use torchvision's own decoder and v2 transforms. Their clock starts at the first batch, so start-up is free.
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import litdata
import torch
import webdataset
from litdata.streaming import downloader
from torch.utils.data import DataLoader, default_collate
from torchvision.datasets import ImageFolder

from .contender import round_up
from .litdata import write_chunks
from .torchvision import decode, tensor_transform

BATCH_SIZE = 64
SHARD_IMAGES = 500  # at most; about the 64 MB that LitData recommends
TRANSFORM = tensor_transform("train")


def to_sample(record: dict[str, Any]) -> tuple[torch.Tensor, int]:
    return TRANSFORM(decode(torch.frombuffer(record["image"], dtype=torch.uint8))), int(record["label"])


def convert(work: Path) -> None:
    samples = ImageFolder(work / "images").samples
    random.Random(0).shuffle(samples)
    count = round_up(-(-len(samples) // SHARD_IMAGES), 8)  # as many for each worker
    (work / "webdataset").mkdir()
    for number in range(count):
        with webdataset.TarWriter(str(work / f"webdataset/{number:06}.tar"), encoder=False) as writer:
            for key, (path, label) in enumerate(samples[number::count]):
                writer.write({"__key__": str(key), "image": Path(path).read_bytes(), "label": b"%d" % label})
    write_chunks(work / "litdata", samples, count)


def rate_of(loader: DataLoader) -> float:
    batches = iter(loader)
    next(batches)
    start = end = time.perf_counter()
    images = 0
    for _, labels in batches:
        images, end = images + len(labels), time.perf_counter()
    return images / (end - start)


def webdataset_rate(work: Path, workers: int) -> float:
    os.environ["GOPEN_BUFFER"] = str(1 << 20)
    urls = [f"{os.environ['AWS_ENDPOINT_URL']}/data/webdataset/{tar.name}" for tar in sorted(work.glob("webdataset/*"))]
    pipeline = webdataset.DataPipeline(
        webdataset.SimpleShardList(urls),
        webdataset.split_by_worker,
        webdataset.tarfile_to_samples(),
        webdataset.shuffle(1000),
        webdataset.map(to_sample),
        webdataset.batched(BATCH_SIZE, collation_fn=default_collate),
    )
    return rate_of(DataLoader(pipeline, batch_size=None, num_workers=workers))


def litdata_rate(work: Path, workers: int, ahead: int) -> float:
    downloader._OBSTORE_CLIENT_OPTIONS["allow_http"] = True  # it has no setting for an endpoint without TLS
    with tempfile.TemporaryDirectory(dir="/dev/shm") as cache:  # it downloads to files, so those are in memory
        options = {"shuffle": True, "max_pre_download": ahead, "transform": to_sample}
        dataset = litdata.StreamingDataset("s3://data/litdata", cache, **options)
        return rate_of(litdata.StreamingDataLoader(dataset, batch_size=BATCH_SIZE, num_workers=workers))


def main() -> None:
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever the libraries print
    tasks = {"convert": convert, "WebDataset": webdataset_rate, "LitData": litdata_rate}
    for line in sys.stdin:
        name, settings = json.loads(line)
        print(json.dumps(tasks[name](Path(sys.argv[1]), **settings)), file=answers)


if __name__ == "__main__":
    main()
