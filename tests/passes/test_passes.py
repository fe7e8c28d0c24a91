"""Each folder here is named after a pass, and each file in it is one case.

A file has two parts, with `// -----` between them: the IR before the pass, and what the pass must
make of it. Names and the places of constants are not compared. A file with one part must be left
as it is. A line such as `// target: opencl1.2` or `// options: checked` sets up a per-target pass.
"""

import re
from pathlib import Path

import pytest

from gpuspv import compiler
from gpuspv.mlir.analysis.lookup import host_ops
from gpuspv.mlir.ir.folding import CONSTANTS
from gpuspv.mlir.ir.spelling import spell
from gpuspv.mlir.syntax.printer import print_parts
from gpuspv.options import Options
from gpuspv.passes import manager
from gpuspv.targets import parse_target
from tests.kernels import KERNELS
from tests.mlir.reading import generic, mlir_opt, read

HERE = Path(__file__).parent
CASES = {f"{path.parent.name}/{path.stem}": path for path in sorted(HERE.glob("*/*.mlir"))}
PASSES = {
    each.name: each
    for each in (*compiler.FILE_PASSES, *compiler.MODULE_PASSES, *compiler.TARGET_PASSES)
}


def setting(text, name, default=""):
    found = re.search(rf"(?m)^// {name}: (.*)", text)
    return found[1] if found else default


def apply(each, root, text):
    env = parse_target(setting(text, "target", "vulkan1.0")).env
    options = Options(**dict.fromkeys(setting(text, "options").split(), True))
    choices = [each.choice is None or each.choice(env, options)]
    modules = [op for op in host_ops(root) if op.name == "gpu.module"]
    for op in [root] if each in compiler.FILE_PASSES else modules:
        manager.run([each], op, choices)


def with_constants_first(root):
    """Return the text of IR, with one of each constant in use at the top of its function."""
    for function in [op for op in root.nested() if op.regions and op.row.regions.isolated][::-1]:
        constants = {}
        for op in [op for op in function.nested() if op.name in CONSTANTS]:
            outer = op.enclosing
            while not outer.row.regions.isolated:
                outer = outer.enclosing
            if outer is function:
                is_used = op.results[0].first_use is not None
                first = constants.setdefault(spell(op.get("value")), op) if is_used else None
                if first is not op:
                    op.replace_by(first.results if first else ())
        for _, op in sorted(constants.items(), reverse=True):
            if op is not (top := function.body.first_block.first_op):
                op.move_before(top)
    return print_parts([root])


@pytest.mark.parametrize("case", CASES)
def test_pass(case):
    text = CASES[case].read_text()
    before, expected = read(text)[0], read(text)[-1]
    apply(PASSES[case.partition("/")[0]], before, text)
    assert with_constants_first(before) == with_constants_first(expected)


def test_every_pass_has_a_case():
    assert {case.partition("/")[0] for case in CASES} == set(PASSES)


def dumps(name):
    targets = [parse_target("vulkan1.0")]
    paths = [*(path for path in CASES.values() if path.parent.name == name), *KERNELS.values()]
    return [compiler.ir_after(name, path, targets, Options()) for path in paths]


@pytest.mark.parametrize("name", ["read", "outline", compiler.PASS_NAMES[-1]])
def test_the_ir_after_a_pass_reads_back(name):
    for text in dumps(name):
        assert generic(generic(text)[0]) == generic(text)[:1]


@pytest.mark.system
@pytest.mark.parametrize("name", compiler.PASS_NAMES)
def test_mlir_opt_verifies_the_ir_after_every_pass(name):
    texts = dumps(name)
    assert mlir_opt(texts)[1] == [None] * len(texts)
