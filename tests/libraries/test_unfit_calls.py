"""One walk finds all the variants that a target cannot have, wherever they are called."""

import pytest

import gpuspv
from gpuspv import lowering
from tests.lowering.sources import kernel
from tests.support.spirv import validate

COUNT = 12
WIDE = (
    "%w = arith.extf %x : f32 to f64 %v = arith.mulf %w, %w : f64 %y = arith.truncf %v : f64 to f32"
)
PLAIN = "%y = arith.mulf %x, %x : f32"
# Where the op that needs Float64 stands in a variant.
INSIDES = [
    "OP return %y : f32",
    """%n = arith.fptoui %x : f32 to i32
    %r = scf.for %i = %n to %n step %n iter_args(%a = %x) -> f32 : i32 {
      gpu.barrier OP scf.yield %y : f32
    }
    return %r : f32""",
    """%c = arith.cmpf olt, %x, %x : f32
    cf.cond_br %c, ^first, ^second
    ^first: %s = gpu.all_reduce add %x {} : (f32) -> f32 OP return %y : f32
    ^second: return %x : f32""",
]
# Where the call stands in the kernel.
PLACES = [
    "%xNEXT = CALL",
    "%xNEXT = scf.if %flag -> f32 { %t = CALL scf.yield %t : f32 } else { scf.yield %x0 : f32 }",
    """%xNEXT = scf.for %i = %id to %n step %n iter_args(%a = %x0) -> f32 {
      %t = CALL gpu.barrier scf.yield %t : f32
    }""",
    """%xNEXT = scf.execute_region -> f32 {
      cf.br ^again
      ^again: %t = CALL cf.cond_br %flag, ^again, ^done
      ^done: scf.yield %t : f32
    }""",
]


def source(takes_memory):
    """Every fourth variant fits any target."""
    memory = ", %m: memref<f32>" * takes_memory
    types = f"(f32{', memref<f32>' * takes_memory}) -> f32"
    functions, body = [], ["%id = gpu.thread_id x"]
    for n in range(COUNT):
        head, inside = f"(%x: f32{memory}) -> f32", INSIDES[n % len(INSIDES)]
        own = inside.replace("OP", WIDE if n % 4 else PLAIN)
        functions.append(f"func.func @f{n}{head} {{ {PLAIN} return %y : f32 }}")
        functions.append(
            f"func.func @v{n}{head} attributes {{gpuspv.variant_of = @f{n}}} {{{own}}}"
        )
        call = f"func.call @f{n}(%x{n}{', %out' * takes_memory}) : {types}"
        body.append(PLACES[n // 3].replace("CALL", call).replace("NEXT", str(n + 1)))
    body.append(f"memref.store %x{COUNT}, %out[] : memref<f32>")
    arguments = "%x0: f32, %flag: i1, %n: index, %out: memref<f32>"
    return kernel(arguments, "\n".join(body), "workgroup_size = [8, 1, 1]", "\n".join(functions))


@pytest.mark.parametrize("takes_memory", [False, True])
@pytest.mark.parametrize("target", ["vulkan1.0", "opencl1.2"])
def test_the_kernel_is_lowered_only_a_few_times(target, takes_memory, monkeypatch):
    walks, lower = [], lowering.lower
    monkeypatch.setattr(lowering, "lower", lambda *given: walks.append(given) or lower(*given))
    [artefact] = gpuspv.compile(source(takes_memory), [target])
    validate(artefact)
    assert artefact.record["bodies"] == {
        f"f{n}": f"{'f' if n % 4 else 'v'}{n}" for n in range(COUNT)
    }
    assert len(walks) <= 5
