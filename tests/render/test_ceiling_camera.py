import numpy as np
import pytest

from kinectviz.model.floor import FloorSpace
from kinectviz.model.poses import rigid
from kinectviz.render.camera import Camera
from kinectviz.render.framing import Framing, as_mat4
from kinectviz.settings.drawing import RenderSettings


@pytest.mark.parametrize("lean", [(0, 0), (0.003, -0.002), (-0.02, 0.01), (0.01, -0.1)])
def test_the_view_from_a_ceiling_sensor_is_upright_whichever_way_it_leans(lean):
    up = np.array([*lean, -1]) / np.linalg.norm([*lean, 1])
    floor = FloorSpace(np.append(up, 3))
    world_from_camera = as_mat4(rigid(floor.floor_from_camera, (0, 3, 0)))
    framing = Framing()
    framing.focus = 3.0
    view, _ = Camera().view_from(world_from_camera, framing, 1.0, RenderSettings(), 0)
    assert np.array(view)[:3, :3] == pytest.approx(np.eye(3), abs=0.03)
