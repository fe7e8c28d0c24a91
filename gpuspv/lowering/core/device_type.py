"""Whether a Vulkan kernel runs on a CPU, which is settled when its pipeline is made."""

from __future__ import annotations

from gpuspv.abi.params import IS_CPU_SPEC_ID
from gpuspv.spirv.builder import Builder
from gpuspv.spirv.values import Value


def on_cpu(spirv: Builder) -> Value:
    """Return a word that is 1 on a CPU and else 0. The driver drops the code for the other."""
    return spirv.specialization(IS_CPU_SPEC_ID, 0)
