"""Epochs from MinIO behind a proxy with a cloud's latency and rate, and a cache folder in front of a hard disk.

speed: against the same pack in a folder, and against WebDataset and LitData (benchmarks/install-peers streaming).
faults: a fault in one request of ten, a 30-second outage, new keys, and Ctrl-C.
cache: what an epoch fetches with no cache, half a cache and a whole one.
disk: half a cache in front of the simulated hard disk. It needs root.

The servers are those that scripts/test installs. They run in a network namespace that has only loopback.
"""

import collections
import contextlib
import hashlib
import itertools
import json
import os
import random
import shutil
import signal
import statistics
import subprocess
import sys
import threading
import time
from pathlib import Path

import harness
from simulated_disk import SimulatedDisk

import seekless
from seekless import transforms as T

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests/python"))
import jobs
import servers
from faulty_proxy import FAULTS, Proxy, answer

URL = "s3://data/pack"
LATENCY, BYTES_PER_SECOND = 0.05, 40e6
OUTAGE_SECONDS = 30
TRAINING = {"batch_size": 64, "transform": [T.RandomResizedCrop(224), T.RandomHorizontalFlip()], "shuffle": True}
FILES = {"batch_size": 64, "decode": False, "shuffle": True}
# The first of each was the best on two cores.
PEER_SETTINGS = {
    "LitData": [{"workers": 2, "ahead": 8}, {"workers": 2, "ahead": 2}, {"workers": 4, "ahead": 4}],
    "WebDataset": [{"workers": workers} for workers in (8, 4, 2)],
}


class Peers:
    """peers/streaming.py, in its own environment."""

    def __init__(self, work):
        python = Path(os.environ.get("SEEKLESS_PEERS", Path.home() / ".cache/seekless/peers"), "streaming/bin/python")
        if not python.exists():
            sys.exit(f"There is no {python}. Run benchmarks/install-peers streaming")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        self.process = subprocess.Popen([python, "-m", "peers.streaming", work], cwd=Path(__file__).parent, **pipes)

    def ask(self, name, **settings):
        print(json.dumps([name, settings]), file=self.process.stdin)
        return json.loads(self.process.stdout.readline())


def fresh_rate(pack, **options):
    with contextlib.closing(seekless.Loader(pack, **options)) as loader:
        return harness.epoch_rate(loader)


def measure_speed(args, work, s3, proxy):
    peers = Peers(work)
    if not (work / "litdata").exists():
        peers.ask("convert")
        for name in ("webdataset", "litdata"):
            servers.upload(s3, work / name, "data", name)
    running = [seekless.Loader(pack, **TRAINING) for pack in (URL, work / "pack")]
    ours = {
        "Seekless from S3": lambda: harness.epoch_rate(running[0]),
        "Seekless from the page cache": lambda: harness.epoch_rate(running[1]),
        "Seekless from S3, a new loader": lambda: fresh_rate(URL, **TRAINING),
    }
    for loader in running:
        harness.epoch_rate(loader)
    # Seekless runs between any two of the others' trials. It gets its median, and each of them its best.
    rates = collections.defaultdict(list)
    for _, (name, candidates) in itertools.product(range(args.rounds), PEER_SETTINGS.items()):
        for settings in candidates if args.tune else candidates[:1]:
            for our_name, run in ours.items():
                rates[our_name].append(run())
            rates[name].append(peers.ask(name, **settings))
            print(
                f"  {settings}:",
                *(f"{who} {runs[-1]:,.0f};" for who, runs in rates.items() if who in (*ours, name)),
                file=sys.stderr,
            )
    if rates:
        summary = {name: (statistics.median if name in ours else max)(values) for name, values in rates.items()}
        harness.report("One shuffled epoch", summary)


def measure_faults(args, work, s3, proxy):
    def digest(loader):
        return hashlib.sha256(b"".join(hashlib.sha256(b"".join(files)).digest() for files, _ in loader)).hexdigest()

    def use_new_keys():
        role = {"RoleArn": "arn:aws:iam::000000000000:role/any", "RoleSessionName": "benchmark"}
        keys = servers.aws_client("sts", proxy.upstream_port).assume_role(**role)["Credentials"]
        names = {"AWS_ACCESS_KEY_ID": "AccessKeyId", "AWS_SECRET_ACCESS_KEY": "SecretAccessKey"}
        lines = [f"{name} = {keys[key]}\n" for name, key in (names | {"AWS_SESSION_TOKEN": "SessionToken"}).items()]
        Path(os.environ["AWS_SHARED_CREDENTIALS_FILE"]).write_text(
            "[default]\n" + "".join(lines).replace("AWS_", "aws_")
        )
        return keys["SessionToken"]

    for name in servers.KEYS:
        del os.environ[name]
    old_token = use_new_keys()
    loader = seekless.Loader(URL, **FILES)
    use_new_keys()
    requests, draws, outage_end = itertools.count(), random.Random(0), [0.0]
    third = harness.pack_bytes(work / "pack") // (4 << 20) // 3

    def fault(request):
        number = next(requests)
        if number == third:
            outage_end[0] = time.monotonic() + OUTAGE_SECONDS
        if time.monotonic() < outage_end[0]:
            return "reset"
        if number > third and request.headers["x-amz-security-token"] == old_token:
            return answer(400, "ExpiredToken")
        return draws.choice(FAULTS) if draws.random() < 0.1 else None

    proxy.fault = fault
    proxy.take_requests()
    is_same = digest(loader) == digest(seekless.Loader(work / "pack", **FILES))
    stats, seen = loader.stats(), proxy.take_requests()
    loader.close()
    expired = sum(request.fault == answer(400, "ExpiredToken") for request in seen)
    print(f"With faults: {'the same' if is_same else 'OTHER'} batches in {stats['seconds']:.0f} s,", end=" ")
    print(f"{len(seen)} requests, {stats['read_retries']} retries, {expired} with expired keys")

    os.environ.update(servers.KEYS)
    for what, stalls, code in [("Opening", "manifest", "Pack(url)"), ("An epoch", "shard-", "list(Loader(url))")]:
        stalled = threading.Event()
        proxy.fault = lambda request, at=stalls, seen=stalled: seen.set() or "stall" if at in request.line else None
        script = f"import signal; signal.signal(2, signal.default_int_handler); from seekless import *; url = '{URL}'"
        with subprocess.Popen([sys.executable, "-c", f"{script}; {code}"], stderr=subprocess.DEVNULL) as process:
            stalled.wait(60)
            time.sleep(0.5)
            start = time.perf_counter()
            process.send_signal(signal.SIGINT)
        print(f"{what}, stalled: the process has ended {time.perf_counter() - start:.2f} s after Ctrl-C")
    proxy.fault = lambda request: None


