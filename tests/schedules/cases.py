"""Kernels at awkward sizes, large enough for every schedule, each with its result from NumPy.

Elements are small integers, so that sums are exact in any order.
"""

import re
from typing import NamedTuple

import numpy as np

ELEMENTS = {"f4": "f32", "f2": "f16", "f8": "f64", "i4": "i32", "i1": "i8"}


class Case(NamedTuple):
    text: str
    """A function `@main`."""
    arguments: list
    expected: np.ndarray
    is_exact: bool = True


class Function:
    def __init__(self, dynamic=False):
        self.random = np.random.default_rng(0)
        self.dynamic, self.lines, self.parameters, self.arguments = dynamic, [], [], []
        self.types = {}

    def type_of(self, array, dynamic=False):
        sizes = "".join("?x" if dynamic else f"{size}x" for size in array.shape)
        return f"tensor<{sizes}{ELEMENTS[array.dtype.str[1:]]}>"

    def tensor(self, *shape, dtype="f4", constant=False):
        array = self.random.integers(-3, 4, shape).astype(dtype)
        if constant:
            type = self.type_of(array)
            return self.add(f'arith.constant dense<"0x{array.tobytes().hex()}"> : $T', type), array
        name = f"%a{len(self.arguments)}"
        self.types[name] = self.type_of(array, self.dynamic)
        self.parameters.append(f"{name}: {self.types[name]}")
        self.arguments.append(array)
        return name, array

    def add(self, text, type):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text.replace('$T', type)}")
        self.types[name] = type
        return name

    def operands(self, inputs, output):
        listed = ", ".join(self.types[name] for name in inputs)
        return f"ins({', '.join(inputs)} : {listed}) outs({output} : {self.types[output]})"

    def named(self, op, inputs, output, attributes=""):
        text = f"linalg.{op} {attributes} {self.operands(inputs, output)} -> $T"
        return self.add(text, self.types[output])

    def generic(self, spec, inputs, output, body):
        """`spec` is as einsum's. The body has `%x0`, `%x1`... and `%y`, and ends in `%r`."""
        parts = re.split(",|->", spec)
        letters = list(dict.fromkeys(parts[-1] + "".join(parts)))
        maps = (f"affine_map<({', '.join(letters)}) -> ({', '.join(part)})>" for part in parts)
        kinds = ('"parallel"' if each in parts[-1] else '"reduction"' for each in letters)
        *given, result = (re.search(r"[fi]\d+", self.types[name])[0] for name in (*inputs, output))
        names = "".join(f"%x{n}: {element}, " for n, element in enumerate(given))
        return self.add(
            f"linalg.generic {{indexing_maps = [{', '.join(maps)}], "
            f"iterator_types = [{', '.join(kinds)}]}} {self.operands(inputs, output)} {{\n"
            f"^bb0({names}%y: {result}):\n{body}\nlinalg.yield %r : {result} }} -> $T",
            self.types[output],
        )

    def padded(self, name, array, pads, value=0.0):
        wider = np.pad(array, [(n, n) for n in pads], constant_values=value)
        indices = ", ".join(f"%i{n}: index" for n in range(array.ndim))
        filler = self.add(f"arith.constant {value} : $T", "f32")
        body = f"{{ ^bb0({indices}): tensor.yield {filler} : f32 }}"
        text = f"tensor.pad {name} low{pads} high{pads} {body} : {self.types[name]} to $T"
        return self.add(text, self.type_of(wider, self.dynamic)), wider

    def case(self, result, expected, is_exact=True):
        type, body = self.types[result], "\n".join(self.lines)
        head = f"func.func @main({', '.join(self.parameters)}) -> {type}"
        text = f"{head} {{\n{body}\nreturn {result} : {type}\n}}"
        return Case(text, self.arguments, expected, is_exact)


MULTIPLY_ADD = "%p = arith.mulf %x0, %x1 : f32\n%r = arith.addf %y, %p : f32"


