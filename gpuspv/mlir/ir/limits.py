"""The sizes past which a file is refused, all far above real use."""

from gpuspv.diagnostics import Source

TEXT_BYTES = 256 << 20
"""Of a file, apart from its long hexadecimal constants."""
NESTING = 256
"""Of regions, types, attributes and affine expressions together."""
RANK = 64
VECTOR_LENGTH = 1 << 16
"""Elements of one vector, over all its dimensions."""
CONSTANT_BYTES = 1 << 30
"""Of one dense constant, with a splat written out."""
ALIAS_BYTES = 1 << 20
"""Of an alias that is built from other aliases, with those written out."""
RESULTS = VECTOR_LENGTH
AFFINE_TERMS = 256


def check_text_size(name: str, size: int) -> None:
    if size > TEXT_BYTES:
        message = f"this file's text is larger than the limit of {TEXT_BYTES >> 20} MiB"
        advice = 'split it, or write its constants as dense<"0x...">, which do not count'
        raise Source(name, "").error(0, message, advice)
