"""What host functions and their callers agree on."""

from gpuspv.abi.cnames import c_name_part

MAX_RANK = 12
"""Of a memref in host code. It is `GPUSPV_MAX_RANK` in the runtime."""

COMPLEX_ARGUMENTS, COMPLEX_RESULTS = "gpuspv.complex_arguments", "gpuspv.complex_results"
"""A function's attributes that list where the source has `complex<T>` for a `vector<2xT>`."""


def external_name(symbol: str) -> str:
    """Return the C function behind a `func.func` without a body, under MLIR's C interface."""
    return f"_mlir_ciface_{c_name_part(symbol)}"
