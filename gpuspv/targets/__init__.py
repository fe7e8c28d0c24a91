"""Targets: presets and `#spirv.target_env` attributes, both as one `TargetEnv`."""

from gpuspv.targets.attribute import parse_env
from gpuspv.targets.capabilities import Api
from gpuspv.targets.env import CooperativeMatrix, TargetEnv
from gpuspv.targets.presets import PRESETS, lowest_preset
from gpuspv.targets.target import Target, name_envs, parse_target, parse_targets

__all__ = [
    "PRESETS",
    "Api",
    "CooperativeMatrix",
    "Target",
    "TargetEnv",
    "lowest_preset",
    "name_envs",
    "parse_env",
    "parse_target",
    "parse_targets",
]
