"""The base classes of steps."""

from abc import ABC, abstractmethod

from seekless._native import UsageError
from seekless._native import transforms as native

from ._arguments import WrongArgumentError


class Transform:
    """One step of a transform. The loader runs steps natively, so a subclass of one is refused."""


class Leaf(Transform, ABC):
    """A step that holds no others. Each is a frozen dataclass of torchvision's arguments."""

    def __post_init__(self) -> None:
        try:
            self._build()
        except WrongArgumentError as error:
            raise UsageError(f"{type(self).__name__}: {error}") from None

    @abstractmethod
    def _build(self) -> native.Transform: ...
