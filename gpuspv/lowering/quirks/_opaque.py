"""Values that gpuspv knows, and an OpenCL compiler does not until the launch."""

from __future__ import annotations

from collections.abc import Sequence

from gpuspv.spirv.builder import Builder
from gpuspv.spirv.values import Value

_BEYOND_ANY_THREAD = 1 << 30
_BEYOND_ANY_GRID = 1 << 62


class OpaqueValues(Builder):
    _tested: tuple[Value, ...] = ()
    """The built-in variables that these values read."""

    def always(self) -> Value:
        """Return a true condition on the thread id."""
        return self._x_of("LocalInvocationId") < _BEYOND_ANY_THREAD

    def never(self) -> Value:
        """Return a false condition that all threads share. None implies another."""
        return self._x_of("NumWorkgroups").eq(_BEYOND_ANY_GRID + self._label)

    def zero(self) -> Value:
        """Return a zero of 64 bits."""
        return self._x_of("NumWorkgroups") // _BEYOND_ANY_GRID

    def _x_of(self, builtin: str) -> Value:
        variable = self.builtin(builtin, self.vector(self.integer(64), 3))
        if variable not in self._tested:
            self._tested += (variable,)
        return self.load(variable).lane(0)

    def entry_point(self, function: int, name: str, variables: Sequence[Value]) -> None:
        super().entry_point(function, name, list(dict.fromkeys([*variables, *self._tested])))
