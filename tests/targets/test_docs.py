import re

from gpuspv.targets import PRESETS, TargetEnv
from tests.support.tools import ROOT


def test_the_table_of_presets_is_true():
    page = (ROOT / "docs/targets.md").read_text("utf-8")
    documented = {}
    for name, minor, cell in re.findall(r"(?m)^\| `(\w+\.\d)` \| 1\.(\d) \| (.*) \|$", page):
        capabilities = set()
        for item in cell.split(", "):
            inherited = re.fullmatch("Those of `(.*)`", item)
            capabilities |= documented[inherited[1]].capabilities if inherited else {item}
        documented[name] = TargetEnv.create(name[:6], (1, int(minor)), capabilities)
    assert {name: (env.version, env.capabilities) for name, env in documented.items()} == {
        name: (env.version, env.capabilities) for name, env in PRESETS.items()
    }
