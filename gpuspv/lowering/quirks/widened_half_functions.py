"""Computes `absf`, `ceil` and `floor` of `f16` in `f32`."""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk("opencl", "PoCL 7.1", "Cannot link functions of `f16`")
