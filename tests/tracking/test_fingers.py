"""Pinch, pointing and their events, and what takes, servers and OSC do with hands. None of it needs the model."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader

import kinectviz
from kinectviz import EventKind, FrameSet, KinectVizError
from kinectviz.cli.main import main
from kinectviz.formats.mcap.messages import decode_frame, encode_frame
from kinectviz.model.frames import HandFrame, Stream
from kinectviz.model.hands import NO_PLAYER, Hand, SeenHand
from kinectviz.model.players import Event
from kinectviz.outputs.osc.dialects import BODY_DIALECTS
from kinectviz.outputs.osc.roster import Roster
from kinectviz.tracking.fingers.events import HandEvents
from kinectviz.tracking.fingers.shapes import HandFollower
from tests.sources.rigs.ticking import free_port
from tests.support import require_module

CLOSING = (0.08, 0.01, 0.01, 0.01)
DEMO = {"demo_scene": "hands", "streams": "bodies", "fingers": True}


def hand_with_gap(meters, body=None):
    """An upright hand with a palm of 9 cm, whose thumb's tip is this far beside its index finger's."""
    points = np.zeros((21, 3), np.float32)
    for finger in range(5):
        points[1 + 4 * finger : 5 + 4 * finger] = [(0.02 * (finger - 2), y, 0) for y in (0.09, 0.12, 0.14, 0.16)]
    points[4] = points[8] - (meters, 0, 0)
    return SeenHand(points + np.float32([0, 0, 2]), "right", body)


def events_of(sightings, zone=None, **fields):
    follower, events = HandFollower(), HandEvents(lambda: zone)
    found = []
    for number, seen in enumerate(sightings):
        frames = FrameSet.from_arrays(bodies=[], time=number / 30)
        found += events.added(replace(frames, found_hands=follower.follow(seen, frames.time_ns), **fields)).events
    return [(each.kind, round(each.time * 30), each.slot, each.id) for each in found]


def test_a_passing_touch_is_no_pinch_and_a_wavering_or_briefly_lost_one_holds():
    gaps = [0.08, 0.01, 0.08, 0.01, 0.01, 0.01, 0.04, 0.02, None, None, 0.04, 0.06, 0.03, 0.03, 0.03]
    sightings = [[] if gap is None else [hand_with_gap(gap)] for gap in gaps]
    assert events_of(sightings) == [("pinch", 5, NO_PLAYER, 1), ("unpinch", 11, NO_PLAYER, 1)]


def test_an_unclear_hand_holds_a_pinch_but_begins_none():
    apart, together = hand_with_gap(0.08), hand_with_gap(0.01)
    unclear = replace(together, presence=0.85)
    sightings = [apart, *[unclear] * 4, *[together] * 3, *[unclear] * 4, apart]
    assert [event[:2] for event in events_of([hand] for hand in sightings)] == [("pinch", 7), ("unpinch", 12)]


@pytest.mark.parametrize(("thumb_y", "gap"), [(0.16, 0), (0.11, 0.04)], ids=["reaching", "resting"])
def test_tips_that_meet_in_the_image_meet_in_depth_unless_the_thumb_rests_beside_the_finger(thumb_y, gap):
    require_module("PIL")
    from kinectviz.tracking.fingers.lifting import HAND_METERS, relief
    from kinectviz.tracking.pose.hand_networks import HandLandmarks

    shape = hand_with_gap(0).points.astype(float)
    pixels = 1000 * shape * (1, 1, 0)
    shape[4] += (0, thumb_y - 0.16, 0.05)  # which is 4 cm once this large hand is scaled to the usual size
    behind = relief(HandLandmarks(1.0, 1.0, pixels, shape)) * HAND_METERS
    assert behind[4] - behind[8] == pytest.approx(gap, abs=0.005)


def test_a_pinching_hand_that_is_lost_lets_go():
    events = events_of([[hand_with_gap(0.08)], *[[hand_with_gap(0.01)]] * 3, *[[]] * 12])
    assert [kind for kind, *_ in events] == ["pinch", "unpinch"]


def test_bystanders_and_hands_outside_the_zone_cause_no_events():
    assert not events_of([[hand_with_gap(gap, body=5)] for gap in CLOSING])
    assert not events_of([[hand_with_gap(gap)] for gap in CLOSING], zone=(-1, 1, -1, 1, 0, 1))


def test_a_player_lets_go_before_leaving():
    follower, events = HandFollower(), HandEvents(lambda: None)
    there = FrameSet.from_arrays(bodies=[kinectviz.Body(5, np.ones((25, 3)))])
    for number, gap in enumerate(CLOSING):
        hands = follower.follow([hand_with_gap(gap, 5)], number * 33_000_000)
        last = events.added(replace(there, found_hands=hands))
    assert [(each.kind, each.slot, each.id) for each in last.events] == [("pinch", 0, 5)]
    gone = replace(there, players=(), events=(Event(EventKind.LEAVE, 0.0, 0, 5, (0, 0, 0)),))
    assert [each.kind for each in events.added(gone).events] == ["unpinch", "leave"]


def finger_events(sets):
    kinds = ("pinch", "unpinch", "point")
    return [(each.kind, each.hand, each.slot) for frames in sets for each in frames.events if each.kind in kinds]


@pytest.fixture(scope="module")
def performance():
    """The demo's performer pinches, draws, points and makes a fist."""
    with kinectviz.open("demo", **DEMO) as source:
        return [source[number] for number in range(7 * 30, 16 * 30)]


