"""Facts about a whole module that are the same for every target."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import cast

from xdsl.ir import Region

from gpuspv.abi.signature import bits_of
from gpuspv.lowering.core.flow_graph import FlowGraph
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.types import scalar_name

_ATOMIC_OPS = frozenset({"memref.atomic_rmw", "memref.generic_atomic_rmw"})
_GROUP_OPS = frozenset(
    f"gpu.{name}"
    for name in (
        "all_reduce",
        "barrier",
        "rotate",
        "shuffle",
        "subgroup_broadcast",
        "subgroup_reduce",
    )
)
_SUBGROUP_OPS = _GROUP_OPS - {"gpu.all_reduce", "gpu.barrier"} | {
    f"gpu.{name}" for name in ("lane_id", "num_subgroups", "subgroup_id", "subgroup_size")
}
_FLOW = ("scf.", "memref.alloca_scope")
_FUNCTIONS = ("func.func", "gpu.func")


class Survey:
    """Works each fact out when a rule first asks for it."""

    def __init__(self, module: Op) -> None:
        self._module = module
        self._flow_graphs: dict[Region, FlowGraph] = {}
        self._leading: dict[Callable[[Op], bool], set[Op]] = {}

    @cached_property
    def _ops_by_name(self) -> dict[str, list[Op]]:
        ops: dict[str, list[Op]] = defaultdict(list)
        for op in self._module.nested():
            ops[op.name].append(op)
        return ops

    def named(self, names: Iterable[str]) -> list[Op]:
        by_name = self._ops_by_name
        return [op for name in filter(by_name.__contains__, names) for op in by_name[name]]

    def has(self, name: str) -> bool:
        return name in self._ops_by_name

    @property
    def has_group_ops(self) -> bool:
        return not _GROUP_OPS.isdisjoint(self._ops_by_name)

    @property
    def has_subgroups(self) -> bool:
        return not _SUBGROUP_OPS.isdisjoint(self._ops_by_name)

    @cached_property
    def atomic_types(self) -> frozenset[str]:
        """The scalar types that are updated atomically.

        A memref's type does not tell in which memory: casts and attributions can hide that.
        """
        return frozenset(bits_of(scalar_name(op.results[0].type)) for op in self.named(_ATOMIC_OPS))

    def leading_to(self, is_wanted: Callable[[Op], bool]) -> set[Op]:
        """Return some of the ops that threads run as a group, and the flow and calls round them."""
        if is_wanted in self._leading:
            return self._leading[is_wanted]
        found = self._leading[is_wanted] = set()
        waiting = [op for op in self.named(_GROUP_OPS) if is_wanted(op)]
        while waiting:
            op = waiting.pop()
            if op not in found:
                found.add(op)
                parent = cast("Op", op.enclosing)
                if op.name in _FUNCTIONS:
                    waiting += self.calls_of(op)
                elif parent.name.startswith((*_FLOW, *_FUNCTIONS)):
                    waiting.append(parent)
        return found

    def calls_of(self, function: Op) -> list[Op]:
        return self._calls_by_callee.get(function.string("sym_name"), [])

    @cached_property
    def _calls_by_callee(self) -> dict[str | None, list[Op]]:
        calls: dict[str | None, list[Op]] = {}
        for op in self.named(["func.call"]):
            calls.setdefault(op.string("callee"), []).append(op)
        return calls

    def flow_graph(self, region: Region) -> FlowGraph:
        if region not in self._flow_graphs:
            self._flow_graphs[region] = FlowGraph(region)
        return self._flow_graphs[region]
