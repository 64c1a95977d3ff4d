"""Built-in particles, drawn as the user's image."""

import numpy as np
import pytest
from PIL import Image

from kinectviz import Renderer
from tests.render.scenes import SIZE, lit, pixel_of, played
from tests.render.test_effects import ALONE, FROM_HANDS, moving

STILL = {"speed": 0, "gravity": 0, "glow": 0}


@pytest.fixture
def green(tmp_path):
    """The path of a green image that is twice as wide as it is high."""
    Image.new("RGB", (32, 16), (0, 255, 0)).save(tmp_path / "green.png")
    return str(tmp_path / "green.png")


@pytest.mark.parametrize("name", [*FROM_HANDS, "snow", "voxels"])
def test_particles_take_the_images_own_color(name, green):
    sets = moving(lambda n: (0.02 * n, 0, 2), count=6, depth=2050)
    picture = played(sets, effect=name, param={"sprite": green, "sprite_count": 4000, "glow": 0}, **ALONE)
    assert lit(picture, 30).sum() > 30
    assert picture[..., [0, 2]].max() <= 1


def test_a_sprite_has_its_size_in_meters_and_its_proportions(green, gpu_path):
    param = {**STILL, "sprite": green, "sprite_size": 1.0, "sprite_count": 4000}
    sets = moving(lambda n: (0.3, 0, 2), count=2)
    rows, columns = np.nonzero(
        lit(played(sets, effect="sparks", param=param, view="depth", gpu_path=gpu_path, **ALONE))
    )
    assert (columns.mean(), rows.mean()) == pytest.approx(pixel_of((0.3, 0, 2)), abs=3)
    assert 115 < np.ptp(columns) < 140
    assert 60 < np.ptp(rows) < 105


def test_sparks_are_as_before_once_the_sprite_is_taken_away(green):
    sets = moving(lambda n: (0.02 * n, 0, 2), count=6)
    settings = {"effect": "sparks", **ALONE}
    with Renderer(size=SIZE, param={"sprite": green, "trail": 0}, **settings) as renderer:
        for frames in sets[:3]:
            renderer.draw(frames)
        renderer.settings.param = {"trail": 0}
        for frames in sets[3:]:
            renderer.draw(frames)
        assert np.array_equal(renderer.read(), played(sets, param={"trail": 0}, **settings))
