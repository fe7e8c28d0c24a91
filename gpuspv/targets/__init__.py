"""Targets: presets and `#spirv.target_env` attributes, both as one `TargetEnv`."""

from gpuspv.targets.attribute import parse_env
from gpuspv.targets.capabilities import Api
from gpuspv.targets.env import CooperativeMatrix, TargetEnv
from gpuspv.targets.groups import GROUPS
from gpuspv.targets.presets import PRESETS, lowest_preset, richest_env
from gpuspv.targets.target import (
    Target,
    env_to_try_first,
    members_of,
    name_envs,
    parse_target,
    parse_targets,
)

__all__ = [
    "GROUPS",
    "PRESETS",
    "Api",
    "CooperativeMatrix",
    "Target",
    "TargetEnv",
    "env_to_try_first",
    "lowest_preset",
    "members_of",
    "name_envs",
    "parse_env",
    "parse_target",
    "parse_targets",
    "richest_env",
]
