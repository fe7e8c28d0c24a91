from gpuspv.lowering.core.rules import all_rules
from gpuspv.mlir import dialects
from scripts.generate_op_table import generated
from tests.support.tools import ROOT


def test_the_support_table_is_what_the_op_tables_say():
    page = (ROOT / "docs/ops.md").read_text()
    assert page == generated(page), "run scripts/generate_op_table.py"


def test_every_rule_is_for_an_op_that_can_be_read():
    assert all_rules().keys() <= set(dialects.op_names())
