"""Template filters that turn any text or bytes into harmless C tokens."""

import re
from array import array

_LONGEST_LITERAL = 4095  # bytes; what C11 promises, and -Wpedantic enforces
_BYTES_PER_PIECE = 1000  # at four characters each, within C11's shortest limit on a line
_BYTES_PER_LINE = 32
_LONGEST_COMMENT = 200
_ROWS_AT_ONCE = 64  # few enough to stay in the CPU's cache
_BETWEEN_ROWS = '",\n    "'
_HIGH_DIGIT = bytes(b"0123456789abcdef"[byte >> 4] for byte in range(256))
_LOW_DIGIT = b"0123456789abcdef" * 16

# Octal escapes end after three digits, unlike hex ones. `?` could start a trigraph.
_ESCAPES = [
    chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
    for byte in range(256)
]
_UNSAFE_IN_COMMENT = re.compile(r"[^ -\[\]-~]|(?<=\*)/|(?<=/)\*|(?<=\?)\?")


def c_string(text: str | bytes) -> str:
    """Return a string literal, in several pieces if it is long."""
    pieces = _split(_utf8(text), _BYTES_PER_PIECE) or [b""]
    return "\n    ".join(f'"{"".join(_ESCAPES[byte] for byte in piece)}"' for piece in pieces)


def c_chars(text: str | bytes) -> str:
    """Return the initialiser of a `char` array, which has no limit on its length."""
    data = _utf8(text)
    if len(data) <= _LONGEST_LITERAL:
        return c_string(data)
    lines = (
        ", ".join(f"'\\{byte:o}'" for byte in line)
        for line in _split(data + b"\0", _BYTES_PER_LINE)
    )
    return "{\n    " + ",\n    ".join(lines) + "}"


def c_comment(text: str) -> str:
    """Return text that can stand anywhere in a comment, on one line."""
    shown = text if len(text) <= _LONGEST_COMMENT else f"{text[:_LONGEST_COMMENT]}..."
    return _UNSAFE_IN_COMMENT.sub("_", shown)


def c_words(data: bytes) -> str:
    """Return the initialiser of a `uint32_t` array; the bytes are little-endian, zero-padded."""
    words = array("I", data + bytes(-len(data) % 4))
    words.byteswap()
    lines = (line.hex(" ", 4) for line in _split(words.tobytes(), _BYTES_PER_LINE))
    return "{\n    0x" + ",\n\t".join(lines).replace(" ", ", 0x").replace("\t", "    0x") + "}"


def c_rows(data: bytes, row_bytes: int) -> str:
    """Return the initialiser of `unsigned char[][row_bytes]`, as a string literal per row."""
    pieces = ['{\n    "']
    for batch in _split(data, row_bytes * _ROWS_AT_ONCE):
        escapes = bytearray(b"\\x00") * len(batch)
        escapes[2::4], escapes[3::4] = batch.translate(_HIGH_DIGIT), batch.translate(_LOW_DIGIT)
        text = _BETWEEN_ROWS.encode().join(_split(bytes(escapes), 4 * row_bytes)).decode()
        # Half of SPIR-V's bytes are zero, and hardly any of a model's.
        is_sparse = batch.count(0) > len(batch) // 8
        pieces += (text.replace("\\x00", "\\0") if is_sparse else text, _BETWEEN_ROWS)
    return "".join([*pieces[: -1 if data else None], '"}'])


def _utf8(text: str | bytes) -> bytes:
    return text.encode(errors="surrogateescape") if isinstance(text, str) else text


def _split(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]
