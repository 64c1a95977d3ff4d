from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from tests.tracking.blobs.rooms import live_stage


def ids_in(path):
    with kinectviz.open(path, blobs=True, skeletons="none") as source:
        return [[blob.id for blob in frames.blobs] for frames in source]


def test_the_walker_under_a_ceiling_sensor_is_one_blob_at_the_labeled_head(data):
    labels = np.loadtxt(data / "overhead-walk/heads.csv", delimiter=",", skiprows=1)[:, 1:]
    with kinectviz.open(data / "overhead-walk", blobs=True) as source:
        sets = list(source)
    assert [[blob.id for blob in frames.blobs] for frames in sets] == [[1]] * 120
    tops = np.array([frames.blobs[0].top for frames in sets])
    rays = sets[0].calibration.depth.unproject(*labels.T)
    assert np.median(np.linalg.norm(tops[:, :2] - rays * tops[:, 2:], axis=1)) < 0.05


def test_the_walker_is_found_in_any_single_frame_and_keeps_an_id_half_out_of_view(data):
    with kinectviz.open(data / "overhead-walk", skeletons="none") as source:
        sets = list(source)
    assert [len(live_stage()(frames).blobs) for frames in sets] == [1] * 120
    stage, ids = live_stage(), []
    for step, frames in enumerate(sets + sets[::-1]):
        depth = frames.depth.millimeters.copy()
        depth[:100] = 0  # the head leaves the view, and the shoulders stay
        parts = {frames.depth.stream: replace(frames.depth, millimeters=depth)}
        ids.append([blob.id for blob in stage(replace(frames, parts=parts, time_ns=step * 10**9 // 30)).blobs])
    assert ids == [[1]] * 240


def test_people_before_a_level_sensor_are_one_blob_whatever_they_do(data):
    for path in [data / "utd-wave", data / "utd-clap", *sorted((data / "utd-actions/with-depth").iterdir())]:
        assert {tuple(ids) for ids in ids_in(path)} == {(1,)}, path.name


def test_people_are_found_in_sparse_depth_that_was_registered_to_color(data):
    """The fourth person's trunk has next to no depth."""
    assert ids_in(data / "four-people-rgbd") == [[1, 2, 3]]


@pytest.mark.parametrize(
    "name",
    [
        "tum-fr1-rpy",
        "azure-open3d",
        "azure-mkv/recording.mkv",
        "kinect2-registered-qhd",
        "kinect2-chessboard/0025_sync_depth.png",
        "kinect2-chessboard/0050_sync_depth.png",
    ],
)
def test_desks_and_rooms_have_no_blobs(data, name):
    assert not any(ids_in(data / name))
