"""Sources that have depth, and no bodies to carry a floor."""

import numpy as np
import pytest

import kinectviz
from kinectviz.model.frames import Stream
from kinectviz.sources.opening import pipeline_of
from tests.recording.takes import cli, write_take
from tests.sources.fakes import ScriptedDevice


@pytest.fixture(scope="module")
def room():
    """A set of the demo's depth alone, from a sensor that looks down, and the true floor."""
    with kinectviz.open("demo", streams="depth,bodies", demo_pose=(0, 0.6, 0, 0, -20, 0)) as demo:
        seen = demo[0]
    return kinectviz.FrameSet.from_arrays(seen.depth.millimeters, calibration=seen.calibration), seen.floor


def live_floor(frames, optional_streams=()):
    device = ScriptedDevice([[frames.depth]], [Stream.DEPTH])
    device.calibration, device.optional_streams = frames.calibration, frozenset(optional_streams)
    with pipeline_of(device) as pipeline:
        (only,) = pipeline.sets()
    assert list(only.parts) == [Stream.DEPTH]
    return only.floor


def test_a_camera_without_skeletons_gets_the_floor_that_it_sees(room):
    frames, true = room
    assert live_floor(frames) == pytest.approx(true, abs=0.015)


def test_a_floor_that_was_left_out_with_the_bodies_stays_out(room):
    assert live_floor(room[0], [Stream.BODIES]) is None


def test_a_files_floor_is_looked_for_only_when_floor_space_is_asked_for(room, tmp_path):
    frames, true = room
    take = write_take(tmp_path / "a.mcap", [frames])
    with kinectviz.open(take) as source:
        assert source[0].floor is None

    assert cli("export", take, "-o", tmp_path / "a.ply", "--space", "floor") == 0
    points = frames.points().reshape(-1, 3)
    heights = points[~np.isnan(points[:, 2])] @ true[:3] + true[3]
    rows = np.frombuffer((tmp_path / "a.ply").read_bytes().partition(b"end_header\n")[2], np.uint8)
    exported = rows.reshape(len(heights), -1)[:, :12].copy().view("<f4")
    assert exported[:, 1] == pytest.approx(heights, abs=0.03)
