"""The dialects above linalg, and the command that lowers each to it."""

from __future__ import annotations

_TOSA = (
    "func.func(tosa-optional-decompositions,tosa-to-linalg-named,tosa-to-linalg,"
    "tosa-to-arith{include-apply-rescale=true},tosa-to-tensor,tosa-to-scf,canonicalize)"
)
_TORCH = "torch-backend-to-linalg-on-tensors-backend-pipeline"
_EXPORTED = f"torchdynamo-export-to-torch-backend-pipeline,{_TORCH}"
_IMPORTED = f"torch-onnx-to-torch-backend-pipeline,{_TORCH}"
_STABLEHLO = "iree-stablehlo-input-transformation-pipeline"
_IREE = "iree-opt comes with: pip install iree-base-compiler"


def _command(tool: str, passes: str) -> str:
    return f'run: {tool} --pass-pipeline="builtin.module({passes})" FILE -o linalg.mlir'


_NO_LOWERING = (
    "front ends have no linalg for sorts, scans, general scatters and fused attention: keep those "
    "out of the exported model, or write them as kernels"
)
_ADVICE = {
    **dict.fromkeys(("tm_tensor", "iree_linalg_ext"), (_NO_LOWERING,)),
    "tosa": (_command("mlir-opt", _TOSA),),
    "torch": (
        f"for a model from ONNX, {_command('iree-opt', _IMPORTED)}",
        f"for one from torch.export, {_command('iree-opt', _EXPORTED)}",
        _IREE,
    ),
    **dict.fromkeys(("stablehlo", "chlo"), (_command("iree-opt", _STABLEHLO), _IREE)),
}


def lowering_advice(name: str) -> tuple[str, ...]:
    """Return notes for an op or a type of such a dialect; none for any other."""
    return _ADVICE.get(name.partition(".")[0], ())
