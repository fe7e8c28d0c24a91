"""After any edits, the outputs are those of a clean build in another folder."""

import shutil
from random import Random

import pytest

from tests.scons.project import Project, env_text, module

TARGETS = ["vulkan1.0", "vulkan1.2+Int64", "opencl1.2", "t=vulkan1.1", "u=opencl2.2"]
ENVS = [
    env_text("1.0"),
    env_text("1.4"),
    env_text("1.4", "Shader, Int64"),
    env_text("1.0", "Kernel"),
]


class Model:
    """The state of a project's sources, and the edits that a user may make to it."""

    def __init__(self, random):
        self.random = random
        self.count = 0
        self.sources = {}
        self.targets = []
        self.options = {}
        for _ in range(2):
            self.add_source()

    def edit(self):
        edits = [self.add_source, self.remove_source, self.add_module, self.remove_module]
        edits += [self.rename_module, self.change_module, self.change_module]
        self.random.choice([*edits, self.change_targets, self.change_option])()

    def add_source(self):
        self.sources[f"{self.random.choice(['', 'sub/'])}s{self.random.randrange(3)}.mlir"] = {
            self._name(): {}
        }

    def remove_source(self):
        if len(self.sources) > 1:
            del self.sources[self.random.choice(list(self.sources))]

    def add_module(self):
        self._modules()[self._name()] = {}

    def remove_module(self):
        if len(modules := self._modules()) > 1:
            del modules[self.random.choice(list(modules))]

    def rename_module(self):
        modules = self._modules()
        modules[self._name()] = modules.pop(self.random.choice(list(modules)))

    def change_module(self):
        changes = [
            ("value", self.random.randrange(3)),
            ("arguments", self.random.choice(["", ", %x: f32"])),
            ("envs", self.random.sample(ENVS, self.random.randrange(3))),
        ]
        self.random.choice(list(self._modules().values())).update([self.random.choice(changes)])

    def change_targets(self):
        self.targets = self.random.sample(TARGETS, self.random.randrange(4))

    def change_option(self):
        option = self.random.choice(["strip_names", "source_lines"])
        self.options[option] = not self.options.get(option)

    def files(self):
        files = {
            f"kernels/{name}": "".join(module(key, **body) for key, body in modules.items())
            for name, modules in self.sources.items()
        }
        files["SConstruct"] = f"""
sources = Glob("kernels/*.mlir") + Glob("kernels/sub/*.mlir")
kernels = env.SpirvLibrary("demo", sources, targets={self.targets}, runtime=False, **{self.options})
env.SharedLibrary("app", kernels)
env.Spirv(sources)
"""
        return files

    def _modules(self):
        return self.random.choice(list(self.sources.values()))

    def _name(self):
        self.count += 1
        return f"m{self.count}"


def make_one_step(project, model, random):
    for _ in range(random.randrange(1, 4)):
        model.edit()
    files = model.files()
    for name in project.files("*.mlir") - files.keys():
        (project / name).unlink()
    project.write(files)
    if outputs := sorted(project.files("*.spv") | project.files("*.json")):
        (project / random.choice(outputs)).unlink()
    if random.random() < 0.25:
        broken = random.choice(sorted(project.files("*.mlir")))
        project.append(broken, "}")
        project.build("-k", status=2)
        project.write(files)
    option = random.choice(["-j1", "-j3", "--random", "--implicit-cache"])
    project.build(option, variables={"PYTHONHASHSEED": str(random.randrange(1000))})


@pytest.mark.parametrize("seed", range(2))
def test_random_edits(project, tmp_path, seed):
    random = Random(seed)
    model = Model(random)
    for step in range(6):
        make_one_step(project, model, random)
        if step % 2:
            shutil.rmtree(tmp_path / "elsewhere", ignore_errors=True)
            clean = Project(tmp_path / "elsewhere").write(model.files())
            clean.build()
            assert project.contents() == clean.contents()
