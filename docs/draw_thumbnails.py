"""Draws the picture of each look that the viewer's panel offers, from the demo.

python docs/draw_thumbnails.py [LOOK ...]
"""

import sys
from functools import cache
from pathlib import Path

from PIL import Image

import kinectviz
from kinectviz import FrameSet, Renderer
from kinectviz.settings.looks import LOOK

FOLDER = Path(__file__).parent.parent / "kinectviz/viewer/gui/thumbnails"
DRAWN_SIZE = (480, 270)
SAVED_SIZE = (320, 180)
PARTICLES = 30_000
SCENE_OF_LOOK = {"air-ink": "hands", "plasma": "hands", "pond": "crowd", "autumn": "crowd", "sandbox": "sand"}
CLIP_OF_SCENE = {"room": (9.5, 2.0), "hands": (9.3, 3.0), "crowd": (10.0, 2.0), "sand": (1.0, 1.0)}
"""The start and the length, in seconds, of the part of each demo scene that is played. Its last picture is kept."""


@cache
def clip_of(scene: str) -> list[FrameSet]:
    """Returns the frame sets that looks are drawn from in this scene of the demo."""
    with kinectviz.open("demo", demo_scene=scene, fingers=scene == "hands", blobs=scene == "crowd") as source:
        return list(source.clip(*CLIP_OF_SCENE[scene]))


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for look in sys.argv[1:] or LOOK.names:
        clip = clip_of(SCENE_OF_LOOK.get(look, "room"))
        with Renderer(size=DRAWN_SIZE, look=look, particles=PARTICLES) as renderer:
            for frames in clip[-1:] if look == "none" else clip:
                renderer.draw(frames)
            picture = Image.fromarray(renderer.read()).convert("RGB")
        picture.resize(SAVED_SIZE, Image.Resampling.LANCZOS).save(FOLDER / f"{look}.jpg", quality=85, subsampling=0)
        print(look)


if __name__ == "__main__":
    main()
