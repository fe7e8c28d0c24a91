"""What reductions over a subgroup and over a workgroup have in common."""

from __future__ import annotations

from collections.abc import Callable

from gpuspv.lowering.collectives import lanes
from gpuspv.lowering.core.context import Context
from gpuspv.lowering.core.kinds import Kind
from gpuspv.lowering.numerics import floats
from gpuspv.lowering.numerics.combining import combine, combining_op, identity
from gpuspv.spirv.grammar import ENUMS
from gpuspv.spirv.split_integers import from_words, words
from gpuspv.spirv.values import Value

_ALL_ONES = 0xFFFF_FFFF
_INSTRUCTIONS = {
    "arith.addi": "IAdd",
    "arith.addf": "FAdd",
    "arith.muli": "IMul",
    "arith.mulf": "FMul",
    "arith.andi": "BitwiseAnd",
    "arith.ori": "BitwiseOr",
    "arith.xori": "BitwiseXor",
    "arith.minsi": "SMin",
    "arith.maxsi": "SMax",
    "arith.minui": "UMin",
    "arith.maxui": "UMax",
    # Floats are compared as integers: the float instructions leave NaN and signed zeros open.
    "arith.minimumf": "UMin",
    "arith.minnumf": "UMin",
    "arith.maximumf": "UMax",
    "arith.maxnumf": "UMax",
}


class Widening:
    """Takes scalars to the 32-bit or 64-bit kind in which they are reduced, and back."""

    def __init__(self, context: Context, kind: Kind, is_signed: bool = False) -> None:
        self._narrow = kind
        self._is_signed = is_signed
        self.kind = context.backend.kind(
            f"{'f' if kind.is_float else 'i'}{max(kind.type.bits, 32)}"
        )

    def widen(self, value: Value) -> Value:
        if self.kind.is_float:
            return floats.widen(value)
        return self._narrow.widen(value, self._is_signed).resize(self.kind.type, self._is_signed)

    def narrow(self, value: Value) -> Value:
        if self.kind.is_float:
            return floats.round_to(self._narrow, value)
        return self._narrow.from_integer(value)


class Reduction(Widening):
    """One of the named ways to reduce. Its methods take and give widened values."""

    def __init__(self, context: Context, keyword: str, kind: Kind) -> None:
        super().__init__(context, kind, is_signed=keyword in ("minsi", "maxsi"))
        self._context = context
        self._keyword = keyword
        self._instruction = _INSTRUCTIONS[combining_op(keyword, kind)]
        if kind.is_float:
            context.read_fast_math()

    @property
    def is_in_groups(self) -> bool:
        """Tell whether the capability Groups has an instruction for it."""
        return self._instruction.endswith(("Add", "Min", "Max"))

    @property
    def is_in_arithmetic(self) -> bool:
        """Tell whether `natively` can do it. A product cannot be taken word by word."""
        return not (self.kind.type.is_split and self._instruction == "IMul")

    def term(self, value: Value) -> Value:
        """Widen a scalar. It is neutral where the op is not meant for this invocation."""
        predicate, wide = self._context.predicate, self.widen(value)
        return wide if predicate is None else predicate.select(wide, self.identity())

    def identity(self) -> Value:
        return identity(self._keyword, self.kind)

    def combine(self, a: Value, b: Value) -> Value:
        return combine(self._context, self._keyword, self.kind, a, b)

    def natively(self, capability: str, value: Value, cluster_size: int | None = None) -> Value:
        """Reduce over the subgroup, or over clusters, with one capability's instructions."""
        context = self._context
        lanes.require(context, capability)
        name = ("Group" if capability == lanes.GROUPS else "GroupNonUniform") + self._instruction
        operation = ENUMS["GroupOperation"]["ClusteredReduce" if cluster_size else "Reduce"]
        cluster = [context.spirv.u32.constant(cluster_size).id] if cluster_size else []

        def reduce(operand: Value) -> Value:
            return lanes.across(context, name, operand.type, operation, operand.id, *cluster)

        if not self.is_in_arithmetic:
            context.spirv.needs.require("Int64")
        if value.type.is_split:
            return self._by_words(reduce, value)
        if self.kind.name == "i64":
            context.features.add("shaderSubgroupExtendedTypes")
        if self.kind.is_float and self._keyword not in ("add", "mul"):
            return self._float_extreme(reduce, value)
        return reduce(value)

    def _by_words(self, reduce: Callable[[Value], Value], value: Value) -> Value:
        low, high = words(value)
        if self._instruction == "IAdd":  # The sums of half words keep their carries.
            first, second = (reduce(half).resize(value.type) for half in (low & 0xFFFF, low >> 16))
            return first + (second << 16) + (reduce(high).resize(value.type) << 32)
        if self._instruction.startswith("Bitwise"):
            return from_words(value.type, reduce(low), reduce(high))
        # The low words of those that tie decide. They have no sign, whatever the instruction.
        flip = 1 << 31 if self._instruction[0] == "S" else 0
        loser, best = _ALL_ONES if self._instruction.endswith("Min") else 0, reduce(high)
        best_low = reduce(high.eq(best).select(low, loser) ^ flip) ^ flip
        return from_words(value.type, best_low, best)

    def _float_extreme(self, reduce: Callable[[Value], Value], value: Value) -> Value:
        """Reduce keys that are ordered like the floats, one word at a time from the top."""
        loser = _ALL_ONES if self._instruction == "UMin" else 0
        # Both ends of the keys' range stand for a NaN.
        nan_key = loser if self._keyword.endswith("numf") else loser ^ _ALL_ONES
        is_nan = floats.is_nan(value)
        *low, high = floats.words(value) if value.type.bits == 64 else [floats.sign_word(value)]
        flip = high.sar(31)
        key = is_nan.select(nan_key, high ^ (flip | floats.SIGN))
        best = reduce(key)
        unflip = (~best).sar(31)
        best_high = best ^ (unflip | floats.SIGN)
        if not low:
            return best_high.bitcast(value.type)
        best_low = reduce(key.eq(best).select(low[0] ^ flip, loser)) ^ unflip
        return floats.from_words(value.type, best_low, best_high)
