"""Seeded mutation of valid text into almost valid text."""

import re

_TOKEN = re.compile(r"\s+|[#%@!^]?[\w.]+|.", re.DOTALL)
_ODD_TOKENS = ["", "-", "0", "9" * 5000, "0x", '"', "//", "\n", "\0", "é", "²", "<", ">", "[", "]"]


def mutate(text, random):
    """Delete, repeat, replace or cut off at one to three tokens."""
    tokens = _TOKEN.findall(text)
    replacements = [*tokens, *_ODD_TOKENS]
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(tokens))
        match random.choices(["delete", "repeat", "replace", "cut"], [3, 2, 6, 1])[0]:
            case "delete":
                tokens[at] = ""
            case "repeat":
                tokens.insert(at, tokens[at])
            case "replace":
                tokens[at] = random.choice(replacements)
            case "cut":
                del tokens[at + 1 :]
    return "".join(tokens)
