from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz.model.frames import Stream
from kinectviz.tracking.depth_floor import FloorFinder, FloorStage


def assert_same_floor(found, true):
    assert np.degrees(np.arcsin(np.linalg.norm(np.cross(found[:3], true[:3])))) < 0.5
    assert found[3] == pytest.approx(true[3], abs=0.015)


@pytest.fixture(scope="module")
def floorless():
    """One of the demo's sets without its floor, and that floor."""
    with kinectviz.open("demo", streams="depth,bodies") as source:
        frames = source[0]
    parts = {**frames.parts, Stream.BODIES: replace(frames.parts[Stream.BODIES], floor=None)}
    return replace(frames, parts=parts), frames.floor


@pytest.mark.parametrize("pose", [(0, 0, 0, 0, 0, 0), (0, 1.4, 0.5, 10, -45, 8), (0, -0.7, 0, 0, 8, 0)])
def test_the_floor_of_a_furnished_room(pose):
    with kinectviz.open("demo", streams="depth,bodies", demo_pose=pose) as source:
        frames = source[200]
    assert_same_floor(FloorFinder().floor(frames.depth, frames.calibration), frames.floor)


@pytest.mark.parametrize("name", ["tum-fr1-rpy", "azure-open3d", "utd-wave"])
def test_a_desk_or_a_person_is_no_floor(data, name):
    with kinectviz.open(data / name, streams="depth") as source:
        assert all(FloorFinder().floor(frames.depth, frames.calibration) is None for frames in source[::4])


def test_the_floor_holds_through_a_covered_lens_and_follows_a_moved_sensor(floorless):
    (frames, true), finder = floorless, FloorFinder()
    first = finder.floor(frames.depth, frames.calibration)
    blank = replace(frames.depth, time_ns=3 * 10**9, millimeters=frames.depth.millimeters * 0)
    assert np.array_equal(finder.floor(blank, frames.calibration), first)
    with kinectviz.open("demo", streams="depth", demo_pose=(0, 0.5, 0, 0, 0, 0)) as source:
        assert finder.floor(source[180].depth, frames.calibration)[3] == pytest.approx(true[3] + 0.5, abs=0.02)


def test_a_sensors_own_bodies_get_a_floor_live_and_from_a_take(floorless, tmp_path):
    frames, true = floorless
    assert_same_floor(FloorStage(True, lambda: False)(frames).floor, true)
    with kinectviz.Recorder(tmp_path / "a.mcap") as recorder:
        recorder.write(frames)
    with kinectviz.open(tmp_path / "a.mcap") as source:
        assert_same_floor(source[0].floor, true)
        assert "Its depth shows one 1.10 m below" in source.notes[-1]
    with kinectviz.open(tmp_path / "a.mcap", skeletons="sensor") as source:
        assert source[0].floor is None
