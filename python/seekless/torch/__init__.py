"""Seekless for PyTorch: a Loader that takes the place of ImageFolder and DataLoader."""

import importlib.util

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError(
        "seekless.torch needs PyTorch: pip install torch. seekless.Loader gives NumPy batches without it.", name="torch"
    )

from seekless.torch._facades import Dataset, Sampler
from seekless.torch._loader import Loader

__all__ = ["Dataset", "Loader", "Sampler"]
