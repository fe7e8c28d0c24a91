"""Builds `trunc` and `roundeven` of `f64` from `floor`."""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk("vulkan", "lavapipe 26", "Gets `Trunc` and `RoundEven` wrong for `f64` on some CPUs")
