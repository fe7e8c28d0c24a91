"""Takes a signed minimum or maximum with a comparison."""

from gpuspv.lowering.quirks import Quirk

QUIRK = Quirk("vulkan", "SwiftShader", "Ignores the signs when it folds `SMin` and `SMax`")
