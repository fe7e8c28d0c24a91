"""Run kernels on the CPU through upstream MLIR, as a reference that shares no code with gpuspv.

Each invocation of one workgroup becomes a thread. Kernels take static memrefs, and have no
attributes or attributions; workgroup memory is a `memref.global`.
"""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.support.tools import mlir_tool

KERNEL = re.compile(r"gpu\.func @(\w+)\(([^)]*)\)\s*kernel\s*{")
MEMREF_ARGUMENT = re.compile(r": (memref<[\w<>]+>)")

_PASSES = """
    --scf-forall-to-for --lower-vector-mask --lower-vector-multi-reduction
    --convert-vector-to-scf=full-unroll --memref-expand --expand-strided-metadata
    --affine-expand-index-ops --lower-affine --arith-expand
    --convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts
"""

_LIBC = """
func.func private @read(i32, index, index) -> index
func.func private @write(i32, index, index) -> index
func.func private @pthread_create(index, index, (index) -> (), index) -> i32
func.func private @pthread_join(index, index) -> i32
func.func private @pthread_barrier_init(index, index, i32) -> i32
func.func private @pthread_barrier_wait(index) -> i32
memref.global "private" @cpu.barrier : memref<16xindex> = uninitialized

func.func @cpu.barrier_address() -> index {
  %barrier = memref.get_global @cpu.barrier : memref<16xindex>
  %address = memref.extract_aligned_pointer_as_index %barrier : memref<16xindex> -> index
  return %address : index
}

func.func @cpu.wait() {
  %barrier = func.call @cpu.barrier_address() : () -> index
  func.call @pthread_barrier_wait(%barrier) : (index) -> i32
  return
}

func.func @cpu.launch(%body: (index) -> (), %threads: index) {
  %null = index.constant 0
  %handles = memref.alloca(%threads) : memref<?xindex>
  %first = memref.extract_aligned_pointer_as_index %handles : memref<?xindex> -> index
  %barrier = func.call @cpu.barrier_address() : () -> index
  %count = index.casts %threads : index to i32
  func.call @pthread_barrier_init(%barrier, %null, %count) : (index, index, i32) -> i32
  affine.for %t = 0 to %threads {
    %handle = affine.apply affine_map<(t)[first] -> (first + 8 * t)>(%t)[%first]
    func.call @pthread_create(%handle, %null, %body, %t)
        : (index, index, (index) -> (), index) -> i32
  }
  affine.for %t = 0 to %threads {
    %handle = memref.load %handles[%t] : memref<?xindex>
    func.call @pthread_join(%handle, %null) : (index, index) -> i32
  }
  return
}
"""


def _as_functions(source):
    """Return the text of a `gpu.module` as plain functions, without the closing brace."""
    text = KERNEL.sub(r"func.func @\1(%cpu.thread: index, \2) {", source)
    for pattern, replacement in {
        r"gpu\.module @\w+": "module",
        r"gpu\.func": "func.func",
        r"gpu\.return": "func.return",
        r"gpu\.thread_id x": "arith.maxui %cpu.thread, %cpu.thread : index",
        r"gpu\.block_id x": "index.constant 0",
        r"gpu\.barrier": "func.call @cpu.wait() : () -> ()",
        # The random kernels combine only values that all threads share.
        r"gpu\.(?:all_reduce minui|subgroup_reduce minui|subgroup_broadcast) (%\w+).*": (
            r"arith.ori \1, \1 : i32"
        ),
        r", #gpu\.address_space<\w+>": "",
    }.items():
        text = re.sub(pattern, replacement, text)
    return text.rstrip().removesuffix("}")


def _launcher(kernel, types, arrays, threads):
    """Return a function that reads a kernel's buffers, runs it and writes them back."""
    names = [f"cpu.{kernel}.{position}" for position in range(len(types))]
    buffers = list(zip(names, types, arrays, strict=True))
    fetch = [f"%{name} = memref.get_global @{name} : {type_}" for name, type_, _ in buffers]
    lines = [f'memref.global "private" @{name} : {t} = uninitialized' for name, t, _ in buffers]
    operands = ", ".join(f"%{name}" for name in names)
    lines += [
        f"func.func @cpu.{kernel}.thread(%t: index) {{",
        *fetch,
        f"func.call @{kernel}(%t, {operands}) : (index, {', '.join(types)}) -> ()",
        "return }",
        f"func.func @cpu.{kernel}() {{",
        *fetch,
        "%read = arith.constant 0 : i32",
        "%write = arith.constant 1 : i32",
        f"%threads = index.constant {threads}",
        f"%body = func.constant @cpu.{kernel}.thread : (index) -> ()",
    ]
    for name, type_, array in buffers:
        lines.append(
            f"%{name}.at = memref.extract_aligned_pointer_as_index %{name} : {type_} -> index"
        )
        lines.append(f"%{name}.size = index.constant {array.nbytes}")

    def transfer(call):
        signature = "(i32, index, index) -> index"
        return [f"func.call @{call}(%{call}, %{n}.at, %{n}.size) : {signature}" for n in names]

    launch = "func.call @cpu.launch(%body, %threads) : ((index) -> (), index) -> ()"
    return [*lines, *transfer("read"), launch, *transfer("write"), "return }"]


def run_on_cpu(source, arguments, threads):
    """Run each kernel that `arguments` names on its arrays. Return them as they are afterwards."""
    types = {name: MEMREF_ARGUMENT.findall(listed) for name, listed in KERNEL.findall(source)}
    lines = [_as_functions(source), _LIBC]
    for kernel, arrays in arguments.items():
        lines += _launcher(kernel, types[kernel], arrays, threads)
    calls = [f"func.call @cpu.{kernel}() : () -> ()" for kernel in arguments]
    lines += ["func.func @main() {", *calls, "return }", "}"]
    with tempfile.TemporaryDirectory() as folder:
        program, lowered, inputs = (Path(folder, name) for name in ("a.mlir", "b.mlir", "inputs"))
        program.write_text("\n".join(lines))
        inputs.write_bytes(b"".join(a.tobytes() for arrays in arguments.values() for a in arrays))
        subprocess.run([mlir_tool(), *_PASSES.split(), program, "-o", lowered], check=True)
        runner = mlir_tool("mlir-runner")
        [helpers] = runner.parents[1].glob("lib/libmlir_c_runner_utils.so.*")
        command = [runner, "--entry-point-result=void", f"--shared-libs={helpers}"]
        with inputs.open("rb") as stdin:
            output = subprocess.check_output([*command, lowered], stdin=stdin, timeout=120)
    results, offset = {}, 0
    for kernel, arrays in arguments.items():
        results[kernel] = []
        for array in arrays:
            flat = np.frombuffer(output, array.dtype, array.size, offset)
            results[kernel].append(flat.reshape(array.shape))
            offset += array.nbytes
    return results
