"""Leaves out the members of a group of targets that cannot have a module."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpuspv.lowering import UnfitTargetError
from gpuspv.pipeline.target_passes import Chosen
from gpuspv.targets import Target, TargetEnv, env_to_try_first, members_of

Lower = Callable[[Sequence[TargetEnv]], list[Chosen]]


def lower_members(targets: Sequence[Target], lower: Lower) -> list[Chosen | None]:
    """None stands for a member that is left out.

    That does not depend on which other members are among `targets`: a build may ask for any few.
    """
    results = _lower(targets, lower)
    unfit = [target for target in targets if target.group and _is_unfit(results[target])]
    remains = {group: _one_remains(group, results, lower) for group in {t.group for t in unfit}}
    return [None if t in unfit and remains[t.group] else results[t] for t in targets]


def _lower(targets: Sequence[Target], lower: Lower) -> dict[Target, Chosen]:
    results = dict(zip(targets, lower([*map(env_to_try_first, targets)]), strict=True))
    if again := [t for t in targets if env_to_try_first(t) != t.env and _is_unfit(results[t])]:
        results.update(zip(again, lower([target.env for target in again]), strict=True))
    return results


def _one_remains(group: str, known: dict[Target, Chosen], lower: Lower) -> bool:
    members = sorted(members_of(group), key=lambda member: member not in known)
    results = (known.get(member) or _lower([member], lower)[member] for member in members)
    return not all(map(_is_unfit, results))


def _is_unfit(chosen: Chosen) -> bool:
    return isinstance(chosen.outcome, UnfitTargetError)
