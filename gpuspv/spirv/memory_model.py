"""Modules under the Vulkan memory model, which cooperative matrices cannot do without."""

from __future__ import annotations

from gpuspv.spirv.builder import Builder
from gpuspv.spirv.grammar import ENUMS
from gpuspv.spirv.values import Value

NON_PRIVATE = ENUMS["MemoryAccess"]["NonPrivatePointer"]
"""The memory operand of an access that barriers are to order."""

SHARED_STORAGE = ("StorageBuffer", "Workgroup")


class VulkanModelBuilder(Builder):
    """Says on each instruction what the GLSL model takes for granted, or reads from `Coherent`."""

    shader_memory_model = "Vulkan"

    def load(self, pointer: Value) -> Value:
        if pointer.type.storage not in SHARED_STORAGE:
            return super().load(pointer)
        return self.emit("Load", pointer.type.element, pointer.id, NON_PRIVATE)

    def store(self, pointer: Value, value: Value) -> None:
        access = [NON_PRIVATE] if pointer.type.storage in SHARED_STORAGE else []
        self.statement("Store", pointer.id, value.id, *access)

    def scope(self, name: str) -> int:
        # The GLSL model's Device means no more than this, and here it is an optional feature.
        return super().scope("QueueFamily" if name == "Device" else name)

    def semantics(self, *names: str) -> int:
        if "AcquireRelease" in names:
            names += ("MakeAvailable", "MakeVisible")
        return super().semantics(*names)

    def make_coherent(self, variable: Value) -> None:
        """Do nothing: the barriers make writes visible, and this model bans the decoration."""