@pytest.fixture(scope="module")
def take(performance, tmp_path_factory):
    with kinectviz.Recorder(path := tmp_path_factory.mktemp("fingers") / "a.mcap") as recorder:
        for frames in performance:
            recorder.write(frames)
    return path


def contents(sets):
    return [
        [(*list(vars(hand).values())[2:], hand.id, hand.points.tobytes()) for hand in each.hands] for each in sets
    ]


def replayed(path, **options):
    with kinectviz.open(path, **options) as source:
        return list(source)


def test_the_demo_and_its_take_have_the_same_hands_and_events(performance, take):
    expected = [("pinch", "right", 0), ("unpinch", "right", 0), ("point", "right", 0)]
    assert finger_events(performance) == finger_events(replayed(take)) == expected
    assert contents(replayed(take)) == contents(performance)
    assert not any(frames.hands for frames in replayed(take, fingers=False))
    assert {hand.body for frames in replayed(take, skeletons="none") for hand in frames.hands} == {None}


def test_a_jump_into_a_take_of_hands_alone_keeps_their_events(take):
    with kinectviz.open(take, streams="hands") as source:
        eventful = {frames.index: frames.events for frames in source if frames.events}
        assert len(eventful) == 3
        first = min(eventful)
        assert source[first].events == eventful[first]


