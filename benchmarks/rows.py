"""One line of the benchmarks' report."""

from typing import NamedTuple

HEADING = f"{'Work':<58}{'gpuspv':>12}{'Peer':>12}{'Ratio':>9}{'Goal':>8}"


class Row(NamedTuple):
    """Two figures of which the lower is better, and the least ratio that meets the goal."""

    work: str
    ours: float
    peer: float
    goal: float
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    def __str__(self) -> str:
        ours, peer = (f"{figure:.4g} {self.unit}" for figure in (self.ours, self.peer))
        verdict = "met" if self.ratio >= self.goal else "MISSED"
        return (
            f"{self.work:<58}{ours:>12}{peer:>12}{self.ratio:>8.2f}x{self.goal:>7.2f}x  {verdict}"
        )
