"""The dialects' enums that are stored as keywords."""

from __future__ import annotations

from functools import cache

from gpuspv.mlir.ir.attributes import Choice, Keywords
from gpuspv.mlir.syntax.scanner import Scanner

_COMBINING = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf"

CASES = {
    kind: tuple(cases.split())
    for kind, cases in {
        "arith.fastmath": "reassoc nnan ninf nsz arcp contract afn",
        "arith.overflow": "nsw nuw",
        "gpu.address_space": "global workgroup private",
        "gpu.all_reduce_op": f"{_COMBINING} min max",
        "gpu.broadcast": "first_active_lane specific_lane",
        "gpu.dim": "x y z",
        "gpu.mma_element_wise": (
            "addf mulf subf maxf minf divf addi muli subi divs divu negatef negates extf"
        ),
        "gpu.shuffle_mode": "xor up down idx",
        "index.cmp_predicate": "eq ne slt sle sgt sge ult ule ugt uge",
        "linalg.elementwise_kind": (
            "exp log abs ceil floor negf reciprocal round sqrt rsqrt square tanh erf add sub mul "
            "div div_unsigned max_signed min_signed max_unsigned min_unsigned powf select"
        ),
        "linalg.iterator_type": "parallel reduction",
        "linalg.type_fn": "cast_signed cast_unsigned",
        "vector.iterator_type": "parallel reduction",
        "vector.kind": _COMBINING,
        "vector.punctuation": "no_punctuation newline comma open close",
    }.items()
}

_FLAG_GROUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "arith.fastmath": {"none": (), "fast": CASES["arith.fastmath"]},
    "arith.overflow": {"none": ()},
}


@cache
def keywords(kind: str, *words: str) -> Keywords:
    return Keywords(Choice(kind, words))


def parse_keywords(scanner: Scanner, kind: str) -> Keywords:
    """Take one case, or flags with commas between them."""
    cases, groups = CASES[kind], _FLAG_GROUPS.get(kind)
    if groups is None:
        return keywords(kind, scanner.one_of(cases))
    written = scanner.separated(lambda: scanner.one_of((*cases, *groups)))
    flags = {flag for word in written for flag in groups.get(word, (word,))}
    return keywords(kind, *(case for case in cases if case in flags))