def test_fingers_survive_trimming_and_the_loss_of_the_index(performance, take, tmp_path):
    assert main(["record", str(take), "-o", str(tmp_path / "b.mcap"), "--start", "1", "--seconds", "1"]) == 0
    assert contents(replayed(tmp_path / "b.mcap")) == contents(performance[30:60])
    (tmp_path / "cut.mcap").write_bytes(take.read_bytes()[: take.stat().st_size // 2])
    assert contents(replayed(tmp_path / "cut.mcap"))[:60] == contents(performance[:60])


def topics(path):
    with path.open("rb") as file:
        return {channel.topic for channel in make_reader(file).get_summary().channels.values()}


@pytest.mark.slow
def test_only_a_take_with_fingers_has_their_channel(take, tmp_path):
    def record(name, *flags):
        assert main(["record", *flags, "-o", str(tmp_path / name), "--seconds", "0.5"]) == 0
        return tmp_path / name

    demo = "demo", "--streams", "bodies", "--demo-scene", "hands"
    assert len(topics(record("plain.mcap", *demo))) == 7
    assert len(topics(record("anonymous.mcap", str(take), "--anonymous", "--fingers"))) == 7
    assert len(topics(live := record("live.mcap", *demo, "--fingers"))) == 8
    assert {len(frames.hands) for frames in replayed(live)} == {2}


def test_other_programs_can_decode_the_hands(performance, take):
    require_module("mcap_ros2")
    from mcap_ros2 import decoder

    with take.open("rb") as file:
        reader = make_reader(file, decoder_factories=[decoder.DecoderFactory()])
        *_, message = next(reader.iter_decoded_messages("/kinectviz/hands"))
    assert len(message.hands) == 2
    for theirs, ours in zip(message.hands, performance[0].hands, strict=True):
        assert (theirs.id, theirs.body, theirs.is_right) == (ours.id, ours.body, ours.side == "right")
        assert np.array_equal(theirs.points, ours.points.ravel())


def test_a_damaged_message_of_hands_is_refused(performance):
    hands = (replace(performance[0].hands[0], body=-(2**63)),)
    message = encode_frame(HandFrame(0, 0, hands), None)
    assert decode_frame(Stream.HANDS, 0, 0, message).hands[0].body == -(2**63)
    for bad in (message[:-1], message[:4] + b"\xff" * 4 + message[8:], message[:28] + b"\xff" * 4 + message[32:]):
        with pytest.raises(KinectVizError):
            decode_frame(Stream.HANDS, 0, 0, bad)


def test_fingers_without_color_are_refused_with_a_remedy(take):
    with pytest.raises(KinectVizError, match="read from color"):
        kinectviz.open(take, streams="bodies", fingers=True)


@pytest.mark.network
def test_a_server_sends_its_fingers():
    require_module("zenoh")
    port = str(free_port())
    flags = "--streams", "bodies", "--demo-scene", "hands", "--fingers", "--listen", port, "--seconds", "4"
    with subprocess.Popen([sys.executable, "-m", "kinectviz", "serve", "demo", *flags]) as server:
        with kinectviz.open(f"zenoh://127.0.0.1:{port}", wait=60) as source:
            frames = next(frames for frames in source if frames.hands)
        server.terminate()
    assert {hand.body for hand in frames.hands} == {frames.bodies[0].id}


def sent(dialect, *sets):
    speaker, roster = BODY_DIALECTS[dialect]([]), Roster()
    return [dict(speaker.messages(roster.completed(frames))) for frames in sets]


def test_osc_sends_a_hand_with_no_body_as_player_0_who_never_enters():
    hand = Hand(3, hand_with_gap(0.01).points, "right", 1.0, is_pinching=True)
    pinch = Event(EventKind.PINCH, 0.0, NO_PLAYER, 3, (0.0, 0.0, 2.0), "right")
    empty = FrameSet.from_arrays(bodies=[])
    frames, points = replace(empty, found_hands=(hand,), events=(pinch,)), tuple(hand.points.ravel().tolist())
    assert sent("kinectv2", frames) == [
        {"/events/pinch": (0, "3", 0, 0, 2, "right"), "/fingers/3": (0, "right", 1.0, *points)}
    ]
    assert sent("players", frames) == [
        {
            "/players/0/pinch": (0, 0, 2, "right"),
            "/players/0/fingers/right/points": points,
            "/players/0/fingers/right/pinch": (1.0,),
        }
    ]
    during, after = sent("touchdesigner", frames, empty)
    assert during["/p0/hand_r_index_tip:ty"] == (hand.points[8, 1],)
    assert after == dict.fromkeys(["/p0/hand_r_pinch", "/p0/hand_r_fingers", "/p0/hand_r_pinch_amount"], (0.0,))
    assert all(during[address] == (1.0,) for address in after)


def test_osc_carries_a_gestures_name():
    gesture = Event(EventKind.GESTURE, 0.0, 0, 5, (0.0, 0.0, 2.0), name="hands up/é")
    frames = replace(FrameSet.from_arrays(bodies=[]), events=(gesture,))
    assert sent("players", frames)[0]["/players/1/gesture"] == (0, 0, 2, "hands up/é")
    assert "/p1/gesture_hands_up2fc3a9" in sent("touchdesigner", frames)[0]


@pytest.mark.parametrize("number", [0, 90, 200, 238])
def test_vmcs_finger_bones_rebuild_the_hand(performance, number):
    require_module("scipy")
    from scipy.spatial.transform import Rotation

    frames = performance[number]
    messages = BODY_DIALECTS["vmc"]([]).messages(frames)
    bones = {values[0]: values[1:] for address, values in messages if address == "/VMC/Ext/Bone/Pos"}
    for hand in frames.hands:
        side = hand.side.title()
        turn = Rotation.identity()
        for name in ("Hips", "Spine", "Chest", *(side + each for each in ("UpperArm", "LowerArm", "Hand"))):
            turn = turn * Rotation.from_quat(bones[name][3:])
        rest = np.array([-1.0 if hand.side == "left" else 1.0, 0, 0])
        for point, part in enumerate(("Proximal", "Intermediate", "Distal"), 5):
            turn = turn * Rotation.from_quat(bones[f"{side}Index{part}"][3:])
            way = (hand.points[point + 1] - hand.points[point]) * (1, 1, -1)  # in Unity's axes, facing the sensor
            assert turn.apply(rest) @ way / np.linalg.norm(way) > 0.97  # the sensor is tilted a little


def test_closing_and_opening_a_fist_is_no_pinch():
    with kinectviz.open("demo", streams="bodies", fingers=True) as source:
        assert not finger_events(source[number] for number in range(3 * 30, 6 * 30))
