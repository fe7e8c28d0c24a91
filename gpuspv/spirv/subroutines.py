"""Computations on scalars, applied to each lane of a vector or emitted once as a function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeVar, TypeVarTuple, cast

from gpuspv.spirv.values import Value

Operands = TypeVarTuple("Operands")
Results = TypeVar("Results", bound="Value | tuple[Value, ...]")


def lanewise(compute: Callable[..., Results], *operands: Value) -> Results:
    """Apply a computation that takes only scalars to each lane of its operands."""
    if operands[0].type.lanes == 1:
        return compute(*operands)
    join = operands[0].type.builder.join
    rows = [compute(*lanes) for lanes in zip(*map(Value.split, operands), strict=True)]
    if isinstance(rows[0], Value):
        return cast("Results", join(cast("list[Value]", rows)))
    columns = zip(*cast("list[tuple[Value, ...]]", rows), strict=True)
    return cast("Results", tuple(map(join, columns)))


def subroutine(
    body: Callable[[*Operands], Results],
) -> Callable[[*Operands], Results]:
    """Emit a long computation on scalars as a function, once per module and operand types.

    Calls on vectors are made lane by lane.
    """
    compute = cast("Callable[..., Value | tuple[Value, ...]]", body)

    def results_of(parameters: list[Value]) -> Sequence[Value]:
        results = compute(*parameters)
        return (results,) if isinstance(results, Value) else results

    def call(*operands: Value) -> Value | tuple[Value, ...]:
        types = [operand.type for operand in operands]
        builder, key = types[0].builder, (body, *types)
        if key not in builder.subroutines:
            name = f"gpuspv_{body.__name__.lstrip('_')}"
            builder.subroutines[key] = builder.define(name, types, results_of)
        results = builder.call(builder.subroutines[key], operands)
        return results[0] if len(results) == 1 else tuple(results)

    @wraps(body)
    def call_on_lanes(*operands: *Operands) -> Results:
        return cast("Results", lanewise(call, *cast("tuple[Value, ...]", operands)))

    return call_on_lanes