def contraction(spec, constant=None, dynamic=False, **sizes):
    f, parts = Function(dynamic), re.split(",|->", spec)
    (a, x), (b, y), (c, z) = (
        f.tensor(*(sizes[letter] for letter in part), constant=n == constant)
        for n, part in enumerate(parts)
    )
    return f.case(f.generic(spec, [a, b], c, MULTIPLY_ADD), z + np.einsum(spec, x, y))


def matmul(m, n, k, factors, total, unsigned=False, dynamic=False):
    f = Function(dynamic)
    (a, x), (b, y) = f.tensor(m, k, dtype=factors), f.tensor(k, n, dtype=factors)
    c, z = f.tensor(m, n, dtype=total)
    cast = "{cast = #linalg.type_fn<cast_unsigned>}" if unsigned else ""
    x, y = ((each.view("u1") if unsigned else each).astype("f8") for each in (x, y))
    return f.case(f.named("matmul", [a, b], c, cast), (z + x @ y).astype(total))


def gated(m, n, k):
    """Two products and an epilogue in one kernel."""
    f = Function()
    (a, x), (c, z) = f.tensor(m, k), f.tensor(m, n)
    (b1, y1), (b2, y2) = f.tensor(k, n, constant=True), f.tensor(k, n)
    products = [f.named("matmul", [a, b], c) for b in (b1, b2)]
    result = f.generic("mn,mn->mn", products, c, "%r = arith.mulf %x0, %x1 : f32")
    return f.case(result, (z + x @ y1) * (z + x @ y2))


def shortest_paths(size):
    """A product whose ops are not multiplication and addition, and whose factors do not commute."""
    f = Function()
    (a, x), (b, y), (c, z) = (f.tensor(size, size) for _ in range(3))
    body = "%p = arith.subf %x1, %x0 : f32\n%r = arith.minimumf %y, %p : f32"
    expected = np.minimum(z, (y[None] - x[..., None]).min(1))
    return f.case(f.generic("mk,kn->mn", [a, b], c, body), expected)


def _windows(array, size, stride):
    view = np.lib.stride_tricks.sliding_window_view(array, (size, size), axis=(2, 3))
    return view[:, :, ::stride, ::stride]


def _steps(stride):
    return f"{{strides = dense<{stride}> : vector<2xi64>, dilations = dense<1> : vector<2xi64>}}"


