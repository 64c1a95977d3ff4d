"""Plays a 30 fps H.264 clip through the renderer on a simulated 60 Hz display.

python benchmarks/video.py [CLIP_WIDTH CLIP_HEIGHT [PICTURE_WxH]]
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import groupby
from pathlib import Path

import numpy as np
from PIL import Image

import kinectviz
from kinectviz.formats.video.writer import write_video
from kinectviz.sources.opening import open_pipeline

FRAMES = 240
REFRESH = 1 / 60


def make_clip(path: Path, size: tuple[int, int]) -> None:
    """A pan across the demo's room."""
    with kinectviz.open("demo") as source:
        room = np.asarray(Image.fromarray(source[0].color.rgb()).resize(size))
    write_video(path, ((n * 10**9 // 30, np.roll(room, 5 * n, axis=1)) for n in range(FRAMES)), size, 30)


def refreshes(path: Path, picture_size: str) -> list[int]:
    """The frame on screen at each refresh. A draw that overruns holds it for more of them, as vsync would."""
    shown: list[int] = []
    with open_pipeline(path) as pipeline, kinectviz.Renderer(size=picture_size) as renderer:
        renderer.draw(pipeline.set_at(0))
        renderer.read()
        playback = pipeline.feed
        playback.loop = False
        frames, start = playback.start().take(10), time.perf_counter()
        while frames is not None or not playback.ended:
            if frames is not None:
                renderer.draw(frames)
                renderer._compositor.gpu.gl.finish()
                index = frames.index
            ready_at = int((time.perf_counter() - start) / REFRESH) + 1
            shown += shown[-1:] * (ready_at - len(shown) - 1) + [index]
            time.sleep(max(0, start + ready_at * REFRESH - time.perf_counter()))
            frames = playback.take()
    return shown


def main() -> None:
    size = (int(sys.argv[1]), int(sys.argv[2])) if len(sys.argv) > 2 else (1920, 1080)
    with tempfile.TemporaryDirectory() as folder:
        make_clip(Path(folder, "clip.mp4"), size)
        shown = refreshes(Path(folder, "clip.mp4"), sys.argv[3] if len(sys.argv) > 3 else "1280x720")
    holds = Counter([len(list(run)) for _, run in groupby(shown)][1:-1])
    print(f"{size[0]}x{size[1]}: {FRAMES - len(set(shown))} of {FRAMES} frames dropped")
    print("frames by refreshes held:", dict(sorted(holds.items())))


if __name__ == "__main__":
    main()
