"""An effect of your own, steered by gestures: python examples/02_hand_effect.py OUT.png"""

import sys
from pathlib import Path

from PIL import Image

import kinectviz

effect = Path(__file__).with_name("fountain.glsl")

with (
    kinectviz.open("demo") as source,
    kinectviz.Renderer(size=(640, 360), effect=effect, dim=0.7, skeleton=False) as renderer,
):
    for frames in source.clip(start=3, seconds=3):
        for event in frames.events:
            print(f"{event.time:.2f} s: player {event.slot + 1}, {event.kind} {event.hand or ''}")
            if event.kind == kinectviz.EventKind.RELEASE:
                renderer.settings.param = {"tint": (1.0, 0.3, 0.6)}
        renderer.draw(frames)
    Image.fromarray(renderer.read()).save(sys.argv[1] if len(sys.argv) > 1 else "fountain.png")
