"""Names under which release 0.1.0 pickled loaders and transforms, which checkpoints may still hold."""

import sys
import types

from seekless._rank import RankInJob
from seekless.transforms import _types

_placement = types.ModuleType("seekless._placement")
vars(_placement)["Placement"] = RankInJob
sys.modules.update({"seekless._placement": _placement, "seekless.transforms._arguments": _types})
