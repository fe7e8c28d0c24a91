"""Turns an ONNX model into linalg on tensors, with the front end that IREE ships."""

# mypy: disable-error-code="import-not-found"
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

OPSET = 20

_TOOLS = Path(sys.executable).parent
_TO_LINALG = (
    "builtin.module(torch-onnx-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


class Network(NamedTuple):
    model: Any
    inputs: list[Any]
    expected: Any
    """Its framework's result."""


def export(network: Network, stem: Path) -> None:
    """Write an .onnx, an .mlir with `@main`, and an .npz with `x0`, `x1`... and the result `y0`."""
    model, imported = stem.with_suffix(".onnx"), stem.with_suffix(".torch.mlir")
    network.model.graph.name = "main"
    onnx.save(network.model, model)
    subprocess.check_call([_TOOLS / "iree-import-onnx", model, "-o", imported])
    lowering = f"--pass-pipeline={_TO_LINALG}"
    subprocess.check_call(
        [_TOOLS / "iree-opt", lowering, imported, "-o", stem.with_suffix(".mlir")]
    )
    imported.unlink()
    inputs = {f"x{n}": array for n, array in enumerate(network.inputs)}
    np.savez(stem.with_suffix(".npz"), y0=network.expected, **inputs)
