"""Workarounds for the faults of drivers, one in each file.

A file is named for what gpuspv does, and the first line of its docstring says that in full. Its
`QUIRK` names the driver and the fault. The rest of the lowering knows of APIs only.
"""

from __future__ import annotations

from typing import Literal

from gpuspv.spirv.writer import Writer


class Quirk:
    def __init__(self, api: Literal["vulkan", "opencl"], driver: str, fault: str) -> None:
        self.api = api
        """An artefact does not know its driver, so a workaround is in all artefacts of its API."""
        self.driver = driver
        self.fault = fault
        self.is_on = True
        """Only tests switch it off, to show that it is needed."""

    def applies(self, spirv: Writer) -> bool:
        return self.is_on and spirv.is_opencl == (self.api == "opencl")
