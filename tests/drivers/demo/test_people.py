from functools import cache

import numpy as np
import pytest
from pyglm import glm

import kinectviz
from kinectviz import Joint
from kinectviz.drivers.demo.performance import people_at
from kinectviz.drivers.demo.skeletons import joints_in_room
from kinectviz.model.bodies import PARENTS

SEEDS = [0, 1, 2**32 - 1]


@cache
def half_minute(seed):
    with kinectviz.open("demo", streams="bodies", seed=seed) as source:
        return list(source.clip(0, 32))


@cache
def true_joints(seed, role):
    people = (person for number in range(840) for person in people_at(seed, number / 30))
    return np.array([joints_in_room(person) for person in people if person.role == role])


@pytest.mark.parametrize("seed", SEEDS)
def test_one_person_stays_and_another_visits(seed):
    counts = [len(frames.bodies) for frames in half_minute(seed)]
    comings = [
        (e.kind, e.slot)
        for frames in half_minute(seed)[:840]
        for e in frames.events
        if e.kind in ("enter", "leave")
    ]
    assert comings == [("enter", 0), ("enter", 1), ("leave", 1)]
    assert counts[0] == min(counts) == 1
    assert counts.index(2) < 300


@pytest.mark.parametrize("seed", SEEDS)
def test_hands_are_busy_from_the_start_and_make_every_gesture(seed):
    sets = half_minute(seed)
    assert np.ptp([frames.bodies[0].positions[Joint.HAND_RIGHT, 0] for frames in sets[:30]]) > 0.25
    assert {"grab", "release", "clap"} <= {event.kind for frames in sets[:300] for event in frames.events}


def test_the_swipe_is_one():
    assert any(event.direction in ("left", "right") for frames in half_minute(0) for event in frames.events)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("role", [0, 1])
def test_bones_keep_their_length_and_nothing_jerks(seed, role):
    joints = true_joints(seed, role)
    limbs = [Joint.ELBOW_LEFT, Joint.WRIST_RIGHT, Joint.KNEE_RIGHT, Joint.ANKLE_LEFT, Joint.FOOT_LEFT]
    lengths = np.linalg.norm(joints[:, limbs] - joints[:, [PARENTS[joint] for joint in limbs]], axis=-1)
    assert np.ptp(lengths, axis=0).max() < 1e-6
    assert np.linalg.norm(np.diff(joints, axis=0), axis=-1).max() * 30 < 5.5
    assert np.linalg.norm(np.diff(joints, 2, axis=0), axis=-1).max() < 0.06


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("role", [0, 1])
def test_one_foot_is_always_planted(seed, role):
    feet = true_joints(seed, role)[:, [Joint.FOOT_LEFT, Joint.FOOT_RIGHT]]
    assert np.linalg.norm(np.diff(feet, axis=0), axis=-1).min(axis=1).max() < 0.005
    assert feet[..., 1].min() > 0.02
    assert feet[..., 1].min(axis=1).max() < 0.035


def test_the_host_is_always_seen_whole_by_both_cameras():
    for frames in half_minute(0):
        host = frames.bodies[0]
        pixels = frames.calibration.project_to_color(host.positions)
        assert (host.tracking == kinectviz.Tracking.TRACKED).all()
        assert ((pixels > 0) & (pixels < (1920, 1080))).all()


def test_orientations_point_along_the_bones():
    for frames in half_minute(0)[::40]:
        for body in frames.bodies:
            for joint in list(Joint)[1:]:
                x, y, z, w = body.orientations[joint].tolist()
                if joint not in PARENTS:
                    assert (x, y, z, w) == (0, 0, 0, 0)
                    continue
                bone = body.positions[joint] - body.positions[PARENTS[joint]]
                along = np.array(glm.quat(w, x, y, z) * glm.vec3(0, 1, 0))
                assert along * np.linalg.norm(bone) == pytest.approx(bone, abs=0.03)


def test_the_right_hand_is_on_the_sensors_left():
    host = half_minute(0)[0].bodies[0]
    assert host.positions[Joint.SHOULDER_RIGHT, 0] > host.positions[Joint.SHOULDER_LEFT, 0] + 0.3


def test_the_hosts_id_changes_and_they_are_still_one_person_in_one_slot():
    with kinectviz.open("demo", streams="bodies") as source:
        sets = list(source.clip(73, 4))
    assert len({frames.players[0].id for frames in sets}) == 2
    assert {frames.players[0].slot for frames in sets} == {0}
    assert kinectviz.Motion.read(sets).tracking.all()


def test_hands_jitter_more_than_the_trunk():
    seen = np.array([frames.bodies[0].positions for frames in half_minute(0)[:300]])
    noise = np.diff(seen, 3, axis=0).std(axis=(0, 2)) / np.sqrt(20)
    assert noise[[Joint.SPINE_BASE, Joint.HAND_LEFT]] == pytest.approx([0.002, 0.005], rel=0.2)
