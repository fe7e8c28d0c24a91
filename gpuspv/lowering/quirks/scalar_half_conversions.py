"""Converts a vector to or from `f16` lane by lane."""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk("opencl", "PoCL 7.1", "Cannot link conversions of `f16` vectors")
