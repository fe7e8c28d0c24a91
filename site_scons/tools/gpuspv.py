"""The `gpuspv` tool. It is installed as `SCons/Tool/gpuspv.py`, where SCons finds it by name."""

from gpuspv.scons import exists, generate

__all__ = ["exists", "generate"]
