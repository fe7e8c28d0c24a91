"""Small sources whose results tell which function ran."""

import numpy as np
import pytest

from gpuspv import compiler
from gpuspv.diagnostics import CompileError, Source
from gpuspv.options import Options
from gpuspv.targets import parse_targets
from tests.support import drivers
from tests.support.spirv import validate

BLOCK = "spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>"

# Each leaves %x as it is in a block of one thread, and asks something of the target.
NEEDS = {
    None: "%y = arith.maxsi %x, %x : i32",
    "subgroups": "%y = gpu.subgroup_reduce add %x : (i32) -> i32",
    "f64": "%wide = arith.sitofp %x : i32 to f64\n%y = arith.fptosi %wide : f64 to i32",
    "matrices": """%y = arith.maxsi %x, %x : i32
        %z = arith.constant 0.0 : f16
        %c0 = arith.constant 0 : index
        %tile = memref.alloc() : memref<16x16xf16, 3>
        %a = gpu.subgroup_mma_constant_matrix %z : !gpu.mma_matrix<16x16xf16, "COp">
        gpu.subgroup_mma_store_matrix %a, %tile[%c0, %c0] {leadDimension = 16 : index}
            : !gpu.mma_matrix<16x16xf16, "COp">, memref<16x16xf16, 3>""",
}


def declared(*names):
    return "".join(f"func.func private @{name}(i32) -> i32\n" for name in names)


def _body(adds, calls, needs):
    lines = [NEEDS.get(needs, needs), f"%n = arith.constant {adds} : i32"]
    lines.append("%r0 = arith.addi %y, %n : i32")
    for step, callee in enumerate(calls):
        lines.append(f"%r{step + 1} = func.call @{callee}(%r{step}) : (i32) -> i32")
    return "\n".join(lines), f"%r{len(calls)}"


def function(name, adds=0, calls=(), needs=None, of=None, visibility=""):
    """A function that adds a number to its argument, and passes that through others."""
    body, result = _body(adds, calls, needs)
    attributes = f"attributes {{gpuspv.variant_of = @{of}}}" if of else ""
    head = f"func.func {visibility} @{name}(%x: i32) -> i32 {attributes}"
    return f"{head} {{\n{body}\nreturn {result} : i32\n}}\n"


def in_place(adds=0, calls=(), needs=None):
    body, result = _body(adds, calls, needs)
    cell = "%m[] : memref<i32>"
    return f"%x = memref.load {cell}\n{body}\nmemref.store {result}, {cell}"


def kernel(name="k", adds=0, calls=(), needs=None, of=None, block=BLOCK):
    attributes = ", ".join(filter(None, [block, of and f"gpuspv.variant_of = @{of}"]))
    head = f"gpu.func @{name}(%m: memref<i32>) kernel attributes {{{attributes}}}"
    return f"{head} {{\n{in_place(adds, calls, needs)}\ngpu.return\n}}\n"


def launching(body):
    return f"""func.func @k(%m: memref<i32>) {{
%c1 = arith.constant 1 : index
gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
           threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {{
{body}
gpu.terminator
}}
return
}}
"""


def module(*parts, name="m"):
    return f"gpu.module @{name} {{\n{''.join(parts)}}}\n"


def read(text, **imports):
    sources = [Source(f"{name}.mlir", each) for name, each in imports.items()]
    return compiler.read(Source("main.mlir", text), glue=True, imports=sources)


def build(unit, *targets, **options):
    artefacts = compiler.build_all(unit, parse_targets(targets), Options(**options))
    for artefact in artefacts:
        validate(artefact)
    return artefacts


def result(unit, artefact, name="k", more=(), **launch):
    """Return what a kernel makes of 0."""
    [signature] = (k.signature for m in unit.modules for k in m.kernels if k.signature.name == name)
    arguments = [np.zeros((), np.int32), *more]
    return int(drivers.run(artefact, name, signature, arguments, (1, 1, 1), **launch)[0])


def results(unit, *targets, **options):
    return [result(unit, each) for each in build(unit, *targets, **options)]


def refusal(text, *targets, **imports):
    with pytest.raises(CompileError) as caught:
        build(read(text, **imports), *targets)
    return str(caught.value)


def place(text, part, file="main.mlir"):
    """Return the start of `FILE:LINE:COL` for the first line that holds `part`."""
    return f"{file}:{text[: text.index(part)].count(chr(10)) + 1}:"
