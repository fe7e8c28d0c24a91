"""What each kind of output tells SCons about itself."""

from __future__ import annotations

from typing import Any

Environment = Any
Node = Any
Directory = Any
Inputs = dict[str, str]
"""What an output is made from: a digest or value under a label that `--debug=explain` shows."""


class Recipe:
    """How one output is made."""

    message: str | None = "GPUSPVGENCOMSTR"
    """The variable with the line to print."""

    def needs(self) -> list[Node]:
        """Return the nodes to finish first. It is asked again whenever those have finished."""
        return []

    def inputs(self) -> Inputs:
        raise NotImplementedError

    def files_read(self) -> list[str]:
        """Return the user's files that `inputs` reads, although they are not among `needs`."""
        return []

    def has_unlisted_inputs(self) -> bool:
        """Return whether an edit may make it read a file that it has never named."""
        return False

    def prepare(self) -> None:
        """Look at other nodes before `make`, which runs beside other steps and must not."""

    def make(self) -> bytes:
        raise NotImplementedError

    def recognise(self, name: str, contents: bytes) -> bool:
        """Return whether a file that no record lists is an earlier version of this output."""
        from gpuspv.build.recognition import is_c_file

        return is_c_file(name, contents)

    def is_wanted(self) -> bool:
        """Return False for a name that turns out not to be an output."""
        return True

    def dry_run(self) -> None:
        """Do what a dry run needs in place of `make`."""

    def reason_if_missing(self) -> str:
        return "it doesn't exist"

    def stands_for_inputs(self) -> bool:
        """Return whether dependents must see a change of inputs even if the bytes stay."""
        return False


def differences(old: Inputs, new: Inputs) -> list[str]:
    """Say how an output's inputs have changed."""
    gone = [f"{label} is gone" for label in old if label not in new]
    added = [f"{label} is new" for label in new if label not in old]
    changed = [f"{label} changed" for label in new if label in old and old[label] != new[label]]
    return [*gone, *added, *changed] or ["the order of its inputs changed"]
