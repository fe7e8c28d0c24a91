"""One op, in either form, checked against its row."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.ir import Attribute, Block, Region

from gpuspv.diagnostics import suggest
from gpuspv.mlir import dialects
from gpuspv.mlir.ir.attributes import ForeignType
from gpuspv.mlir.ir.blocks import blocks_of
from gpuspv.mlir.ir.constants import dense_array
from gpuspv.mlir.ir.op import SEGMENT_SIZES, Op, UnknownOp
from gpuspv.mlir.ir.rows import Draft, Row, RowError
from gpuspv.mlir.ir.types import I32
from gpuspv.mlir.syntax.formats import attrs, steps_of
from gpuspv.mlir.syntax.front_ends import lowering_advice
from gpuspv.mlir.syntax.regions import Mention, RegionParser
from gpuspv.mlir.syntax.scanner import DeferredError
from gpuspv.mlir.verifier import check_dominance

_SHORT_NAMES = {
    "module": "builtin.module",
    "unrealized_conversion_cast": "builtin.unrealized_conversion_cast",
    "return": "func.return",
    "call": "func.call",
    "bufferization.to_memref": "bufferization.to_buffer",
}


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
            raise self._unknown(name, generic, start)
        draft = Draft(row, start)
        mentions = self._generic_form(draft) if generic else self._custom_form(draft)
        for region in draft.regions:
            check_dominance(region)
        if row.upgrade is not None:
            row.upgrade(self, draft)
        try:
            operand_types, result_types = self._types(draft)
            properties = self._properties(draft)
        except RowError as error:
            raise self.error(*error.args, at=start) from None
        op = Op(
            row,
            operands=list(map(self.resolve, mentions, operand_types)),
            result_types=result_types,
            properties=properties,
            attributes=draft.attributes,
            regions=draft.regions,
        )
        if draft.successors:
            op.successors = draft.successors
        op.source, op.offset, op.location_offset = self.source, start, self.location()
        if op.regions and not generic:
            _complete_regions(op)
        row.check_structure(op)
        return row, op, mentions

    def _unknown(self, name: str, generic: bool, start: int) -> Exception:
        dialect, dot, _ = name.partition(".")
        if dot and (advice := lowering_advice(name)):
            message = f"unknown op '{name}': {dialect} code must be lowered to linalg first"
            return self.unsupported(start, message, *advice)
        problem = DeferredError(start, f"unknown op '{name}'", lambda: _nearest_ops(name))
        # A bare word with no dialect is a slip, and no op that could be passed over.
        return problem if dot or generic else problem.located(self.source)

    def _custom_form(self, draft: Draft) -> list[Mention]:
        if not draft.row.syntax:
            name = draft.row.name
            raise self.error(f"'{name}' has only the generic form: \"{name}\"(...)", at=draft.start)
        for step in steps_of(draft.row):
            step(self, draft)
        groups = (draft.operands.get(slot.name, ()) for slot in draft.row.operands)
        return [mention for group in groups for mention in group]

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

    def _types(self, draft: Draft) -> tuple[Sequence[Attribute], Sequence[Attribute]]:
        """Return the types of the operands and of the results."""
        row = draft.row
        if draft.written_types is not None:
            segments = draft.attributes.pop("operand_segment_sizes", None)
            segments = draft.attributes.pop(SEGMENT_SIZES, segments)
            row.check_types(*draft.written_types, segments)
            if row.has_segments:
                draft.properties[SEGMENT_SIZES] = cast(Attribute, segments)
            return draft.written_types
        for value in draft.variables.values():
            self._refuse_foreign(value if value.__class__ is list else [value], draft)
        sizes = [len(draft.operands.get(slot.name, ())) for slot in row.operands]
        if row.has_segments:
            draft.properties[SEGMENT_SIZES] = dense_array(sizes, I32)
        return row.types_for(draft.variables, sizes)

    def _properties(self, draft: Draft) -> dict[str, Attribute]:
        """Return the op's properties, which may have been written among its attributes."""
        written, declared = draft.properties, draft.row.properties
        if draft.attributes:
            for name in declared.keys() & draft.attributes.keys():
                written.setdefault(name, draft.attributes.pop(name))
        self._refuse_foreign(written.values(), draft)
        others = {name: value for name, value in written.items() if name not in declared}
        return others | draft.row.accept_properties(written)

    def _refuse_foreign(self, found: Iterable[Attribute], draft: Draft) -> None:
        for type in found:
            if type.__class__ is ForeignType:
                raise self.refusal(type, draft.start)


def _nearest_ops(name: str) -> Sequence[str]:
    known = dialects.op_names()
    completed = [f"did you mean '{full}'?" for full in known if full.endswith(f".{name}")]
    return completed or suggest(name, known)


def _complete_regions(op: Op) -> None:
    """Add the blocks and terminators that the custom form may leave out."""
    rules = op.row.regions
    for index, region in enumerate(op.regions):
        if region.first_block is None and index not in rules.optional:
            region.add_block(Block())
        for block in blocks_of(region) if rules.implicit else ():
            last = cast("Op | None", block.last_op)
            if last is None or not (last.row.terminator or isinstance(last, UnknownOp)):
                ending = rules.terminators[0]
                inner = [Region(Block()) for _ in range(dialects.row(ending).regions.number or 0)]
                block.add_op(dialects.create(ending, regions=inner, at=op))
