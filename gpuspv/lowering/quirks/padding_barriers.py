"""Starts a kernel that has dozens of barriers with as many again, in a branch that is never taken.

The driver cuts a kernel into regions, at barriers and where paths from different barriers meet. Its
pass `sycl-kernel-reduce-cross-barrier-values` enters them in a hash table, which moves when it gets
its 48th entry, its 96th, and so on. If that happens at the start of a loop, the pass goes on
writing to the old place. The padding comes first, and grows the table in straight-line code until
there is room for all that follows.

Other drivers drop the padding at once, because only for this one does the runtime set the
specialization constant that guards it. Switching the pass off is no cure: that makes other kernels
up to three times as slow, and some of them wrong.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from gpuspv.lowering.quirks import Quirk
from gpuspv.lowering.quirks._opaque import OpaqueValues
from gpuspv.spirv.builder import Body, Builder, Function, LoopHints, Pace, Test
from gpuspv.spirv.values import Type, Value

QUIRK = Quirk(
    "opencl", "Intel's CPU runtime 2026", "Corrupts its heap on a kernel with dozens of barriers"
)

_IS_INTEL_CPU_SPEC_ID = 0
_FIRST_GROWTH = 48
_REGIONS_OF_A_KERNEL = 4
_REGIONS_OF_A_LOOP = 3
"""Beside those of its barriers. Both leave room for branches that the driver adds."""


class PaddingBarriers(OpaqueValues):
    _regions = 0
    """At least as many as the driver will find in the current kernel."""
    unrolled_steps = 0

    def barrier(self, semantics: int) -> None:
        super().barrier(semantics)
        self._regions += 1

    def _loop(
        self, initial: Sequence[Value], test: Test, body: Body | None, hints: LoopHints
    ) -> list[Value]:
        if hints.pace is Pace.LOCKSTEP and not hints.unrolls:
            self._regions += _REGIONS_OF_A_LOOP
            hints = hints._replace(control="DontUnroll")  # Peeling would add regions.
        before = self._regions
        results = super()._loop(initial, test, body, hints)
        if hints.unrolls:
            self._regions += (self._regions - before) * max(self.unrolled_steps - 1, 0)
        return results

    def define(
        self,
        name: str,
        types: Sequence[Type],
        body: Callable[[list[Value]], Sequence[Value]],
        is_kernel: bool = False,
    ) -> Function:
        return super().define(
            name, types, partial(self._padded, body) if is_kernel else body, is_kernel
        )

    def _padded(
        self, body: Callable[[list[Value]], Sequence[Value]], parameters: list[Value]
    ) -> Sequence[Value]:
        entry, start = self._label, self.new_id()
        self._regions = _REGIONS_OF_A_KERNEL
        self._fall_into(start)
        results = body(parameters)
        if self._regions >= _FIRST_GROWTH:
            code, end = self.code, self._label
            self.code, self._label = [], entry
            is_wanted = self.specialization(_IS_INTEL_CPU_SPEC_ID, 0).ne(0)
            self.if_else(is_wanted, lambda: self.if_else(self.never(), self._pad))
            self.code += code
            self._label = end
        return results

    def _pad(self) -> None:
        """A region gets its entry when it uses a thread's own value from an earlier one."""
        count = _FIRST_GROWTH << (self._regions // _FIRST_GROWTH).bit_length()
        own = self._x_of("LocalInvocationId") + self._x_of("NumWorkgroups")
        pointer = self.emit("ConvertUToPtr", self.pointer("CrossWorkgroup", own.type), own.id)
        for _ in range(count + 1):
            self.barrier(self.semantics(self.barrier_order, "CrossWorkgroupMemory"))
            self.store(pointer, own)


@contextmanager
def unrolled(spirv: Builder, steps: int) -> Iterator[None]:
    """Say how many steps the loop that is lowered within takes, if the driver is to unroll it."""
    if not isinstance(spirv, PaddingBarriers):
        yield
        return
    outer, spirv.unrolled_steps = spirv.unrolled_steps, steps
    yield
    spirv.unrolled_steps = outer
