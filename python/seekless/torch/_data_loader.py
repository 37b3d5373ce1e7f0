"""PyTorch's DataLoader, reading a pack in long runs."""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import torch

from seekless._arguments import UINT64_MAX, integer
from seekless._errors import UsageError
from seekless._pack import Pack
from seekless._pipeline import upload
from seekless._pipeline.count.data_loader_state import State
from seekless._pipeline.order.samplers import Samplers
from seekless._pipeline.served import Served, served
from seekless._stats import Stats

_T_co = TypeVar("_T_co", covariant=True)
_READING_OPTIONS = ("threads", "window_bytes", "cache_bytes")
_MARK = "_seekless_options"  # on a DataLoader's batch sampler, for a loader that is built around that


class DataLoader(torch.utils.data.DataLoader[_T_co]):
    """Takes the arguments of PyTorch's, and gives its batches. docs/reference/loaders.md says what differs.

    `device` is where the batches' tensors arrive. On CUDA they are uploaded ahead of the trainer.
    `threads`, `window_bytes` and `cache_bytes` work as in seekless.Loader.
    """

    def __init__(
        self,
        dataset: torch.utils.data.Dataset[_T_co],
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Any = None,
        batch_sampler: Any = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        device: str | int | torch.device | None = None,
        threads: int | None = None,
        window_bytes: int = 1 << 30,
        cache_bytes: int | None = None,
        **kwargs: Any,
    ) -> None:
        if isinstance(given := dataset, str | bytes | os.PathLike | Pack):
            raise UsageError(
                f"DataLoader takes a dataset, and not the pack {given!r}. Pass ImageFolder(pack, transform), or use "
                "seekless.torch.Loader"
            )
        batching = batch_size, shuffle, sampler, batch_sampler, num_workers, collate_fn, pin_memory, drop_last
        super().__init__(dataset, *batching, timeout, worker_init_fn, multiprocessing_context, generator, **kwargs)
        # Under the arguments' own names, from which Lightning builds a copy with its sampler.
        self.device = upload.parse_device(device)
        self.threads = None if threads is None else integer("threads", threads, 1, 1024)
        self.window_bytes = integer("window_bytes", window_bytes, 1, 1 << 44)
        self.cache_bytes = None if cache_bytes is None else integer("cache_bytes", cache_bytes, 0, UINT64_MAX)
        self._served()

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        if (epoch := self._served().iterate(self)) is not None:
            return epoch
        return super().__iter__() if self.device is None else served(self).only_upload(super().__iter__())

    def _get_iterator(self) -> Any:
        """ultralytics calls it to start anew."""
        return self._served().iterate(self) or super()._get_iterator()

    def state_dict(self) -> dict[str, Any]:
        """Returns the position in the epoch, as small JSON-serialisable data that restores any rank."""
        if getattr(Samplers(self).outermost, _MARK, {}).get("is_rebuilt"):
            raise UsageError(
                "a framework has replaced this loader by its own, so this one does not know the position. Under "
                "Accelerate, count the steps and resume with skip_first_batches"
            )
        return served(self).state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Makes the next iterator give the rest of the state's epoch, unless that epoch had ended."""
        served(self).load_state_dict(self, state)

    def stats(self) -> Stats:
        """Returns the rates of the latest epoch, and a verdict on what limits them."""
        return served(self).stats()

    def __getstate__(self) -> tuple[dict[str, Any], State | None]:
        return vars(self), served(self).restored

    def __setstate__(self, state: tuple[dict[str, Any], State | None]) -> None:
        vars(self).update(state[0])
        self._served().restored = state[1]

    def _served(self) -> Served:
        options = {name: getattr(self, name) for name in _READING_OPTIONS}
        vars(own := served(self)).update(options, device=upload.parse_device(self.device))
        getattr(own.follow(self).outermost, "__dict__", {})[_MARK] = {"options": options}
        _serve_rebuilt_loaders()
        return own


class _StatsOf:
    """The `stats` method of a rebuilt loader. A copy of that loader gets its own."""

    def __init__(self, own: Served) -> None:
        self._own = own

    def __call__(self) -> Stats:
        return self._own.stats()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


@functools.cache
def _serve_rebuilt_loaders() -> None:
    """Accelerate replaces a loader by one of PyTorch's own class, around the same batch sampler.

    Nothing of ours is called as that one runs, so PyTorch's __iter__ has to look for the mark. Other loaders pass.
    """
    original = torch.utils.data.DataLoader.__iter__

    @functools.wraps(original)
    def iterate(loader: Any) -> Any:
        marks = (getattr(sampler, "__dict__", {}).get(_MARK) for sampler in Samplers(loader).chain)
        if isinstance(loader, DataLoader) or (mark := next(filter(None, marks), None)) is None:
            return original(loader)
        vars(own := served(loader)).update(mark["options"])
        mark["is_rebuilt"] = True
        loader.stats = _StatsOf(own)
        return own.iterate(loader) or original(loader)

    torch.utils.data.DataLoader.__iter__ = iterate  # type: ignore[method-assign]
