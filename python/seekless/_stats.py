"""What Loader.stats returns."""

from typing import TypedDict


class Stats(TypedDict):
    """The epoch in progress, or just ended, up to its latest batch."""

    images: int
    seconds: float
    images_per_second: float
    bytes_read: int  # from wherever they came
    bytes_per_second: float
    cache_hit_bytes: int  # the part of bytes_read that the page cache held
    wait_seconds: float  # that the trainer spent waiting for batches
    replaced: int  # damaged samples
    read_retries: int
    threads: int
    io_mode: str  # "direct", "buffered", "cached", "network", "cache_dir", or several joined by "+"
    verdict: str  # "disk-bound", "network-bound", "decode-bound", "trainer-bound", or "unknown" before the first batch
    advice: str  # the verdict and its remedy, in plain words
    network_bytes: int  # the part of bytes_read that came from a URL
    cache_dir_hit_bytes: int  # and the part that cache_dir held
    reading: str  # "runs", or for an order that jumps around "scattered", "swept" or "seeking"
    sequential: bool  # whether the pack is read in long runs
    from_pack: int  # the images that a pack served
    made_in: str  # "decode pool", "workers" or "this process"
    native: list[str]  # the steps that ran natively, where the loader knows the transform
    python: list[str]  # and those that ran in Python
    costliest_step: str  # the Python step that took the most time, or ""
    costliest_share: float  # its share of the time that making the batches took
    reasons: list[str]  # why the decode pool does not make the batches, and why the reading is not sequential
