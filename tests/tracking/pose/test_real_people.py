"""Quick samples of benchmarks/real_pose.py, and the faults that real people showed."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet, Joint, Tracking
from kinectviz.model.frames import Stream
from tests.tracking.pose.staging import LIMBS

SQUAT = "utd-actions/with-depth/a27_s3_t1"
DISTANCES = [2.7, 3.7, 3.8, 4.4]
"""Of the four people's hips: the depth of their clothes, and 10 to 20 cm more."""


@pytest.fixture(scope="module")
def real(model):
    """The measures, which need the pose extra."""
    from tests.tracking.pose import real

    return real


@pytest.fixture(scope="module")
def follow(real, data, networks, estimated):
    @cache
    def track(name, way):
        if way in ("file", "kinect"):
            return real.from_file(data / name, **(estimated if way == "file" else {}))
        with kinectviz.open(data / name, streams="depth") as source:
            return (
                real.unsteadied(networks, source)
                if way == "raw"
                else real.Track.of(real.as_if_live(networks, source))
            )

    return track


@pytest.mark.parametrize("way", ["file", "live"])
def test_a_squat_is_steady_and_keeps_its_limbs(real, follow, way):
    track, kinect = follow(SQUAT, way), follow(SQUAT, "kinect").delayed(real.KINECT_LEAD)
    assert np.median(track.jitters) < {"file": 0.01, "live": 0.015}[way]
    assert track.limb_variation < 0.05
    assert np.median(track.errors(kinect)) < 0.052
    assert real.far_share([track], [kinect]) < 0.01
    assert track.tracked[:, LIMBS].mean() > 0.8


@pytest.mark.parametrize("way", ["file", "live"])
def test_a_quick_run_of_claps_survives_the_steadying(real, follow, way):
    track, raw, kinect = (follow("utd-clap", each) for each in (way, "raw", "kinect"))
    kinect = kinect.delayed(real.KINECT_LEAD)
    assert real.claps(track, 30) == 3
    assert abs(real.lag(track, raw, kinect)) <= 1
    assert real.speed_kept(track, raw, kinect) > 0.85


def test_someone_who_bends_to_the_floor_is_not_lost(real, data, networks):
    with kinectviz.open(data / "utd-actions/with-depth/a21_s1_t1", streams="depth") as source:
        bodies = list(real.as_if_live(networks, source[:48]))
    assert {tuple(body.id for body in each) for each in bodies} == {(1,)}
    assert (bodies[-1][0].tracking == Tracking.TRACKED).mean() > 0.8


def test_a_knee_does_not_take_the_depth_of_a_hand_before_it(real, data, networks):
    with kinectviz.open(data / "utd-wave") as source:
        frames = source[0]
    ((free,),) = real.as_if_live(networks, [frames])
    knee, depth = free.positions[Joint.KNEE_LEFT], frames.depth.millimeters.copy()
    column, row = np.rint(frames.calibration.depth.project(knee)).astype(int)
    depth[row - 3 : row + 4, column - 3 : column + 4] -= 300
    covered = replace(frames, parts={Stream.DEPTH: replace(frames.depth, millimeters=depth)})
    *_, (body,) = real.as_if_live(networks, [frames, *(real.at_frame(covered, number) for number in range(1, 8))])
    assert abs(body.positions[Joint.KNEE_LEFT, 2] - knee[2]) < 0.08


def test_all_four_people_are_found_at_their_distances(data, estimated):
    with kinectviz.open(data / "four-people-rgbd", **estimated) as source:
        bodies = source[0].bodies
    assert sorted(body.positions[Joint.SPINE_BASE, 2] for body in bodies) == pytest.approx(DISTANCES, abs=0.15)


def with_depth(frames, change):
    depth = change(frames.depth.millimeters).astype(np.uint16)
    return replace(frames, parts=dict(frames.parts) | {Stream.DEPTH: replace(frames.depth, millimeters=depth)})


def test_people_beyond_the_depth_cameras_range_are_found_and_inferred(real, data, networks):
    frames = with_depth(real.four_people(data, "depth,color"), lambda depth: depth * (depth < 3000))
    (bodies,) = real.as_if_live(networks, [frames])
    (from_color,) = real.as_if_live(networks, [real.four_people(data, "color")])
    assert len(bodies) >= len(from_color) >= 3
    assert [body.positions[0, 2] < 3 for body in bodies if (body.tracking == Tracking.TRACKED).any()] == [True]


@pytest.mark.parametrize("millimeters", [900, 3000])
def test_a_flat_picture_of_people_is_nobody(real, data, networks, millimeters):
    frames = with_depth(real.four_people(data, "depth,color"), lambda depth: np.full_like(depth, millimeters))
    assert list(real.as_if_live(networks, [frames])) == [()]


@pytest.mark.parametrize("streams", ["depth,color", "color", "depth"])
def test_a_newcomer_among_others_is_found_within_three_tenths_of_a_second(real, data, networks, streams):
    assert real.newcomer_seconds(networks, real.four_people(data, streams), 0.26, 0.42, arrival=4) <= 0.3


def test_a_blurred_face_does_not_turn_someone_around(real, data, estimated):
    track = real.from_file(data / "four-views" / "cam02.mp4", **estimated)
    left, right = (track.positions[:, joint, 0] for joint in (Joint.SHOULDER_LEFT, Joint.SHOULDER_RIGHT))
    assert (left < right).all()  # he faces this camera throughout
    assert track.limb_variation < 0.05


def test_a_video_keeps_what_was_assumed_and_gains_the_size(video, estimated):
    with kinectviz.open(video) as plain, kinectviz.open(video, **estimated) as source:
        before, after = plain[0].provenance.assumed, source[0].provenance.assumed
    assert "lens" in before
    assert after == {**before, "size": after["size"]}


def test_a_live_camera_keeps_what_was_assumed_and_gains_the_size(model):
    from kinectviz.settings.source import SourceOptions
    from kinectviz.sources.skeletons.choice import open_with_skeletons
    from tests.sources.fakes import ScriptedDevice

    device = ScriptedDevice([], {Stream.COLOR})
    device.calibration = FrameSet.from_arrays(color=np.zeros((4, 4, 3), np.uint8)).calibration
    estimating = open_with_skeletons(lambda _: device, SourceOptions(pose_model=model))
    device.assume("rate", "It is a guess.")
    estimating.open()
    estimating.close()
    assert estimating.provenance.assumed.keys() == {"rate", "size"}
    assert sum("distance is a guess" in note for note in estimating.notes) == 1


def test_looking_ahead_decodes_each_picture_once_and_in_order(video, estimated, monkeypatch):
    from kinectviz.formats.video.reader import VideoRecording

    loaded, load = [], VideoRecording.load
    monkeypatch.setattr("kinectviz.sources.skeletons.stored._AROUND", 2)
    with kinectviz.open(video, **estimated) as source:
        monkeypatch.setattr(
            VideoRecording, "load", lambda *arguments: loaded.append(arguments[2]) or load(*arguments)
        )
        assert all(frames.color and frames.bodies for frames in source)
    assert loaded == list(range(8))
