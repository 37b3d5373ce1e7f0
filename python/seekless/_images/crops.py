"""torchvision's commonest random moves, from the very numbers that its own code would draw, at a third of the cost."""

import math
import threading
from typing import Any

import numpy as np
import torch

from seekless._arguments import interpolation
from seekless._images import deferred
from seekless._images.deferred import NO_DRAWS
from seekless._native import pillow

_ATTEMPTS = 10


class _Numbers(threading.local):
    """Draws from torch's global generator into tensors that are used again."""

    def __init__(self) -> None:
        self.real = torch.empty(1, dtype=torch.float32, device="cpu")
        self.whole = torch.empty(1, dtype=torch.int64, device="cpu")


_numbers = _Numbers()


class RandomHorizontalFlip:
    def __init__(self, step: Any) -> None:
        self._step, self._p = step, float(np.float32(step.p))

    def __call__(self, image: Any, _keys: object) -> Any:
        if not isinstance(image, deferred.Deferred):
            return self._step(image)
        return image.transpose(0) if _numbers.real.uniform_().item() < self._p else image


class RandomResizedCrop:
    def __init__(self, step: Any) -> None:
        self._step, self._scale, self._ratio = step, tuple(step.scale), tuple(step.ratio)
        self._log_ratio = torch.tensor(self._ratio, dtype=torch.float32, device="cpu").log().tolist()
        height, width = step.size
        name = interpolation(step.interpolation).name.removesuffix("_exact")
        self._resize = pillow.resize(width, height, interpolation(name))

    def __call__(self, image: Any, _keys: object) -> Any:
        if not isinstance(image, deferred.Deferred) or (work := image._pending()) is None:
            return self._step(image)
        box = pillow.crop(*self._draw_box(*image.size))
        return deferred.derived(image, work.then(box, NO_DRAWS).then(self._resize, NO_DRAWS))

    def _draw_box(self, width: int, height: int) -> tuple[int, int, int, int]:
        real, whole = _numbers.real, _numbers.whole
        for _ in range(_ATTEMPTS):
            area = width * height * real.uniform_(*self._scale).item()
            ratio = real.uniform_(*self._log_ratio).exp_().item()
            across, down = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if 0 < across <= width and 0 < down <= height:
                top, left = int(whole.random_(0, height - down + 1)), int(whole.random_(0, width - across + 1))
                break
        else:  # the largest box of an allowed ratio, in the centre
            across = max(round(height * max(self._ratio)), 1) if width / height > max(self._ratio) else width
            down = max(round(width / min(self._ratio)), 1) if width / height < min(self._ratio) else height
            top, left = (height - down) // 2, (width - across) // 2
        return left, top, left + across, top + down
