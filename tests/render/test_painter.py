import numpy as np
import pytest

import kinectviz
from kinectviz import Renderer
from kinectviz.render.effects import painter


@pytest.mark.parametrize(
    "settings",
    [
        {"camera": "top", "antialias": True},
        {"camera": "above", "effect": "aura", "param": {"blend": "screen"}},
        {"view": "split", "effect": "sparks", "param": {"blend": "add"}},
        {"look": "toy-box", "background": "transparent"},
    ],
)
def test_compute_shaders_paint_what_fragment_shaders_paint(has_compute, settings, monkeypatch):
    if not has_compute:
        pytest.skip("This OpenGL has no compute shaders.")
    with kinectviz.open("demo") as source:
        sets = list(source.clip(8, 0.06))
    pictures = []
    for is_compute in (False, True):
        monkeypatch.setattr(painter, "prefers_compute", lambda *_, is_compute=is_compute: is_compute)
        with Renderer(size=(322, 182), **settings) as renderer:
            for frames in sets:
                renderer.draw(frames)
            pictures.append(np.frombuffer(renderer.texture.read(), np.uint8).reshape(-1, 4).astype(int))
    assert pictures[0][:, :3].any(axis=1).mean() > 0.02
    assert (np.abs(pictures[0] - pictures[1]) > 2).mean() < 1e-4
