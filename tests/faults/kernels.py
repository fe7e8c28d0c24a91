"""Short kernels whose interesting line ends in `// here`."""

import re

import pytest

from tests.support.drivers import DriverError
from tests.support.kernels import BARE_VULKAN, OPENCL, Program

BOTH_APIS = (BARE_VULKAN, OPENCL)
VULKAN_FIRST = (BARE_VULKAN, pytest.param(OPENCL, marks=pytest.mark.system))
"""For tests with many cases, since PoCL is slow to build a kernel."""
THREADS = 8


def source(arguments, body, declarations=""):
    return f"""gpu.module @m {{
      {declarations}
      gpu.func @k({arguments})
          kernel attributes {{known_block_size = array<i32: {THREADS}, 1, 1>}} {{
        %t = gpu.thread_id x
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c4 = arith.constant 4 : index
        %one = arith.constant 1 : i32
        {body}
        gpu.return
      }}
    }}"""


def failure(text, target, args, **options):
    """Return what a launch says after its place, which must be the marked line."""
    line = 1 + text[: text.index("// here")].count("\n")
    with pytest.raises(DriverError) as caught:
        Program(text, target, **options).run(args)
    found = re.search(rf"<text>:{line}:\d+: (.*) \(in kernel m::k\)", str(caught.value))
    assert found, caught.value
    return found[1]
