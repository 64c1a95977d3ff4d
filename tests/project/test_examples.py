import os
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tests.support import ROOT


def run_example(name, *arguments, **env):
    command = [sys.executable, ROOT / "examples" / name, *arguments]
    return subprocess.run(command, env=os.environ | env, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_frames_as_arrays():
    printed = run_example("01_frames_as_arrays.py", ROOT / "recordings/demo.mcap")
    assert printed.count("nearest point") == printed.count("right hand") == 10


@pytest.mark.gl
def test_hand_effect(tmp_path):
    assert "release" in run_example("02_hand_effect.py", tmp_path / "a.png")
    red, green, _ = np.moveaxis(np.asarray(Image.open(tmp_path / "a.png")).astype(int), 2, 0)
    assert ((red > 150) & (red > green + 30)).sum() > 300


def test_own_window_shows_pyglets_shape_over_the_picture(display, tmp_path):
    (tmp_path / "watch.py").write_text(
        "import pyglet, runpy, sys\n"
        "draw = pyglet.shapes.Circle.draw\n"
        "save = lambda: pyglet.image.get_buffer_manager().get_color_buffer().save(sys.argv[2])\n"
        "pyglet.shapes.Circle.draw = lambda dot: (draw(dot), save())\n"
        f"runpy.run_path({str(ROOT / 'examples/03_own_window.py')!r})"
    )
    printed = run_example(tmp_path / "watch.py", "0.1", tmp_path / "a.png", DISPLAY=display)
    assert re.search(r"\(800, 450\), and [4-9]\d%", printed)
    rows, columns = np.nonzero((np.asarray(Image.open(tmp_path / "a.png"))[..., :3] == (255, 0, 255)).all(axis=2))
    assert (len(rows), rows.mean(), columns.mean()) == pytest.approx((np.pi * 25**2, 49.5, 49.5), rel=0.03)


def test_every_example_is_run_by_a_test():
    pages = "tests/project/test_examples.py", "tests/show/test_script.py"
    tests = "".join((ROOT / page).read_text(encoding="utf-8") for page in pages)
    assert [path.name for path in (ROOT / "examples").glob("*.py") if path.name not in tests] == []
