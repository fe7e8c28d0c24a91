"""After any edits, the outputs are those of a clean build in another folder."""

import shutil
from random import Random

import pytest

from tests.scons.project import Project, foreign_binary, importing, library_function, module
from tests.targets.envs import env

TARGETS = ["vulkan1.0", "vulkan1.2+Int64", "opencl1.2", "t=vulkan1.1", "u=opencl2.2", "portable"]
ENVS = [
    env("1.0"),
    env("1.4"),
    env("1.4", "Shader, Int64"),
    env("1.0", "Kernel"),
]
# What a kernel stores: a constant, a define, an included file, or the result of an import.
VALUES = [0, 1, "{{ N }}", '{% include "/parts/" ~ PART %}', "f", "g"]


def module_text(name, value=1, **body):
    return importing(name, value, **body) if value in ("f", "g") else module(name, value, **body)


class Model:
    """The state of a project's sources, and the edits that a user may make to it."""

    def __init__(self, random):
        self.random = random
        self.count = 0
        self.sources = {}
        self.targets = []
        self.options = {}
        self.defines = {"N": 1, "PART": "plain.j2"}
        self.numbers = dict.fromkeys(["f", "g", "plain", "made"], 1)
        self.imports = ["shared/f.mlir", "shared/g.mlir.j2"]
        self.binaries = {}
        for _ in range(2):
            self.add_source()

    def edit(self):
        edits = [self.add_source, self.remove_source, self.add_module, self.remove_module]
        edits += [self.rename_module, self.change_module, self.change_module]
        edits += [self.change_value, self.change_value, self.change_number, self.change_number]
        edits += [self.change_define, self.imports.reverse, self.change_binary]
        self.random.choice([*edits, self.change_targets, self.change_option])()

    def add_source(self):
        self.sources[f"{self.random.choice(['', 'sub/'])}s{self.random.randrange(3)}.mlir"] = {
            self._name(): {"value": self.random.choice(VALUES)}
        }

    def remove_source(self):
        if len(self.sources) > 1:
            del self.sources[self.random.choice(list(self.sources))]

    def add_module(self):
        self._modules()[self._name()] = {"value": self.random.choice(VALUES)}

    def remove_module(self):
        if len(modules := self._modules()) > 1:
            del modules[self.random.choice(list(modules))]

    def rename_module(self):
        modules = self._modules()
        modules[self._name()] = modules.pop(self.random.choice(list(modules)))

    def change_module(self):
        changes = [
            ("arguments", self.random.choice(["", ", %x: f32"])),
            ("envs", self.random.sample(ENVS, self.random.randrange(3))),
        ]
        self.random.choice(list(self._modules().values())).update([self.random.choice(changes)])

    def change_value(self):
        self.random.choice(list(self._modules().values()))["value"] = self.random.choice(VALUES)

    def change_number(self):
        self.numbers[self.random.choice(list(self.numbers))] = self.random.randrange(4)

    def change_define(self):
        parts = ["plain.j2", "made.j2", "nested.j2"]
        self.defines = {"N": self.random.randrange(3), "PART": self.random.choice(parts)}

    def change_binary(self):
        name = f"kernels/shader{self.random.randrange(2)}.spv"
        target = self.random.choice(["vulkan1.0", "vulkan1.1", "opencl1.2", None])
        self.binaries.pop(name, None)
        if target:
            self.binaries[name] = foreign_binary(self.random.randrange(2), target)

    def change_targets(self):
        self.targets = self.random.sample(TARGETS, self.random.randrange(4))

    def change_option(self):
        option = self.random.choice(["strip_names", "source_lines", "checked"])
        self.options[option] = not self.options.get(option)

    def files(self):
        files = {
            "shared/f.mlir": library_function("f", self.numbers["f"]),
            "shared/g.mlir.j2": library_function("g", f"{{{{ N + {self.numbers['g']} }}}}"),
            "parts/plain.j2": str(self.numbers["plain"]),
            "parts/made.in": str(self.numbers["made"]),
            "parts/nested.j2": '1{% include "plain.j2" %}{% include "made.j2" %}',
        }
        for name, modules in self.sources.items():
            text = "".join(module_text(key, **body) for key, body in modules.items())
            text = text.replace('"/parts', '"' + "../" * (1 + name.count("/")) + "parts")
            is_template = "{{" in text or "{%" in text
            files[f"kernels/{name}{'.j2' if is_template else ''}"] = text
        files["SConstruct"] = f"""
env.Command("parts/made.j2", "parts/made.in", Copy("$TARGET", "$SOURCE"))
env.Replace(GPUSPV_IMPORTS={self.imports}, GPUSPV_DEFINES={self.defines})
sources = Glob("kernels/*.mlir*") + Glob("kernels/sub/*.mlir*")
kernels = env.SpirvLibrary("demo", sources + Glob("kernels/shader?.spv"), targets={self.targets},
                           runtime=False, **{self.options})
env.SharedLibrary("app", kernels)
env.Spirv(sources + Glob("kernels/*.spv"))
"""
        return files | self.binaries

    def _modules(self):
        return self.random.choice(list(self.sources.values()))

    def _name(self):
        self.count += 1
        return f"m{self.count}"


def make_one_step(project, model, random):
    for _ in range(random.randrange(2, 7)):
        model.edit()
    files = model.files()
    for name in (project.files("*.mlir*") | project.files("shader?.spv")) - files.keys():
        (project / name).unlink()
    project.write(files)
    if outputs := sorted((project.files("*.spv") | project.files("*.json")) - files.keys()):
        (project / random.choice(outputs)).unlink()
    if random.random() < 0.25:
        broken = random.choice(sorted(project.files("kernels/**/*.mlir*")))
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
