"""Builds host programs as strict C under ASan and UBSan, without the cost of SCons."""

import re

from gpuspv import compiler, runtime
from gpuspv.glue import Glue
from gpuspv.options import Options
from gpuspv.targets import parse_targets
from tests.support.commands import run

TARGETS = ["vulkan1.1", "opencl2.2"]
STRICT = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", *runtime.INCLUDE_FLAGS]
SANITIZED = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]

PRELUDE = """
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "demo.h"
#define OK(call) do { if (call) { puts(gpuspv_error(ctx)); exit(1); } } while (0)
"""


def write_glue(text, folder):
    """Write demo.h and demo.c, and return the latter."""
    unit = compiler.read(text, glue=True)
    interface, program = compiler.interface(unit), compiler.host_program(unit)
    artefacts = compiler.build_all(unit, parse_targets(TARGETS), Options())
    glue = Glue("demo")
    (folder / "demo.h").write_text(glue.header([interface]))
    (folder / "demo.c").write_text(glue.source(interface, program, artefacts))
    return folder / "demo.c"


class Builder:
    def __init__(self, folders):
        self.folders = folders
        objects = folders.mktemp("runtime")
        # The rest of the runtime has sanitized tests of its own, and is slow to compile so.
        for flags, is_host in ((SANITIZED, True), ([], False)):
            names = [name for name in runtime.SOURCES if ("_host" in name) == is_host]
            run("cc", *STRICT, *flags, "-c", *(runtime.FILES[n] for n in names), cwd=objects)
        self.objects = sorted(objects.glob("*.o"))

    def build(self, text, body="OK(demo_main(ctx));", above="", flags=()):
        """Return a program that runs `body`, with `ctx` open if it is run with a driver."""
        folder = self.folders.mktemp("program")
        glue = write_glue(text, folder)
        main = f"""
            int main(int argc, char **argv) {{
                gpuspv_context *ctx = NULL;
                (void)argv;
                if (argc > 1) OK(gpuspv_open(GPUSPV_API_ANY, &ctx));
                {body}
                gpuspv_close(ctx);
                return 0;
            }}
        """
        (folder / "main.c").write_text(PRELUDE + above + main)
        inputs = ["main.c", glue, *self.objects, "-ldl", "-lm"]
        run("cc", *STRICT, *SANITIZED, "-DGPUSPV_HELPERS", *flags, *inputs, "-o", "app", cwd=folder)
        return folder / "app"


def lines_of(program, api=None):
    """Run a built program. Drivers keep memory until exit, so leaks count only without one."""
    options = {"ASAN_OPTIONS": f"detect_leaks={int(api is None)}:allocator_may_return_null=1"}
    result = run(program, *([api] if api else []), api=api, env=options)
    assert result.stderr == ""
    return without_addresses(result.stdout).splitlines()


def without_addresses(output):
    return re.sub(r"base@ = 0x\w+", "base@ = 0x", output)
