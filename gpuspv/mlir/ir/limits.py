"""The sizes past which a file is refused, all far above real use."""

FILE_BYTES = 256 << 20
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
