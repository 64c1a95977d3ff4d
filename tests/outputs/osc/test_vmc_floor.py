"""The floor that a VMC humanoid stands on."""

import pytest

import kinectviz
from kinectviz import Body, FrameSet
from kinectviz.outputs.osc.vmc import Vmc
from tests.analysis.poses import pose


@pytest.mark.parametrize("plane", [(0, 0.87, 0.49, -0.49), (0, 1, 0, 0.1)], ids=["over the sensor", "at the hips"])
def test_an_impossible_floor_neither_tips_nor_sinks_the_humanoid(plane):
    def messages(floor):
        frames = FrameSet.from_arrays(bodies=[Body(1, pose(place=(0, -1, 2.5)))], floor=floor, time=0)
        return list(Vmc(()).messages(kinectviz.Tracker().track(frames)))

    assert messages(plane) == messages(None)
