"""What `vector.print` prints."""

from math import prod

from xdsl.dialects.builtin import VectorType

from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import element_of, is_unsigned, scalar_name

_PUNCTUATION = {"newline": "\n", "comma": ", ", "open": "( ", "close": " )", "no_punctuation": ""}


def texts_around(op: Op) -> list[str]:
    """Return the text before each printed scalar, and then the text after the last."""
    literal = op.string("stringLiteral")
    if literal is not None:
        return [literal]
    ending = _PUNCTUATION[(*op.words("punctuation"), "newline")[0]]
    if not op.inputs:
        return [ending]
    type_ = op.inputs[0].type
    shape = (type_.get_shape() or (1,)) if isinstance(type_, VectorType) else ()
    row_lengths = [prod(shape[axis:]) for axis in range(len(shape))]
    rows_ended = (sum(lane % n == 0 for n in row_lengths) for lane in range(1, prod(shape)))
    between = [" )" * count + ", " + "( " * count for count in rows_ended]
    return ["( " * len(shape), *between, " )" * len(shape) + ending]


def prints_unsigned(op: Op) -> bool:
    scalar = element_of(op.inputs[0].type)
    return is_unsigned(scalar) or scalar_name(scalar) in ("index", "i1")
