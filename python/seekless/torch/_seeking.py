"""Makes the best of an order that jumps around a pack on a hard disk."""

import numpy as np
from numpy.typing import NDArray

import seekless
from seekless import _native
from seekless._native import Seeking

_SWEEP_BATCH_SIZE = 64
_MOST_RANKS_ON_A_DISK = 64


def cost_in_any_order(pack: seekless.Pack, ids: NDArray[np.int64]) -> Seeking:
    return _native.cost_of_seeking(pack._native, np.random.default_rng(0).permutation(ids))


def prepare(pack: seekless.Pack, ids: NDArray[np.int64], all_ids: NDArray[np.int64], cost_of_all: Seeking) -> bool:
    """Sweeps the records into the cache if that helps. Returns whether reading `ids` in their order will still seek."""
    cost = _native.cost_of_seeking(pack._native, ids)
    if cost is Seeking.until_cached:
        # The other ranks want the records in between, which the head passes over anyway.
        is_share = cost_of_all is Seeking.until_cached and len(ids) * _MOST_RANKS_ON_A_DISK >= len(all_ids)
        sweep(pack, all_ids if is_share else ids)
    return cost is Seeking.always


def sweep(pack: seekless.Pack, ids: NDArray[np.int64]) -> None:
    """Damage is left for the epoch to meet."""
    options = {"decode": False, "threads": 1, "cache_bytes": 2**63, "on_damage": "replace"}
    reader = seekless.Loader(pack, _SWEEP_BATCH_SIZE, indices=np.unique(ids), **options)._reader()  # type: ignore[arg-type]
    try:
        reader.start()
        while reader.next() is not None:
            pass
    except seekless.CorruptDataError:
        pass
    finally:
        reader.stop()