def convolution(shape, filters, size, stride, dynamic=False):
    f = Function(dynamic)
    a, x = f.padded(*f.tensor(*shape), [0, 0, size // 2, size // 2])
    if filters is None:
        op, spec, weights = "depthwise_conv_2d_nchw_chw", "nchwij,cij->nchw", [shape[1]]
    else:
        op, spec, weights = "conv_2d_nchw_fchw", "nchwij,fcij->nfhw", [filters, shape[1]]
    b, y = f.tensor(*weights, size, size, constant=not dynamic)
    sums = np.einsum(spec, _windows(x, size, stride), y)
    c, z = f.tensor(*sums.shape)
    return f.case(f.named(op, [a, b], c, _steps(stride)), z + sums)


def pooling(shape):
    f = Function()
    a, x = f.padded(*f.tensor(*shape), [0, 0, 1, 1], -9.0)
    greatest = _windows(x, 3, 2).max((4, 5))
    (b, _), (c, z) = f.tensor(3, 3), f.tensor(*greatest.shape)
    return f.case(f.named("pooling_nchw_max", [a, b], c, _steps(2)), np.maximum(z, greatest))


def reduction(spec, dynamic=False, dtype="f4", **sizes):
    f = Function(dynamic)
    (a, x), (c, z) = (
        f.tensor(*(sizes[letter] for letter in part), dtype=dtype) for part in spec.split("->")
    )
    body = f"%r = arith.add{dtype[0]} %y, %x0 : {ELEMENTS[dtype]}"
    return f.case(f.generic(spec, [a], c, body), z + np.einsum(spec, x))


def softmax(shape, axis, dynamic=False):
    f = Function(dynamic)
    a, x = f.tensor(*shape)
    result = f.add(f"linalg.softmax dimension({axis}) {f.operands([a], a)} -> $T", f.types[a])
    return f.case(result, np.exp(x) / np.exp(x).sum(axis, keepdims=True), is_exact=False)


def transposed_sum(m, n, dynamic=False):
    f = Function(dynamic)
    (a, x), (b, y), (c, z) = f.tensor(n, m), f.tensor(m), f.tensor(m, n)
    body = "%p = arith.addf %x0, %x1 : f32\n%r = arith.maximumf %p, %y : f32"
    return f.case(f.generic("nm,m->mn", [a, b], c, body), np.maximum(x.T + y[:, None], z))


PRODUCTS = {
    "matmul": contraction("mk,kn->mn", m=67, n=131, k=141),
    "matmul_of_whole_tiles": contraction("mk,kn->mn", 1, m=512, n=512, k=128),
    "matmul_of_dynamic_sizes": contraction("mk,kn->mn", dynamic=True, m=37, n=291, k=19),
    "matmul_of_one_dynamic_row": contraction("mk,kn->mn", dynamic=True, m=1, n=700, k=3),
    "matmul_of_no_steps": contraction("mk,kn->mn", dynamic=True, m=9, n=5, k=0),
    "transposed_weights": contraction("mk,nk->mn", 1, m=33, n=101, k=134),
    "weights_on_the_left": contraction("km,kn->mn", 0, m=70, n=35, k=129),
    "batches": contraction("bmk,bnk->mbn", b=3, m=35, n=33, k=133),
    "two_reduced_axes": contraction("imk,ikn->mn", 1, i=11, m=13, n=10, k=3),
    "vector_by_weights": contraction("k,kn->n", 1, n=203, k=131),
    "wide_vector_by_matrix": contraction("k,kn->n", n=8209, k=7),
    "matrix_by_vector": contraction("mk,k->m", m=77, k=301),
    "matrix_by_dynamic_vector": contraction("mk,k->m", dynamic=True, m=77, k=301),
    "deep_product": contraction("mk,kn->mn", m=3, n=5, k=40009),
    "integers": matmul(35, 41, 129, "i4", "i4"),
    "gated": gated(34, 47, 131),
    "shortest_paths": shortest_paths(37),
    "convolution": convolution((2, 15, 13, 11), 37, 3, 1),
    "strided_convolution": convolution((1, 3, 23, 19), 10, 5, 2),
    "dynamic_convolution": convolution((2, 3, 7, 9), 5, 3, 1, dynamic=True),
    "depthwise_convolution": convolution((1, 6, 17, 21), None, 3, 1),
}
MATRICES = {
    "halves": matmul(37, 75, 43, "f2", "f2"),
    "halves_into_floats": matmul(70, 33, 50, "f2", "f4"),
    "dynamic_halves": matmul(21, 130, 9, "f2", "f4", dynamic=True),
    "bytes": matmul(41, 67, 35, "i1", "i4"),
    "unsigned_bytes": matmul(19, 23, 61, "i1", "i4", unsigned=True),
}
ROWS = {
    "short_rows": reduction("mk->m", m=301, k=5),
    "rows": reduction("mk->m", m=43, k=101),
    "long_rows": reduction("mk->m", m=3, k=2503),
    "dynamic_rows": reduction("mk->m", dynamic=True, m=70, k=13),
    "columns": reduction("kn->n", n=45, k=131),
    "dynamic_columns": reduction("kn->n", dynamic=True, n=1030, k=9),
    "middle_axis": reduction("mkn->mn", dtype="i4", m=5, k=67, n=7),
    "everything": reduction("mk->", m=257, k=263),
    "everything_in_even_parts": reduction("mk->", m=256, k=300),
    "everything_dynamic": reduction("mk->", dynamic=True, m=7, k=29),
    "long_columns": reduction("kn->n", n=3, k=33331),
    "softmax": softmax((29, 83), 1),
    "long_softmax": softmax((2, 2311), 1),
    "softmax_of_columns": softmax((71, 19), 0),
    "dynamic_softmax": softmax((5, 67), 1, dynamic=True),
    "pooling": pooling((1, 3, 27, 31)),
    "map": transposed_sum(3, 4999),
    "dynamic_map": transposed_sum(21, 4102, dynamic=True),
}
