"""The table of lowering rules.

A rule takes the context, the op and the op's lowered operands, and returns its lowered result,
a list of them, or nothing. A lowered scalar is a `Value`, a vector a `Vector`, and a memref
a `Memref`.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from gpuspv.lowering.core.vectors import Vector, chunkwise
from gpuspv.spirv.requirements import UnsupportedError

if TYPE_CHECKING:
    from gpuspv.lowering.core.context import Context
    from gpuspv.mlir.ir.op import Op

Rule = Callable[..., Any]
AnyRule = TypeVar("AnyRule", bound=Rule)

RULES: dict[str, Rule] = {}
ELEMENTWISE: dict[str, Rule] = {}
"""What the rules of elementwise ops compute, for other rules to build on."""

# The files in ops/ that hold each dialect's rules, the most used first. A file is imported only
# when those before it lack a rule.
RULE_FILES = {
    "arith": ("constants", "integer_arithmetic", "float_arithmetic", "casts", "scaling"),
    "builtin": ("casts",),
    "cf": ("branches",),
    "func": ("calls",),
    "gpu": (
        "grid",
        "barriers",
        "allocation",
        "all_reduce",
        "subgroups",
        "subgroup_reduce",
        "printing",
        "matrices",
    ),
    "index": ("constants", "integer_arithmetic", "casts"),
    "math": ("math_basics", "math_integers", "math_functions"),
    "memref": ("memref", "allocation", "views", "atomics", "structured"),
    "scf": ("structured",),
    "spirv": ("packed",),
    "ub": ("constants", "branches"),
    "vector": ("vectors", "views", "printing", "packed"),
}

_ALTERNATIVES = {
    "gpu.alloc": ("use memref.alloca, or memref.alloc in workgroup memory",),
}


def find_rule(name: str) -> Rule:
    for file in RULE_FILES.get(name.partition(".")[0], ()):
        import_module(f"gpuspv.lowering.ops.{file}")
        if name in RULES:
            return RULES[name]
    raise UnsupportedError("cannot be used in a kernel", *_ALTERNATIVES.get(name, ()))


def all_rules() -> dict[str, Rule]:
    for files in RULE_FILES.values():
        for file in files:
            import_module(f"gpuspv.lowering.ops.{file}")
    return RULES


def rule(*names: str) -> Callable[[AnyRule], AnyRule]:
    def register(lower: AnyRule) -> AnyRule:
        RULES.update(dict.fromkeys(names, lower))
        return lower

    return register


def elementwise(*names: str) -> Callable[[AnyRule], AnyRule]:
    """Register `compute(context, kind, *values)` for ops on scalars and on vectors of any shape.

    `kind` is that of the first operand. The values are scalars or native vectors.
    """

    def register(compute: AnyRule) -> AnyRule:
        def lower(context: Context, op: Op, *operands: Any) -> Any:
            type_ = op.inputs[0].type
            kind = context.kinds.get(id(type_)) or context.kind(type_)
            if kind.is_float:
                context.read_fast_math()
            first = operands[0]
            if type(first) is Vector:
                return chunkwise(partial(compute, context, kind), *operands)
            if len(operands) == 2:  # Most ops, and a call with `*` is slow.
                result = compute(context, kind, first, operands[1])
            else:
                result = compute(context, kind, *operands)
            return list(result) if type(result) is tuple else result

        rule(*names)(lower)
        ELEMENTWISE.update(dict.fromkeys(names, compute))
        return compute

    return register
