"""Leaves out the members of a group of targets that cannot have a module."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gpuspv.lowering import Lowered, UnfitTargetError
from gpuspv.pipeline.target_passes import Chosen
from gpuspv.targets import Target, TargetEnv, env_to_try_first, members_of
from gpuspv.targets.groups import STAND_INS

Lower = Callable[[Sequence[TargetEnv]], list[Chosen]]


def lower_members(targets: Sequence[Target], lower: Lower) -> list[Chosen | None]:
    """None stands for a member that is left out.

    That does not depend on which other members are among `targets`: a build may ask for any few.
    """
    results = _lower([target for target in targets if not _is_stand_in(target)], lower)
    if wanted := [t for t in targets if _is_stand_in(t) and _is_wanted(t, results, lower)]:
        results |= _lower(wanted, lower)
    unfit = [target for target in results if target.group and _is_unfit(results[target])]
    remains = {group: _one_remains(group, results, lower) for group in {t.group for t in unfit}}
    return [None if t in unfit and remains[t.group] else results.get(t) for t in targets]


def _lower(targets: Sequence[Target], lower: Lower) -> dict[Target, Chosen]:
    results = dict(zip(targets, lower([*map(env_to_try_first, targets)]), strict=True))
    if again := [t for t in targets if env_to_try_first(t) != t.env and _is_unfit(results[t])]:
        results.update(zip(again, lower([target.env for target in again]), strict=True))
    return results


def _result(member: Target, known: dict[Target, Chosen], lower: Lower) -> Chosen:
    return known.get(member) or _lower([member], lower)[member]


def _is_stand_in(target: Target) -> bool:
    return bool(target.group) and target.name in STAND_INS


def _is_wanted(stand_in: Target, known: dict[Target, Chosen], lower: Lower) -> bool:
    members = {member.name: member for member in members_of(stand_in.group)}
    richer, plainer = (members[name] for name in STAND_INS[stand_in.name])
    if not _is_unfit(_result(plainer, known, lower)):
        return False
    rich = _result(richer, known, lower).outcome
    return isinstance(rich, Lowered) and not stand_in.env.capabilities.issuperset(rich.capabilities)


def _one_remains(group: str, known: dict[Target, Chosen], lower: Lower) -> bool:
    members = sorted(members_of(group), key=lambda member: member not in known)
    return not all(_is_unfit(_result(member, known, lower)) for member in members)


def _is_unfit(chosen: Chosen) -> bool:
    return isinstance(chosen.outcome, UnfitTargetError)
