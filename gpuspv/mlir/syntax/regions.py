"""Values, blocks and regions, with their scopes and dominance."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.ir import Attribute, Block, Operation, Region, SSAValue

from gpuspv.diagnostics import CompileError, Source, suggest
from gpuspv.mlir.ir.attributes import ForeignType
from gpuspv.mlir.ir.blocks import append_block, new_block, new_region
from gpuspv.mlir.ir.names import keep_name
from gpuspv.mlir.ir.op import Op, UnknownOp, home_of
from gpuspv.mlir.ir.rows import Draft, Regions
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.syntax.attributes import AttributeParser
from gpuspv.mlir.syntax.scanner import BLANK, SUFFIX_NAME, DeferredError, pattern

VALUE_NAME = f"(%{SUFFIX_NAME})"

_VALUE = rf"{VALUE_NAME}(?:{BLANK}#0*(\d+))?"
_PRINTER_MARKS = {"MLIR 19": r'"gpu\.module_end"\(', "xDSL": r"(?m)^builtin\.module "}
LABEL = rf"(\^{SUFFIX_NAME})"


class Mention(NamedTuple):
    """One place where a value's name is written."""

    name: str
    suffix: str
    """`#1` in `%x#1`; empty for the first result."""
    offset: int
    position: int
    """Among the names in its statement."""

    @property
    def key(self) -> str:
        return self.name + self.suffix


class Argument(NamedTuple):
    mention: Mention
    type: Attribute


class Untyped(NamedTuple):
    """A result of an unknown op. Its first use says what type it has."""

    op: UnknownOp
    type: None = None


