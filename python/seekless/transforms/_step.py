"""The base classes of steps."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator

from seekless._errors import UsageError
from seekless._native import transforms as native


class Transform:
    """One step of a transform. The loader runs steps natively, so a subclass of one is refused."""


@contextlib.contextmanager
def errors_named_after(step: Transform) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        prefix = f"{type(step).__name__}: "  # which a native step's errors already have
        raise UsageError(prefix + str(error).removeprefix(prefix)) from None


class Leaf(Transform, ABC):
    """A step that holds no others. Each is a frozen dataclass of torchvision's arguments."""

    def __post_init__(self) -> None:
        with errors_named_after(self):
            self._build()

    @abstractmethod
    def _build(self) -> native.Transform: ...
