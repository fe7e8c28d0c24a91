"""Builds a kernel from xDSL's stock dialects: a polynomial, unrolled by Horner's rule."""

from xdsl.builder import ImplicitBuilder
from xdsl.dialects import arith, gpu, memref
from xdsl.dialects.builtin import DYNAMIC_INDEX, FloatAttr, MemRefType, ModuleOp, StringAttr, f32
from xdsl.ir import Block, Region


def polynomial_module(coefficients):
    """Return a module whose kernel replaces each x with the polynomial, highest power first."""
    data_type = MemRefType(f32, [DYNAMIC_INDEX])
    body = Block(arg_types=[data_type])
    with ImplicitBuilder(body) as (data,):
        index = gpu.GlobalIdOp(gpu.DimensionAttr(gpu.DimensionEnum.X))
        x = memref.LoadOp.get(data, [index])
        total = arith.ConstantOp(FloatAttr(coefficients[0], f32))
        for coefficient in coefficients[1:]:
            scaled = arith.MulfOp(total, x)
            total = arith.AddfOp(scaled, arith.ConstantOp(FloatAttr(coefficient, f32)))
        memref.StoreOp.get(total, data, [index])
        gpu.ReturnOp([])
    kernel = gpu.FuncOp("polynomial", ([data_type], []), Region(body), kernel=True)
    return ModuleOp([gpu.ModuleOp(StringAttr("kernels"), [kernel])])
