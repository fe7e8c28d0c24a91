"""What real tools emit: ONNX's operator tests, the advice for higher dialects, and MLIR's own."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import gpuspv
from gpuspv.diagnostics import CompileError
from tests.mlir.reading import mlir_opt
from tests.support.commands import run
from tests.support.tools import mlir_tool
from tests.tensors import named_ops, operators
from tests.tensors.harness import assert_close, call_all, call_in_batches
from tests.tensors.references import windows

pytestmark = pytest.mark.system

OPERATORS = """
    argmax_default_axis_random averagepool_2d_pads_count_include_pad hardswish
    concat_3d_axis_negative_2 constantofshape_float_ones conv_with_strides_padding det_nd
    einsum_batch_matmul expand_dim_changed gather_elements_1 gemm_all_attributes
    layer_normalization_3d_axis1_epsilon matmulinteger maxpool_2d_dilations mod_mixed_sign_int64
    reduce_log_sum_exp_keepdims_random reshape_negative_dim resize_upsample_scales_linear
    gather_negative_indices softmax_axis_1 tril_neg where_example
"""


def test_a_sample_of_onnx_s_operator_tests_is_right(tmp_path):
    names = [f"test_{name}" for name in OPERATORS.split()]
    operators.export(tmp_path, names)
    paths = [tmp_path / f"{name}.mlir" for name in names]
    for driver in ("lavapipe", "pocl"):
        assert dict(operators.failures(paths, driver)) == {}


def test_the_advised_command_makes_a_file_that_runs(tmp_path):
    a, b = np.float32(np.arange(6).reshape(2, 3) / 9), np.float32(np.arange(12).reshape(3, 4) / 9)
    tools = {"mlir-opt": mlir_tool(), "iree-opt": operators.front_end_tool("iree-opt")}
    programs = []
    for path in sorted(Path(__file__).parent.glob("higher/*.mlir")):
        with pytest.raises(CompileError) as raised:
            gpuspv.compile(path)
        tool, *arguments = shlex.split(re.findall(r"run: (.*)", str(raised.value))[-1])
        run(tools[tool], *(path if each == "FILE" else each for each in arguments), cwd=tmp_path)
        inputs = [a[None], b[None]] if path.stem == "tosa" else [a, b]
        programs.append(((tmp_path / "linalg.mlir").read_text(), [inputs]))
    outcomes = list(call_in_batches(programs, "lavapipe"))
    assert len(outcomes) == 3
    for [([result], _)] in outcomes:
        assert_close(result.ravel(), np.tanh(a @ b).sum(1))


def random_operand(type, random):
    sizes, kind, bits = re.match(r"(?:tensor<((?:\d+x)*))?([if])(\d+)", type).groups()
    values = random.integers(1, 60, [int(size) for size in (sizes or "").split("x")[:-1]])
    if bits == "1":
        return values > 30
    array = np.array(values / 16 if kind == "f" else values - 61, f"{kind}{int(bits) // 8}")
    return array.item() if sizes is None else array


def test_each_named_op_gives_what_mlir_s_generic_form_of_it_does():
    named = "".join(map(named_ops.function, named_ops.CURRENT))
    [general], errors = mlir_opt([named], "--linalg-generalize-named-ops")
    assert errors == [None]
    assert general.count("linalg.generic") == len(named_ops.CURRENT)
    random = np.random.default_rng(0)
    calls = [
        (name, [random_operand(type, random) for type in named_ops.signature(name)[1]])
        for name in named_ops.CURRENT
    ]
    ours, theirs = (call_all(text, calls, "lavapipe") for text in (named, general))
    for ([found], _), ([wanted], _) in zip(ours, theirs, strict=True):
        assert_close(found, wanted)


WINOGRAD = """
module attributes {{transform.with_named_sequence}} {{
  func.func @main(%x: {0}, %k: {1}, %y: {2}) -> {2} {{
    %z = linalg.conv_2d_nhwc_fhwc {{dilations = dense<1> : tensor<2xi64>, strides = dense<1> : tensor<2xi64>}}
        ins(%x, %k : {0}, {1}) outs(%y : {2}) -> {2}
    return %z : {2}
  }}
  transform.named_sequence @__transform_main(%root: !transform.any_op {{transform.readonly}}) {{
    %found = transform.structured.match ops{{["linalg.conv_2d_nhwc_fhwc"]}} in %root
        : (!transform.any_op) -> !transform.any_op
    %done = transform.structured.winograd_conv2d %found {{fmr = {3} : i32}}
        : (!transform.any_op) -> !transform.any_op
    transform.yield
  }}
}}
"""  # noqa: E501


def test_winograd_s_transforms_make_a_convolution():
    random, texts, inputs = np.random.default_rng(0), [], []
    for tile, window in ((0, (3, 3)), (1, (3, 3)), (2, (5, 5)), (1, (1, 3)), (2, (5, 1))):
        outputs = [1 if size == 1 else 7 for size in window]
        image = [size + count - 1 for size, count in zip(window, outputs, strict=True)]
        shapes = (2, *image, 3), (4, *window, 3), (2, *outputs, 4)
        types = (f"tensor<{'x'.join(map(str, shape))}xf32>" for shape in shapes)
        texts.append(WINOGRAD.format(*types, tile))
        inputs.append([np.float32(random.normal(size=shape)) for shape in shapes])
    printed, errors = mlir_opt(texts, "--transform-interpreter")
    assert not any(errors)
    assert all("winograd_output_transform" in text for text in printed)
    programs = [(text, [each]) for text, each in zip(printed, inputs, strict=True)]
    for [([found], (x, k, y))] in call_in_batches(programs, "lavapipe"):
        patches = windows(x, (1, *k.shape[1:3], 1))[..., 0, :, :, 0]
        assert_close(found, y + np.einsum("nhwcij,fijc->nhwf", patches, k), 1e-4)
