"""How frame sets and motions show in a notebook, and the example notebook."""

import base64
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import FrameSet, Joint, Motion
from kinectviz.model.provenance import Marker
from tests.support import ROOT, require_module

NOTEBOOK = ROOT / "examples/notebook.ipynb"
FIRST_PLAYER = (51, 217, 255)
SVG = "{http://www.w3.org/2000/svg}"
RUN_CELLS = """
import base64, json, sys
from IPython.core.interactiveshell import InteractiveShell

shell, shown = InteractiveShell.instance(), []
shell.displayhook.write_format_data = lambda data, metadata=None: shown.append(data)
for cell in json.load(open(sys.argv[1], encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        shell.run_cell("".join(cell["source"])).raise_error()
print(json.dumps(shown, default=lambda png: base64.b64encode(png).decode()))
"""


def picture_of(frames):
    return np.asarray(Image.open(io.BytesIO(frames._repr_png_()))).astype(int)


def places_of(color, picture):
    """The (N, 2) columns and rows."""
    return np.argwhere((np.abs(picture - color) < 12).all(axis=2))[:, ::-1]


@pytest.fixture(scope="module")
def motion():
    with kinectviz.open(ROOT / "recordings/demo.mcap") as take:
        return Motion.read(take)


def test_the_example_runs_in_ipython_and_shows_pictures(tmp_path):
    require_module("IPython")
    require_module("nbformat")
    import nbformat

    nbformat.validate(notebook := nbformat.read(NOTEBOOK, 4))
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    command, env = [sys.executable, "-c", RUN_CELLS, NOTEBOOK], os.environ | {"IPYTHONDIR": str(tmp_path)}
    printed = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout
    frames, _, curves, degrees = json.loads(printed[printed.index("[{") :])
    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(frames["image/png"])))).astype(int)
    assert len(places_of(FIRST_PLAYER, picture)) > 300
    assert "Elbow flexion" in ElementTree.fromstring(curves["image/svg+xml"]).itertext()
    assert "nan" not in degrees["text/plain"]


def test_showing_loads_no_gl():
    code = (
        "import kinectviz, sys; take = kinectviz.open(sys.argv[1]); take[0]._repr_png_(); "
        "kinectviz.Motion.read(take)._repr_svg_(); assert not {'moderngl', 'pyglet', 'scipy'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code, ROOT / "recordings/demo.mcap"], check=True)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("stream", ["depth", "color"])
def test_a_joint_is_drawn_where_the_image_shows_it(stream, mirrored):
    depth = np.zeros((120, 160), np.uint16)
    depth[20:40, 110:130] = 2000
    options = {"intrinsics": (150, 150, 80, 60), "mirrored": mirrored}
    joints = np.full((25, 3), np.nan)
    joints[Joint.HEAD] = np.nanmean(FrameSet.from_arrays(depth, **options).points(), axis=(0, 1))
    color = np.where(depth[..., None], (48, 18, 59), 0).astype(np.uint8)  # the nearest depth's color
    images = {"depth": depth} if stream == "depth" else {"color": color}
    picture = picture_of(FrameSet.from_arrays(**images, bodies=[joints], **options))
    square, dot = places_of((48, 18, 59), picture), places_of(FIRST_PLAYER, picture)
    assert len(square) > 2000
    assert dot.mean(axis=0) == pytest.approx(square.mean(axis=0), abs=1.5)


def test_bodies_alone_are_seen_upright_from_the_front_and_the_side():
    joints = np.full((25, 3), np.nan)
    joints[[Joint.SPINE_BASE, Joint.HEAD]] = (50, 0, 2), (50.5, 1, 2.5)  # up, to the sensor's left, and away
    places = places_of(FIRST_PLAYER, picture := picture_of(FrameSet.from_arrays(bodies=[joints])))
    in_front = places[:, 0] < picture.shape[1] / 2
    slopes = [np.polyfit(*places[side].T[::-1], 1)[0] for side in (in_front, ~in_front)]
    assert slopes == pytest.approx([0.5, -0.5], abs=0.05)


@pytest.mark.parametrize(
    "arrays",
    [
        {"bodies": []},
        {"bodies": [np.full((25, 3), np.nan)]},
        {"depth": np.zeros((4, 4), np.uint16), "bodies": [np.full((25, 3), 1e-30), np.full((25, 3), -1.0)]},
        {"depth": np.ones((2, 4000), np.uint16)},
        {"color": np.zeros((2000, 2, 3), np.uint8)},
        {"infrared": np.ones((8, 8), np.uint16)},
        {"body_index": np.arange(256, dtype=np.uint8).reshape(16, 16)},
    ],
)
def test_any_set_shows_as_a_small_picture(arrays):
    picture = picture_of(FrameSet.from_arrays(**arrays))
    assert max(picture.shape) < 800
    assert len(places_of((255, 255, 255), picture))  # its caption


def test_a_markers_label_stays_text(motion):
    markers = Marker(1.0, "</text><script>&\x1b\ud800"), Marker(2.0, "é 走", 3.0)
    root = ElementTree.fromstring(replace(motion, markers=markers)._repr_svg_().encode())
    assert {"</text><script>&  ", "é 走"} <= set(root.itertext())
    assert root.find(f".//{SVG}script") is None


def test_a_motion_of_one_row_or_without_angles_shows(motion):
    assert "Knee flexion" in motion.during(1, 1.03)._repr_svg_()
    unseen = replace(motion, positions=motion.positions * np.nan, tracking=motion.tracking * 0)
    assert "No joint angle" in unseen._repr_svg_()
