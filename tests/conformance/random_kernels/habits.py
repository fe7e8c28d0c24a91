"""How often a random kernel does each thing."""

from typing import NamedTuple


class Habits(NamedTuple):
    flow: tuple[float, ...] = (0.3, 0.13, 0.1)
    """The share of statements that are control flow, by depth. Its length bounds the depth."""
    uniform_flow: float = 0.3
    """The share of control flow that all threads take alike, where they all reach it."""
    counted_loops: int = 2
    """The weight of `scf.for` among the kinds of control flow, of which most others have 1."""
    outer_barriers: float = 0.05
    inner_barriers: float = 0.4
    collectives: float = 0
    accesses: float = 0
    """The share of statements that load or store, on top of the usual mix."""
    constants: float = 0.12
    fixed_trips: float = 0.2
    """The share of counted loops whose bounds are constants."""
    other_types: int = 3
    """How many scalar types it uses beside i32."""


def intricate_habits(rng):
    """Return habits that strain drivers which run a workgroup as loops over its threads.

    Those guess which values all threads share, and constants chosen by branches mislead them.
    """
    barriers = rng.choice([0, 0, 0.1, 0.4])
    return Habits(
        flow=rng.choice([(0.6, 0.5, 0.3), (0.5, 0.7), (0.4, 0.5, 0.4, 0.3)]),
        uniform_flow=rng.choice([0.3, 0.6, 0.9]),
        counted_loops=rng.choice([2, 2, 15]),
        outer_barriers=rng.choice([barriers, barriers, 0.3]),
        inner_barriers=barriers,
        collectives=rng.choice([0, 0, 0.2]),
        accesses=rng.choice([0, 0.7]),
        constants=rng.choice([0.12, 0.5]),
        fixed_trips=rng.choice([0.2, 0.6]),
        other_types=rng.choice([0, 1]),
    )
