"""How a table describes an op. Reading, making and checking the op follow from its row."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from xdsl.ir import Attribute, Block, OpTraits, Region
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator

from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.blocks import blocks_of
from gpuspv.mlir.ir.effects import Effect, xdsl_traits
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op, UnknownOp, integers_of
from gpuspv.mlir.ir.signatures import TYPE_KINDS, Slot, bind, split
from gpuspv.mlir.ir.spelling import spell, spell_all

if TYPE_CHECKING:
    from gpuspv.mlir.dialects.properties import Property
    from gpuspv.mlir.ir.symbols import Symbols
    from gpuspv.mlir.syntax.regions import Mention, RegionParser

Step = Callable[["RegionParser", "Draft"], None]
"""Reads one piece of an op's custom form."""


class RowError(Exception):
    """What is wrong with an op, as a message and notes. The caller knows its place."""


class Regions(NamedTuple):
    """What an op's regions may hold."""

    number: int | None = 1
    """None for any number."""
    terminators: tuple[str, ...] = ()
    """The ops that may end a block. Empty if blocks have no terminator."""
    implicit: bool = False
    """Whether the custom form may leave out the first of those."""
    optional: tuple[int, ...] = ()
    """The regions that may have no block."""
    branching: bool = False
    """Whether a region may have several blocks."""
    isolated: bool = False
    """Whether values from outside are out of reach."""
    on_device: bool = False


