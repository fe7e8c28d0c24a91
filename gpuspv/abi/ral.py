"""Keys of the DISC runtime ABI, in the encoding of 2021."""

from collections.abc import Iterable

from gpuspv.abi.signature import Argument, bits_of

CONTEXT = "pvoid"
"""The code of the context, which is every call's first input."""


def type_code(argument: Argument) -> str:
    """Return the code of a scalar or a ranked memref. Vectors have none."""
    if argument.vector:
        raise ValueError("the RAL ABI has no code for vectors")
    scalar = {"index": "i64", "bf16": "f16"}.get(argument.scalar, bits_of(argument.scalar))
    if argument.memref is None:
        return scalar
    return f"m{len(argument.memref.sizes)}d{scalar}"


def key(target: str, device: str, inputs: Iterable[str], outputs: Iterable[str]) -> str:
    """Join type codes into a key. `inputs` starts with the context's."""
    return "___".join([target, device, "_".join(inputs), "_".join(outputs) or "void"])


_BLOB_AND_NAME = ["pvoid", "pvoid"]
_GRID_AND_BLOCK = ["i64"] * 6
_SHARED_BYTES_AND_STREAM = ["i32", "i32"]

LAUNCH_KEY = key(
    "ral_kernel_launch",
    "cpu",
    [CONTEXT, *_BLOB_AND_NAME, *_GRID_AND_BLOCK, *_SHARED_BYTES_AND_STREAM, "ppvoid"],
    [],
)
