"""Chooses a product's register tile, by estimating the time of each that fits the device."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product as combinations
from typing import NamedTuple

from gpuspv.mlir.ir import types
from gpuspv.passes.tensors.expressions import Expr, walk
from gpuspv.passes.tensors.indices import Axis
from gpuspv.passes.tensors.products import Dimension, Product
from gpuspv.passes.tensors.scalars import Choice, Load, Selection
from gpuspv.passes.tensors.schedules.device import Device, DeviceKind
from gpuspv.passes.tensors.schedules.interface import THREADS
from gpuspv.passes.tensors.schedules.speculation import speculated
from gpuspv.passes.tensors.schedules.tiles import Tile
from gpuspv.passes.tensors.schedules.vectors import LANES


class _Costs(NamedTuple):
    """In cycles of one thread, for one step of a reduction."""

    left: float
    right: float
    multiply_add: float
    loop: float
    groups: int
    """How many workgroups the device may run at once."""


# Measured on lavapipe, where a load is a gather unless all lanes have one address.
_CPU_LANES = _Costs(left=4, right=10, multiply_add=0.6, loop=25, groups=8)
# Measured on PoCL. These are for each column, and not for each vector.
_CPU_VECTORS = _Costs(left=0.5, right=0.1, multiply_add=0.125, loop=1, groups=8)
_SCATTERED_LOAD = 1
# A GPU does about four multiply-adds in the time of one load from its cache.
_GPU = _Costs(left=2, right=4, multiply_add=1, loop=2, groups=64)


def best_tile(product: Product, device: Device) -> tuple[Product, Tile]:
    """Return a tile, and the product with the dimension along which its columns lie as `n`."""
    choices = _CHOICES.get(device.kind, _on_gpu)(product, device)
    return min(choices, key=lambda choice: _time(*choice))[:2]


_Choices = Iterator[tuple[Product, Tile, _Costs]]


def _on_cpu_lanes(product: Product, device: Device) -> _Choices:
    lanes = min(device.subgroup_size, device.most_threads)
    for each in (product, product.transposed()):
        for rows, columns in combinations((1, 2, 4, 7, 8, 12, 16), (1, 2, 3, 4, 7, 8)):
            steps = max(2, min(4, 128 // (rows * columns)))
            is_rolled = rows * columns > 4
            yield each, Tile(rows, columns, 1, lanes, steps=steps, is_rolled=is_rolled), _CPU_LANES


def _on_cpu_vectors(product: Product, _: Device) -> _Choices:
    vector = LANES if _has_vectors(product) else 1
    for each in (product, product.transposed()):
        costs = _CPU_VECTORS
        if not _is_contiguous(each.contractions[0].right, each.n):
            costs = costs._replace(right=_SCATTERED_LOAD)
        for rows, vectors in combinations(range(1, 7), (1, 2, 3, 4, 8)):
            if rows * vectors * _words(product) <= 20:
                yield each, Tile(rows, vectors * vector, vector=vector, is_rolled=True), costs


def _on_gpu(product: Product, device: Device) -> _Choices:
    most = max(1, _most_results(product, device) // _pressure_of_pads(product))
    for rows, columns, threads_m in combinations((1, 2, 4, 8), (1, 2, 4), (1, 2, 4, 8)):
        if rows * columns <= most:
            yield from _in_workgroup(product, device, Tile(rows, columns, threads_m), _GPU)


def _on_gpu_or_cpu_vectors(product: Product, device: Device) -> _Choices:
    """A GPU's tiles, in short vectors. A GPU takes those apart, and a CPU is slow without them.

    Scattered or padded columns stay with neighbouring threads, and the vectors hold rows.
    """
    most, pressure = _most_results(product, device), _pressure_of_pads(product)
    packs_rows = pressure > 1 or not _is_contiguous(product.contractions[0].right, product.n)
    side = product.m if packs_rows else product.n
    if not _has_vectors(product) or min(most, side.estimate) < LANES:
        yield from _on_gpu(product, device)
        return
    costs = _GPU._replace(right=_GPU.right * pressure)
    for rows, columns, threads_m in combinations((1, 2, 4, 8, 16), (1, 2, 4), (1, 2, 4, 8, 16)):
        fits = rows * columns <= most and columns * pressure <= 4
        if fits and (rows if packs_rows else columns) >= LANES:
            tile = Tile(rows, columns, threads_m, vector=LANES, packs_rows=packs_rows)
            yield from _in_workgroup(product, device, tile, costs)


def _in_workgroup(product: Product, device: Device, tile: Tile, costs: _Costs) -> _Choices:
    """Fill a GPU's workgroup along `n`. Its left loads are cheap if all its threads share them."""
    threads_n, rest = divmod(min(THREADS, device.most_threads), tile.threads_m)
    if rest == 0:
        costs = costs if tile.threads_m == 1 else costs._replace(left=_GPU.right)
        yield product, tile._replace(threads_n=threads_n, steps=2), costs


_CHOICES = {
    DeviceKind.CPU_LANES: _on_cpu_lanes,
    DeviceKind.CPU_VECTORS: _on_cpu_vectors,
    DeviceKind.GPU_OR_CPU_VECTORS: _on_gpu_or_cpu_vectors,
}


def _time(product: Product, tile: Tile, costs: _Costs) -> float:
    loads = tile.rows * costs.left + tile.columns * costs.right
    step = loads + tile.rows * tile.columns * costs.multiply_add + costs.loop / tile.steps
    return max(tile.estimated_groups(product), costs.groups) * step


def _has_vectors(product: Product) -> bool:
    sums = [each.loop.type for each in product.contractions]
    is_float = all(type.name in ("f32", "f64") for type in sums)
    return is_float or all(type in (types.I32, types.I64) for type in sums)


def _words(product: Product) -> int:
    """Return the 32-bit registers that a result takes."""
    return 2 if any(types.byte_size(each.loop.type) > 4 for each in product.contractions) else 1


def _most_results(product: Product, device: Device) -> int:
    return device.registers // _words(product) // len(product.contractions)


def _pressure_of_pads(product: Product) -> int:
    """Return by how much to shrink a tile. Conditions take registers, and branches take more."""
    kinds = {
        type(expr)
        for each in product.contractions
        for expr in walk(speculated([each.left, each.right], product.axes_of(each)))
    }
    return 4 if Choice in kinds else 2 if Selection in kinds else 1


def _is_contiguous(factor: Expr, dimension: Dimension) -> bool:
    """Tell whether the factors of one vector are neighbours in memory."""
    first = Axis(dimension.size.ceildiv(LANES)).index * LANES
    ends = [
        [expr.operands[-1] for expr in walk([copy]) if isinstance(expr, Load)]
        for copy in dimension.copies(factor, [first, first + LANES - 1])
    ]
    return all((last - first).number in (0, LANES - 1) for first, last in zip(*ends, strict=False))
