"""What Loader.stats returns."""

from typing import TypedDict


class Stats(TypedDict):
    """Describes the epoch that is in progress or has just ended. docs/reference/loaders.md explains each key."""

    images: int
    seconds: float
    images_per_second: float
    bytes_read: int  # This counts all reads, whether a disk, a cache or a server answered them.
    bytes_per_second: float
    cache_hit_bytes: int  # This many of bytes_read came from the page cache.
    wait_seconds: float  # The trainer spent this long waiting for batches.
    replaced: int  # This many damaged samples were replaced.
    read_retries: int
    threads: int
    io_mode: str  # It is "direct", "buffered", "cached", "network", "cache_dir", or several joined by "+".
    verdict: str  # It is "disk-bound", "network-bound", "decode-bound" or "trainer-bound", and at first "unknown".
    advice: str  # It gives the verdict and its remedy in plain words.
    network_bytes: int  # This many of bytes_read came from a URL.
    cache_dir_hit_bytes: int  # This many of bytes_read came from cache_dir.
    reading: str  # It is "runs", or "scattered", "swept" or "seeking" if the order jumps around the pack.
    sequential: bool  # It is true if the pack is read in long runs.
    from_pack: int  # This many of the images came from a pack.
    made_in: str  # Batches are made in the "decode pool", in "workers" or in "this process".
    native: list[str]  # These steps ran natively. It is empty if the loader does not know the transform.
    python: list[str]  # These steps ran in Python.
    costliest_step: str  # This Python step took the most time. It is empty if there is none.
    costliest_share: float  # That step took this share of the time for making the batches.
    reasons: list[str]  # Each says why the batches are not made natively, or the reading is not sequential.
