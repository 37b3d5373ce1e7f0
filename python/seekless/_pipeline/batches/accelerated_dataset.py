"""Runs a script's own dataset with the steps that Seekless knows, among its attributes, made native."""

import functools
import operator
from typing import Any

from seekless._images.holders import Lender


def samples_of(dataset: Any, indices: Any) -> Any:
    """As PyTorch asks a dataset for a batch."""
    get_all = getattr(dataset, "__getitems__", None)
    return get_all(indices) if get_all else [dataset[index] for index in indices]


class AcceleratedDataset:
    """Between its calls, the dataset is as the script left it."""

    def __init__(self, dataset: Any) -> None:
        self.dataset = dataset

    @functools.cached_property
    def _lender(self) -> Lender:
        """It is made at the first sample, since a worker_init_fn may change the dataset."""
        from seekless._images.stand_ins import lender_of  # only this needs Pillow

        return lender_of(self.dataset)

    def __getitem__(self, index: Any) -> Any:
        return self._lender.call(operator.getitem, self.dataset, index)

    def __getitems__(self, indices: Any) -> Any:
        return self._lender.call(samples_of, self.dataset, indices)


def step_names_in(dataset: Any) -> tuple[list[str], list[str]]:
    """The steps that an AcceleratedDataset would run natively, and those beside them that it would run in Python."""
    from seekless._images.stand_ins import lender_of, step_names

    names = [step_names(stand_in) for stand_in in lender_of(dataset).replacements()]
    return [name for native, _ in names for name in native], [name for _, python in names for name in python]
