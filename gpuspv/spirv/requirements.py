"""What a module may use, and what it has used."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

from gpuspv.spirv.grammar import ENUMS, NEEDS, OPCODES


class UnsupportedError(Exception):
    """Something that SPIR-V or the target cannot express. The caller knows where it came from."""

    def __init__(self, message: str, *notes: str) -> None:
        super().__init__(message)
        self.message = message
        self.notes = notes

    def reworded(self, message: str, *notes: str) -> UnsupportedError:
        return type(self)(message, *notes)


class MissingCapabilityError(UnsupportedError):
    """A target with another capability, extension, version or API could express it."""


Question = tuple[Callable[..., Any], tuple[Any, ...]]
Answer = tuple[Question, Any]
Method = TypeVar("Method", bound=Callable[..., Any])


def _remembered(method: Method) -> Method:
    @wraps(method)
    def ask(self: Requirements, *arguments: Any) -> Any:
        question = method, arguments
        if question not in self.answers:
            self.answers[question] = method(self, *arguments)
        return self.answers[question]

    return cast("Method", ask)


class Requirements:
    """Holds a module within a version, capabilities and extensions, and records those it uses.

    Code learns about its target only by asking here, so it suits any target that answers alike.
    """

    def __init__(
        self, version: tuple[int, int], capabilities: frozenset[str], extensions: frozenset[str]
    ) -> None:
        self.version = version
        self.lowest_version = (1, 0)
        """The lowest that has all that the module has used."""
        self.capabilities: set[str] = set()
        self.extensions: set[str] = set()
        self.answers: dict[Question, Any] = {}
        self._allowed_capabilities = capabilities
        self._allowed_extensions = extensions

    def adopt(self, answers: Iterable[Answer]) -> bool:
        """Ask all that another target was asked, and tell whether every answer is the same."""
        try:
            return all(
                method(self, *arguments) == answer for (method, arguments), answer in answers
            )
        except UnsupportedError:
            return False

    @_remembered
    def at_least(self, version: tuple[int, int]) -> bool:
        if self.version >= version:
            self.lowest_version = max(self.lowest_version, version)
        return self.version >= version

    @_remembered
    def lists(self, capability: str) -> bool:
        return capability in self._allowed_capabilities

    @_remembered
    def allows(self, capability: str) -> bool:
        """Tell whether a capability is listed, and so is the version or extension that has it."""
        return self.lists(capability) and self.has("Capability", capability)

    @_remembered
    def has(self, category: str, name: str) -> bool:
        """Tell whether the version, or an allowed extension, has an op or enumerant."""
        _, extensions, since = NEEDS[category].get(name, ((), (), self.version))
        is_core = since is not None and since <= self.version
        return is_core or not self._allowed_extensions.isdisjoint(extensions)

    @_remembered
    def require(self, capability: str) -> None:
        if capability in self.capabilities:
            return
        if capability not in self._allowed_capabilities:
            raise MissingCapabilityError(
                f"needs the capability {capability}",
                f"add +{capability} to the target, or list {capability} in its #spirv.target_env",
            )
        self._require_version("Capability", capability)
        self.capabilities.add(capability)

    @_remembered
    def require_extension(self, extension: str) -> None:
        if extension not in self._allowed_extensions:
            raise MissingCapabilityError(
                f"needs the extension {extension}",
                f"add +{extension} to the target, or list it in its #spirv.target_env",
            )
        self.extensions.add(extension)

    def opcode(self, name: str) -> int:
        """Return an instruction's number, and require what it needs."""
        if name in NEEDS["Op"]:
            self._require_for("Op", name)
        return OPCODES[name]

    def enum(self, category: str, name: str) -> int:
        """Return an enumerant's number, and require what it needs."""
        if name in NEEDS[category]:
            self._require_for(category, name)
        return ENUMS[category][name]

    @_remembered
    def _require_for(self, category: str, name: str) -> None:
        choices = NEEDS[category][name][0]
        if choices and self.capabilities.isdisjoint(choices):
            # Vulkan is not helped by being told to add Kernel.
            useful = [choice for choice in choices if choice != "Kernel"] or choices
            self.require(next(filter(self.allows, choices), useful[0]))
        self._require_version(category, name)

    def _require_version(self, category: str, name: str) -> None:
        _, extensions, since = NEEDS[category].get(name, ((), (), (1, 0)))
        if since is not None and since <= self.version:
            self.lowest_version = max(self.lowest_version, since)
            return
        allowed = [extension for extension in extensions if extension in self._allowed_extensions]
        if allowed:
            self.extensions.add(allowed[0])
        elif since is not None or extensions:
            remedies = [f"SPIR-V {since[0]}.{since[1]}"] if since else []
            remedies += [f"the extension {extension}" for extension in extensions[:1]]
            raise MissingCapabilityError(
                f"needs {name}, which takes {' or '.join(remedies)}",
                "choose a later target, or change its #spirv.target_env",
            )
