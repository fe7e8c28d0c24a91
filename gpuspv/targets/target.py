"""Named targets: `[NAME=]PRESET[+Capability]...` and `[NAME=]#spirv.target_env<...>`."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from gpuspv.diagnostics import CompileError, Diagnostic, Source
from gpuspv.targets.attribute import read_env
from gpuspv.targets.capabilities import (
    API_NAMES,
    CANONICAL,
    exists_in,
    extensions_for,
    known_extensions,
    lowest_version,
)
from gpuspv.targets.env import TargetEnv
from gpuspv.targets.groups import GROUPS, TRIED_FIRST
from gpuspv.targets.presets import PRESETS, lowest_preset
from gpuspv.targets.scanner import TargetScanner

_NAME_PREFIX = re.compile(r"([^=#]*)=")
_SAFE_NAME = re.compile(r"\w[\w.+-]{0,63}", re.ASCII)


class Target(NamedTuple):
    name: str  # as the manifest shows it
    env: TargetEnv
    normal_name: str | None = None  # of a preset with capabilities, however they were spelt
    group: str = ""  # whose other members may stand in for it, where it lacks a capability

    @property
    def variant(self) -> str:
        """The name in file names and in C, which respelling a target leaves alone."""
        return self.normal_name or self.name


def parse_target(text: str) -> Target:
    prefix = _NAME_PREFIX.match(text)
    scanner = TargetScanner(Source("<target>", text), prefix.end() if prefix else 0, aliases={})
    if prefix and not _SAFE_NAME.fullmatch(prefix[1].strip()):
        note = "use up to 64 letters, digits and '_.+-', and start with a letter, a digit or '_'"
        raise scanner.error(f"{prefix[1]!r} cannot be a target's name", note, offset=0)
    if scanner.token.startswith("#"):
        env = read_env(scanner)
        target = Target(_name_of(env), env)
    else:
        target = _read_preset(scanner)
    if scanner.token:
        raise scanner.unexpected("the end of the target", "give each target separately")
    return Target(prefix[1].strip(), target.env) if prefix else target


@cache
def members_of(group: str) -> list[Target]:
    return [parse_target(text)._replace(group=group) for text in GROUPS[group]]


def env_to_try_first(target: Target) -> TargetEnv:
    is_modest = target.group and target.name in TRIED_FIRST
    return PRESETS[TRIED_FIRST[target.name]] if is_modest else target.env


def parse_targets(texts: Iterable[str]) -> list[Target]:
    """Parse targets in order of preference. An exact repeat counts once."""
    targets: dict[str, Target] = {}
    errors: list[Diagnostic] = []
    for text in texts:
        try:
            for target in (
                members_of(text.strip()) if text.strip() in GROUPS else [parse_target(text)]
            ):
                _add(target, targets, text)
        except CompileError as error:
            errors += error.diagnostics
    if errors:
        raise CompileError(*errors)
    uses = Counter(target.variant.lower() for target in targets.values())
    return [
        target if uses[target.variant.lower()] == 1 else target._replace(normal_name=None)
        for target in targets.values()
    ]


def _add(target: Target, targets: dict[str, Target], text: str) -> None:
    key = target.name.lower()  # Names become file names, and some file systems ignore case.
    first = targets.setdefault(key, target)
    if first._replace(group=target.group) != target:
        message = f"the target name '{target.name}' is already taken by '{first.name}'"
        note = "give each target a NAME= that differs in more than case"
        raise Source("<target>", text).error(0, message, note)
    if not target.group:  # One that is also named by itself is never left out.
        targets[key] = target


def name_envs(envs: Iterable[TargetEnv]) -> list[Target]:
    """Name the envs of a source. Only a repeat's name depends on the rest of the list."""
    uses: Counter[str] = Counter()
    targets = []
    for env in envs:
        name = _name_of(env)
        uses[name] += 1
        targets.append(Target(name if uses[name] == 1 else f"{name}-{uses[name]}", env))
    return targets


def _name_of(env: TargetEnv) -> str:
    env = env._replace(device_type=None)
    for name, preset in PRESETS.items():
        if env == preset:
            return name
    major, minor = env.version
    return f"{env.api}-spv{major}.{minor}-{zlib.crc32(str(env).encode()):08x}"


def _read_preset(scanner: TargetScanner) -> Target:
    if scanner.token == "native":
        # The front ends replace it when it stands alone.
        raise scanner.error("'native' takes no '+'", "it has all that the device has")
    if scanner.token in GROUPS:
        message = f"'{scanner.token}' is several targets, so it takes no NAME= and no '+'"
        raise scanner.error(message, "put a target of your own before it")
    name = scanner.choice("preset", [*PRESETS, "native", *GROUPS])
    words = []
    while scanner.accept("+"):
        if scanner.token.startswith("SPV_"):
            words.append(scanner.choice("extension", known_extensions()))
        else:
            words.append(_read_capability(scanner, name))
    if not words:
        return Target(name, PRESETS[name])
    env = _extended(PRESETS[name], words)
    needed = {CANONICAL.get(word, word) for word in words}
    for word in sorted(needed):
        if _extended(PRESETS[name], needed - {word}) == env:
            needed.remove(word)
    return Target("+".join([name, *words]), env, "+".join([name, *sorted(needed)]))


def _extended(preset: TargetEnv, words: Iterable[str]) -> TargetEnv:
    capabilities, extensions = set(preset.capabilities), set(preset.extensions)
    for word in words:
        if word.startswith("SPV_"):
            extensions.add(word)
        else:
            capabilities.add(word)
            extensions |= extensions_for(word, preset.version)
    return TargetEnv.create(preset.api, preset.version, capabilities, extensions)


def _read_capability(scanner: TargetScanner, preset_name: str) -> str:
    preset = PRESETS[preset_name]
    start = scanner.offset
    name = scanner.choice("capability", CANONICAL)
    if not exists_in(preset.api, name):
        message = f"{API_NAMES[preset.api]} does not have the capability {name}"
        raise scanner.error(message, f"remove '+{name}'", offset=start)
    needed = lowest_version(name)
    if needed > preset.version:
        message = (
            f"{name} needs SPIR-V {needed[0]}.{needed[1]}, "
            f"but {preset_name} has only {preset.version[0]}.{preset.version[1]}"
        )
        newer = lowest_preset(preset.api, needed)
        note = f"use {newer}+{name}" if newer else f"remove '+{name}'"
        raise scanner.error(message, note, offset=start)
    return name
