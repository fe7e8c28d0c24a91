import re

from gpuspv.lowering.quirks import zeroed_variables
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import OPENCL

BODY = """cf.cond_br %stores, ^store(%x : i32), ^end
^store(%y: i32):
memref.store %y, %out[] : memref<i32>
cf.br ^end
^end:"""


@fails_without(zeroed_variables.QUIRK)
def test_the_variables_between_blocks_have_initial_values():
    text = built(kernel("%stores: i1, %x: i32, %out: memref<i32>", BODY), OPENCL)[1]
    assert set(re.findall(r"OpVariable \S+ Function(.*)", text)) == {" %uint_0"}
