import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.tracking import ground
from tests.tracking.blobs.rooms import ABOVE, LEVEL, SLANT, WALLS, box, followed, person

CORNERS = [(1, 1, 3), (-1, 1, 3), (-1, -1, 3), (1, -1, 3)]


@pytest.mark.parametrize("sensor", [ABOVE, SLANT, LEVEL], ids=["above", "slant", "level"])
def test_a_found_surface_lies_on_the_floor_with_the_sensors_right_and_the_far_end_on_top(sensor):
    [frames] = followed([WALLS + person(0.6, -0.6, 1.5) + person(-0.6, 0.6)], sensor)
    far_right, near_left = (frames.surface.place_of(blob.top) for blob in frames.blobs)
    assert 0 < near_left[0] < 0.5 < far_right[0] < 1
    assert 0 < far_right[1] < near_left[1] < 1
    assert frames.surface.plane[3] == pytest.approx(sensor[0], abs=0.02)


def test_a_found_surface_stays_the_same_object_while_people_come_and_go():
    sets = followed([person(step / 10, 0) * (step % 2) for step in range(8)], rate=1)
    assert len({id(frames.surface) for frames in sets}) == 1


def test_with_no_floor_in_view_the_surface_is_the_wall():
    [frames] = followed([box(-9, 9, 0, 9, 1.2, 1.3)], (1.5, 0, 0), blobs=False, surface="auto")
    top_left, _, bottom_right, _ = frames.surface.corners
    assert top_left == pytest.approx((0.84, 0.7, 1.2), abs=0.04)
    assert bottom_right == pytest.approx((-0.84, -0.7, 1.2), abs=0.04)


@pytest.mark.parametrize("corners", [CORNERS, np.array(CORNERS), "1,1,3,-1,1,3,-1,-1,3,1,-1,3"])
def test_a_surface_from_the_settings_is_used_as_it_is(corners):
    with kinectviz.open("demo", streams="bodies", surface=corners) as source:
        assert source[0].surface.corners.tolist() == np.array(CORNERS).tolist()
        assert not source[0].surface.is_found


def test_corners_that_cross_are_refused():
    with pytest.raises(KinectVizError, match=r"surface.*in order"):
        kinectviz.open("demo", surface=[CORNERS[each] for each in (0, 2, 1, 3)])


def test_nothing_looks_for_a_surface_that_nothing_needs(monkeypatch):
    monkeypatch.delattr(ground.GroundFinder, "ground")
    with kinectviz.open("demo", streams="depth") as source:
        assert source[0].surface is None
