"""torchvision.io.read_file gives the pack's copy of the file. read_image and decode_image call it."""

from typing import Any

import torch

from seekless._run.hooks.fallback import or_original
from seekless._run.lookup import from_mirror


@or_original("torchvision.io.read_file")
def read_file(_original: Any, /, path: Any) -> torch.Tensor | None:
    if torch.jit.is_tracing():
        return None
    return from_mirror(str(path), lambda pack, id: torch.frombuffer(bytearray(pack.read(id)), dtype=torch.uint8))
