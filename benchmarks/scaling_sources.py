"""Inputs that grow in one direction each. Each function takes a size, and gives files by name.

The first file is the source. Other MLIR files are its imports.
"""

import subprocess
from collections.abc import Iterable

Files = dict[str, str | bytes]

_M = "memref<?xf32>"
_BLOCK = "attributes {known_block_size = array<i32: 64, 1, 1>}"
_SQUARE = "%y = arith.mulf %x, %x : f32"
_WIDENED = """%w = arith.extf %x : f32 to f64
%v = arith.mulf %w, %w : f64
%y = arith.truncf %v : f64 to f32"""
_TENSOR = "tensor<32x32xf32>"


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(parts) + "\n"


def _kernel(name: str, body: str = _SQUARE, attributes: str = _BLOCK, more: str = "") -> str:
    """The body makes `%y` from `%x`."""
    return f"""gpu.func @{name}(%m: {_M}{more}) kernel {attributes} {{
%i = gpu.global_id x
%x = memref.load %m[%i] : {_M}
{body}
memref.store %y, %m[%i] : {_M}
gpu.return
}}"""


def _function(name: str, body: str = _SQUARE, attributes: str = "") -> str:
    return f"func.func @{name}(%x: f32) -> f32 {attributes} {{\n{body}\nreturn %y : f32\n}}"


def _declared(name: str) -> str:
    return f"func.func private @{name}(f32) -> f32"


def _call(name: str) -> str:
    return f"%y = func.call @{name}(%x) : (f32) -> f32"


def _module(*parts: str, name: str = "k") -> str:
    return f"gpu.module @{name} {{\n{_lines(parts)}}}"


def _chained(steps: Iterable[str]) -> str:
    """Each step makes `%y` from `%x`, and names its other values `%t...`."""
    listed = list(steps)
    names = ["%x", *(f"%v{n}" for n in range(1, len(listed))), "%y"]
    return _lines(
        step.replace("%t", f"%t{n}_").replace("%x", names[n]).replace("%y", names[n + 1])
        for n, step in enumerate(listed)
    )


def _host(name: str, *body: str) -> str:
    start = "%one = arith.constant 1 : index"
    return f"func.func @{name}(%m: {_M}) {{\n{start}\n{_lines(body)}return\n}}"


def _launch(number: int) -> str:
    return f"""gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
    threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {{
%k = arith.constant {number}.0 : f32
memref.store %k, %m[%tx] : {_M}
gpu.terminator
}}"""


def _source(*parts: str) -> Files:
    return {"main.mlir": _lines(parts)}


def kernels(count: int) -> Files:
    return _source(_module(*(_kernel(f"k{n}") for n in range(count))))


def modules(count: int) -> Files:
    return _source(*(_module(_kernel("k"), name=f"m{n}") for n in range(count)))


def imports(count: int) -> Files:
    """Each module calls a function of another import."""
    names = [f"f{n}" for n in range(count)]
    users = (_module(_declared(name), _kernel("k", _call(name)), name=f"m{name}") for name in names)
    return _source(*users) | {f"{name}.mlir": _function(name) for name in names}


def import_chain(count: int) -> Files:
    files = _source(_module(_declared("f0"), _kernel("k", _call("f0"))))
    for n in range(count):
        files[f"f{n}.mlir"] = _lines(
            [_declared(f"f{n + 1}"), _function(f"f{n}", _call(f"f{n + 1}"))]
        )
    return files | {"last.mlir": _function(f"f{count}")}


def variants(count: int) -> Files:
    """The targets lack `Float64`, so each variant is tried and passed over."""
    bodies = (
        _kernel(f"v{n}", _WIDENED, f"attributes {{gpuspv.variant_of = @k{n}}}")
        for n in range(count)
    )
    return _source(_module(*(_kernel(f"k{n}") for n in range(count)), *bodies))


