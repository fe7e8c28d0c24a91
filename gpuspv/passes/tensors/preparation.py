"""The rewrites of fused kernels that suit every target, and so can change the host code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gpuspv.passes.tensors.graph import Graph, Handover, Work
from gpuspv.passes.tensors.layouts import Layouts
from gpuspv.passes.tensors.schedules.interface import is_schedulable
from gpuspv.passes.tensors.splitting import split_reductions


def prepared_steps(graph: Graph) -> Iterator[Work | Handover]:
    layouts = Layouts()
    for step in graph.steps:
        assert isinstance(step, Work | Handover)
        if isinstance(step, Handover) or graph.on_device or step.is_scalar:
            yield step
        elif step.kernel.loops and is_schedulable(step.kernel):
            for work in split_reductions(graph, step):
                yield replace(work, kernel=layouts.arranged(work.kernel))
        else:
            yield step
