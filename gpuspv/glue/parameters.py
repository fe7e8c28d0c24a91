"""The names of a declaration's parameters, after those in the source."""

from __future__ import annotations

import re
from collections.abc import Sequence

from gpuspv.abi.cnames import Scope, c_name_part

_NUMBERED = re.compile(r"(arg|result)(\d+)(.*)")

# The keywords of C and C++, macros of common headers and compilers, and our own parameters.
_TAKEN_WORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires restrict return short signed
    sizeof static static_assert static_cast struct switch template this thread_local throw true try
    typedef typeid typename typeof typeof_unqual union unsigned using virtual void volatile while
    xor xor_eq
    cdecl complex emit environ errno far hyper i386 imaginary interface linux math_errhandling mips
    near noreturn pascal signals slots small stderr stdin stdout sun unix
    block ctx grid shared_bytes
"""
_TAKEN = frozenset(_TAKEN_WORDS.split())


class ParameterNames:
    """Takes `arg0` to `x` and `arg0_size1` to `x_size1`, for one declaration."""

    def __init__(self, source_names: Sequence[str]) -> None:
        self._stems = [re.sub("_+", "_", c_name_part(name)).strip("_") for name in source_names]
        self._scope = Scope()

    def __call__(self, numbered: str) -> str:
        parts = _NUMBERED.fullmatch(numbered)
        if parts is None or parts[1] != "arg":
            return numbered
        stem = self._stems[int(parts[2])]
        if not stem[:1].isalpha() or _NUMBERED.fullmatch(stem):
            return numbered
        name = stem + parts[3]
        # Any program may have a macro whose name is in capitals.
        is_taken = name in _TAKEN or name.isupper() or name.endswith("_t") or "gpuspv" in name
        return self._scope.claim(name + "_" * is_taken)
