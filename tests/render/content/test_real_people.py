"""Silhouettes and cut-outs of a real person."""

import numpy as np
import pytest

import kinectviz
from tests.render.content.test_images import EMPTY, saved
from tests.render.scenes import played


@pytest.mark.parametrize("layer", ["silhouette", "cutout"])
def test_a_real_persons_outline_is_whole_and_has_no_dark_specks(data, tmp_path, layer):
    with kinectviz.open(data / "utd-wave") as source:
        frames = source[20]
    blue = saved(tmp_path / "blue.png", np.full((3, 4, 3), (0, 0, 255)))
    picture = played([frames], effect=[blue, layer], view="depth", size=frames.depth.size, **EMPTY).astype(int)
    shown, person = (picture[..., :2].sum(axis=2) > 150), frames.depth.millimeters > 0
    assert np.sum(shown & person) / np.sum(shown | person) > 0.9
    assert picture.max(axis=2).min() > 100
