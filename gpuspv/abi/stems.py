"""The part of a source's name that its outputs are named after."""

from pathlib import PurePath

TEMPLATE_SUFFIX = ".j2"


def stem_of(source: str) -> str:
    """`gemm.mlir`, `gemm.mlir.j2` and `gemm.spv` all give `gemm`."""
    return PurePath(source.removesuffix(TEMPLATE_SUFFIX)).stem
