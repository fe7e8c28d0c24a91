"""What linalg's named ops stand for: how each indexes its operands, and its scalar body."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Block, SSAValue

from gpuspv.mlir import dialects
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import float_attribute, float_bits, integer_attribute
from gpuspv.mlir.ir.rows import RowError
from gpuspv.mlir.ir.spelling import spell, spell_all

# Each function's op on floats, on integers, on i1 and on complex numbers.
_FUNCTIONS = {
    "add": ("arith.addf", "arith.addi", "arith.ori", "complex.add"),
    "sub": ("arith.subf", "arith.subi", "", "complex.sub"),
    "mul": ("arith.mulf", "arith.muli", "arith.andi", "complex.mul"),
    "div": ("arith.divf", "arith.divsi", "", "complex.div"),
    "div_unsigned": ("", "arith.divui", "", ""),
    "max_signed": ("arith.maximumf", "arith.maxsi", "arith.maxsi", ""),
    "min_signed": ("arith.minimumf", "arith.minsi", "arith.minsi", ""),
    "max_unsigned": ("", "arith.maxui", "arith.maxui", ""),
    "min_unsigned": ("", "arith.minui", "arith.minui", ""),
    "powf": ("math.powf", "", "", ""),
    "negf": ("arith.negf", "", "", ""),
    "abs": ("math.absf", "", "", ""),
    **{
        name: (f"math.{name}", "", "", "")
        for name in ("exp", "log", "ceil", "floor", "round", "sqrt", "rsqrt", "tanh", "erf")
    },
}
ARITIES = {
    **dict.fromkeys(_FUNCTIONS, 1),
    **dict.fromkeys(list(_FUNCTIONS)[:10], 2),
    "reciprocal": 1,
    "square": 1,
    "select": 3,
}
"""Of each kind of `linalg.elementwise`."""


class Body:
    """Fills the block of an op whose custom form leaves it out."""

    def __init__(
        self, name: str, arguments: Sequence[Attribute], is_unsigned: bool = False
    ) -> None:
        self.name, self.is_unsigned = name, is_unsigned
        self.block = Block(arg_types=arguments)

    def op(
        self,
        name: str,
        operands: Sequence[SSAValue],
        result: Attribute,
        properties: Mapping[str, Attribute] = {},
    ) -> SSAValue:
        row = dialects.row(name)
        row.check_types([operand.type for operand in operands], [result], None)
        op = dialects.create(name, operands, [result], row.accept_properties(properties))
        op.append_to(self.block)
        return op.results[0]

    def number(self, value: float, type: Attribute) -> SSAValue:
        if types.is_float(type):
            attribute = float_attribute(float_bits(value, type.name), type)
        else:
            attribute = integer_attribute(int(value), type)
        return self.op("arith.constant", (), type, {"value": attribute})

    def apply(self, function: str, *operands: SSAValue) -> SSAValue:
        type = operands[-1].type
        if function == "select":
            return self.op("arith.select", operands, type)
        if function == "square":
            return self.op("arith.mulf", operands * 2, type)
        if function == "reciprocal" and types.is_float(type):
            return self.apply("div", self.number(1, type), *operands)
        kinds = types.is_float(type), type is types.I1, types.is_complex(type), True
        name = _FUNCTIONS.get(function, ("",) * 4)[(0, 2, 3, 1)[kinds.index(True)]]
        if not name or type is types.INDEX or any(operand.type is not type for operand in operands):
            found = spell_all(operand.type for operand in operands)
            raise RowError(f"'{self.name}' cannot apply {function} to {found}")
        return self.op(name, operands, type)

    def cast(self, value: SSAValue, type: Attribute) -> SSAValue:
        source, sign = value.type, "u" if self.is_unsigned else "s"
        if source is type:
            return value
        if types.is_complex(type):
            part = types.element_of(type)
            if types.is_complex(source):
                names = ("complex.re", "complex.im")
                parts = [self.op(name, [value], types.element_of(source)) for name in names]
            else:
                parts = [value, self.number(0, part)]
            return self.op("complex.create", [self.cast(each, part) for each in parts], type)
        if not (types.is_scalar(source) and types.is_scalar(type)):
            raise RowError(f"'{self.name}' cannot turn {spell(source)} into {spell(type)}")
        widens = types.bit_width(source) < types.bit_width(type)
        if types.is_float(source):
            on_floats = "extf" if widens else "truncf"
            name = on_floats if types.is_float(type) else f"fpto{sign}i"
        elif types.is_float(type):
            name = f"{sign}itofp"
        elif types.INDEX in (source, type):
            name = "index_cast"
        else:
            name = f"ext{sign}i" if widens else "trunci"
        return self.op(f"arith.{name}", [value], type)


Formula = Callable[..., SSAValue]
"""Takes a `Body` and an element of each operand, and returns the output's new element."""


