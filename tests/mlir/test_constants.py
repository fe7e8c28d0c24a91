"""Literals, layouts and affine expressions, against independent references."""

import itertools
from random import Random

import ml_dtypes
import numpy as np
import pytest

from gpuspv.abi.signature import Layout
from gpuspv.mlir.ir import types
from gpuspv.mlir.ir.constants import element_bits, float_bits, float_value
from gpuspv.mlir.ir.types import layout_of
from tests.mlir.reading import generic, kernel, ops_named


def bits_of(literal, tail=""):
    [op] = ops_named(kernel(f"arith.constant {literal}") + tail, "arith.constant")
    return list(element_bits(op.properties["value"]))


@pytest.mark.parametrize(
    ("literal", "bits"),
    [
        ("-1 : i8", [0xFF]),
        ("255 : i8", [0xFF]),
        ("true", [1]),
        ("-1 : index", [2**64 - 1]),
        ("- 0.0 : f32", [0x80000000]),
        ("1. : f16", [0x3C00]),
        ("65520.0 : f16", [0x7C00]),
        ("-1.0e39 : f32", [0xFF800000]),
        ("0x7FA00001 : f32", [0x7FA00001]),
        ("0x7D01 : f16", [0x7D01]),
        ("1.00390626 : bf16", [0x3F81]),  # Rounding through f32 would give the even 0x3F80.
        ("dense<0xFF800000> : vector<2xf32>", [0xFF800000]),
        ("dense<[2.0, 2.0]> : vector<2xf32>", [0x40000000]),
        ("dense<[1.0, 0x7FC00000, -1.0e39]> : vector<3xf32>", [0x3F800000, 0x7FC00000, 0xFF800000]),
        ("dense<[[-1, 2], [0x10, 65535]]> : vector<2x2xi16>", [0xFFFF, 2, 16, 0xFFFF]),
        ("dense<[true, 0, 1]> : vector<3xi1>", [1, 0, 1]),
        ('dense<"0x0000803F00000040"> : vector<2xf32>', [0x3F800000, 0x40000000]),
        ('dense<"0x0000803F"> : vector<2xf32>', [0x3F800000]),
        ('dense<"0x0501"> : vector<9xi1>', [1, 0, 1, 0, 0, 0, 0, 0, 1]),
        ('dense<"0x010203FFFFFF"> : vector<2xi24>', [0x030201, 0xFFFFFF]),
    ],
)
def test_a_literal_has_these_bits(literal, bits):
    assert bits_of(literal) == bits


def test_a_resource_is_read_from_the_end_of_the_file():
    section = (
        '{-# dialect_resources: { builtin: { a: "0x020000000900", "b": "0x0200000001000200" } } #-}'
    )
    assert bits_of("dense_resource<b> : vector<2xi16>", section) == [1, 2]
    assert bits_of("dense_resource<b> : vector<2xi16>", section.replace("01", "07")) == [7, 2]


@pytest.mark.parametrize(("name", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_every_16_bit_float_keeps_its_bits_and_rounding_agrees_with_numpy(name, dtype):
    assert all(float_bits(float_value(bits, name), name) == bits for bits in range(1 << 16))
    singles = np.random.default_rng(1).integers(0, 1 << 32, 5000, np.uint32).view(np.float32)
    singles = singles[np.isfinite(singles)]
    with np.errstate(over="ignore"):
        expected = singles.astype(dtype).view(np.uint16).tolist()
    assert [float_bits(value, name) for value in singles.tolist()] == expected


@pytest.mark.parametrize(
    ("type", "layout"),
    [
        ("memref<?x4xf32, 3>", Layout((None, 4), space="workgroup")),
        ("memref<2x4xf32, affine_map<(i, j) -> (i, j)>>", Layout((2, 4))),
        ("memref<2x4xf32, strided<[?, -1], offset: 3>>", Layout((2, 4), (None, -1), 3)),
        (
            "memref<2x4xf32, affine_map<(i, j)[s, t] -> (t + 2 * (j + i * s))>>",
            Layout((2, 4), (None, 2), None),
        ),
        ("memref<f32, #spirv.storage_class<Uniform>>", Layout(())),
        ("memref<f32, #spirv.storage_class<UniformConstant>>", Layout((), space="constant")),
        ("memref<0xf32, #gpu.address_space<private>>", Layout((0,), space="private")),
    ],
)
def test_a_memref_has_this_layout(type, layout):
    [op] = ops_named(kernel(f"ub.poison : {type}"), "ub.poison")
    assert layout_of(op.results[0].type) == layout


def random_expression(random, depth):
    """Return the same affine expression in MLIR and as a function."""
    if depth == 0:
        index, number = random.randrange(4), random.randint(-9, 9)
        leaves = [("d0", lambda v: v[0]), ("d1", lambda v: v[1]), ("s0", lambda v: v[2])]
        return [*leaves, (str(number), lambda v: number)][index]
    (a, left), (b, right) = (random_expression(random, depth - 1) for _ in "ab")
    n = random.randint(1, 6)
    return random.choice(
        [
            (f"({a} + {b})", lambda v: left(v) + right(v)),
            (f"({a} - {b})", lambda v: left(v) - right(v)),
            (f"(-{n} * {a})", lambda v: -n * left(v)),
            (f"({a} * (s0 - {n}))", lambda v: left(v) * (v[2] - n)),
            (f"({a} floordiv {n})", lambda v: left(v) // n),
            (f"({a} ceildiv {n})", lambda v: -(-left(v) // n)),
            (f"({a} mod {n})", lambda v: left(v) % n),
            (f"({a} mod s0)", lambda v: left(v) % v[2]),
        ]
    )


def test_the_normal_form_of_an_affine_expression_has_its_value():
    random = Random(7)
    for _ in range(300):
        text, reference = random_expression(random, 4)
        line = f"affine.apply affine_map<(d0, d1)[s0] -> ({text})>(%n, %n)[%n]"
        [op] = ops_named(kernel(line), "affine.apply")
        for d0, d1, s0 in itertools.product((-7, 0, 12), (-1, 5), (1, 3)):
            assert op.affine_map("map").eval([d0, d1], [s0]) == (reference((d0, d1, s0)),), text


@pytest.mark.parametrize("name", types.BYTE_FLOATS)
def test_every_8_bit_float_reads_as_ml_dtypes_has_it(name):
    dtype = getattr(ml_dtypes, f"float8_{name[2:].lower()}")
    values = np.arange(256, dtype=np.uint8).view(dtype).astype(float)
    finite = np.flatnonzero(np.isfinite(values))
    listed = ", ".join(f"{value:.17e}" for value in values[finite])
    text = f"memref.global @g : memref<{len(finite)}x{name}> = dense<[{listed}]>"
    [table] = ops_named(text, "memref.global")
    assert list(element_bits(table.get("initial_value"))) == list(finite)


@pytest.mark.parametrize(
    ("literal", "parts"),
    [("(1.0, -2.0)", [1, -2]), ("[(1.0, 2.0), (3.0, 4.0)]", [1, 2, 3, 4])],
)
def test_a_complex_constant_holds_its_parts_in_turn(literal, parts):
    text = f"memref.global @g : memref<2xcomplex<f32>> = dense<{literal}>"
    for form in (text, *generic(text)):
        [table] = ops_named(form, "memref.global")
        assert table.get("initial_value").data.data == np.array(parts, np.float32).tobytes()
