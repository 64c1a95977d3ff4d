"""Draws the pictures in docs/gallery from the demo. It wants a GPU, on which effects have their full particle
counts.

python docs/draw_gallery.py [NAME ...]
"""

import multiprocessing
import sys
from pathlib import Path
from typing import Any

from PIL import Image

import kinectviz
from kinectviz.settings.looks import LOOKS

FOLDER = Path(__file__).parent / "gallery"
EXAMPLES = Path(__file__).parent.parent / "examples"
DRAWN_SIZE = (1920, 1080)
SAVED_SIZE = (1024, 576)
BARE = {"cloud": False, "grid": False, "skeleton": False, "remove_flying": True}
OVER_PEOPLE = {**BARE, "cloud": True, "people_only": True, "dim": 0.45, "antialias": True}
FROM_HANDS = ("sparks", "smoke", "ribbons", "swarm", "fountain")
DANCE = {}, 6.5, 5.0
CLIPS = {
    "air-ink": ({"demo_scene": "hands", "fingers": True}, 8.0, 4.3),
    "plasma": ({"fingers": True}, 9.5, 2.0),
    "pond": ({"demo_scene": "crowd", "demo_people": 5, "blobs": True}, 8.0, 5.0),
    "autumn": ({"demo_scene": "crowd", "demo_people": 5, "blobs": True}, 8.0, 5.0),
    "sandbox": ({"demo_scene": "sand"}, 0.0, 6.0),
}
"""The demo's options, the start and the length in seconds of what is played, if not `DANCE`. The last picture is
kept.
"""


def settings_of(name: str) -> dict[str, Any]:
    """Returns the drawing settings for the gallery's picture of this name."""
    if name == "character":
        return {"look": "spotlight", "character": EXAMPLES / "astronaut.glb"}
    if name in LOOKS:
        return {"look": name}
    example = EXAMPLES / f"{name}.glsl"
    return {"effect": example if example.exists() else name, **(OVER_PEOPLE if name in FROM_HANDS else BARE)}


def draw(name: str) -> None:
    """Draws and saves the gallery's picture of this name."""
    options, start, seconds = CLIPS.get(name, DANCE)
    settings = settings_of(name)
    with kinectviz.open("demo", **options) as source, kinectviz.Renderer(size=DRAWN_SIZE, **settings) as renderer:
        for frames in source.clip(start, seconds):
            renderer.draw(frames)
        picture = Image.fromarray(renderer.read())
    picture.resize(SAVED_SIZE, Image.Resampling.LANCZOS).save(FOLDER / f"{name}.jpg", quality=86, subsampling=0)
    print(name, flush=True)


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.map(draw, sys.argv[1:] or [path.stem for path in FOLDER.glob("*.jpg")], chunksize=1)
