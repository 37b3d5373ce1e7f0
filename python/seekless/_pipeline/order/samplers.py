"""What can be told of a DataLoader's samplers from outside. It goes by their attributes, never by their names."""

import contextlib
from typing import Any, NamedTuple

from torch.utils.data import BatchSampler

from seekless._errors import UsageError
from seekless._pipeline.order.ranks import launched, ranks_on_this_machine


class Sharing(NamedTuple):
    """How the ranks divide what the samplers draw."""

    rank: int = 0
    ranks: int = 1
    local_ranks: int = 1
    turn: int = 0  # how many samples each rank takes in its turn, or 0 if the samplers do not say


def inner_samplers(sampler: Any) -> list[Any]:
    attributes = getattr(sampler, "__dict__", {})
    return [attributes[name] for name in ("batch_sampler", "sampler") if attributes.get(name) is not None]


def number_of(sampler: Any, *names: str) -> int | None:
    values = (getattr(sampler, "__dict__", {}).get(name) for name in names)
    return next((value for value in values if type(value) is int and value >= 0), None)


class Samplers:
    """A loader's sampler of batches, or of single indices, and those that it wraps, from the outermost on."""

    def __init__(self, loader: Any) -> None:
        self.is_batched = loader.batch_sampler is not None
        self.outermost = loader.batch_sampler if self.is_batched else loader.sampler
        self.chain = [self.outermost]
        for sampler in self.chain:
            self.chain += [inner for inner in inner_samplers(sampler) if not any(inner is seen for seen in self.chain)]
        self.innermost = [sampler for sampler in self.chain if not inner_samplers(sampler)]

    @property
    def name(self) -> str:
        """For a message: that of the outermost one that is not PyTorch's batching."""
        return type(next((each for each in self.chain if type(each) is not BatchSampler), self.outermost)).__name__

    @property
    def only(self) -> Any:
        """The one sampler, if nothing but PyTorch's own batching stands between it and the loader."""
        if not self.is_batched:
            return self.outermost
        return self.outermost.sampler if type(self.outermost) is BatchSampler else None

    @property
    def counter(self) -> Any:
        """The sampler that is told each epoch's number, if there is one."""
        counters = (each for each in self.chain if hasattr(each, "set_epoch") and number_of(each, "epoch") is not None)
        return next(counters, None)

    def batching_of(self, sampler: Any) -> tuple[int, bool]:
        """The batch size and drop_last of PyTorch's batch sampler around it."""
        around = (each for each in self.chain if type(each) is BatchSampler and each.sampler is sampler)
        return next(((each.batch_size, each.drop_last) for each in around), (1, False))

    def sharing(self) -> Sharing:
        rank, ranks, turn = 0, 1, 0
        with contextlib.suppress(UsageError):  # a launcher's variable makes no sense, and PyTorch would not mind
            rank, ranks = launched()
        for sampler in self.chain:
            if said := number_of(sampler, "num_replicas", "num_processes", "world_size"):
                own = number_of(sampler, "rank", "process_index")
                rank, ranks, turn = rank if own is None else own, said, number_of(sampler, "batch_size") or 1
                break
        with contextlib.suppress(UsageError):
            return Sharing(rank, ranks, min(ranks, ranks_on_this_machine(ranks)), turn)
        return Sharing(rank, ranks, 1, turn)
