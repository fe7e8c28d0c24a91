"""The `gpuspv` command."""

import gc
import os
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
    except SystemExit as end:
        # Taking the interpreter apart would be a tenth of a small build. A profiler needs that.
        if not end.code and sys.argv[1:2] == ["compile"] and sys.getprofile() is None:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)
        raise
    finally:
        gc.freeze()  # so that exiting does not walk the IR
