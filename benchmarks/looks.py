"""Each look, effect and example at 1920x1080: a new set of the demo each time, with two people, ending in glFinish.

python benchmarks/looks.py [FOLDER] [NAME ...]

Those that need fingers get one person, who draws with a pinch. Those for floors get a crowd of 50, or the sandbox.
A picture of each goes into FOLDER. Names choose among the looks and effects.
"""

import sys
import time
from functools import cache
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from PIL import Image

import kinectviz
from kinectviz import FrameSet, Renderer
from kinectviz.render.effects.effect_file import built_in_effects
from kinectviz.settings.looks import LOOKS

SIZE = 1920, 1080
BARE = {"cloud": False, "grid": False, "skeleton": False, "remove_flying": True}
OVER_PEOPLE = {**BARE, "cloud": True, "people_only": True, "dim": 0.55}
FROM_HANDS = ("sparks", "smoke", "ribbons", "swarm", "fountain")
WITH_FINGERS = ("air-ink", "plasma", "fingers", "ink", "lightning")
WITH_CROWD = ("pond", "autumn", "water", "lawn", "leaves")
WITH_SAND = ("sandbox", "sand")
CLIP_SECONDS = 5
WARM_UP = 60


def clip_for(name: str, seconds: float) -> list[FrameSet]:
    """Returns so many seconds of the scene of the demo that suits a look or an effect."""
    if name in WITH_FINGERS:
        return demo_clip(7.3, seconds, demo_scene="hands", fingers=True)
    if name in WITH_CROWD:
        return demo_clip(8, seconds, demo_scene="crowd", demo_people=50, blobs=True)
    return demo_clip(0, seconds, demo_scene="sand") if name in WITH_SAND else demo_clip(6.5, seconds)


@cache
def demo_clip(start: float, seconds: float, **options: Any) -> list[FrameSet]:
    with kinectviz.open("demo", **options) as source:
        return list(source.clip(start, seconds))


def timed(sets: list[FrameSet], picture: Path | None, **settings: Any) -> str:
    samples = []
    with Renderer(size=SIZE, **settings) as renderer:
        for frames in sets:
            start = time.perf_counter()
            renderer.draw(frames)
            renderer.ctx.finish()
            samples.append(1000 * (time.perf_counter() - start))
        if (error := renderer.ctx.error) != "GL_NO_ERROR":
            raise RuntimeError(error)
        if picture is not None:
            Image.fromarray(renderer.read()).save(picture, quality=92, subsampling=0)
    return f"{median(samples[WARM_UP:]):.2f} | {quantiles(samples[WARM_UP:], n=20)[-1]:.2f}"


def main() -> None:
    folder, names = Path(sys.argv[1]) if sys.argv[1:] else None, sys.argv[2:]
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
    with Renderer() as renderer:
        print(renderer.ctx.info["GL_RENDERER"])
    runs: dict[str, dict[str, Any]] = {name: {"look": name} for name in LOOKS}
    for effect in (*built_in_effects(), *sorted((Path(__file__).parent.parent / "examples").glob("*.glsl"))):
        name = Path(effect).stem
        runs[name] = {"effect": effect, **(OVER_PEOPLE if name in FROM_HANDS else BARE)}
    print("| | Median, ms | 95th percentile | Raster path: median | 95th percentile |")
    for name, settings in {"nothing": BARE, **runs}.items():
        if not names or name in names:
            sets = clip_for(name, CLIP_SECONDS)
            print(f"| {name} | {timed(sets, folder and folder / f'{name}.jpg', **settings)} | ", end="", flush=True)
            print(f"{timed(sets, None, gpu_path='raster', **settings)} |")


if __name__ == "__main__":
    main()
