import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from tests.support import ROOT

ROWS = (
    "model | util | settings | tracking formats | render | drivers | sources"
    " | recording analysis network outputs | export | show | viewer | cli"
)
LAYERS = {package: number for number, row in enumerate(ROWS.split("|")) for package in row.split()}
HEAVY = {
    "moderngl",
    "glcontext",
    "pyglet",
    "pyglm",
    "av",
    "slimgui",
    "comtypes",
    "pykinect2",
    "mcap",
    "PIL",
    "yaml",
    "scipy",
    "pandas",
}


def imports_by_file():
    for path in (ROOT / "kinectviz").glob("*/**/*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
        names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
        yield path.relative_to(ROOT / "kinectviz"), [name.split(".") for name in names]


def test_imports_point_one_way():
    wrong = [
        (str(path), ".".join(name))
        for path, names in imports_by_file()
        for name in names
        if name[0] == "kinectviz"
        and name[1:]
        and name[1] != path.parts[0]
        and LAYERS[name[1]] >= LAYERS[path.parts[0]]
    ]
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle():
    needs = {
        ("kinectviz", *path.with_suffix("").parts): [tuple(name) for name in names]
        for path, names in imports_by_file()
    }
    assert len(list(TopologicalSorter(needs).static_order())) > len(needs)  # raises CycleError, which names them


def test_the_model_needs_only_numpy_and_one_module_knows_pyglet():
    libraries = {path: {name[0] for name in names} - sys.stdlib_module_names for path, names in imports_by_file()}
    assert set().union(*(names for path, names in libraries.items() if path.parts[0] == "model")) == {
        "kinectviz",
        "numpy",
    }
    assert [path.name for path, names in libraries.items() if "pyglet" in names] == ["window.py"]


@pytest.mark.parametrize("command", [None, "", "render", "record", "export", "info", "osc", "doctor"])
def test_importing_and_asking_for_help_load_nothing_heavy(command):
    code = "import atexit, sys, kinectviz; atexit.register(lambda: print(*sys.modules))"
    if command is not None:
        code += f"; from kinectviz.cli.main import main; main({[*command.split(), '--help']})"
    printed = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout
    loaded = set(printed.splitlines()[-1].split())
    assert "kinectviz" in loaded
    assert not HEAVY & loaded
    assert command or "kinectviz.sources" not in loaded
