"""The `gpuspv` command."""

import gc
import sys


def main() -> None:
    # Start-up makes many objects and no garbage. Commands that make garbage collect it themselves.
    gc.disable()
    from gpuspv.cli.commands import gpuspv
    from gpuspv.cli.terminal import file_error, report
    from gpuspv.diagnostics import CompileError

    try:
        gpuspv(prog_name="gpuspv")
    except (CompileError, OSError) as error:
        report(error if isinstance(error, CompileError) else file_error(error))
        sys.exit(1)
    finally:
        gc.freeze()  # so that exiting does not walk the IR
