"""Measures the projector's calibration.

    python benchmarks/projector.py captures FOLDER   # decodes real captures
    python benchmarks/projector.py demo [SCENE...]   # runs the command on the demo, and compares with its truth

FOLDER is sample_data of github.com/kamino410/procam-calibration at 09e58d5 (MIT). It has five captures of a flat
board under the Gray codes of a 1024x768 projector, without depth.
"""

import io
import logging
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
from PIL import Image

import kinectviz
from kinectviz.cli.main import main
from kinectviz.drivers.demo.truth import Truth
from kinectviz.model.arrays import F64Array
from kinectviz.model.projector import Projector
from kinectviz.model.surface import Surface
from kinectviz.settings.files import read_config
from kinectviz.tracking.projector.fitting import mapped, projective_map
from kinectviz.tracking.projector.gray_codes import LEAST_CONTRAST, MOST_BITS, decode

BOARDS = {
    "capture_0": (260, 200, 930, 760),
    "capture_1": (480, 200, 800, 720),
    "capture_2": (120, 170, 720, 750),
    "capture_3": (400, 270, 1060, 780),
    "capture_4": (560, 60, 1000, 720),
}
"""The left, top, right and bottom of a box within the chessboard in each capture."""
SCENES = ("room", "room:1", "room:2", "hands", "empty-room", "wall", "crowd", "table", "sand")
"""The demo's scenes, each with a seed after a colon if it is not 0."""
PLACES = np.stack(np.meshgrid(np.linspace(0, 1, 17), np.linspace(0, 1, 9)), axis=-1).reshape(-1, 2)
SIZE = (1280, 720)


def captures(folder: Path) -> None:
    """Prints how far each capture's decoded board lies from the best homography, with no point left out."""
    for name, box in BOARDS.items():
        files = sorted((folder / name).glob("graycode_*.png"))
        images = np.array([Image.open(file).crop(box) for file in files], np.float32)
        differences = list(images[0:-2:2] - images[1:-2:2])
        began = time.process_time()
        # Both sides are coded over 1024 pixels.
        pixels = np.dstack([decode(differences[:MOST_BITS]), decode(differences[MOST_BITS:])]) * 2**MOST_BITS
        seconds = time.process_time() - began
        is_read = ~np.isnan(pixels).any(axis=-1)
        is_lit = images[-2] - images[-1] > 2 * LEAST_CONTRAST
        seen = np.argwhere(is_read).astype(float)
        misses = np.linalg.norm(mapped(projective_map(seen, pixels[is_read]), seen) - pixels[is_read], axis=1)
        median, worst = np.percentile(misses, [50, 99])
        print(f"{name}: {is_read[is_lit].mean():.0%} of lit pixels read in {seconds:.2f} s of CPU, ", end="")
        print(f"median {median:.2f} px, 99% within {worst:.2f} px")


def demo(scene: str, folder: Path) -> None:
    """Calibrates one of the demo's scenes, and prints the misses in pixels all over the picture."""
    name, _, seed = scene.partition(":")
    path = folder / "show.toml"
    path.write_text(f'source = "demo"\ndemo-scene = "{name}"\nseed = {seed or 0}\n', encoding="utf-8")
    marks = ["--marks"] if name.endswith("-marks") else []
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as messages:
        status = main(["calibrate", str(path), "--projector", *marks])
    if status:
        print(f"{scene}: {messages.getvalue().splitlines()[-1]}")
        return
    values, truth = read_config(path), Truth(demo_scene=name).projector
    surface = Surface(values["surface"])
    points = surface.point_at(PLACES)
    line = f"{scene}: surface {spread(truth.project(points) - (PLACES * SIZE - 0.5))}"
    if "projector" in values:
        found = Projector.from_setting(values["projector"])
        toward = truth.camera_from_projector[:3, 3] - points
        meters = min(1, surface.plane[3] / 3)
        nearer = points + toward * meters / (toward @ surface.plane[:3])[:, None]
        line += f"; projector on it {spread(found.project(points) - truth.project(points))}"
        line += f", {meters:.1f} m before it {spread(found.project(nearer) - truth.project(nearer))}"
        line += light_on_people(path, name) if name in ("room", "hands") else ""
    print(line, flush=True)


def light_on_people(path: Path, scene: str) -> str:
    """Returns, as text, how much of the light that a calibrated file draws on people misses them."""
    values, shares = read_config(path), []
    truth = Truth(demo_scene=scene, seed=values["seed"])
    bare = {"skeleton": False, "grid": False, "legend": False, "remove_flying": True, "coloring": "person"}
    with kinectviz.open(path) as source, kinectviz.Renderer(config=path, people_only=True, **bare) as renderer:
        for frames in source[:600:60]:
            renderer.draw(frames)
            light = renderer.read()[..., :3].any(axis=-1)
            shares.append((light & ~truth.lights_a_body(frames.time)).sum() / light.sum())
    return f"; {np.mean(shares):.1%} of the light misses people (worst {max(shares):.1%})"


def spread(offsets: F64Array) -> str:
    """Returns the median and the greatest length of some (N, 2) offsets, as text."""
    lengths = np.linalg.norm(offsets, axis=1)
    return f"{np.median(lengths):.2f} px (worst {lengths.max():.2f})"


if __name__ == "__main__":
    logging.disable(logging.INFO)
    match sys.argv[1:]:
        case ["captures", given]:
            captures(Path(given))
        case ["demo", *scenes]:
            with tempfile.TemporaryDirectory() as scratch:
                for each in scenes or (*SCENES, "floor-marks", "table-marks"):
                    demo(each, Path(scratch))
        case _:
            sys.exit(__doc__)
