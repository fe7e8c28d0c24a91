"""`gpuspv inspect`: what a source, a manifest or a `.spv` holds and needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

import gpuspv
from gpuspv.abi import manifest
from gpuspv.abi.manifest import Artefact, Param
from gpuspv.cli.terminal import table
from gpuspv.diagnostics import CompileError, Diagnostic

Entry = dict[str, Any]
"""A manifest's record with the artefact's size, or the summary of a `.spv` that has none."""

# For each list in a kernel's summary: the heading and the key of each column.
_SUMMARY_TABLES = {
    "bindings": {key: key for key in ("set", "binding", "storage_class", "name", "type")},
    "push_constants": {"push constant": "name", "at byte": "offset", "type": "type"},
    "specialization_constants": {
        "specialization constant": "name",
        "id": "spec_id",
        "type": "type",
        "default": "default",
    },
}


def inspect(
    file: Path, targets: Sequence[str], options: Mapping[str, Any], disassemble: bool
) -> list[Entry]:
    if file.suffix not in (".spv", ".json"):
        artefacts = gpuspv.compile(file, targets, **options)
        found = [(dict(record), binary) for record, binary in artefacts]
    elif targets or any(options.values()):
        raise click.UsageError("Targets and build options apply only to a source.")
    elif file.suffix == ".json":
        found = [(dict(record), binary) for record, binary in _listed_in(file)]
    else:
        found = [_single(file)]
    for entry, binary in found:
        entry["bytes"] = len(binary)
        if disassemble:
            from gpuspv.spirv import disassembler

            entry["disassembly"] = disassembler.disassemble(binary, str(entry["file"]))
    return [entry for entry, _ in found]


def as_text(file: Path, entries: Sequence[Entry]) -> str:
    with _reading_manifest(file):
        text = "\n\n".join("\n".join(_artefact_lines(entry)) for entry in entries)
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


@contextmanager
def _reading_manifest(file: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise CompileError(Diagnostic(f"{file} is not a valid manifest: {problem}")) from None


def _listed_in(file: Path) -> list[Artefact]:
    with _reading_manifest(file):
        records = manifest.loads(file.read_bytes())["artefacts"]
        return [Artefact(each, (file.parent / each["file"]).read_bytes()) for each in records]


def _single(file: Path) -> tuple[Entry, bytes]:
    """The binary has the requirements and bindings. Only its manifest has the signatures."""
    from gpuspv.spirv.summary import summarize

    binary = file.read_bytes()
    summary = summarize(binary, str(file))
    parts = file.name.split(".")
    for length in range(1, len(parts)):
        with suppress(OSError, CompileError):
            beside = file.with_name(manifest.manifest_file(".".join(parts[:length])))
            for record, _ in _listed_in(beside):
                if record["file"] == file.name:
                    return {**summary, **record}, binary
    return {"file": file.name, **summary}, binary


def _artefact_lines(entry: Entry) -> Iterator[str]:
    yield entry["file"]
    facts = [
        *((label, entry[label]) for label in ("module", "target") if label in entry),
        ("format", f"SPIR-V {entry['spirv_version']} for {entry['api']}, {entry['bytes']} bytes"),
        ("capabilities", " ".join(entry["capabilities"]) or "none"),
        ("extensions", " ".join(entry["extensions"]) or "none"),
    ]
    facts += (
        ("table", f"{each['name']}, {_table_bytes(each)} bytes") for each in entry.get("tables", ())
    )
    facts += (("body", f"@{body} for @{name}") for name, body in entry.get("bodies", {}).items())
    yield table(facts, indent="  ")
    for kernel in entry["kernels"]:
        arguments = f"({', '.join(kernel['arguments'])})" if "arguments" in kernel else ""
        yield f"\n  kernel {kernel['name']}{arguments}"
        yield table(list(_kernel_facts(kernel)), indent="    ")
        for rows in _parameter_tables(kernel):
            yield "\n" + table(rows, indent="    ")
    if "disassembly" in entry:
        yield "\n" + entry["disassembly"].rstrip()


def _table_bytes(record: Entry) -> int:
    return len(record["data"].rstrip("=")) * 3 // 4  # from base64


def _kernel_facts(kernel: Entry) -> Iterator[tuple[str, object]]:
    size = kernel["workgroup_size"] or kernel.get("required_workgroup_size")
    yield "workgroup size", " x ".join(map(str, size)) if size else "chosen by the launch"
    for key in ("workgroup_memory", "private_memory"):
        if kernel.get(key):
            yield key.replace("_", " "), f"{kernel[key]} bytes"
    for key in ("subgroup_size", "min_subgroup_size", "features", "modes", "parameters"):
        if value := kernel.get(key):
            yield key.replace("_", " "), ", ".join(value) if isinstance(value, list) else value
    if "workgroup_axes" in kernel:
        axes = (
            each.get("size") or f"constant {each['spec_id']}" for each in kernel["workgroup_axes"]
        )
        yield "workgroup axes", ", ".join(map(str, axes))
    if "grid_scale" in kernel:
        yield "grid scale", "{}/{} along x".format(*kernel["grid_scale"])
    if "faults" in kernel:
        yield "checks", len(kernel["faults"])
    if "specialized" in kernel:
        fixed = (str(constant["arg"]) for constant in kernel["specialized"]["constants"])
        yield "specialized for args", ", ".join(fixed)


def _parameter_tables(kernel: Entry) -> Iterator[list[Sequence[object]]]:
    if params := kernel.get("params"):
        uniforms = [(each["set"], each["binding"]) for each in kernel.get("uniform_buffers", ())]
        rows = [_param_row(param, position, uniforms) for position, param in enumerate(params)]
        yield [("arg", "role", "type", "passed as"), *rows]
    for key, columns in _SUMMARY_TABLES.items():
        if items := kernel.get(key):
            cells = ([item[column] for column in columns.values()] for item in items)
            yield [list(columns), *(["-" if c is None else c for c in row] for row in cells)]


def _param_row(param: Param, position: int, uniforms: Sequence[object]) -> Sequence[object]:
    index = param.get("dim", param.get("lane"))
    role = param["role"] + ("" if index is None else f" {index}")
    if param.get("writes"):
        role += ", written"
    argument = "-" if param["arg"] is None else f"{param['arg']} {param.get('name', '')}".rstrip()
    is_uniform = (param.get("set"), param.get("binding")) in uniforms
    return argument, role, param["type"], "uniform at " * is_uniform + _place(param, position)


def _place(param: Param, position: int) -> str:
    if "push_offset" in param:
        return f"push constant at byte {param['push_offset']}"
    if "spec_id" in param:
        return f"specialization constant {param['spec_id']}"
    within = f", byte {param['byte_offset']}" if "byte_offset" in param else ""
    if "binding" not in param:
        return f"kernel argument {param.get('kernel_arg', position)}{within}"
    return f"set {param['set']}, binding {param['binding']}{within}"
