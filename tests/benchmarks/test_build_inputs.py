"""Both sides of the build benchmarks really compile the generated kernels."""

import subprocess

import pytest

import gpuspv
from benchmarks import mlir_peer
from benchmarks.kernel_generator import kernel, write_sources
from tests.support.spirv import disassemble, validate


def test_kernels_are_seeded_varied_and_valid():
    texts = [kernel("k", seed, ops=100) for seed in range(4)]
    assert len(set(texts)) == 4
    assert kernel("k", 0, ops=100) == texts[0]
    for text in texts:
        for artefact in gpuspv.compile(text, list(mlir_peer.TARGETS)):
            validate(artefact)


@pytest.mark.system
@pytest.mark.parametrize("target", mlir_peer.TARGETS)
def test_the_peer_compiles_them(tmp_path, target):
    (source,) = write_sources(tmp_path, 1)
    command = mlir_peer.command(target, source.name, "out.spv")
    subprocess.run(command, shell=True, cwd=tmp_path, check=True)
    assert f'"{source.stem}"' in disassemble((tmp_path / "out.spv").read_bytes())
