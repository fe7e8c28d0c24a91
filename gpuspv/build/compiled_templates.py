"""Keeps the glue's templates in the user's cache, as Jinja has compiled them.

Compiling them takes longer than rendering a small library.
"""

from __future__ import annotations

import sys

from jinja2.bccache import Bucket, BytecodeCache

from gpuspv.build import cache, fingerprints


class CompiledTemplates(BytecodeCache):
    def load_bytecode(self, bucket: Bucket) -> None:
        if data := cache.recall(_name_of(bucket)):
            bucket.bytecode_from_string(data)

    def dump_bytecode(self, bucket: Bucket) -> None:
        cache.remember(_name_of(bucket), bucket.bytecode_to_string())


def _name_of(bucket: Bucket) -> str:
    """A bucket's key covers the template's path, and its checksum the text."""
    inputs = [bucket.key, bucket.checksum, sys.version, fingerprints.of_renderer()]
    return f"template-{fingerprints.of_data(inputs)}"
