import socket
import time
from contextlib import closing
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from pythonosc.osc_packet import OscPacket

import kinectviz
from kinectviz import FrameSet, HandState, Joint
from kinectviz.model.rotations import rotations_of
from kinectviz.outputs.osc.sender import OscSender
from kinectviz.outputs.osc.vmc import BONES
from kinectviz.settings.osc import OscOptions
from tests.outputs.osc.test_sender import send
from tests.sources.fakes import eventually
from tests.tracking.acting import person, tracked


def test_bundles_hold_the_same_messages_and_each_fits_a_packet(receiver):
    sets = tracked([[person(1), person(2, at=(1, 0, 2))]])
    send(receiver, sets)
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(30)
        send(SimpleNamespace(address=f"127.0.0.1:{server.getsockname()[1]}"), sets, osc_bundles=True)
        packets, heard = [], []
        while len(heard) < len(receiver.received()):
            packets.append(server.recv(2**16))
            heard += [(each.message.address, tuple(each.message)) for each in OscPacket(packets[-1]).messages]
    assert heard == receiver.messages
    assert len(packets) == 4
    assert all(packet.startswith(b"#bundle") and len(packet) <= 1400 for packet in packets)


@pytest.mark.parametrize(
    ("dialect", "joints"),
    [
        ("kinectv2", ["/bodies/1/joints/Head", "/bodies/1/joints/HandLeft"]),
        ("touchdesigner", [f"/p1/{name}:t{axis}" for name in ("head", "hand_l") for axis in "xyz"]),
    ],
)
def test_only_the_chosen_joints_are_sent(receiver, dialect, joints):
    send(receiver, tracked([person()]), dialect, osc_joints="HandLeft,head")
    assert [address for address, _ in receiver.received() if "joints" in address or ":t" in address] == joints


def test_players_go_by_number_with_velocities_places_and_a_count(receiver):
    walk = [[person(77, at=(number / 30, 0, 2), left_hand=HandState.OPEN)] for number in range(30)]
    sets = tracked([[], *walk], smoothing=False)
    send(receiver, sets, "players", osc_joints="spine_base")
    assert receiver.values("/players/1/spine_base/position")[-1] == pytest.approx((29 / 30, 0, 2))
    assert receiver.values("/players/1/spine_base/velocity")[-1] == pytest.approx((1, 0, 0), abs=0.05)
    first, *_, last = receiver.values("/players/1/spine_base/picture")
    assert first == pytest.approx((0.5, 0.5), abs=0.02)
    assert last[0] == pytest.approx((sets[-1].calibration.project_to_depth([29 / 30, 0, 2])[0] + 0.5) / 2)
    assert receiver.values("/players/1/hands")[-1] == ("open", "unknown")
    assert receiver.values("/players/count") == [(0,), *[(1,)] * 30, (0,), (0,)]
    assert len(receiver.values("/players/1/enter")) == len(receiver.values("/players/1/leave")) == 1


def test_the_heartbeat_goes_on_without_frames(receiver):
    with closing(OscSender(OscOptions(osc=receiver.address, osc_extras="heartbeat"))):
        eventually(lambda: len(receiver.messages) >= 2)
    assert receiver.messages[:2] == [("/heartbeat", (1,)), ("/heartbeat", (2,))]


def test_the_last_pulses_last_a_frame(receiver, monkeypatch):
    sent = []
    monkeypatch.setattr(
        socket.socket, "sendto", lambda _, datagram, __: sent.append((datagram, time.perf_counter()))
    )
    send(receiver, tracked([person()]), "touchdesigner")
    for address in (b"/p1/enter", b"/p1/leave"):
        raised, lowered = (at for datagram, at in sent if datagram.startswith(address))
        assert lowered - raised > 0.03


HUMANOID = {
    child: parent
    for side in ("Left", "Right")
    for chain in (
        (None, "Hips", "Spine", "Chest", "UpperChest", "Neck", "Head"),
        ("UpperChest", *(side + name for name in ("Shoulder", "UpperArm", "LowerArm", "Hand"))),
        ("Hips", *(side + name for name in ("UpperLeg", "LowerLeg", "Foot"))),
    )
    for parent, child in pairwise(chain)
}
"""Each bone's parent in Unity's humanoid, as a receiver has it."""


@pytest.mark.parametrize("missing", [(), (Joint.NECK, Joint.ANKLE_LEFT, Joint.FOOT_LEFT)])
def test_vmc_turns_a_humanoid_in_unitys_space_into_the_players_pose(receiver, missing):
    with kinectviz.open("demo", streams="bodies") as demo:
        frames = demo[150]
    places = frames.players[0].positions.astype(float)
    places[list(missing)] = np.nan
    send(receiver, [kinectviz.Tracker().track(FrameSet.from_arrays(bodies=[kinectviz.Body(1, places)]))], "vmc")
    assert receiver.values("/VMC/Ext/OK")[0] == (1,)
    bones = {name: values for name, *values in receiver.values("/VMC/Ext/Bone/Pos")}
    assert {name for name, _, _ in BONES} - set(bones) == ({"LeftFoot"} if missing else set())
    turned, at = {None: np.eye(3)}, {None: np.zeros(3)}
    for name, parent in HUMANOID.items():
        own = bones.get(name, [0.02, 0.1, 0, 0, 0, 0, 1])  # a bone that is not sent keeps the avatar's own offset
        turned[name], at[name] = turned[parent] @ rotations_of(own[3:]), at[parent] + turned[parent] @ own[:3]
    in_unity = places * (1, 1, -1)  # whoever faces the sensor faces +Z, with their left at -X
    assert at["Head"] - at["Hips"] == pytest.approx(in_unity[Joint.HEAD] - in_unity[Joint.SPINE_BASE], abs=1e-3)
    for name, at_rest, start, end in (
        ("LeftUpperArm", (-1, 0, 0), Joint.SHOULDER_LEFT, Joint.ELBOW_LEFT),
        ("RightLowerArm", (1, 0, 0), Joint.ELBOW_RIGHT, Joint.WRIST_RIGHT),
        ("RightLowerLeg", (0, -1, 0), Joint.KNEE_RIGHT, Joint.ANKLE_RIGHT),
        ("Spine", (0, 1, 0), Joint.SPINE_MID, Joint.SPINE_SHOULDER),
    ):
        bone = in_unity[end] - in_unity[start]
        assert turned[name] @ at_rest == pytest.approx(bone / np.linalg.norm(bone), abs=1e-3), name
        assert at[name] - at["Hips"] == pytest.approx(in_unity[start] - in_unity[Joint.SPINE_BASE], abs=1e-3)
