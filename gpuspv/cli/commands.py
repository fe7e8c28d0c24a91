"""The commands and their options. Each imports what it needs only when it runs."""

from __future__ import annotations

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from gpuspv import __version__
from gpuspv.build.defines import freeze, parse_assignment
from gpuspv.cli.terminal import table
from gpuspv.options import BUILD_DEFAULTS, RUN_DEFAULTS, Options

if TYPE_CHECKING:
    from gpuspv.cli.batch import BatchSettings

Command = TypeVar("Command", bound=Callable[..., None])

_PATH = click.Path(readable=False, path_type=Path)

_OPTION_HELP = {
    "fast_math": "Treat every float op as if it had fastmath<fast>.",
    "strip_names": "Leave out debug names.",
    "source_lines": "Record each op's source line.",
    "optimize": "Run spirv-opt on each artefact.",
    "validate": "Run spirv-val on each artefact.",
    "checked": "Report a kernel's access outside its memref, instead of making it.",
    "mlir_version": "The MLIR that printed a source in generic form, such as 22.",
}

_target_option = click.option(
    "--target",
    "-t",
    "target_texts",
    multiple=True,
    metavar="TARGET",
    help="[NAME=]PRESET[+Capability]..., [NAME=]#spirv.target_env<...>, portable for most "
    "devices, or native for this one. Repeat it, the preferred target first. Without it, "
    "each source chooses.",
)
_import_option = click.option(
    "--import",
    "imports",
    multiple=True,
    type=_PATH,
    metavar="FILE",
    help="Take from this file the functions and tables that a module only declares.",
)
_define_option = click.option(
    "--define",
    "-D",
    "defines",
    multiple=True,
    metavar="KEY=VALUE",
    callback=lambda _, __, texts: dict(map(parse_assignment, texts)),
    help="A value for .mlir.j2 templates.",
)
_json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _build_options(defaults: Options) -> Callable[[Command], Command]:
    def add_all(command: Command) -> Command:
        for name, default in reversed(defaults._asdict().items()):
            flag = f"--{name.replace('_', '-')}"
            how: dict[str, Any] = {"is_flag": True}
            if name == "checked":
                flag, how = f"{flag}/--no-{name}", {"show_default": True}
            elif name == "mlir_version":
                how = {"type": click.IntRange(0), "metavar": "N"}
            command = click.option(flag, default=default, help=_OPTION_HELP[name], **how)(command)
        return command

    return add_all


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def gpuspv() -> None:
    """Compile MLIR GPU kernels to SPIR-V for Vulkan and OpenCL."""


@gpuspv.command("compile")
@click.argument("files", nargs=-1, required=True, type=_PATH)
@_target_option
@_import_option
@_define_option
@click.option("--output", "-o", type=_PATH, metavar="DIR", help="Where to write.")
@click.option("--glue", metavar="NAME", help="Also write NAME.h, the glue and the runtime.")
@click.option(
    "--templates",
    multiple=True,
    type=_PATH,
    metavar="DIR",
    help="With --glue: look here for templates first.",
)
@click.option(
    "--self-contained/--no-self-contained",
    default=sys.platform == "win32",
    help="With --glue: write large constants as C text, which MSVC needs.",
)
@click.option("--emit", type=click.Choice(["mlir"]), help="Also write <stem>.host.mlir.")
@click.option("--depfile", type=_PATH, metavar="FILE", help="Write the inputs as a Make rule.")
@click.option("--depfile-target", type=_PATH, metavar="FILE", help="That rule's target.")
@click.option(
    "--list-outputs",
    is_flag=True,
    help="Only print the outputs' names, apart from .spv and .weights files.",
)
@click.option(
    "--print-ir-after",
    metavar="PASS",
    help="Only print the IR as this pass leaves it, such as 'read' or 'outline'.",
)
@click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Use N cores instead of all."
)
@_build_options(BUILD_DEFAULTS)
def compile_command(
    files: tuple[Path, ...],
    target_texts: tuple[str, ...],
    imports: tuple[Path, ...],
    defines: dict[str, Any],
    output: Path | None,
    glue: str | None,
    templates: tuple[Path, ...],
    self_contained: bool,
    emit: str | None,
    depfile: Path | None,
    depfile_target: Path | None,
    list_outputs: bool,
    print_ir_after: str | None,
    jobs: int | None,
    **options: Any,
) -> None:
    """Write a .spv per gpu.module and target, and a manifest per file."""
    if print_ir_after is not None:
        _print_ir(print_ir_after, files, _settings(target_texts, imports, defines, options))
        return
    if output is None:
        raise click.UsageError("Missing option '--output' / '-o'.")
    if templates and glue is None:
        raise click.UsageError("--templates needs --glue.")
    if depfile_target and depfile is None:
        raise click.UsageError("--depfile-target needs --depfile.")
    from gpuspv.cli.batch import Batch

    library = None
    if glue is not None:
        from gpuspv.cli.library import LibraryFiles

        library = LibraryFiles(glue, output, templates, self_contained)
    # Build systems ask for the list before they have made any input.
    settings = _settings(target_texts, () if list_outputs else imports, defines, options)
    batch = Batch(files, output, settings, library, emit == "mlir")
    if list_outputs:
        click.echo("\n".join(batch.outputs()))
    elif depfile is None:
        batch.run(jobs)
    else:
        from gpuspv.cli import dependency_file

        dependency_file.check(depfile)
        batch.run(jobs)
        made = [depfile_target] if depfile_target else batch.main_outputs()
        dependency_file.write(depfile, made, batch.inputs, templates if library else None, output)


