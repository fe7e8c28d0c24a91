"""Workarounds for the faults of drivers, one in each file.

A file is named for what gpuspv does, and the first line of its docstring says that in full. Its
`QUIRK` names the driver and the fault. The rest of the lowering knows of APIs only.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from gpuspv.spirv.writer import Writer


@dataclass(eq=False)
class Quirk:
    api: Literal["vulkan", "opencl"]
    """An artefact does not know its driver, so a workaround is in all artefacts of its API."""
    driver: str
    fault: str
    is_on: bool = True
    """Only tests switch it off, to show that it is needed."""

    def applies(self, spirv: Writer) -> bool:
        return self.is_on and spirv.is_opencl == (self.api == "opencl")
