from gpuspv.abi.params import IS_CPU_SPEC_ID
from gpuspv.lowering.quirks import hidden_fma_test
from tests.lowering.sources import built, kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import BARE_VULKAN


@fails_without(hidden_fma_test.QUIRK)
def test_the_test_depends_on_the_kind_of_device():
    body = "%y = math.fma %x, %x, %x : f32\nmemref.store %y, %out[] : memref<f32>"
    _, text = built(kernel("%x: f32, %out: memref<f32>", body), BARE_VULKAN)
    assert f"SpecId {IS_CPU_SPEC_ID}" in text