def _settings(
    target_texts: tuple[str, ...],
    imports: tuple[Path, ...],
    defines: dict[str, Any],
    options: dict[str, Any],
) -> BatchSettings:
    from gpuspv.build.native import resolve_native
    from gpuspv.build.sources import load_imports
    from gpuspv.cli.batch import BatchSettings
    from gpuspv.targets import parse_targets

    values = freeze(defines)
    targets = parse_targets(resolve_native(target_texts))
    return BatchSettings(targets, Options(**options), load_imports(imports, values), values)


def _print_ir(after: str, files: tuple[Path, ...], settings: BatchSettings) -> None:
    from gpuspv import compiler, foreign
    from gpuspv.build.sources import imported, load

    if after not in compiler.PASS_NAMES:
        problem = f"{after!r} is not one of {', '.join(compiler.PASS_NAMES)}."
        raise click.BadParameter(problem, param_hint="'--print-ir-after'")
    if any(foreign.is_binary(file.name) for file in files):
        raise click.UsageError("A .spv source has no IR; `gpuspv inspect -d` shows its code.")
    targets, options, imports, defines = settings
    sources = (load(file, defines).source() for file in files)
    texts = (
        compiler.ir_after(after, each, targets, options, imported(imports)) for each in sources
    )
    click.echo("\n// -----\n\n".join(texts), nl=False)


@gpuspv.command("run")
@click.argument("file", type=_PATH)
@_target_option
@_import_option
@_define_option
@click.option("--entry", default="main", show_default=True, help="The host function to call.")
@click.option("--link", multiple=True, type=_PATH, metavar="FILE", help="A C file to link in.")
@_build_options(RUN_DEFAULTS)
def run_command(
    file: Path,
    target_texts: tuple[str, ...],
    imports: tuple[Path, ...],
    defines: dict[str, Any],
    entry: str,
    link: tuple[Path, ...],
    **options: Any,
) -> None:
    """Build a host function, and run it on a device."""
    from gpuspv.runner import run

    run(file, target_texts, entry, link, Options(**options), imports, defines)


@gpuspv.command("inspect")
@click.argument("file", type=_PATH)
@_target_option
@_import_option
@_define_option
@_json_option
@click.option("--disassemble", "-d", is_flag=True, help="Also show the SPIR-V as text.")
@_build_options(BUILD_DEFAULTS)
def inspect_command(
    file: Path,
    target_texts: tuple[str, ...],
    imports: tuple[Path, ...],
    defines: dict[str, Any],
    as_json: bool,
    disassemble: bool,
    **options: Any,
) -> None:
    """Show what a source, a manifest or a .spv holds and needs."""
    from gpuspv.cli import inspection

    keywords = options | {"imports": imports, "defines": defines}
    entries = inspection.inspect(file, target_texts, keywords, disassemble)
    if as_json:
        click.echo(json.dumps({"artefacts": entries}, indent=2))
    else:
        click.echo(inspection.as_text(file, entries))


@gpuspv.command("devices")
@_json_option
def devices_command(as_json: bool) -> None:
    """List the devices, each with an env that can be given as a target."""
    from gpuspv.build.devices import list_devices

    devices = list_devices()
    if as_json:
        listed = [{**each._asdict(), "env": each.env and str(each.env)} for each in devices]
        click.echo(json.dumps(listed, indent=2))
        return
    for device in devices:
        click.echo(f"{device.api} {device.number}: {device.name} ({device.kind})")
        click.echo(f"  {device.env or 'It takes no SPIR-V.'}")


@gpuspv.command("targets")
@_json_option
def targets_command(as_json: bool) -> None:
    """List the target presets."""
    from gpuspv.targets import GROUPS, PRESETS, members_of

    presets = [
        (name, "{}.{}".format(*env.version), sorted(env.capabilities), env)
        for name, env in PRESETS.items()
    ]
    if as_json:
        listed = [
            {"name": name, "spirv_version": version, "capabilities": allowed, "env": str(env)}
            for name, version, allowed, env in presets
        ]
        click.echo(json.dumps(listed, indent=2))
        return
    rows = [(name, version, " ".join(allowed)) for name, version, allowed, _ in presets]
    click.echo(table([("Preset", "SPIR-V", "Capabilities"), *rows]))
    click.echo("\nAdd what your devices have with +Capability, as in vulkan1.2+Int64+Float16.")
    for group in GROUPS:
        click.echo(f"The target {group} stands for {', '.join(t.name for t in members_of(group))}.")
    click.echo("The target native is the best device on this machine, with all that it has.")


@gpuspv.command("init")
@click.argument("folder", metavar="DIR", type=_PATH)
def init_command(folder: Path) -> None:
    """Write a starter project that builds with SCons."""
    from gpuspv.cli.starter import write_starter

    names = write_starter(folder)
    click.echo(f"Wrote {', '.join(names)}. In {folder}, run: scons && ./app")
