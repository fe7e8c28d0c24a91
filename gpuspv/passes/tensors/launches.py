"""Makes a `gpu.func` of each different kernel of a function, and the ops that launch them."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from typing import cast

from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Block, Region

from gpuspv.abi.cnames import Scope
from gpuspv.mlir.analysis.lookup import TARGET_ENV, inherited_env
from gpuspv.mlir.builder import Builder
from gpuspv.mlir.dialects import create
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.syntax.attributes import UNIT
from gpuspv.passes.tensors.emitter import Emitter
from gpuspv.passes.tensors.indices import ONE, Index
from gpuspv.passes.tensors.kernel import Kernel
from gpuspv.passes.tensors.schedules import interface, rows

_THREADS = Index.of(interface.THREADS)


class Launches:
    """Each function has a module of its own, so that editing one remakes only its artefacts."""

    def __init__(self, function: Op, names: Scope) -> None:
        self._function, self._names = function, names
        self._kernels: dict[str, SymbolRefAttr] = {}
        self._uses: Counter[str] = Counter()

    def launch(self, host: Emitter, kernel: Kernel) -> None:
        b = host.builder
        if kernel.text not in self._kernels:
            self._kernels[kernel.text] = self._define(kernel, b.place)
        arguments = [host.memref(buffer) for buffer in kernel.buffers]
        for scalar in kernel.scalars:
            value = host.value(scalar)
            arguments.append(value.cast("index_cast", interface.passed_type(kernel, scalar)).ssa)
        groups, threads, one = map(host.value, (interface.launched_groups(kernel), _THREADS, ONE))
        sizes = groups, one, one, threads, one, one
        b.op(
            "gpu.launch_func",
            [],
            *sizes,
            [],
            [],
            [],
            [],
            arguments,
            kernel=self._kernels[kernel.text],
        )

    @cached_property
    def _module(self) -> Op:
        name = self._names.claim(f"{self._function.string('sym_name')}_kernels")
        env = inherited_env(self._function)
        module = create(
            "gpu.module",
            properties={"sym_name": StringAttr(name)},
            attributes={} if env is None else {TARGET_ENV: env},
            regions=[Region(Block())],
        )
        cast(Op, self._function.enclosing).attributes["gpu.container_module"] = UNIT
        return Builder.before(self._function).insert(module)

    def _define(self, kernel: Kernel, place: Op) -> SymbolRefAttr:
        stem = "copy" if place.row.terminator else place.written_name.partition(".")[2]
        name = f"{stem}_{self._uses[stem]}"
        self._uses[stem] += 1
        inputs = [buffer.type for buffer in kernel.buffers]
        inputs += (interface.passed_type(kernel, scalar) for scalar in kernel.scalars)
        attributes: dict[str, Attribute] = {"gpu.kernel": UNIT, "sym_name": StringAttr(name)}
        if interface.is_schedulable(kernel):
            attributes[interface.FUSED] = interface.Fused(kernel)
        function = create(
            "gpu.func",
            properties={"function_type": types.function_type(inputs, [])},
            attributes=attributes,
            regions=[Region()],
        )
        Builder(place, self._module.body.block).insert(function)
        interface.write_body(function, kernel, rows.thread_per_row(kernel))
        return SymbolRefAttr(self._module.string("sym_name") or "", [name])
