from dataclasses import replace

import numpy as np
import pytest
from pyglm import glm

import kinectviz
from kinectviz import Body, Joint
from kinectviz.formats.gltf.reader import read_figure
from kinectviz.model.floor import find_floor
from kinectviz.model.players import untracked_player
from kinectviz.model.rotations import quaternions_of, unit
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.puppet import Puppet
from kinectviz.render.avatars.stance import ARMS, LEGS
from tests.render.avatars.astronaut import BONES
from tests.render.avatars.people import AVATARS, FLOOR, standing


def skinned(rig, matrices):
    """Every vertex, as the shader places it."""
    vertices = np.concatenate([part.vertices for part in rig.figure.parts])
    rows = np.einsum("nk,nkij->nij", vertices["weights"], matrices[vertices["joints"].astype(int)])
    return np.einsum("nij,nj->ni", rows[..., :3], vertices["position"]) + rows[..., 3]


def posed(rig, body, floor=FLOOR):
    return skinned(rig, Puppet(rig).pose(untracked_player(body, 0), 0, floor and glm.vec4(floor)))


def degrees_between(one, other):
    return np.degrees(np.arccos(np.clip(unit(one) @ unit(other), -1, 1)))


@pytest.fixture(scope="module")
def rig(saved):
    return Armature(read_figure(saved()), {})


@pytest.mark.parametrize("name", AVATARS)
def test_real_avatars_point_as_a_real_skeleton_does_and_stand_on_its_floor(data, name):
    rig = Armature(read_figure(data / name), {})
    with kinectviz.open(data / "utd-wave") as source:
        sets = list(source)
    puppet, floor = Puppet(rig), find_floor(sets, "utd-wave").plane
    for frames in sets[::8]:
        player = frames.players[0]
        points = skinned(rig, puppet.pose(player, frames.time_ns, glm.vec4(*floor)))
        for limb in (*ARMS, *LEGS):
            own = np.diff([puppet.placed[bone] * rig.places[bone] for bone in limb.bones], axis=0)
            wanted = np.diff(player.positions[list(limb.joints[:3])], axis=0)
            assert max(map(degrees_between, own, wanted)) < 1
        heights = points @ floor[:3] + floor[3]
        is_left = points[:, 0] < player.positions[[Joint.ANKLE_LEFT, Joint.ANKLE_RIGHT], 0].mean()
        assert (heights[is_left].min(), heights[~is_left].min()) == pytest.approx((0, 0), abs=0.015)
        assert 1.4 < heights.max() < 2.1


def test_neither_rest_pose_nor_axes_nor_units_change_the_result(rig, saved):
    def change(document, _):
        nodes = dict(zip(BONES, document["nodes"], strict=False))
        nodes["Hips"] |= {"rotation": [0, 0.7071068, 0.7071068, 0], "scale": [100] * 3}
        for side, sign in (("Left", -1), ("Right", 1)):
            nodes[f"{side}Arm"]["rotation"] = [0, 0, sign * np.sin(0.4), np.cos(0.4)]
            nodes[f"{side}ForeArm"]["rotation"] = [0, sign * np.sin(0.3), 0, np.cos(0.3)]

    body = standing(WRIST_RIGHT=(0.5, 0.7, 2.4), HAND_RIGHT=(0.5, 0.8, 2.4))
    assert posed(Armature(read_figure(saved(change)), {}), body) == pytest.approx(posed(rig, body), abs=0.002)


def test_it_takes_the_players_size_and_leaves_the_floor_only_in_a_jump(rig):
    body = standing()
    heights = posed(rig, body)[:, 1] + 1
    assert heights.min() == pytest.approx(0, abs=0.002)
    child = posed(rig, Body(1, body.positions / 2 + (0, -0.5, 1)))[:, 1] + 1
    assert (child.min(), child.max()) == pytest.approx((0, heights.max() / 2), abs=0.005)
    for lift, sole in ((0.04, 0), (-0.05, 0), (0.4, 0.4)):
        assert posed(rig, Body(1, body.positions + np.array([0, lift, 0])))[:, 1].min() + 1 == pytest.approx(
            sole, abs=0.01
        )


def test_an_elbow_bends_about_its_hinge(rig):
    puppet = Puppet(rig)
    puppet.pose(untracked_player(standing(WRIST_LEFT=(-0.48, 0.7, 2.5)), 0), 0, None)
    assert degrees_between(glm.mat3(puppet.placed["leftUpperArm"]) * glm.vec3(0, 0, 1), (0, 1, 0)) < 1


@pytest.mark.parametrize("quarter_turns", [0, 1, -1])
def test_a_hand_twists_as_the_sensor_says_whichever_axis_it_calls_the_front(rig, quarter_turns):
    def orientation(degrees):
        angle = np.radians(degrees + 90 * quarter_turns)
        along, front = np.array([-1.0, 0, 0]), np.array([0, np.sin(angle), -np.cos(angle)])
        return quaternions_of(np.stack([np.cross(along, front), along, front], axis=-1)[None])[0]

    orientations = np.zeros((25, 4))
    orientations[[Joint.ELBOW_LEFT, Joint.WRIST_LEFT]] = orientation(0), orientation(70)
    puppet = Puppet(rig)
    puppet.pose(untracked_player(replace(standing(), orientations=orientations), 0), 0, None)
    thumbs = [
        glm.mat3(puppet.placed[bone]) * glm.vec3(0, 0, 1) for bone in ("leftUpperArm", "leftHand", "rightHand")
    ]
    assert [np.degrees(np.arctan2(thumb.y, -thumb.z)) for thumb in thumbs] == pytest.approx([0, 70, 0], abs=1)


def test_any_part_of_a_skeleton_gives_a_whole_figure_or_none(rig):
    chance, drawn = np.random.default_rng(15), 0
    for round in range(150):
        positions = standing().positions * chance.choice([1, 1, 1, 0, 1e30]) + chance.normal(
            0, round % 3 / 4, (25, 3)
        )
        positions[chance.random(25) < 0.15] = chance.choice([np.nan, 0.0])
        body = Body(1, positions, orientations=chance.choice([0, 0.5, -0.5, np.nan], (25, 4)))
        matrices = Puppet(rig).pose(untracked_player(body, 0), 0, glm.vec4(FLOOR))
        drawn += matrices is not None
        assert matrices is None or np.isfinite(matrices).all()
    assert drawn > 50
    seated = standing().positions.copy()
    seated[[Joint.SPINE_BASE, Joint.SPINE_MID, *range(Joint.HIP_LEFT, Joint.FOOT_RIGHT + 1)]] = np.nan
    assert posed(rig, Body(1, seated))[:, 1].max() == pytest.approx(posed(rig, standing())[:, 1].max(), abs=0.1)
