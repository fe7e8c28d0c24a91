"""One op, in either form, checked against its row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar, cast

from xdsl.ir import Attribute, Block, Region

from gpuspv.diagnostics import suggest
from gpuspv.mlir import dialects
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.attributes import ForeignType
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op, UnknownOp, integers_of
from gpuspv.mlir.ir.rows import TYPE_KINDS, Draft, Row, Slot
from gpuspv.mlir.ir.spelling import spell, spell_all
from gpuspv.mlir.syntax.formats import attrs, steps_of
from gpuspv.mlir.syntax.regions import Mention, RegionParser
from gpuspv.mlir.syntax.scanner import UnsupportedError
from gpuspv.mlir.syntax.types import TENSOR_ADVICE

T = TypeVar("T")

_SHORT_NAMES = {
    "module": "builtin.module",
    "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
    "return": "func.return",
    "call": "func.call",
}
_TENSOR_DIALECTS = ("linalg", "tensor", "bufferization", "tosa", "stablehlo", "mhlo", "torch")


class OpParser(RegionParser):
    def op_name(self) -> tuple[str, bool]:
        """Take an op's name, and say whether the op is in generic form."""
        if self.at('"'):
            return self.string(), True
        name = self.word("an op")
        return _SHORT_NAMES.get(name, name), False

    def op(self, name: str, generic: bool, start: int) -> tuple[Row, Op, list[Mention]]:
        """Read what follows an op's name. Also return where its operands are mentioned."""
        row = dialects.find(name)
        if row is None:
            raise self._unknown(name, start)
        draft = Draft(row, start)
        flat = self._generic_form(draft) if generic else self._custom_form(draft)
        if row.upgrade is not None:
            row.upgrade(self, draft)
        if generic:
            self._bind_variables(draft, flat)
        self._check_variables(draft)
        mentions, operand_types, result_types = self._signature(draft)
        self._check_properties(draft)
        op = row.op_class(
            operands=list(map(self.resolve, mentions, operand_types)),
            result_types=result_types,
            properties=draft.properties,
            attributes=draft.attributes,
            regions=draft.regions,
        )
        if draft.successors:
            op.successors = draft.successors
        op.source, op.offset, op.location_offset = self.source, start, self.location()
        if op.regions or row.regions.number:
            check_regions(op, row, generic)
        if row.successors not in (None, len(draft.successors)):
            raise op.error(f"'{name}' takes {row.successors} successors")
        if row.check is not None:
            row.check(op)
        return row, op, mentions

    def _unknown(self, name: str, start: int) -> Exception:
        dialect, dot, _ = name.partition(".")
        if dialect in _TENSOR_DIALECTS:
            message = f"unknown op '{name}': {dialect} code must be lowered to gpu ops first"
            return self.unsupported(start, message, TENSOR_ADVICE)
        problem = UnsupportedError(start, f"unknown op '{name}'", lambda: _nearest_ops(name))
        return problem if dot else problem.located(self.source)

    def _custom_form(self, draft: Draft) -> list[Mention]:
        if not draft.row.syntax:
            name = draft.row.name
            raise self.error(f"'{name}' has only the generic form: \"{name}\"(...)", at=draft.start)
        for step in steps_of(draft.row):
            step(self, draft)
        return []

    def _generic_form(self, draft: Draft) -> list[Mention]:
        operands = self.enclosed("()", self.mention)
        if self.at("["):
            draft.successors = self.enclosed("[]", self.successor)
        if self.take("<"):
            draft.attributes = self.dictionary()
            self.expect(">")
        if self.at("("):
            self.enclosed("()", lambda: self.region(draft))
        attrs(self, draft)
        self.expect(":")
        start = self.pos
        inputs, outputs = self.function_type()
        if len(inputs) != len(operands):
            raise self.error(
                f"there are {len(operands)} operands but {len(inputs)} types", at=start
            )
        self._refuse_foreign([*inputs, *outputs], draft)
        draft.written_types = inputs, outputs
        return operands

    def _bind_variables(self, draft: Draft, operands: list[Mention]) -> None:
        """Take each variable's value from the first type that the generic form gives it."""
        row = draft.row
        assert draft.written_types is not None
        inputs, outputs = draft.written_types
        written = draft.attributes.pop("operand_segment_sizes", None)
        written = draft.attributes.pop(SEGMENT_SIZES, written)
        if row.has_segments and getattr(written, "elt_type", None) is not types.I32:
            raise self.error(
                f"'{row.name}' needs {SEGMENT_SIZES} = array<i32: ...>", at=draft.start
            )
        sizes = integers_of(written) if row.has_segments else None
        groups = _split(row.operands, operands, sizes)
        results = _split(row.results, outputs, None)
        if groups is None or results is None:
            counts = f"{len(inputs)} operands and {len(outputs)} results"
            message = f"'{row.name}' cannot have {counts}{f' grouped as {sizes}' if sizes else ''}"
            raise self.error(message, f"it takes {row.signature or 'none'}", at=draft.start)
        draft.operands = {
            slot.name: group for slot, group in zip(row.operands, groups, strict=True)
        }
        typed = _split(row.operands, inputs, sizes) or []
        for slot, found in zip(row.operands + row.results, typed + results, strict=True):
            if slot.is_list:
                draft.variables.setdefault(slot.variable, found)
            elif found and slot.variable and slot.function is None:
                draft.variables.setdefault(slot.variable, found[0])

    def _refuse_foreign(self, found: Sequence[Attribute], draft: Draft) -> None:
        for type in found:
            if type.__class__ is ForeignType:
                raise self.refusal(type, draft.start)

    def _check_variables(self, draft: Draft) -> None:
        for variable, value in draft.variables.items():
            found = value if value.__class__ is list else [value]
            self._refuse_foreign(found, draft)
            description, test = TYPE_KINDS[variable.rstrip("23456789")]
            if not test(value):
                message = f"'{draft.row.name}' needs {description}, not {spell_all(found)}"
                raise self.error(message, at=draft.start)

    def _signature(self, draft: Draft) -> tuple[list[Mention], list[Attribute], list[Attribute]]:
        """Return the operands, and the types that the row gives them and the results."""
        row, variables = draft.row, draft.variables
        mentions: list[Mention] = []
        inputs: list[Attribute] = []
        sizes = []
        for slot in row.operands:
            group = draft.operands.get(slot.name, [])
            wanted = slot.types(variables, len(group))
            if len(wanted) != len(group):
                message = (
                    f"'{row.name}' has {len(group)} {slot.name} but {len(wanted)} types for them"
                )
                raise self.error(message, at=draft.start)
            mentions += group
            inputs += wanted
            sizes.append(len(group))
        if row.has_segments:
            draft.properties[SEGMENT_SIZES] = dense_array(sizes, types.I32)
        outputs = [type for slot in row.results for type in slot.types(variables, 1)]
        if draft.written_types not in (None, (inputs, outputs)):
            written, wanted_text = (
                spell(types.function_type(*signature))
                for signature in (draft.written_types or ((), ()), (inputs, outputs))
            )
            message = f"'{row.name}' has the type {written}, but needs {wanted_text}"
            raise self.error(message, at=draft.start)
        return mentions, inputs, outputs

    def _check_properties(self, draft: Draft) -> None:
        for name, kind in draft.row.properties.items():
            written = draft.attributes.pop(name, None) if draft.attributes else None
            written = draft.properties.pop(name, written)
            if written is None:
                if kind.required:
                    message = f"'{draft.row.name}' needs '{name}': {kind.description}"
                    raise self.error(message, at=draft.start)
                value = kind.default
            else:
                self._refuse_foreign([written], draft)
                value = kind.accept(written)
                if value is None:
                    message = f"'{name}' must be {kind.description}, not {spell(written)}"
                    raise self.error(message, at=draft.start)
            if value is not None and (kind.omitted is None or value != kind.omitted):
                draft.properties[name] = value