class Named(NamedTuple):
    indexing: str
    """A letter for each dimension of each operand, the output last; empty if elementwise.

    `D`, `H` and `W` in the first operand slide with the window's `d`, `h` and `w`.
    """
    formula: Formula
    inputs: int = 2


def _product(body: Body, left: SSAValue, right: SSAValue, total: SSAValue) -> SSAValue:
    factors = [body.cast(value, total.type) for value in (left, right)]
    return body.apply("add", total, body.apply("mul", *factors))


def _quantized_product(body: Body, *elements: SSAValue) -> SSAValue:
    """The operands are followed by their zero points."""
    total = elements[-1]
    pairs = ((body.cast(each, total.type) for each in elements[side:-1:2]) for side in range(2))
    factors = [body.apply("sub", *pair) for pair in pairs]
    return body.apply("add", total, body.apply("mul", *factors))


def _pool(function: str) -> Formula:
    def formula(body: Body, element: SSAValue, window: SSAValue, total: SSAValue) -> SSAValue:
        body.is_unsigned = function.endswith("unsigned")
        return body.apply(function, total, body.cast(element, total.type))

    return formula


def elementwise(function: str) -> Named:
    return Named("", lambda body, *values: body.apply(function, *values[:-1]), ARITIES[function])


def _converted(body: Body, value: SSAValue, old: SSAValue) -> SSAValue:
    return body.cast(value, old.type)


def _random(body: Body, low: SSAValue, high: SSAValue, seed: SSAValue, old: SSAValue) -> SSAValue:
    """Two steps of a linear congruential generator, one for each index."""
    f64, state = types.FLOATS["f64"], seed
    for dimension in range(2):
        properties = {"dim": integer_attribute(dimension, types.I64)}
        index = body.cast(body.op("linalg.index", (), types.INDEX, properties), types.I32)
        state = body.apply(
            "mul", body.apply("add", index, state), body.number(1103515245, types.I32)
        )
        state = body.apply("add", state, body.number(12345, types.I32))
    scale = body.apply("mul", body.apply("sub", high, low), body.number(2.3283064e-10, f64))
    shifted = body.apply("add", body.number(2147483647, f64), body.cast(state, f64))
    return body.cast(body.apply("add", body.apply("mul", shifted, scale), low), old.type)


