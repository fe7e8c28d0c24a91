"""A whole file: aliases, resources and the modules between `// -----` lines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import cast

from xdsl.ir import Block, Region

from gpuspv.mlir import dialects
from gpuspv.mlir.analysis.contents import note_contents
from gpuspv.mlir.ir.locations import SPLIT_MARKER
from gpuspv.mlir.ir.op import Op
from gpuspv.mlir.reader.statements import StatementParser
from gpuspv.mlir.syntax.aliases import SIGIL_NAME, Alias
from gpuspv.mlir.syntax.attributes import LOCATION
from gpuspv.mlir.syntax.scanner import BLANK, DeferredError, pattern
from gpuspv.mlir.verifier import link

_MODULE = dialects.row("builtin.module")
_LOCATION_ALIAS = rf"(#[\w$.-]++){BLANK}={BLANK}loc{BLANK}(?=\()"


class FileParser(StatementParser):
    def modules(self) -> Iterator[Op]:
        block = Block()
        region = Region(block)
        after_marker = -1
        for marker in self._markers():
            try:
                self._top_level(block, marker)
            except DeferredError as problem:
                raise problem.located(self.source) from None
            if marker > after_marker:
                after_marker = self.token_after(marker)
            if after_marker == self.pos:
                self.part_start = marker
                if block.first_op is not None:
                    yield self._module(region)
                    block = Block()
                    region = Region(block)

    def _markers(self) -> list[int]:
        """Return where parts may end. A marker inside an op is only a comment."""
        found = pattern(SPLIT_MARKER).finditer(self.text) if "// -----" in self.text else ()
        return [*(marker.start() for marker in found), len(self.text)]

    def _top_level(self, block: Block, stop: int) -> None:
        while (start := self.pos) < stop:
            if location := self.match(_LOCATION_ALIAS):
                self.aliases[location[1]] = Alias(LOCATION, start)
                self.skip_brackets()
            elif alias := self.match(SIGIL_NAME):
                self.expect("=")
                self.define_alias(
                    alias[1], start, self.type if alias[1][0] == "!" else self.attribute
                )
            elif self.at("{-#"):
                end = self.text.find("#-}", start)
                if end < 0:
                    raise self.error("this '{-#' is never closed")
                self.move_to(end + len("#-}"))
            else:
                self.statements(block, stop)
                if self.pos == start:
                    raise self.expected("an op")

    def _module(self, region: Region) -> Op:
        self.finish_region(region, _MODULE.regions)
        self.values, self.defined = {}, []
        block = region.block
        module = cast(Op, block.first_op)
        if module is block.last_op and module.name == _MODULE.name:
            block.detach_op(module)
        else:
            module = dialects.create(_MODULE.name, regions=[region], at=module)
            _MODULE.check_structure(module)
            self.links.append(module)
        link(self.links)
        self.links.clear()
        note_contents(module, self.contents())
        return module
