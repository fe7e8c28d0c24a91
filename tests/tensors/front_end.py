"""Runs in the front ends' own Python, which has onnx and IREE.

    export PASSES FOLDER [NAME...]   write ONNX's operator tests as NAME.mlir and NAME.npz
    judge FILE...                    print those that IREE's CPU back end also gets wrong

It needs nothing of this project.
"""

import re
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

TOOLS = Path(sys.executable).parent


def output_of(tool, *arguments, given=None):
    command = [TOOLS / tool, *arguments]
    return subprocess.run(command, input=given, capture_output=True, check=True, timeout=60).stdout


def lowered(model, passes):
    """Return a model as linalg, or None if the front end cannot lower all of it."""
    model.graph.name = "main"
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        onnx.save(model, file.name)
        try:
            imported = output_of("iree-import-onnx", file.name)
            text = output_of("iree-opt", passes, given=imported).decode()
        except subprocess.SubprocessError:
            return None
    return None if re.search(r"\b(?:torch\w*|tm_tensor)\.", text) else text


def export(passes, folder, *names):
    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    for case in (case for case in cases if case.name in names or not names):
        arrays = {
            f"{letter}{number}": array
            for letter, side in zip("xy", case.data_sets[0], strict=True)
            for number, array in enumerate(side)
        }
        kinds = (getattr(array, "dtype", np.dtype(object)) for array in arrays.values())
        is_plain = all(kind.kind in "biuf" and kind.isbuiltin == 1 for kind in kinds)
        if is_plain and (text := lowered(case.model, passes)) is not None:
            Path(folder, f"{case.name}.mlir").write_text(text)
            np.savez(Path(folder, case.name), **arrays)


def is_right_on_cpu(path):
    arrays = dict(np.load(path.with_suffix(".npz")))
    with tempfile.TemporaryDirectory() as scratch:
        module, flags = Path(scratch, "test.vmfb"), []
        for name, array in arrays.items():
            file = Path(scratch, f"{name}.npy")
            np.save(file, array.view(f"i{array.itemsize}") if array.dtype.kind == "u" else array)
            flags.append(f"--input=@{file}" if name[0] == "x" else f"--output=@{file}")
        on_cpu = [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
        ]
        output_of(
            "iree-compile", path, *on_cpu, "--iree-input-demote-f64-to-f32=false", "-o", module
        )
        output_of("iree-run-module", f"--module={module}", "--function=main", *flags)
        for name, wanted in arrays.items():
            found = np.load(Path(scratch, f"{name}.npy")).astype(wanted.dtype)
            if found.shape != wanted.shape or not np.allclose(found, wanted, 1e-3, 1e-6, True):
                return False
    return True


def judge(*files):
    for file in files:
        try:
            if not is_right_on_cpu(Path(file)):
                print(file)
        except subprocess.SubprocessError as error:
            print(f"{file}: IREE gives no verdict: {error.cmd[0].name} failed", file=sys.stderr)


if __name__ == "__main__":
    {"export": export, "judge": judge}[sys.argv[1]](*sys.argv[2:])
