"""Export a network, whose name is the last part of a path with no suffix.

python -m benchmarks.network_sources out/resnet18
"""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.network_sources.exporting import export

_PRETRAINED = ("resnet18", "minilm")

stem = Path(sys.argv[1])
module = "pretrained" if stem.name in _PRETRAINED else "seeded"
export(getattr(import_module(f"{__package__}.{module}"), stem.name)(), stem)
