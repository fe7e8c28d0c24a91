"""The source names of block arguments, which are kept as xDSL's name hints."""

from xdsl.ir import SSAValue

_END = "."  # xDSL would take the `_1` off a hint that ends with it.


def keep_name(value: SSAValue, written: str) -> None:
    """`written` starts with `%`. A number is no name."""
    if SSAValue.is_valid_name(written[1:]):
        value.name_hint = written[1:] + _END


def name_of(value: SSAValue) -> str:
    """Return an empty text if the value has no name."""
    return (value.name_hint or "").removesuffix(_END)
