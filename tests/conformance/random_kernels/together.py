"""Random statements that threads run together, with results that each thread can predict alone."""

from tests.conformance.random_kernels import straight
from tests.conformance.random_kernels.block import THREADS, Kind, Memory
from tests.conformance.scalars import I32, INDEX

_WORKGROUP = "#gpu.address_space<workgroup>"


def workgroup_memory(block, t, size=THREADS):
    memory = Memory(f"%{next(block.names)}", t, size, f"memref<{size}x{t.name}, {_WORKGROUP}>")
    block.lines.append(straight.global_memory(block, memory, "", "uninitialized"))
    return memory


def own_cells(block):
    """Give each thread a part of some workgroup memory to itself."""
    size = 4
    whole = workgroup_memory(block, I32, size * THREADS)
    type_ = f"memref<{size}xi32, strided<[1], offset: ?>, {_WORKGROUP}>"
    memory = Memory(f"%{next(block.names)}", I32, size, type_, writable=True)
    start = block.cast(block.arith("muli", block.cast(block.thread, I32), size), INDEX)
    line = f"{memory} = memref.subview {whole}[{start}] [{size}] [1] : {whole.type} to {type_}"
    block.add([line], lambda state: state.update({memory.name: [None] * size}))
    straight.initialise(block, memory)


def barrier(block):
    """Add a barrier. Drivers on CPUs cut the kernel up at each, even if it orders nothing."""
    if block.rng.random() < 0.6:
        block.lines.append("gpu.barrier")
    else:
        _pass_round(block)


def _pass_round(block):
    """Have each thread publish its number plus a shared value, and read another thread's."""
    memory, shared = workgroup_memory(block, I32), block.shared_value()
    mine = block.arith("addi", block.cast(block.thread, I32), shared)
    block.lines += [f"memref.store {mine}, {memory}[{block.thread}] : {memory.type}", "gpu.barrier"]
    block.used.add(mine)
    text = f"memref.load {memory}[{{0}}] : {memory.type}"
    other = block.below(THREADS, INDEX)
    block.op(Kind(I32), text, lambda at, base: [I32.wrap(at[0] + base[0])], other, shared)
    block.lines.append("gpu.barrier")


def collective(block):
    """Combine a value that is the same in every thread, so it matters not which take part."""
    texts = ["gpu.all_reduce minui {0} {{}} : (i32) -> i32"]
    if block.has_subgroups:
        texts += [
            "gpu.subgroup_reduce minui {0} : (i32) -> i32",
            "gpu.subgroup_broadcast {0}, first_active_lane : i32",
        ]
    block.op(Kind(I32), block.rng.choice(texts), lambda lanes: lanes, block.shared_value())