def measure_cache(args, work, s3, proxy):
    size = harness.pack_bytes(work / "pack")

    def report(title):
        requests = proxy.take_requests()
        print(
            f"  {title}: {len(requests)} requests, {sum(each.sent_bytes for each in requests) / size:.2%} of the pack"
        )

    def eight_ranks(**options):
        script = "import json, seekless, sys; [0 for _ in seekless.Loader(**json.loads(sys.argv[1]))]"
        each = [FILES | options | {"pack": URL, "rank": rank, "world_size": 8} for rank in range(8)]
        ranks = [subprocess.Popen([sys.executable, "-c", script, json.dumps(arguments)]) for arguments in each]
        if any([rank.wait() for rank in ranks]):
            sys.exit("a rank failed")

    print(f"Fetches, counted at the proxy, for a pack of {size / 1e6:,.0f} MB")
    proxy.take_requests()
    pack = seekless.Pack(URL)
    report("opening")
    fresh_rate(pack, **FILES)
    report("one epoch")
    eight_ranks()
    report("one epoch on eight ranks")
    for name, limit in {"half": size // 2, "whole": size + size // 100}.items():
        with harness.scratch_folder(args.scratch) as cache:
            for epoch in (1, 2):
                eight_ranks(seed=epoch, cache_dir=str(cache), cache_dir_bytes=limit)
                report(f"{name} cache, epoch {epoch}, eight new processes")


def measure_disk(args, work):
    options = TRAINING | {"cache_bytes": 0, "window_bytes": 128 << 20}  # as for a pack far larger than memory
    half = harness.pack_bytes(work / "pack") // 2
    with harness.scratch_folder(args.scratch) as folder, SimulatedDisk(folder / "disk", 2 + (half >> 29)) as disk:
        pack = shutil.copytree(work / "pack", disk.path / "pack")
        disk.slow()
        cached, seeds = options | {"cache_dir": folder / "cache", "cache_dir_bytes": half}, itertools.count(1)
        print(f"The epoch that fills the cache: {fresh_rate(pack, **cached):,.0f} images/s")
        os.sync()
        contenders = {
            "half in cache_dir": lambda: fresh_rate(pack, **cached, seed=next(seeds)),
            "the hard disk alone": lambda: fresh_rate(pack, **options, seed=next(seeds)),
        }
        harness.report("One shuffled epoch", harness.alternate(contenders, args.rounds, warm_up=False))


def serve_and_measure(args, work):
    environment = servers.clean_environment(work)
    os.environ.clear()
    port = servers.free_port()
    os.environ.update(environment | servers.KEYS)
    with servers.minio(work / "minio", port), Proxy(port, LATENCY, BYTES_PER_SECOND) as proxy:
        os.environ.update(AWS_ENDPOINT_URL=proxy.url, AWS_DEFAULT_REGION="us-east-1")
        s3 = servers.aws_client("s3", port)
        if not s3.list_buckets()["Buckets"]:
            s3.create_bucket(Bucket="data")
            tars = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::data/web*"}
            s3.put_bucket_policy(Bucket="data", Policy=json.dumps({"Version": "2012-10-17", "Statement": [tars]}))
            servers.upload(s3, work / "pack", "data", "pack")
        for part in args.parts:
            {"speed": measure_speed, "faults": measure_faults, "cache": measure_cache}[part](args, work, s3, proxy)


def main():
    parser = harness.make_parser(__doc__, copies=30)
    parser.add_argument("parts", nargs="+", choices=["speed", "faults", "cache", "disk"])
    parser.add_argument("--keep", type=Path, help="a folder that keeps the converted data for the next run")
    parser.add_argument("--tune", action="store_true", help="try each of the other loaders' settings")
    parser.add_argument("--isolated", action="store_true", help="set by this script, inside the network namespace")
    args = parser.parse_args()
    if args.isolated:
        args.parts = [part for part in args.parts if part != "disk"]
        return serve_and_measure(args, args.keep)
    with contextlib.nullcontext(args.keep.resolve()) if args.keep else harness.scratch_folder(args.scratch) as work:
        if not (work / "pack").exists():
            harness.make_pack(harness.copy_dataset(args.folder, work / "images", args.copies), work / "pack")
        if set(args.parts) != {"disk"}:
            subprocess.run([*jobs.ISOLATED, sys.executable, *sys.argv, "--keep", work, "--isolated"], check=True)
        if "disk" in args.parts:
            measure_disk(args, work)


if __name__ == "__main__":
    main()
