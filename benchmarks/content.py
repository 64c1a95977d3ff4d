"""The time that content layers add to a 1920x1080 picture of the demo, from `draw` to the end of glFinish.

python benchmarks/content.py [PICTURES]

The video is 1080p H.264 at 30 frames a second, made here, and every picture shows a new frame of it. Pictures are
drawn at that rate, as a show draws them, so the video's thread decodes in between. "Flat out" draws them back to
back, as `render` does, and so also waits for the decoder.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles
from typing import Any

import av
import numpy as np
from PIL import Image

import kinectviz
from kinectviz import FrameSet, Renderer

WIDTH = 1920
HEIGHT = 1080
RATE = 30
VIDEO_FRAMES = 60
WARM_UP = 10
PLASMA = (
    "void mainImage(out vec4 c, vec2 p) { c = 0.5 + 0.5 * sin(iTime + p.xyxy / 90.0) * texture(iChannel0, p); }"
)


def write_video(path: Path) -> None:
    """Writes a video of a fine pattern that moves."""
    pattern = np.asarray(Image.effect_noise((WIDTH // 8, HEIGHT // 8), 60).convert("RGB").resize((WIDTH, HEIGHT)))
    with av.open(str(path), "w") as file:
        stream = file.add_stream("libx264", RATE, {"preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for number in range(VIDEO_FRAMES):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(pattern, 7 * number, axis=1), "rgb24")))
        file.mux(stream.encode())


def timed(sets: list[FrameSet], is_paced: bool, **settings: Any) -> list[float]:
    """Returns the milliseconds that each picture took, after the first few."""
    samples = []
    with Renderer(size=(WIDTH, HEIGHT), **settings) as renderer:
        for number, frames in enumerate(sets):
            renderer._compositor.layers.live_values["score"] = number
            start = time.perf_counter()
            renderer.draw(frames)
            renderer.ctx.finish()
            samples.append(1000 * (time.perf_counter() - start))
            if is_paced:
                time.sleep(max(start + 1 / RATE - time.perf_counter(), 0))
        if (error := renderer.ctx.error) != "GL_NO_ERROR":
            raise RuntimeError(error)
    return samples[WARM_UP:]


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 150
    with kinectviz.open("demo") as source:
        sets = list(source.clip(6.5, (count + WARM_UP) / RATE))
    with Renderer() as renderer:
        print(renderer.ctx.info["GL_RENDERER"])
    with tempfile.TemporaryDirectory() as folder:
        video, logo, shader = (Path(folder, name) for name in ("clip.mp4", "logo.png", "plasma.glsl"))
        write_video(video)
        Image.new("RGBA", (1024, 1024), (255, 128, 0, 200)).save(logo)
        shader.write_text(PLASMA, encoding="utf-8")
        words = {"words": "Hello, all {people} of you"}
        runs: dict[str, dict[str, Any]] = {
            "no layer": {},
            "video and text": {"effect": [video, "text"], "param": words},
            "video": {"effect": video},
            "text": {"effect": "text", "param": words},
            "text that changes in every picture": {"effect": "text", "param": {"words": "Score: {score}"}},
            "logo": {"effect": logo},
            "video behind the people": {"effect": video, "param": {"clip": "not-people"}},
            "silhouette": {"effect": "silhouette"},
            "cutout": {"effect": "cutout"},
            "Shadertoy": {"effect": shader},
        }
        print("| | Median, ms | Added | 95th percentile | Flat out: median |")
        bare = None
        for name, settings in runs.items():
            paced, flat_out = timed(sets, True, **settings), timed(sets, False, **settings)
            bare = bare or median(paced)
            figures = median(paced), median(paced) - bare, quantiles(paced, n=20)[-1], median(flat_out)
            print(f"| {name} | {' | '.join(f'{each:.2f}' for each in figures)} |", flush=True)


if __name__ == "__main__":
    main()
