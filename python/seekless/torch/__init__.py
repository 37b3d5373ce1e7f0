"""Seekless for PyTorch: ImageFolder and DataLoader for existing code, and a Loader that takes the place of both."""

import importlib.util
from typing import TYPE_CHECKING, Any

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError(
        "seekless.torch needs PyTorch: pip install torch. seekless.Loader gives NumPy batches without it.", name="torch"
    )

from seekless._run.install import install
from seekless.torch._facades import Dataset, Sampler
from seekless.torch._loader import Loader

if TYPE_CHECKING:
    from seekless.torch._data_loader import DataLoader
    from seekless.torch._dataset.image_folder import ImageFolder

__all__ = ["DataLoader", "Dataset", "ImageFolder", "Loader", "Sampler", "install"]


def __getattr__(name: str) -> Any:
    """These two import torchvision, which a script with a Loader need not wait for."""
    module = {"DataLoader": "_data_loader", "ImageFolder": "_dataset.image_folder"}.get(name)
    if module is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
