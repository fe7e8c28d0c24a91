"""Builds a program that the cache lacks."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from gpuspv import compiler, foreign, host
from gpuspv.abi.host import external_name
from gpuspv.abi.interface import Interface
from gpuspv.abi.manifest import Artefact, weights_file
from gpuspv.build.cache import scratch
from gpuspv.build.compiled_templates import CompiledTemplates
from gpuspv.build.prefix_maps import is_remapped
from gpuspv.build.runtime_library import RUNNER_FILES, runtime_archive
from gpuspv.build.sources import imported
from gpuspv.build.toolchain import SOURCE_SUFFIXES, CBuild, Toolchain
from gpuspv.diagnostics import CompileError, Diagnostic
from gpuspv.garbage import paused_collection
from gpuspv.glue import Glue
from gpuspv.host.weights import take_weights
from gpuspv.mlir.analysis.lookup import host_ops, named_envs
from gpuspv.runner import cache
from gpuspv.runner.cache import Built, SourceFacts
from gpuspv.runner.request import LIBRARY, Request
from gpuspv.targets import parse_targets

if TYPE_CHECKING:
    from gpuspv.foreign.module import ForeignModule

_LONGEST_OPTIMISED = 4000  # statements

Read: TypeAlias = "compiler.Unit | ForeignModule"


def read(request: Request) -> Read:
    if foreign.is_binary(request.name):
        return foreign.compile(request.name, request.source.data, request.options)
    with paused_collection():
        source, imports = request.source.source(), imported(request.imports)
        return compiler.read(source, glue=True, options=request.options, imports=imports)


def source_facts(unit: Read) -> SourceFacts:
    if not isinstance(unit, compiler.Unit):
        return SourceFacts(True, True, [unit.target.env.api])
    named = [named_envs(module.op) for module in unit.modules]
    apis = sorted({env.api for envs in named for env in envs}) if all(named) else []
    launches = any(kernel.launches for module in unit.modules for kernel in module.kernels)
    return SourceFacts(
        bool(unit.modules), launches or not any(host.public_functions(unit.roots)), apis
    )


def build(request: Request, unit: Read, key: str) -> Built:
    if isinstance(unit, compiler.Unit):
        with paused_collection():
            targets = parse_targets(request.targets)
            program = compiler.host_program(unit)
            artefacts = compiler.build_all(unit, targets, request.options)
        interface, prints = compiler.interface(unit), _has_kernel_output(unit)
    else:
        program, artefacts, interface = {}, [unit.artefact], unit.interface
        prints = b"printf" in unit.artefact.binary.lower()
    with scratch() as folder:
        c_build = CBuild(request.toolchain, folder, f"the C of '{request.name}'")
        if program:
            _write_weights(folder, program, request.toolchain)
        glue, defaults = _write_c(folder, interface, program, artefacts)
        unoptimised = [] if _is_worth_optimising(program) else [glue]
        built = Built(
            _compile_and_link(c_build, request, glue, defaults, unoptimised),
            interface["functions"],
            interface["modules"],
            needs_context=not program or program["needs_context"],
            prints=prints,
        )
        return cache.store(key, built, c_build.dependencies)


def _has_kernel_output(unit: compiler.Unit) -> bool:
    ops = (op for module in unit.modules for op in module.op.nested())
    return any(op.name in ("gpu.printf", "vector.print") for op in ops)


def _is_worth_optimising(program: dict[str, Any]) -> bool:
    """C compilers take quadratic time to optimise a very long function."""
    functions = program.get("functions", ())
    return all(len(function["lines"]) <= _LONGEST_OPTIMISED for function in functions)


def _write_weights(folder: Path, program: dict[str, Any], toolchain: Toolchain) -> None:
    """They stay in the program, and become C text, if the glue could not find their file."""
    path = folder / weights_file(f"{LIBRARY}.c")
    flags = [*toolchain.words("CC"), *toolchain.words("CFLAGS")]
    if program["weights"] and not is_remapped(str(path), flags):
        with path.open("wb") as file:
            file.writelines(take_weights(program))


def _write_c(
    folder: Path, interface: Interface, program: dict[str, Any], artefacts: Sequence[Artefact]
) -> tuple[Path, list[Path]]:
    """Return the file that includes the glue, and the default definitions of external functions."""
    glue = Glue(LIBRARY, compiled=CompiledTemplates())
    texts = {
        f"{LIBRARY}.h": glue.header([interface]),
        f"{LIBRARY}.c": glue.source(interface, program, artefacts),
    }
    definitions = glue.defaults(program) if program else []
    defaults = {f"default{n}.c": text for n, text in enumerate(definitions)}
    for name, text in (texts | defaults).items():
        (folder / name).write_bytes(text.encode())
    return RUNNER_FILES / "main.c", [folder / name for name in defaults]


def _compile_and_link(
    c_build: CBuild, request: Request, glue: Path, defaults: list[Path], unoptimised: list[Path]
) -> Path:
    linked = [Path(file) for file in request.link]
    sources = [glue, *(file for file in linked if file.suffix in SOURCE_SUFFIXES)]
    libraries = [file for file in linked if file.suffix not in SOURCE_SUFFIXES]
    objects = c_build.compile([*sources, *defaults], unoptimised)
    inputs = [*objects[: len(sources)], *libraries]
    if defaults:
        # The linker takes a member of an archive only for a function that nothing before it
        # defines. That member may in turn need one of the user's archives.
        inputs.append(c_build.archive("defaults.a", objects[len(sources) :]))
        inputs += (file for file in libraries if file.suffix == ".a")
    return c_build.link(f"{LIBRARY}.so", [*inputs, runtime_archive(request.toolchain)])


def explain_load_failure(request: Request, error: OSError) -> CompileError:
    """Point at the declaration that nothing defines, if that is why a library does not load."""
    undefined = str(error).rpartition(" ")[2]
    unit = read(request)
    for root in unit.roots if isinstance(unit, compiler.Unit) else ():
        for op in host_ops(root):
            name = op.string("sym_name") or ""
            symbol = external_name(name)
            if op.name == "func.func" and undefined in (symbol, name):
                note = f"define {symbol} in a C file, and pass that with --link or link=[...]"
                return op.error(f"nothing defines the external function '{name}'", note)
    return CompileError(Diagnostic(f"cannot load the build of '{request.name}': {error}"))
