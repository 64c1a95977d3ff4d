"""The time that content layers add to a 1920x1080 picture of the demo, from `draw` to the end of glFinish.

python benchmarks/content.py [PICTURES] [NAME ...]

The video is 1080p H.264 at 30 frames a second, made here, and every picture shows a new frame of it. Each layer
takes turns with a picture that has none, and "added" is the median of their differences. The two are drawn at that
rate, as a show draws them, so the video's thread decodes in between. Each is drawn right after a picture that is
not timed, or it would be timed on a processor that has just woken. "Flat out" draws them back to back, as `render`
does, and so also waits for the decoder.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import av
import numpy as np
from frame import endless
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


def timed(sets: list[FrameSet], count: int, is_paced: bool, **settings: Any) -> np.ndarray:
    """Returns the (count, 2) milliseconds that each picture took without any layer, and with these settings."""
    samples = np.zeros((WARM_UP + count, 3))
    size = WIDTH, HEIGHT
    with Renderer(size=size) as bare, Renderer(ctx=bare.ctx, size=size) as waker:
        ctx = bare.ctx
        with Renderer(ctx=ctx, size=size, **settings) as layered:
            renderers = bare, layered, waker
            for number, frames in zip(range(len(samples)), endless(sets), strict=False):
                layered._compositor.layers.live_values["score"] = number
                due = time.perf_counter() + 1 / RATE
                for which in (2, number % 2, 1 - number % 2):
                    start = time.perf_counter()
                    renderers[which].draw(frames)
                    layered._gpu.gl.finish()
                    samples[number, which] = 1000 * (time.perf_counter() - start)
                if is_paced:
                    time.sleep(max(due - time.perf_counter(), 0))
        if (error := ctx.error) != "GL_NO_ERROR":
            raise RuntimeError(error)
    return samples[WARM_UP:, :2]


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    with kinectviz.open("demo") as source:
        sets = list(source.clip(8, 0.5))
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
        print("| ms | Without | With | Added | Its quartiles | Flat out: added |")
        for name, settings in runs.items():
            if sys.argv[2:] and name not in sys.argv[2:]:
                continue
            paced, flat_out = (timed(sets, count, is_paced, **settings) for is_paced in (True, False))
            without, with_layers = np.median(paced, axis=0)
            low, added, high = np.quantile(np.diff(paced), (0.25, 0.5, 0.75))
            print(
                f"| {name} | {without:.2f} | {with_layers:.2f} | {added:.2f} | {low:.2f} to {high:.2f} | ", end=""
            )
            print(f"{np.median(np.diff(flat_out)):.2f} |", flush=True)


if __name__ == "__main__":
    main()