_PRODUCTS = {
    "dot": "k,k,",
    "matvec": "mk,k,m",
    "vecmat": "k,kn,n",
    "matmul": "mk,kn,mn",
    "matmul_transpose_a": "km,kn,mn",
    "matmul_transpose_b": "mk,nk,mn",
    "mmt4d": "mkil,nkjl,mnij",
    "batch_matvec": "bmk,bk,bm",
    "batch_vecmat": "bk,bkn,bn",
    "batch_matmul": "bmk,bkn,bmn",
    "batch_matmul_transpose_a": "bkm,bkn,bmn",
    "batch_matmul_transpose_b": "bmk,bnk,bmn",
    "batch_reduce_matmul": "bmk,bkn,mn",
    "batch_mmt4d": "bmkil,bnkjl,bmnij",
    "conv_1d": "W,w,W",
    "conv_2d": "HW,hw,HW",
    "conv_3d": "DHW,dhw,DHW",
    "conv_1d_nwc_wcf": "nWc,wcf,nWf",
    "conv_1d_ncw_fcw": "ncW,fcw,nfW",
    "conv_2d_nhwc_hwcf": "nHWc,hwcf,nHWf",
    "conv_2d_nhwc_fhwc": "nHWc,fhwc,nHWf",
    "conv_2d_nchw_fchw": "ncHW,fchw,nfHW",
    "conv_2d_ngchw_fgchw": "ngcHW,fgchw,ngfHW",
    "conv_2d_ngchw_gfchw": "ngcHW,gfchw,ngfHW",
    "conv_2d_nhwgc_gfhwc": "nHWgc,gfhwc,nHWgf",
    "conv_3d_ndhwc_dhwcf": "nDHWc,dhwcf,nDHWf",
    "conv_3d_ncdhw_fcdhw": "ncDHW,fcdhw,nfDHW",
    "depthwise_conv_1d_nwc_wc": "nWc,wc,nWc",
    "depthwise_conv_1d_ncw_cw": "ncW,cw,ncW",
    "depthwise_conv_1d_nwc_wcm": "nWc,wcm,nWcm",
    "depthwise_conv_2d_nhwc_hwc": "nHWc,hwc,nHWc",
    "depthwise_conv_2d_nchw_chw": "ncHW,chw,ncHW",
    "depthwise_conv_2d_nhwc_hwcm": "nHWc,hwcm,nHWcm",
    "depthwise_conv_3d_ndhwc_dhwc": "nDHWc,dhwc,nDHWc",
    "depthwise_conv_3d_ncdhw_cdhw": "ncDHW,cdhw,ncDHW",
    "depthwise_conv_3d_ndhwc_dhwcm": "nDHWc,dhwcm,nDHWcm",
}
_QUANTIZED = {
    "quantized_matmul": "matmul",
    "quantized_batch_matmul": "batch_matmul",
    **{
        f"{name}_q": name
        for name in (
            *("conv_2d_nhwc_hwcf", "conv_2d_nhwc_fhwc", "conv_2d_nchw_fchw", "conv_2d_ngchw_gfchw"),
            *("conv_2d_nhwgc_gfhwc", "conv_3d_ndhwc_dhwcf"),
            *("depthwise_conv_2d_nhwc_hwc", "depthwise_conv_2d_nhwc_hwcm"),
        )
    },
}
_POOLINGS = {
    "nWc": "sum max min max_unsigned min_unsigned",
    "ncW": "sum max",
    "nHWc": "sum max min max_unsigned min_unsigned",
    "ncHW": "sum max",
    "nDHWc": "sum max min",
}
_SIGNED = {"sum": "add", "max": "max_signed", "min": "min_signed"}
_OWN_NAMES = [name for name in ARITIES if not name.startswith(("max", "min"))]

NAMED = {
    **{name: Named(indexing, _product) for name, indexing in _PRODUCTS.items()},
    **{
        name: Named(",,,".join(_PRODUCTS[plain].rsplit(",", 1)), _quantized_product, 4)
        for name, plain in _QUANTIZED.items()
    },
    **{
        f"pooling_{layout.lower()}_{kind}": Named(
            f"{layout},{layout.strip('nc').lower()},{layout}", _pool(_SIGNED.get(kind, kind))
        )
        for layout, kinds in _POOLINGS.items()
        for kind in kinds.split()
    },
    **{name: elementwise(_SIGNED.get(name, name)) for name in (*_OWN_NAMES, "max", "min")},
    "contract": Named("", _product),
    "copy": Named("", _converted, 1),
    "fill": Named("", _converted, 1),
    "fill_rng_2d": Named(",,,mn", _random, 3),
}
