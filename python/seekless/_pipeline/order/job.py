"""The key-value store of torch.distributed, where ranks compare notes.

A collective would hang a job in which one rank alone reads.
"""

import hashlib
import itertools
import json
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import torch.distributed as dist
from numpy.typing import NDArray

from seekless._errors import UsageError
from seekless._pipeline.order.ranks import place_in_group

_KEPT_ORDERS = 8  # of each rank
_PIECE_BYTES = 4 << 20  # the store refuses values over 8 MiB
_posted_orders = itertools.count()
_datasets_by_draw: dict[str, list[weakref.ref[Any]]] = {}


def store_of(rank: int, world_size: int) -> Any:
    """The job's store, or None where the ranks that share the data are not those of the job."""
    if world_size == 1 or place_in_group() != (rank, world_size):
        return None
    return dist.PrefixStore(f"seekless/{world_size}", dist.distributed_c10d._get_default_store())


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Returns whether it came true in that time."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while not (is_true := condition()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(2 * pause, 0.1)
    return is_true


def first_order(dataset: Any, draw: str, own: NDArray[np.int64] | None) -> NDArray[np.int64] | None:
    """The order that the first rank made for this draw. None stands for PyTorch's own.

    Ranks that draw with one seed count on getting one permutation. Ours depends on what is known of the dataset, which
    may differ between them, as when it chooses some files at random or a machine has another pack.
    """
    place = place_in_group()
    if place is None or (store := store_of(*place)) is None or not hasattr(dataset, "__weakref__"):
        return own
    datasets = _datasets_by_draw.setdefault(draw, [])
    number = next((number for number, known in enumerate(datasets) if known() is dataset), len(datasets))
    datasets[number : number + 1] = [weakref.ref(dataset)]
    key, data = f"order/{draw}/{number}", b"" if own is None else own.astype("<i4").tobytes()
    serial = next(_posted_orders)
    mine = {"digest": hashlib.blake2s(data).hexdigest(), "bytes": len(data), "rank": place[0], "serial": serial}
    try:
        first = json.loads(store.compare_set(key, "", json.dumps(mine)))
        starts = range(0, first["bytes"], _PIECE_BYTES)
        pieces = {start: f"order/{first['rank']}/{first['serial'] % _KEPT_ORDERS}/{start}" for start in starts}
        if first == mine:
            for start, piece in pieces.items():
                store.set(piece, data[start : start + _PIECE_BYTES])
            store.set(f"{key}/posted", "yes")
        if first["digest"] == mine["digest"]:
            return own
        store.wait([f"{key}/posted"])
        data = b"".join(map(store.get, pieces.values()))
    except RuntimeError:
        return own  # the rank that held the store has ended
    if hashlib.blake2s(data).hexdigest() != first["digest"]:
        raise UsageError(
            "the dataset has changed since the ranks first shuffled it with this seed, so they cannot agree on an "
            "order. Call the sampler's set_epoch with a new number in each epoch"
        )
    return np.frombuffer(data, "<i4").astype(np.int64) if data else None
