from dataclasses import replace

import numpy as np
import pytest
from pyglm import glm

from kinectviz import Joint
from kinectviz.formats.gltf.reader import read_figure
from kinectviz.model.clock import SECOND
from kinectviz.model.players import untracked_player
from kinectviz.render.avatars.armature import Armature
from kinectviz.render.avatars.bone_map import find_bones
from kinectviz.render.avatars.puppet import Puppet
from kinectviz.settings.bones import FINGERS
from tests.render.avatars.people import FLOOR, standing
from tests.render.avatars.test_posing import degrees_between
from tests.render.hand_shapes import POINTING, hand_at
from tests.render.scenes import BARE, drawn, lit, pixel_of, room

PLAYER = untracked_player(standing(), 0)
WRIST = PLAYER.positions[Joint.WRIST_RIGHT]


def with_fingers(figure, name):
    """The figure with three more nodes for each finger of its left hand, called `name(finger, bone)`."""
    names, parents, places = list(figure.names), list(figure.parents), list(figure.places)
    hand = names.index(next(each for each in names if each.endswith("LeftHand")))
    for finger in range(5):
        for bone in range(3):
            parents.append(len(names) - 1 if bone else hand)
            names.append(name(finger, bone))
            places.append(places[hand] + (0.08 + 0.03 * bone, 0, 0.04 - 0.02 * finger))
    joints = [*figure.joint_nodes, *range(len(figure.names), len(names))]
    rest = np.concatenate([figure.rest_from_mesh, np.tile(np.eye(4), (15, 1, 1))])
    return replace(
        figure, names=names, parents=parents, places=np.array(places), joint_nodes=joints, rest_from_mesh=rest
    )


def word(finger, last="Pinky"):
    return ("Thumb", "Index", "Middle", "Ring", last)[finger]


STYLES = {
    "Mixamo": lambda finger, bone: f"mixamorig:LeftHand{word(finger)}{bone + 1}",
    "Unreal": lambda finger, bone: f"{word(finger).lower()}_0{bone + 1}_l",
    "Rigify": lambda finger, bone: f"DEF-{'f_' * bool(finger)}{word(finger).lower()}.0{bone + 1}.L",
    "Biped": lambda finger, bone: f"Bip01 L Finger{finger}{bone or ''}",
    "VRoid": lambda finger, bone: f"J_Bip_L_{word(finger, 'Little')}{bone + 1}",
    "Daz": lambda finger, bone: f"l{word(finger).replace('Middle', 'Mid')}{bone + 1}",
}


@pytest.fixture(scope="module")
def figure(saved):
    return read_figure(saved())


@pytest.mark.parametrize("style", STYLES)
def test_finger_bones_are_found_by_their_names(figure, style):
    bones = find_bones(with_fingers(figure, STYLES[style]), {})
    found = [bones[f"left{part}"] for finger in FINGERS for part in finger]
    assert found == list(range(len(figure.names), len(figure.names) + 15))


@pytest.mark.parametrize("thumb", [FINGERS[0], ("ThumbProximal", "ThumbIntermediate", "ThumbDistal")])
def test_both_versions_of_vrm_name_the_same_thumb(figure, thumb):
    nodes = list(range(len(figure.names), len(figure.names) + 3))
    table = {f"left{part}": node for part, node in zip(thumb, nodes, strict=True)}
    bones = find_bones(replace(with_fingers(figure, lambda *_: "node"), human_bones=table), {})
    assert [bones[f"left{part}"] for part in FINGERS[0]] == nodes


def worst_finger_error(rig, hand):
    """The greatest angle in degrees between a posed finger bone and the hand's own."""
    puppet = Puppet(rig)
    puppet.pose(PLAYER, 0, glm.vec4(FLOOR), [hand])
    errors = []
    for number, parts in enumerate(FINGERS):
        if bones := [bone for part in parts if (bone := hand.side + part) in rig.places]:
            own = np.diff([puppet.placed[bone] * rig.places[bone] for bone in bones], axis=0)
            errors += map(degrees_between, own, np.diff(hand.points[1 + 4 * number :], axis=0))
    assert len(errors) >= 7
    return max(errors)


def test_a_characters_fingers_point_as_the_hands_do(figure):
    rig = Armature(with_fingers(figure, STYLES["Mixamo"]), {})
    assert worst_finger_error(rig, hand_at(WRIST, curls=POINTING)) < 0.5


@pytest.mark.parametrize("name", ["avatar-valid/valid-plain.glb", "avatar-vrm0/cryptovoxels.vrm"])
@pytest.mark.parametrize("side", ["left", "right"])
def test_real_avatars_fingers_point_as_the_hands_do(data, name, side):
    assert worst_finger_error(Armature(read_figure(data / name), {}), hand_at(WRIST, side, POINTING)) < 0.5


def test_a_hand_eases_back_to_its_rest_shape_when_its_fingers_are_lost(figure):
    rig, floor = Armature(with_fingers(figure, STYLES["Mixamo"]), {}), glm.vec4(FLOOR)
    puppet, at_rest = Puppet(rig), Puppet(rig).pose(PLAYER, 0, floor)
    poses = [puppet.pose(PLAYER, n * SECOND // 30, floor, [] if n else [hand_at(WRIST)]) for n in range(7)]
    away = [np.abs(pose - at_rest).max() for pose in poses]
    assert away[0] > away[1] > away[2] > away[4] > 1e-3 > away[5]


def test_the_mannequin_has_its_fingertips_where_the_hands_are():
    wrist = (0.1, 0, 0.7)
    frames = room(0, bodies=[standing(WRIST_RIGHT=wrist, HAND_RIGHT=(0.1, 0.08, 0.7))])
    hand = hand_at(wrist, "right", body=1)
    plain, fingered = (
        lit(drawn(each, view="depth", avatar=True, dim=1, **BARE), 20)
        for each in (frames, replace(frames, found_hands=(hand,)))
    )
    columns, rows = np.array([pixel_of(tip) for tip in hand.points[4::4]]).round().astype(int).T
    assert fingered[rows, columns].all()
    assert not plain[rows[2], columns[2]]
    assert not fingered[rows[2] - 6, columns[2]]
