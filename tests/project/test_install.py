import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import kinectviz
from tests.support import ROOT, require


def run(*command, cwd=None):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}  # or the checkout would run
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, less what git ignores."""
    require(shutil.which("git") and (ROOT / ".git").exists(), "this is not a git checkout")
    copy = tmp_path_factory.mktemp("repository")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    run("git", "init", cwd=copy)
    run("git", "add", ".", cwd=copy)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-m", "Copy", cwd=copy)
    return copy


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.gl
def test_an_install_in_a_fresh_environment_renders_the_demo_from_another_folder(way, repository, tmp_path):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(environment)}))
    requirement = f"git+{repository.as_uri()}"
    if way == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, repository)
        (requirement,) = tmp_path.glob("*.whl")
    python = scripts / ("python.exe" if os.name == "nt" else "python")
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", requirement)
    (tmp_path / "elsewhere").mkdir()
    flags = ("--size", "320x180", "--effect", "sparks", "--frame", 3)
    run(scripts / "kinectviz", "render", "demo", "-o", "demo.png", *flags, cwd=tmp_path / "elsewhere")
    picture = np.asarray(Image.open(tmp_path / "elsewhere/demo.png"))
    assert len(np.unique(picture.reshape(-1, 3), axis=0)) > 2000


def test_the_example_plugin_records_a_take_and_joins_a_rig_in_a_fresh_environment(repository, tmp_path):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(environment)}))
    python = scripts / ("python.exe" if os.name == "nt" else "python")
    run(sys.executable, "-m", "pip", "--python", python, "install", repository, repository / "examples/plugin")
    (tmp_path / "rig.toml").write_text(
        '[sensors.front]\nsource = "demo"\n'
        '[sensors.side]\nsource = "example"\nexample-wall = 4\npose = [2, 0, 2, -90, 0, 0]\n'
    )
    run(
        scripts / "kinectviz",
        "record",
        "example",
        "--example-wall",
        5,
        "--seconds",
        1,
        "-o",
        "a.mcap",
        cwd=tmp_path,
    )
    run(scripts / "kinectviz", "record", "rig.toml", "--seconds", 2, "-o", "rig.mcap", cwd=tmp_path)

    assert "keeps the contract" in run(python, "-m", "kinectviz.testing", "example", cwd=tmp_path)
    with kinectviz.open(tmp_path / "a.mcap") as take:
        assert np.unique(take[0].depth.millimeters).tolist() == [1500, 5000]
    with kinectviz.open(tmp_path / "rig.mcap") as take:
        assert {int(frames.views["side"].depth.millimeters.max()) for frames in take if "side" in frames.views} == {
            4000
        }
