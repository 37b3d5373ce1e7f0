"""Seeds the random generators that a transform written in Python may draw from."""

import contextlib
import functools
import hashlib
import os
import random
import sys
from typing import Any

import numpy as np
import torch


def seeds_from(*key: int) -> list[int]:
    """Four independent 64-bit seeds."""
    words: list[int] = np.frombuffer(hashlib.blake2s(repr(key).encode()).digest(), "<u8").tolist()
    return words


def draw_seed(generator: torch.Generator | None = None) -> int:
    device = "cpu" if generator is None else generator.device
    return int(torch.empty((), dtype=torch.int64, device=device).random_(generator=generator))


def on_cpu() -> contextlib.AbstractContextManager[object]:
    """For PyTorch's code that draws from a generator of ours, which would fail on another default device."""
    return contextlib.nullcontext() if torch.empty(0).is_cpu else torch.device("cpu")


def seed_all(*key: int) -> None:
    """For a worker. What it draws next then depends neither on which worker it is, nor on what it ran before."""
    seeds = seeds_from(*key)
    torch.default_generator.manual_seed(seeds[0])  # torch.manual_seed would also queue a call for every accelerator
    random.seed(seeds[1])
    np.random.seed(seeds[2] % 2**32)
    if generators := _albumentations_generators(os.getpid()):
        generators[0].bit_generator.state = np.random.PCG64(seeds[3]).state
        generators[1].seed(seeds[3])


def separate_from_other_workers() -> None:
    """PyTorch seeds each of its workers' global generators, but not those that albumentations keeps."""
    if torch.utils.data.get_worker_info() is not None:
        _albumentations_generators(os.getpid())


@functools.cache
def _albumentations_generators(_process: int) -> tuple[np.random.Generator, random.Random] | None:
    """Gives all of its pipelines in this worker one new pair of generators. A fork had left them the parent's."""
    module = sys.modules.get("albumentations")
    if module is None or not hasattr(getattr(module, "BaseCompose", None), "set_random_state"):
        return None  # before 1.4.21 it drew from the global generators
    seed = seeds_from(torch.initial_seed())[0]
    generators = np.random.default_rng(seed), random.Random(seed)
    # A pipeline usually hides behind a lambda. A property of its class reaches it anyway, and overrules its attribute.
    for kind in (module.BaseCompose, module.BasicTransform):
        kind.random_generator = _shared_unless_seeded("random_generator", generators[0])
        kind.py_random = _shared_unless_seeded("py_random", generators[1])
    return generators


def _shared_unless_seeded(name: str, shared: object) -> property:
    """A script may give two pipelines one seed, or seed one for each image, so that two images are moved alike."""
    set_here = f"_seekless_{name}"

    def get(owner: Any) -> Any:
        own = vars(owner)
        return own.get(set_here, shared if own.get("seed") is None else own.get(name, shared))

    return property(get, lambda owner, own: setattr(owner, set_here, own))
