"""Five networks of ordinary sizes, with seeded weights and ONNX Runtime's results."""

# mypy: disable-error-code="import-not-found"
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from benchmarks.network_sources.exporting import OPSET, Network


class _Graph:
    """`g.Relu(x)` adds a node, and returns the name of its output."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: dict[str, Any] = {}

    def __getattr__(self, kind: str) -> Callable[..., str]:
        def add(*inputs: str, **attributes: Any) -> str:
            name = f"t{len(self._nodes)}"
            self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
            return name

        return add

    def input(self, array: Any) -> str:
        name = f"x{len(self._inputs)}"
        self._inputs[name] = array
        return name

    def noise(self, *shape: int) -> str:
        return self.input(self.random.standard_normal(shape, np.float32))

    def constant(self, value: Any, dtype: Any = np.int64) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(value, dtype), name))
        return name

    def weight(self, *shape: int, fan_in: int = 100, mean: float = 0) -> str:
        return self.constant(mean + self.random.standard_normal(shape) / fan_in**0.5, np.float32)

    def dense(self, x: str, before: int, after: int) -> str:
        product = self.MatMul(x, self.weight(before, after, fan_in=before))
        return self.Add(product, self.weight(after))

    def conv(self, x: str, before: int, after: int, size: int = 3, stride: int = 1) -> str:
        filters = self.weight(after, before, size, size, fan_in=before * size**2)
        geometry = {"kernel_shape": [size] * 2, "pads": [size // 2] * 4, "strides": [stride] * 2}
        return self.Conv(x, filters, self.weight(after), **geometry)

    def norm(self, x: str, width: int) -> str:
        return self.LayerNormalization(x, self.weight(width, mean=1), self.weight(width))

    def network(self, output: str) -> Network:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self._inputs.items()
        ]
        outputs = [onnx.ValueInfoProto(name=output)]
        graph = helper.make_graph(self._nodes, "main", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
        model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
        (result,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, self._inputs)
        return Network(model, list(self._inputs.values()), result)


def matmul() -> Network:
    g = _Graph()
    return g.network(g.MatMul(g.noise(512, 512), g.noise(512, 512)))


def perceptron() -> Network:
    g = _Graph()
    x = g.Relu(g.dense(g.noise(64, 784), 784, 512))
    return g.network(g.Softmax(g.dense(g.Relu(g.dense(x, 512, 512)), 512, 10)))


def residual_cnn() -> Network:
    g = _Graph()
    x = g.Relu(g.conv(g.noise(1, 3, 128, 128), 3, 32, size=7, stride=2))
    x = g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for before, after, stride in (32, 32, 1), (32, 64, 2), (64, 128, 2):
        y = g.conv(g.Relu(g.conv(x, before, after, stride=stride)), after, after)
        x = g.Relu(g.Add(y, g.conv(x, before, after, size=1, stride=stride)))
    return g.network(g.dense(g.Flatten(g.GlobalAveragePool(x)), 128, 100))


def encoder() -> Network:
    g, length, width, heads = _Graph(), 128, 256, 8
    tokens = g.input(g.random.integers(0, 1000, length))
    x = g.Gather(g.weight(1000, width, fan_in=1), tokens)
    split, joined = g.constant([length, heads, width // heads]), g.constant([length, width])
    for _ in range(2):
        q, k, v = (
            g.Transpose(g.Reshape(g.dense(x, width, width), split), perm=order)
            for order in ([1, 0, 2], [1, 2, 0], [1, 0, 2])
        )
        scores = g.Mul(g.MatMul(q, k), g.constant((width // heads) ** -0.5, np.float32))
        mixed = g.Reshape(g.Transpose(g.MatMul(g.Softmax(scores), v), perm=[1, 0, 2]), joined)
        x = g.norm(g.Add(x, g.dense(mixed, width, width)), width)
        x = g.norm(g.Add(x, g.dense(g.Gelu(g.dense(x, width, 1024)), 1024, width)), width)
    return g.network(x)


def decode_step() -> Network:
    """One token through gated layers: every product is a matrix times a vector."""
    g = _Graph()
    x = g.noise(1, 512)
    for _ in range(3):
        h = g.norm(x, 512)
        gate = g.dense(h, 512, 1376)
        gated = g.Mul(g.Mul(gate, g.Sigmoid(gate)), g.dense(h, 512, 1376))
        x = g.Add(x, g.dense(gated, 1376, 512))
    return g.network(g.Softmax(g.dense(x, 512, 4000)))
