import re

from gpuspv.lowering.quirks import opaque_switches
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL

BODY = """%one = index.constant 1
%way = index.and %n, %one
scf.index_switch %way
case 0 { memref.store %n, %out[] : memref<index>  scf.yield }
case 1 { memref.store %one, %out[] : memref<index>  scf.yield }
default { scf.yield }"""


@fails_without(opaque_switches.QUIRK)
def test_the_selector_may_seem_to_be_outside_the_cases():
    text = built(kernel("%n: index, %out: memref<index>", BODY), OPENCL)[1]
    selector = re.search(r"OpSwitch (%\w+)", text)[1]
    assert f"{selector} = OpSelect" in text
    assert "LocalInvocationId" in text
