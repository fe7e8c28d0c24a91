"""Printing 64-bit integers in pieces, for a target whose printf can be given only words."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from operator import and_

from gpuspv.lowering.numerics.integers import magnitude
from gpuspv.lowering.ops.printf_formats import Conversion, parse
from gpuspv.spirv.values import Value

Part = tuple[str, Value | None]
"""Plain text, or a conversion and its argument."""
Print = Callable[[list[Part]], None]

_BASES_AND_DIGITS = {"o": (8, 10), "x": (16, 7), "X": (16, 7)}
"""How many digits make a piece. A decimal one has nine."""


def print_in_pieces(parts: list[Part], print_words: Print) -> None:
    """Print one message if its numbers fit words, and else a message for each long number.

    A format is a constant, so a message is a branch on how many pieces its number has.
    """
    long = {at: value for at, (_, value) in enumerate(parts) if value and value.type.is_split}
    if not long:
        print_words(parts)
        return
    spirv = next(iter(long.values())).type.builder
    shortened, fits = list(parts), []
    for at, value in long.items():
        conversion, word = _conversion(parts[at]), value.resize(spirv.u32)
        shortened[at] = conversion.spell(is_long=False), word
        fits.append(word.resize(value.type, conversion.is_signed).eq(value))

    def print_apart() -> None:
        cuts = [0, *list(long)[1:], len(parts)]
        for (at, value), start, end in zip(long.items(), cuts, cuts[1:], strict=False):
            texts = parts[start:at], parts[at + 1 : end]
            _print_number(_conversion(parts[at]), value, *texts, print_words)

    spirv.if_else(reduce(and_, fits), partial(print_words, shortened), print_apart)


def _conversion(part: Part) -> Conversion:
    (conversion,) = parse(part[0])
    assert isinstance(conversion, Conversion)
    return conversion


def _print_number(
    conversion: Conversion, value: Value, before: list[Part], after: list[Part], print_words: Print
) -> None:
    spirv = value.type.builder
    base, digits = _BASES_AND_DIGITS.get(conversion.letter, (10, 9))
    letter = "u" if conversion.is_signed else conversion.letter

    def print_from(rest: Value, pieces: list[Part]) -> None:
        def print_first() -> None:
            word = rest.resize(spirv.u32)
            signed = value.slt(0).select(-word, word) if conversion.is_signed else word
            first = _narrower(conversion, digits * len(pieces)).spell(is_long=False)
            print_words([*before, (first, signed), *pieces, *after])

        def take_piece() -> None:
            upper = rest // base**digits
            piece = (rest - upper * base**digits).resize(spirv.u32)
            print_from(upper, [(f"%0{digits}{letter}", piece), *pieces])

        if base ** (digits * (len(pieces) + 1)) >= 2**64:
            print_first()
        else:
            spirv.if_else(rest < base**digits, print_first, take_piece)

    print_from(magnitude(value) if conversion.is_signed else value, [])


def _narrower(conversion: Conversion, digits: int) -> Conversion:
    """Take the digits that follow off a conversion's width and precision."""
    if not digits:
        return conversion
    width, dot, precision = conversion.size.partition(".")
    width, precision = (str(max(int(count or 0) - digits, 1)) for count in (width, precision))
    return conversion._replace(size=f"{width}.{precision}" if dot else width)
