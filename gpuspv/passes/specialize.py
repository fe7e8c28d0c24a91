"""Gives a kernel a copy with the constants that all its launches pass written into it.

Upstream's outlining turns every constant into an argument, which hides loop bounds and divisors
from the driver. The runtime runs the copy whenever a launch has those values, and the kernel itself
otherwise.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import cast

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute

from gpuspv.abi.cnames import Scope
from gpuspv.mlir.analysis.kernels import CONSTANTS, SPECIALIZES
from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.mlir.analysis.references import VARIANT_OF, base_of, variants_in
from gpuspv.mlir.builder import Builder
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import integer_attribute
from gpuspv.mlir.ir.folding import constant_of
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.ir.symbols import Symbols


def specialize(root: Op) -> None:
    symbols = Symbols()
    launches: defaultdict[Op, list[Op]] = defaultdict(list)
    for op in host_ops(root):
        if op.name == "gpu.launch_func":
            name = cast(SymbolRefAttr, op.properties["kernel"])
            module = symbols.inside(symbols.module_of(op))[name.root_reference.data]
            if module.name == "gpu.module":
                launches[symbols.inside(module)[name.nested_references.data[0].data]].append(op)
    names: dict[Op | None, Scope] = {}
    for kernel, launched in _with_variants(launches, symbols):
        constants = _agreed(kernel, launched) if kernel.name == "gpu.func" else {}
        # A float that is known saves next to nothing, and is not worth a second kernel.
        if not any(isinstance(value, IntegerAttr) for value in constants.values()):
            continue
        module = cast(Op, kernel.enclosing)
        own_name = SymbolRefAttr(kernel.string("sym_name") or "")
        if module not in names:
            names[module] = Scope(symbols.inside(module))
        if getattr(kernel.next_op, "attributes", {}).get(SPECIALIZES) != own_name:
            entry_point = base_of(kernel) or kernel.string("sym_name")
            claimed = names[module].claim(f"{entry_point}_specialized")
            _add_copy(kernel, own_name, claimed, constants)


def _with_variants(
    launches: Mapping[Op, list[Op]], symbols: Symbols
) -> Iterator[tuple[Op, list[Op]]]:
    """A kernel's launches are also those of its variants."""
    variants = cache(lambda module: variants_in(symbols.inside(module)))
    for kernel, launched in launches.items():
        yield kernel, launched
        module = cast(Op, kernel.enclosing)
        for name in variants(module).get(kernel.string("sym_name") or "", ()):
            yield symbols.inside(module)[name], launched


def _agreed(kernel: Op, launches: Sequence[Op]) -> dict[int, Attribute]:
    """Return, by position, the scalars that the kernel uses and that are always one constant."""
    constants = {}
    passed = zip(*(launch.group("args") for launch in launches), strict=True)
    for argument, values in zip(kernel.body.blocks[0].args, passed, strict=False):
        if argument.first_use is not None and types.is_scalar(argument.type):
            first, *others = map(constant_of, values)
            if first is not None and all(
                o is not None and spell(o) == spell(first) for o in others
            ):
                constants[argument.index] = first
    return constants


def _add_copy(
    kernel: Op, original: SymbolRefAttr, name: str, constants: dict[int, Attribute]
) -> None:
    copy = Builder.after(kernel).insert(kernel.clone())
    copy.attributes.pop(VARIANT_OF, None)
    entry = copy.body.blocks[0]
    b = Builder(kernel, entry, cast(Op, entry.first_op))
    for position, value in constants.items():
        entry.args[position].replace_all_uses_with(b.constant(value).ssa)
    pairs = ([integer_attribute(at, types.I64), value] for at, value in constants.items())
    copy.attributes |= {
        "sym_name": StringAttr(name),
        SPECIALIZES: original,
        CONSTANTS: ArrayAttr(map(ArrayAttr, pairs)),
    }
