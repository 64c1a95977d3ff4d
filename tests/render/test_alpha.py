"""The transparent background."""

import numpy as np
import pytest

from kinectviz import Renderer
from tests.render.scenes import BARE, SIZE, difference, played, room
from tests.render.test_effects import circle, moving

HALF_A_WALL = np.where(np.arange(SIZE[0]) < 100, 4000, 0)


def transparent(sets, **settings):
    """Straight and top row first; over black; and the texture."""
    with Renderer(size=SIZE, background="transparent", **settings) as renderer:
        for frames in sets:
            renderer.draw(frames)
        texture = np.frombuffer(renderer.texture.read(), np.uint8).reshape(*SIZE[::-1], 4)[::-1]
        return renderer.read(alpha=True), renderer.read(), texture


@pytest.mark.parametrize(
    "settings",
    [{}, {"view": "depth"}, {"resolution": 0.5, "flip_x": True, "corner_pin": (0.1, 0, 1, 0.1, 1, 1, 0, 1)}],
)
def test_laid_over_black_it_is_the_picture_with_a_black_background(gpu_path, settings):
    sets = moving(circle, 8, HALF_A_WALL, floor=(0, 1, 0, 1))
    settings = {"effect": "sparks", "particles": 4000, "gpu_path": gpu_path, **settings}
    straight, over_black, texture = transparent(sets, **settings)
    alpha = straight[..., 3:]
    assert difference(np.rint(straight[..., :3] * (alpha / 255)), played(sets, **settings)).max() <= 1
    assert (texture == np.dstack([over_black, alpha])).all()
    assert min((alpha == 0).mean(), (alpha == 255).mean(), ((alpha > 0) & (alpha < 255)).mean()) > 0.01


def test_black_points_are_opaque_and_a_background_color_is_too():
    frames = room(HALF_A_WALL, np.zeros((*SIZE[::-1], 3), np.uint8))
    alpha = transparent([frames], **BARE)[0][..., 3]
    assert (alpha[:, :99] == 255).all()
    assert not alpha[:, 102:].any()
    with Renderer(size=SIZE, background="102030", **BARE) as renderer:
        renderer.draw(frames)
        assert renderer.read(alpha=True)[120, 300].tolist() == [16, 32, 48, 255]
