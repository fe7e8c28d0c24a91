"""Sources that lean on one feature each. Each takes the number of ops to aim for."""

import subprocess
from collections.abc import Callable, Sequence
from random import Random

from benchmarks.kernel_generator import kernel
from benchmarks.mlir_peer import TOOLS

_SHARED = "memref<64xf32, 3>"


def _chain(type_: str, steps: Sequence[str], ops: int, beside: str = "") -> str:
    """Return a kernel of random steps. Each makes `%y` from `%x`, and names others `%t...`."""
    random, memref = Random(0), f"memref<?x{type_}>"
    lines = [f"%v0 = memref.load %data[%id] : {memref}"]
    number = 0
    while len(lines) < ops:
        step = random.choice(steps).replace("%x", f"%v{number}").replace("%y", f"%v{number + 1}")
        step = step.replace("%t", f"%t{number}_").replace("^", f"^b{number}_")
        step = step.replace("!T", type_).replace("!M", memref)
        lines += step.replace("$", str(random.randrange(1, 100))).split(";")
        number += 1
    body = "\n".join(line.strip() for line in lines)
    return f"""gpu.module @kernels {{ {beside}
gpu.func @k(%data: {memref}, %flag: i1) workgroup(%shared: {_SHARED}) kernel
    attributes {{known_block_size = array<i32: 64, 1, 1>}} {{
%id = gpu.thread_id x
%zero = arith.constant 0 : index
%one = arith.constant 1 : index
{body}
memref.store %v{number}, %data[%id] : {memref}
gpu.return
}} }}
"""


def _arithmetic(type_: str, *names: str) -> Callable[[int], str]:
    steps = [f"%y = arith.{name} %x, %v0 : !T" for name in names]
    steps.append("memref.store %x, %data[%id] : !M; %y = memref.load %data[%one] : !M")
    return lambda ops: _chain(type_, steps, ops)


def plain(ops: int) -> str:
    return kernel("k", 0, ops)


def generic_with_locations(ops: int) -> str:
    command = [str(TOOLS / "mlir-opt"), "--mlir-print-op-generic", "--mlir-print-debuginfo"]
    return subprocess.check_output(command, input=plain(ops), text=True)


def vector_shuffles(ops: int) -> str:
    steps = [
        "%t = vector.extract %x[2] : f32 from !T; %y = vector.insert %t, %x[5] : f32 into !T",
        "%y = vector.shuffle %x, %v0 [1, 9, 3, 2, 8, 0, 15, 4] : !T, !T",
        "%t = vector.reduction <add>, %x : !T into f32; %y = vector.broadcast %t : f32 to !T",
        "%t = arith.constant dense<$.5> : !T; %y = vector.fma %x, %t, %v0 : !T",
    ]
    return _chain("vector<8xf32>", steps, ops)


def math_functions(ops: int) -> str:
    names = ("exp", "log", "sin", "erf", "tanh", "sqrt", "absf")
    return _chain("f32", [f"%y = math.{name} %x : !T" for name in names], ops)


def structured_flow(ops: int) -> str:
    loop = "scf.for %ti = %zero to %id step %one iter_args(%ta = %x) -> !T {"
    choice = "%tc = scf.if %flag -> !T {; %tb = arith.addf %ta, %v0 : !T; scf.yield %tb : !T"
    step = f"%y = {loop}; {choice} }} else {{; scf.yield %ta : !T }}; scf.yield %tc : !T }}"
    return _chain("f32", [step], ops)


def branches(ops: int) -> str:
    step = """cf.cond_br %flag, ^add, ^join(%x : !T); ^add:; %t = arith.addf %x, %v0 : !T;
        cf.br ^join(%t : !T); ^join(%y: !T):"""
    return _chain("f32", [step], ops)


def views_and_atomics(ops: int) -> str:
    view = "memref<4xf32, strided<[1], offset: ?>>"
    steps = [
        f"%t = memref.subview %data[%id] [4] [1] : !M to {view}; %y = affine.load %t[2] : {view}",
        "%y = memref.atomic_rmw addf %x, %data[%id] : (f32, !M) -> f32",
        f"memref.store %x, %shared[%id] : {_SHARED}; gpu.barrier;"
        f"%y = memref.load %shared[%one] : {_SHARED}",
    ]
    return _chain("f32", steps, ops)


def calls(ops: int) -> str:
    callee = "func.func @f(%a: f32) -> f32 { %b = arith.mulf %a, %a : f32 return %b : f32 }"
    return _chain("f32", ["%y = func.call @f(%x) : (f32) -> f32"], ops, callee)


def many_kernels(ops: int) -> str:
    return "// -----\n".join(kernel(f"k{seed}", seed, 25) for seed in range(ops // 25))


FEATURES: dict[str, Callable[[int], str]] = {
    "generic form with locations": generic_with_locations,
    "vector<16xf32> arithmetic": _arithmetic("vector<16xf32>", "addf", "mulf", "maxnumf"),
    "vector shuffles and reductions": vector_shuffles,
    "emulated i8": _arithmetic("i8", "addi", "muli", "maxsi", "shrsi"),
    "emulated f16": _arithmetic("f16", "addf", "mulf", "divf", "maximumf"),
    "math functions": math_functions,
    "nested scf": structured_flow,
    "cf branches": branches,
    "views, atomics and barriers": views_and_atomics,
    "calls": calls,
    "modules of 25 ops": many_kernels,
}