def _nearest_ops(name: str) -> Sequence[str]:
    known = dialects.op_names()
    completed = [f"did you mean '{full}'?" for full in known if full.endswith(f".{name}")]
    return completed or suggest(name, known)


def _split(slots: list[Slot], items: Sequence[T], sizes: list[int] | None) -> list[list[T]] | None:
    """Share items out among slots. Return None if their number does not fit."""
    if sizes is None:
        sizes = [len(items) - len(slots) + 1 if slot.arity else 1 for slot in slots]
    if len(sizes) != len(slots) or sum(sizes) != len(items):
        return None
    groups, start = [], 0
    for slot, size in zip(slots, sizes, strict=True):
        if size < (0 if slot.arity else 1) or (size > 1 and slot.arity != "*"):
            return None
        groups.append(list(items[start : start + size]))
        start += size
    return groups


def check_regions(op: Op, row: Row, generic: bool) -> None:
    rules = row.regions
    if rules.number not in (None, len(op.regions)):
        raise op.error(f"'{op.name}' takes {rules.number} regions, not {len(op.regions)}")
    for index, region in enumerate(op.regions):
        if region.first_block is None:
            if index in rules.optional:
                continue
            if generic:
                raise op.error(f"a region of '{op.name}' is empty")
            region.add_block(Block())
        if region.first_block is not region.last_block and not rules.branching:
            note = "put code that branches inside an scf.execute_region"
            raise op.error(f"a region of '{op.name}' must have a single block", note)
        for block in region.blocks:
            _check_ending(op, row, block, generic)


def _check_ending(op: Op, row: Row, block: Block, generic: bool) -> None:
    allowed = row.regions.terminators
    last = cast("Op | None", block.last_op)
    if last is not None and last.name in allowed:
        return
    ending = f"must end with {' or '.join(allowed)}" if allowed else "has no terminator"
    if last is not None and not isinstance(last, UnknownOp) and dialects.row(last.name).terminator:
        raise last.error(f"'{last.name}' cannot stand here: a block of '{op.name}' {ending}")
    if row.regions.implicit and not generic:
        nested = dialects.row(allowed[0]).regions.number or 0
        regions = [Region(Block()) for _ in range(nested)]
        block.add_op(dialects.create(allowed[0], regions=regions, at=op))
    elif allowed and not isinstance(last, UnknownOp):
        raise (last or op).error(f"a block of '{op.name}' {ending}")
