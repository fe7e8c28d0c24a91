import pytest

from gpuspv.lowering.quirks import respelt_printf
from tests.lowering.sources import kernel
from tests.quirks.switching import fails_without
from tests.support.kernels import RICH_VULKAN, run_kernel


@pytest.mark.parametrize(("text", "printed"), [("%ulanes", "7lanes"), ("%d%% off", "7% off")])
@fails_without(respelt_printf.QUIRK)
def test_text_after_a_conversion_is_printed(text, printed):
    source = kernel("%n: i32", f'gpu.printf "{text}\\n", %n : i32')
    assert run_kernel(source, RICH_VULKAN, [7]).output == f"{printed}\n"