class Row:
    """Everything that gpuspv knows about one op, apart from what it computes."""

    def __init__(
        self,
        name: str,
        signature: str,
        *syntax: str | Step,
        effect: Effect | None = None,
        properties: Mapping[str, Property] = {},
        regions: Regions | None = None,
        successors: int | None = 0,
        terminator: bool = False,
        check: Callable[[Op], None] | None = None,
        link: Callable[[Op, Symbols], None] | None = None,
        upgrade: Step | None = None,
        replace: Callable[[Op], list[Op]] | None = None,
    ) -> None:
        """`syntax` is the custom form, as `syntax.formats` describes; with none, there is none.

        `signature` is as `signatures.py` describes. With no `effect`, the row has its table's.

        `check` may look only at the op's own types, properties and regions, since its verdict is
        remembered by the op's text. `link` runs once the whole module is read, and may look
        around. `upgrade` turns an older spelling into MLIR 22's before the op is made. `replace`
        gives the ops that stand for one that MLIR 22 no longer has.
        """
        self.name = name
        self.signature = signature
        self.syntax = syntax
        self.stated_effect = effect or (Effect.PURE if terminator and not regions else None)
        self.effect = self.stated_effect or Effect.UNKNOWN
        self.properties = properties
        self.regions = regions or Regions(0)
        self.successors = successors
        self.terminator = terminator
        self.check = check
        self.link = link
        self.upgrade = upgrade
        self.replace = replace
        self.steps: list[Step] | None = None

    @cached_property
    def operands(self) -> list[Slot]:
        return [Slot.parse(text) for text in self.signature.partition("->")[0].split()]

    @cached_property
    def results(self) -> list[Slot]:
        return [Slot.parse(text) for text in self.signature.partition("->")[2].split()]

    @cached_property
    def has_segments(self) -> bool:
        return sum(bool(slot.arity) for slot in self.operands) > 1

    @cached_property
    def operand_groups(self) -> dict[str, str]:
        """Each group's name, with `?` if it is optional and `*` if it is variadic."""
        return {slot.name: slot.arity for slot in self.operands}

    @cached_property
    def traits(self) -> OpTraits:
        traits = (
            *xdsl_traits(self.effect),
            *[IsTerminator()] * self.terminator,
            *[NoTerminator()] * (not self.regions.terminators),
            *[IsolatedFromAbove()] * self.regions.isolated,
        )
        return OpTraits(lambda: traits)

    def verify(self, op: Op) -> None:
        """Check all that can be seen from one op."""
        try:
            self.check_types(op.operand_types, op.result_types, op.get(SEGMENT_SIZES))
            self.accept_properties(op.properties)
        except RowError as error:
            raise op.error(*error.args) from None
        self.check_structure(op)

    def check_types(
        self, inputs: Sequence[Attribute], outputs: Sequence[Attribute], segments: Attribute | None
    ) -> None:
        if self.has_segments and getattr(segments, "elt_type", None) is not types.I32:
            raise RowError(f"'{self.name}' needs {SEGMENT_SIZES} = array<i32: ...>")
        sizes = integers_of(segments) if self.has_segments else None
        groups, results = split(self.operands, inputs, sizes), split(self.results, outputs, None)
        if groups is None or results is None:
            counts = f"{len(inputs)} operands and {len(outputs)} results"
            message = f"'{self.name}' cannot have {counts}{f' grouped as {sizes}' if sizes else ''}"
            raise RowError(message, f"it takes {self.signature or 'none'}")
        variables = bind(self.operands + self.results, groups + results)
        wanted = self.types_for(variables, [len(group) for group in groups])
        if wanted != (list(inputs), list(outputs)):
            found, needed = types.function_type(inputs, outputs), types.function_type(*wanted)
            raise RowError(f"'{self.name}' has the type {spell(found)}, but needs {spell(needed)}")

    def types_for(
        self, variables: Mapping[str, Any], sizes: Sequence[int]
    ) -> tuple[list[Attribute], list[Attribute]]:
        """Return the operands' and results' types, given the number of operands in each group."""
        for variable, value in variables.items():
            description, test = TYPE_KINDS[variable.rstrip("23456789")]
            if not test(value):
                found = spell_all(value if value.__class__ is list else [value])
                raise RowError(f"'{self.name}' needs {description}, not {found}")
        inputs: list[Attribute] = []
        for slot, size in zip(self.operands, sizes, strict=True):
            wanted = slot.types(variables, size)
            if len(wanted) != size:
                counts = f"{size} {slot.name} but {len(wanted)} types"
                raise RowError(f"'{self.name}' has {counts} for them")
            inputs += wanted
        return inputs, [type for slot in self.results for type in slot.types(variables, 1)]

    def accept_properties(self, written: Mapping[str, Attribute]) -> dict[str, Attribute]:
        """Return the properties as MLIR 22 stores them: in the row's order, and with defaults."""
        accepted = {}
        for name, kind in self.properties.items():
            if name in written:
                value = kind.accept(written[name])
                if value is None:
                    found = spell(written[name])
                    raise RowError(f"'{name}' must be {kind.description}, not {found}")
            elif kind.required:
                raise RowError(f"'{self.name}' needs '{name}': {kind.description}")
            else:
                value = kind.default
            if value is not None and (kind.omitted is None or value != kind.omitted):
                accepted[name] = value
        return accepted

    def check_structure(self, op: Op) -> None:
        """Check an op's regions and successors, and then the rule of its own."""
        if op.regions or self.regions.number:
            self._check_regions(op)
        if self.successors not in (None, len(op.successor_uses)):
            raise op.error(f"'{op.name}' takes {self.successors} successors")
        if self.check is not None:
            self.check(op)

    def _check_regions(self, op: Op) -> None:
        rules = self.regions
        if rules.number not in (None, len(op.regions)):
            raise op.error(f"'{op.name}' takes {rules.number} regions, not {len(op.regions)}")
        for index, region in enumerate(op.regions):
            blocks = blocks_of(region)
            if not blocks and index not in rules.optional:
                raise op.error(f"a region of '{op.name}' is empty")
            if len(blocks) > 1 and not rules.branching:
                note = "put code that branches inside an scf.execute_region"
                raise op.error(f"a region of '{op.name}' must have a single block", note)
            for block in blocks:
                self._check_ending(op, cast("Op | None", block.last_op))

    def _check_ending(self, op: Op, last: Op | None) -> None:
        allowed = self.regions.terminators
        if last is not None and (last.name in allowed or isinstance(last, UnknownOp)):
            return
        ending = f"must end with {' or '.join(allowed)}" if allowed else "has no terminator"
        if last is not None and last.row.terminator:
            raise last.error(f"'{last.name}' cannot stand here: a block of '{op.name}' {ending}")
        if allowed:
            raise (last or op).error(f"a block of '{op.name}' {ending}")


UNKNOWN = Row("gpuspv.unknown", "")
"""The row of an `UnknownOp`."""


def rows(names: str, dialect: str, *args: Any, **kwargs: Any) -> list[Row]:
    """Return a row for each of several ops that differ only in name."""
    return [Row(f"{dialect}.{name}", *args, **kwargs) for name in names.split()]


def table(*entries: Row | Iterable[Row], effect: Effect = Effect.UNKNOWN) -> dict[str, Row]:
    """Return rows by name. `effect` is that of the rows that state none."""
    groups = ([entry] if isinstance(entry, Row) else entry for entry in entries)
    by_name = {row.name: row for group in groups for row in group}
    for row in by_name.values():
        row.effect = row.stated_effect or effect
    return by_name


class Draft:
    """What has been read of one op."""

    def __init__(self, row: Row, start: int) -> None:
        self.row = row
        self.start = start
        self.operands: dict[str, list[Mention]] = {}
        self.variables: dict[str, Any] = {}
        self.properties: dict[str, Attribute] = {}
        self.attributes: dict[str, Attribute] = {}
        self.regions: list[Region] = []
        self.successors: list[Block] = []
        self.written_types: tuple[Sequence[Attribute], list[Attribute]] | None = None
        """The generic form's operand and result types."""
