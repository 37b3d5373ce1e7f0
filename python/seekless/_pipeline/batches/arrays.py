"""A batch of the decode pool, in the form that a Loader delivers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seekless import _native
from seekless._fields import PICTURE_KINDS, TEXT_KINDS
from seekless._pipeline.items import Made, Read, Tally
from seekless._targets import Targets, by_view, parse_json


@dataclass
class Arrays:
    """Gives NumPy arrays, without a copy."""

    reader: _native.Reader
    targets: Targets | None
    is_decoded: bool
    is_stacked: bool
    with_ids: bool

    def make(self, read: Read) -> Made:
        batch: _native.Batch = read.records  # type: ignore[assignment]
        ids = batch.ids()
        images = self._by_view(self.views(batch), len(ids)) if self.is_decoded else batch.files()
        if self.targets is None:
            labels = self.array(batch.labels(), None)
        else:
            kinds = self.targets.kinds
            labels = self.targets.arranged({name: self._target(batch, name, kind) for name, kind in kinds.items()})
        rest = self.reader.deferred_normalization(), self.reader.has_views()
        return Made(
            (images, labels), Tally(len(ids), len(ids)), self.array(ids, None) if self.with_ids else None, *rest
        )

    def views(self, batch: _native.Batch) -> list[Any]:
        return list(map(self.images, batch.views(), batch.owners()))

    def array(self, array: NDArray[np.generic], owner: Any) -> Any:
        """`owner` is what `allocate` returned for the array's memory, or None."""
        return array

    def images(self, array: NDArray[np.generic], owner: Any) -> Any:
        return array

    def _target(self, batch: _native.Batch, name: str, kind: str) -> Any:
        if name in ("label", "id"):
            return self.array(batch.labels() if name == "label" else batch.ids(), None)
        items = batch.target(name)
        if kind in TEXT_KINDS:
            return parse_json(items) if kind == "json" else items
        if kind == "boxes":
            dicts = [{key: self.array(array, None) for key, array in boxes.items()} for boxes in items]
            return self._one_or_all(by_view(dicts, len(batch.ids())))
        arrays = [(self.images if kind == "image" else self.array)(array, owner) for array, owner in items]
        if kind in PICTURE_KINDS:
            return self._by_view(arrays, len(batch.ids()))
        return arrays[0] if len(arrays) == 1 else [array[0] for array in arrays]  # arrays whose shapes differ

    def _by_view(self, arrays: list[Any], samples: int) -> Any:
        """Unless they are stacked, each of the arrays is a batch of one."""
        is_stacked = self.is_stacked and self.is_decoded
        return self._one_or_all(arrays if is_stacked else by_view([array[0] for array in arrays], samples))

    def _one_or_all(self, views: list[Any]) -> Any:
        return tuple(views) if self.reader.has_views() else views[0]