class RegionParser(AttributeParser):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.values: dict[str, SSAValue | Untyped] = {}
        self.hidden: list[dict[str, SSAValue | Untyped]] = []
        """The values outside the enclosing functions: out of reach, but their names are taken."""
        self.defined: list[str] = []
        """The keys of `values` that end with the current region."""
        self.early: dict[str, tuple[Mention, SSAValue]] = {}
        """Stand-ins for the values that have been used but not yet defined."""
        self.labels: dict[str, tuple[Block, int]] = {}
        self.mentions: list[Mention] = []
        """Those of the current statement."""
        self.tells_names_apart = False
        """Whether its meaning depends on which of its names are the same."""
        self.on_device = False
        self.mlir_version = 0
        """The version that printed the file, if the user said or it has been worked out."""
        self._printers: dict[str, bool] = {}

    @abstractmethod
    def statements(self, block: Block, stop: int) -> None:
        """Read ops into a block, until something else or the offset `stop` comes."""

    def printed_by(self, tool: str) -> bool:
        """Say whether the file bears the mark of a tool whose text means something of its own."""
        self.repeatable = False
        if tool not in self._printers:
            self._printers[tool] = pattern(_PRINTER_MARKS[tool]).search(self.text) is not None
        return self._printers[tool]

    def mention(self) -> Mention:
        found = self.match(_VALUE)
        if found is None:
            raise self.expected("a value such as %x")
        suffix = f"#{found[2]}" if found[2] and found[2] != "0" else ""
        mention = Mention(found[1], suffix, found.start(), len(self.mentions))
        self.mentions.append(mention)
        return mention

    def new_name(self) -> Mention:
        mention = self.mention()
        if mention.suffix or self.text.startswith("#", mention.offset + len(mention.name)):
            raise self.error("a new value's name cannot have a '#'", at=mention.offset)
        self.location()
        return mention

    def operands(self) -> list[Mention]:
        """Take any number of values with commas between them."""
        return self.separated(self.mention) if self.at("%") else []

    def argument(self) -> Argument:
        mention = self.new_name()
        self.expect(":")
        return Argument(mention, self.type())

    def refusal(self, type: ForeignType, at: int) -> DeferredError:
        return self.unsupported(at, f"the type {type} is not supported", *type.data.advice)

    def resolve(self, mention: Mention, type: Attribute) -> SSAValue:
        key = mention.key
        value = self.values.get(key)
        if isinstance(value, Untyped):
            value = self.values[key] = _typed(value.op, type)
        elif value is None:
            if key not in self.early:
                self.early[key] = mention, Block(arg_types=[type]).args[0]
            value = self.early[key][1]
        if value.type is not type and value.type != type:
            raise self._mismatch(mention, value.type, type)
        return value

    def define(self, key: str, value: SSAValue | Untyped, at: int) -> None:
        if key in self.values or (self.hidden and any(key in outer for outer in self.hidden)):
            raise self.error(f"{key} is already defined", "give each value its own name", at=at)
        self.values[key] = value
        self.defined.append(key)
        if self.early and key in self.early:
            self._settle(*self.early.pop(key), value)

    def successor(self) -> Block:
        return self._label()[1]

    def _label(self) -> tuple[str, Block]:
        found = self.match(LABEL)
        if found is None:
            raise self.expected("a block such as ^bb1")
        return found[1], self.block_named(found)

    def block_named(self, label: re.Match[str]) -> Block:
        if label[1] not in self.labels:
            self.labels[label[1]] = new_block(), label.start()
        return self.labels[label[1]][0]

    def region(self, draft: Draft, arguments: Sequence[Argument] = ()) -> Region:
        """Read one of an op's regions. `arguments` are its entry block's, if already read."""
        rules = draft.row.regions
        outer = self.values, self.hidden, self.early, self.defined, self.labels, self.on_device
        if rules.isolated:
            self.hidden = [*self.hidden, self.values] if self.values else self.hidden
            self.values, self.early = {}, {}
        self.defined, self.labels = [], {}
        self.on_device |= rules.on_device
        self.descend()
        self.expect("{")
        region = new_region()
        if arguments or not self.at(("}", "^")):
            if self.at("^"):
                raise self.error("the entry block has its arguments already, so it takes no label")
            self._block(region, _block_for(arguments), arguments)
        while self.at("^"):
            self._labelled_block(region)
        if not self.take("}"):
            raise self.expected("an op or '}'")
        self.finish_region(region, rules)
        for key in self.defined:
            del self.values[key]
        self.depth -= 1
        self.values, self.hidden, self.early, self.defined, self.labels, self.on_device = outer
        draft.regions.append(region)
        return region

    def finish_region(self, region: Region, rules: Regions) -> None:
        for label, (block, offset) in self.labels.items():
            if block.parent is None:
                nearest = suggest(label, (other for other in self.labels if other != label))
                raise self.error(f"there is no block {label} in this region", *nearest, at=offset)
        if rules.isolated and self.early:
            raise self._undefined(next(iter(self.early.values()))[0])
        entry = region.first_block
        if entry is not None and entry.first_use is not None:
            raise cast(Op, entry.first_use.operation).error("nothing may branch to an entry block")

    def _labelled_block(self, region: Region) -> None:
        start = self.pos
        label, block = self._label()
        if block.parent is not None:
            raise self.error("this block is already defined", at=start)

        def argument() -> Argument:
            parsed = self.argument()
            self.location()
            return parsed

        arguments = self.enclosed("()", argument) if self.at("(") else []
        self.expect(":")
        if arguments:
            stand_in, block = block, _block_for(arguments)
            for use in list(stand_in.uses):
                use.operation.successors[use.index] = block
            self.labels[label] = block, start
        self._block(region, block, arguments)

    def _block(self, region: Region, block: Block, arguments: Sequence[Argument]) -> None:
        append_block(region, block)
        for (mention, type), value in zip(arguments, block.args, strict=True):
            if self.on_device and type.__class__ is ForeignType:
                raise self.refusal(type, mention.offset).located(self.source)
            self.define(mention.name, value, mention.offset)
            keep_name(value, mention.name)
        self.statements(block, len(self.text))

    def _settle(self, mention: Mention, stand_in: SSAValue, value: SSAValue | Untyped) -> None:
        """Give a value to the ops that used it above its definition."""
        if isinstance(value, Untyped):
            value = self.values[mention.key] = _typed(value.op, stand_in.type)
        if value.type != stand_in.type:
            raise self._mismatch(mention, value.type, stand_in.type)
        home = home_of(value)
        for use in stand_in.uses:
            user: Operation | None = use.operation
            while user is not None and user.parent_region() is not home.parent:
                user = user.parent_op()
            if user is None:
                raise self._undefined(mention)
            if user.parent is home:
                raise self.error(f"{mention.key} is used before its definition", at=mention.offset)
        stand_in.replace_all_uses_with(value)

    def _mismatch(self, mention: Mention, actual: Attribute, wanted: Attribute) -> CompileError:
        message = f"{mention.key} has the type {spell(actual)}, but is used as {spell(wanted)}"
        return self.error(message, at=mention.offset)

    def _undefined(self, mention: Mention) -> CompileError:
        notes = suggest(mention.key, self.values.keys() - {mention.key})
        if self.text.count(f"{mention.name} =") + self.text.count(f"{mention.name}:"):
            notes = ("a value is visible only inside the function and region that define it",)
        return self.error(f"undefined value {mention.key}", *notes, at=mention.offset)


def _block_for(arguments: Sequence[Argument]) -> Block:
    return new_block([argument.type for argument in arguments])


def _typed(op: UnknownOp, type: Attribute) -> SSAValue:
    carrier = UnknownOp(op.row, result_types=[type]).placed_at(op)
    carrier.explain = op.explain
    cast(Block, op.parent).insert_op_before(carrier, op)
    return carrier.results[0]
