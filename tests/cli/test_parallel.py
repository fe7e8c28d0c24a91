import sys

from tests.support.commands import run

DYING_WORKER = """
import os
from gpuspv.cli.parallel import forked_map
from gpuspv.diagnostics import CompileError

try:
    for result in forked_map(lambda n: os._exit(9) if n == 3 else n * n, range(100), jobs=2):
        print(result)
except CompileError as error:
    print(error)
try:
    os.wait()
except ChildProcessError:
    print("no worker is left")
"""


def test_a_worker_that_dies_is_an_error_and_leaves_no_other_behind():
    assert run(sys.executable, "-c", DYING_WORKER).stdout.splitlines() == [
        "0",
        "1",
        "4",
        "gpuspv: error: the process that was compiling 3 ended unexpectedly",
        "no worker is left",
    ]
