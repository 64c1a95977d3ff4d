import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet, Joint
from kinectviz.model.floor import FloorFollower, find_floor
from kinectviz.render.avatars.mannequin import _ENDS, _REST_ENDS, bone_matrices
from kinectviz.render.framing import Framing
from kinectviz.settings.drawing import RenderSettings
from tests.export.people import FLOOR, seen, walk, walker
from tests.recording.takes import REAL_SKELETONS


@pytest.mark.parametrize("name", REAL_SKELETONS)
def test_the_picture_and_the_exports_put_a_person_at_the_same_height(data, name):
    with kinectviz.open(data / name) as source:
        sets = list(source)
    framing = Framing()
    for frames in sets:
        framing.see(frames)
    joints = np.concatenate([body.positions for frames in sets for body in frames.bodies])
    world_from_camera = np.array(framing.world_from_camera(RenderSettings()))
    floor = find_floor(sets, name)
    drawn = joints @ world_from_camera[1, :3] + world_from_camera[1, 3]
    assert np.nanmedian(np.abs(drawn - floor.points(joints)[..., 1])) < 0.1
    assert np.degrees(np.arccos(min(1, world_from_camera[1, :3] @ floor.plane[:3]))) < 3


def test_the_picture_and_the_exports_agree_on_a_low_tilted_sensor(data):
    with kinectviz.open(data / "skeleton-json-kinectron/recorded_skeleton.json") as source:
        sets = list(source)
    framing, exported = Framing(), find_floor(sets, "it").plane
    assert (np.degrees(np.arccos(exported[1])), exported[3]) == pytest.approx((16, 0.46), rel=0.03)
    for frames in sets:
        framing.see(frames)
        assert np.array(framing.world_from_camera(RenderSettings()))[1] == pytest.approx(exported, abs=0.05)


def test_a_bad_first_sight_is_corrected_and_then_the_floor_stays_put():
    follower, floors = FloorFollower(), []
    follower.see(FrameSet.from_arrays(bodies=[seen(np.add(walker(0), (0, 0.4, 0)))], time=-1))
    for frames in walk(range(130), None):
        follower.see(frames)
        floors.append(follower.floor)
    assert floors[-1].plane == pytest.approx(FLOOR, abs=0.05)
    assert floors[16] is floors[-1]


def test_a_sensors_floor_wins_and_is_followed_past_its_trembling():
    follower, heights = FloorFollower(), []
    for number, height in enumerate([None, 1, 1.01, None, 1.5]):
        floor = height and (0, 1, 0, height)
        follower.see(FrameSet.from_arrays(bodies=[seen(walker(0))], floor=floor, time=number))
        heights.append(follower.floor.plane[3])
    assert heights[1:] == [1, 1, 1, 1.5]


def test_the_avatars_bones_end_on_their_joints_whoever_else_is_there():
    whole, rootless, crushed = seen(walker(1)), seen(walker(2)), np.ones((25, 3))
    rootless[[Joint.SPINE_BASE, Joint.NECK, Joint.HEAD]] = np.nan
    people = FrameSet.from_arrays(bodies=[whole, rootless, crushed, seen(walker(3))]).players
    matrices = bone_matrices(people)
    assert (matrices[..., 3, 3] == 0).sum(axis=1).tolist() == [0, 2, len(_ENDS), 0]
    for person, own in zip(people, matrices, strict=True):
        shown = own[:, 3, 3] == 1
        ends = np.einsum("bij,bj->bi", own[:, :3, :3], _REST_ENDS) + own[:, :3, 3]
        assert ends[shown] == pytest.approx(person.positions[_ENDS][shown], abs=1e-5)
        assert (np.linalg.det(own[shown]) > 0).all()
        assert own == pytest.approx(bone_matrices((person,))[0])