def function_variants(count: int) -> Files:
    names = [f"f{n}" for n in range(count)]
    bodies = (
        _function(f"v{name}", _WIDENED, f"attributes {{gpuspv.variant_of = @{name}}}")
        for name in names
    )
    kernel = _kernel("k", _chained(map(_call, names)))
    return _source(_module(*map(_function, names), *bodies, kernel))


def template(count: int) -> Files:
    included = (f'{{% include "k{n}.j2" %}}' for n in range(count))
    parts = {f"k{n}.j2": _kernel(f"k{n}_{{{{ 2 * {n} }}}}") + "\n" for n in range(count)}
    return {"main.mlir.j2": _module(*included), **parts}


def specialized(count: int) -> Files:
    body = "%f = arith.sitofp %n : i32 to f32 %y = arith.addf %f, %x : f32"
    module = _module(*(_kernel(f"k{n}", body, "", ", %n: i32") for n in range(count)))
    sizes = "blocks in (%one, %one, %one) threads in (%one, %one, %one)"
    launches = (
        f"%n{n} = arith.constant {n} : i32\n"
        f"gpu.launch_func @k::@k{n} {sizes} args(%m : {_M}, %n{n} : i32)"
        for n in range(count)
    )
    return _source("module attributes {gpu.container_module} {", module, _host("f", *launches), "}")


def accesses(count: int) -> Files:
    steps = (
        f"%tk = arith.constant {n} : index\n%ti = arith.addi %i, %tk : index\n"
        f"%tl = memref.load %m[%ti] : {_M}\n%y = arith.addf %tl, %x : f32"
        for n in range(count)
    )
    return _source(_module(_kernel("k", _chained(steps))))


def assertions(count: int) -> Files:
    steps = (
        f"%k{n} = arith.constant {n} : index\n%ok{n} = arith.cmpi ne, %i, %k{n} : index\n"
        f'cf.assert %ok{n}, "thread {n}"\nmemref.store %x, %m[%k{n}] : {_M}'
        for n in range(count)
    )
    return _source(_module(_kernel("k", _lines([*steps, _SQUARE]))))


def launches(count: int) -> Files:
    return _source(_host("f", *map(_launch, range(count))))


def host_functions(count: int) -> Files:
    return _source(*(_host(f"f{n}", _launch(n)) for n in range(count)))


def arguments(count: int) -> Files:
    listed = ", ".join(f"%a{n}: {_M}" for n in range(count))
    copies = (f"memref.copy %a{n - 1}, %a{n} : {_M} to {_M}" for n in range(1, count))
    return _source(f"func.func @f({listed}) {{", *copies, "return }")


def _tensor_function(step: str, count: int) -> Files:
    body = _chained([step] * count).replace("!T", _TENSOR)
    signature = f"@f(%x: {_TENSOR}, %w: {_TENSOR}) -> {_TENSOR}"
    return _source(f"func.func {signature} {{", body, f"return %y : {_TENSOR} }}")


def fused_ops(count: int) -> Files:
    return _tensor_function("%t = math.exp %x : !T\n%y = arith.addf %t, %x : !T", count)


def layers(count: int) -> Files:
    step = """%tp = linalg.matmul ins(%x, %w : !T, !T) outs(%x : !T) -> !T
%te = tensor.empty() : !T
%y = linalg.softmax dimension(1) ins(%tp : !T) outs(%te : !T) -> !T"""
    return _tensor_function(step, count)


def shader(count: int) -> Files:
    functions = (
        f"void f{n}(uint i) {{ for (uint j = 0; j < i; j++) x[i] += sin(x[j] * {n}.0); }}"
        for n in range(count)
    )
    calls = (f"f{n}(gl_GlobalInvocationID.x);" for n in range(count))
    layouts = "layout(local_size_x = 64) in; layout(binding = 0) buffer X { float x[]; };"
    text = _lines(["#version 450", layouts, *functions, "void main() {", *calls, "}"])
    glslc = ["glslc", "-fshader-stage=compute", "-", "-o", "-"]
    return {"main.spv": subprocess.check_output(glslc, input=text.encode())}
