import errno
import socket
import threading
from contextlib import closing

import pytest

from kinectviz import HandState, Joint, KinectVizError, Tracker
from kinectviz.outputs.osc.sender import MAX_QUEUED_SETS, OscSender
from kinectviz.settings.osc import OscOptions
from tests.sources.fakes import eventually
from tests.tracking.acting import frames_at, person, tracked

ID = 72057594037928123


def send(receiver, sets, dialect="kinectv2", **options):
    with closing(OscSender(OscOptions(osc=receiver.address, osc_dialect=dialect, **options))) as sender:
        for frames in sets:
            sender.on_set(frames)
    return sender


def events(receiver):
    return [(address[8:], *values[:2]) for address, values in receiver.received() if address.startswith("/events/")]


def test_kinectv2_has_27_messages_with_the_sdks_names(receiver):
    hands = {"left_hand": HandState.NOT_TRACKED, "right_hand": HandState.LASSO, "left_hand_confident": False}
    body = person(ID, right=(0.25, 0.5, -0.5), inferred=[Joint.HAND_RIGHT], missing=[Joint.HAND_TIP_LEFT], **hands)
    sender = send(receiver, tracked([body, []]))
    enter, *bodies, leave = receiver.received()
    assert (enter, leave) == (("/events/enter", (1, str(ID), 0, 0, 2)), ("/events/leave", (1, str(ID), 0, 0, 2)))
    assert len(bodies) == 27
    assert bodies[0] == (f"/bodies/{ID}/joints/SpineBase", (0, 0, 2, "Tracked"))
    assert bodies[11] == (f"/bodies/{ID}/joints/HandRight", (0.25, 0.5, 1.5, "Inferred"))
    assert bodies[21] == (f"/bodies/{ID}/joints/HandTipLeft", (0, 0, 0, "NotTracked"))
    assert bodies[25:] == [
        (f"/bodies/{ID}/hands/Left", ("NotTracked", "Low")),
        (f"/bodies/{ID}/hands/Right", ("Lasso", "High")),
    ]
    assert [type(value) for value in bodies[0][1]] == [float, float, float, str]
    assert (sender.sent, sender.dropped) == (1, 0)


def test_kinectv2_is_raw_and_for_players_alone(receiver):
    send(receiver, tracked([[person(at=(x, 0, 2)), person(2, at=(0, 0, 4))] for x in (0, 0.125)], max_players=1))
    assert [values[0] for values in receiver.values("/bodies/1/joints/SpineBase")] == [0, 0.125]
    assert receiver.values("/bodies/2/joints/SpineBase") == []


def test_touchdesigner_has_one_smoothed_float_to_a_channel(receiver):
    sets = tracked([person(ID, at=(x, 0, 2), left_hand=HandState.CLOSED, missing=[Joint.NECK]) for x in (0, 0.125)])
    send(receiver, sets, "touchdesigner")
    assert {tuple(map(type, values)) for _, values in receiver.received()} == {(float,)}
    assert receiver.values("/p1/hand_r:tx") == [
        (frames.players[0].positions[Joint.HAND_RIGHT, 0],) for frames in sets
    ]
    assert receiver.values("/p1/hand_l_closed") == receiver.values("/p1/id") == [(1,), (1,), (0,)]
    assert receiver.values("/p1/enter") == receiver.values("/p1/leave") == [(1,), (0,)]
    names = {address[4:-3] for address, _ in receiver.received() if address.endswith(":tz")}
    assert {"hip", "spine", "shoulder_c", "head", "handtip_l", "thumb_r", "hip_l"} < names
    assert len(names) == 24


@pytest.mark.parametrize(
    ("dialect", "address", "expected"),
    [
        ("kinectv2", "/events/grab", [(1, "1", 0.25, 0, 2, "right")]),
        ("touchdesigner", "/p1/hand_r_grab", [(1,), (0,)]),
    ],
)
def test_gestures_are_sent(receiver, dialect, address, expected):
    states = [HandState.OPEN, *[HandState.CLOSED] * 3]
    send(receiver, tracked([person(right=(0.25, 0, 0), right_hand=state) for state in states]), dialect)
    assert receiver.values(address) == expected


def test_enters_and_leaves_stay_in_pairs_through_a_late_start_and_seeks(receiver):
    tracker, sets = Tracker(), []
    for time, people in ((0, [person(1)]), (9, [person(1)]), (3, [person(2)]), (20, []), (21, [person(3)])):
        tracker.reset()
        tracker.track(frames_at(time, *people))
        sets.append(tracker.track(frames_at(time + 0.03, *people)))
    send(receiver, sets)
    assert events(receiver) == [(kind, 1, id) for id in "123" for kind in ("enter", "leave")]


def test_a_silence_sends_leaves_and_those_still_there_enter_anew(receiver):
    before, after = tracked([person(), person()])
    with closing(OscSender(OscOptions(osc=receiver.address))) as sender:
        sender.on_set(before)
        sender.on_silence()
        eventually(lambda: ("leave", 1, "1") in events(receiver))
        sender.on_set(after)
    assert events(receiver) == [("enter", 1, "1"), ("leave", 1, "1")] * 2


def test_a_set_without_a_body_frame_repeats_the_newest_body(receiver):
    send(receiver, tracked([person(), None, person(at=(0.125, 0, 2))]))
    assert [values[0] for values in receiver.values("/bodies/1/joints/SpineBase")] == [0, 0, 0.125]


def test_a_stalled_network_never_blocks_and_loses_no_event(receiver, monkeypatch):
    stalled, freed, addresses = threading.Event(), threading.Event(), []

    def stall(_socket, datagram, _destination):
        stalled.set()
        assert freed.wait(30)
        addresses.append(datagram.partition(b"\0")[0])

    monkeypatch.setattr(socket.socket, "sendto", stall)
    first, *rest = tracked([person(left_hand=HandState.OPEN), *[person(left_hand=HandState.CLOSED)] * 100])
    with closing(OscSender(OscOptions(osc=receiver.address))) as sender:
        sender.on_set(first)
        assert stalled.wait(30)
        for frames in rest:
            sender.on_set(frames)
        freed.set()
    assert (sender.sent, sender.dropped) == (1 + MAX_QUEUED_SETS, 100 - MAX_QUEUED_SETS)
    assert addresses.count(b"/events/grab") == 1


def test_a_network_error_is_reported_once_and_survived_and_the_enter_is_not_lost(receiver, monkeypatch, caplog):
    real, failures = socket.socket.sendto, [OSError(errno.ENETUNREACH, "Network is unreachable")] * 2

    def flaky(*arguments):
        if failures:
            raise failures.pop()
        return real(*arguments)

    monkeypatch.setattr(socket.socket, "sendto", flaky)
    sender = send(receiver, tracked([person()] * 5))
    assert (sender.sent, sender.dropped) == (3, 2)
    assert ["Network is unreachable" in record.message for record in caplog.records] == [True]
    assert events(receiver) == [("enter", 1, "1"), ("leave", 1, "1")]


@pytest.mark.parametrize(
    "address", ["", "9000", "localhost", ":9000", "localhost:0", "localhost:70000", "::1:9000"]
)
def test_a_malformed_address_is_refused(address):
    with pytest.raises(KinectVizError, match="HOST:PORT"):
        OscSender(OscOptions(osc=address))


def test_an_unknown_host_is_refused(monkeypatch):
    def fail(*_arguments, **_options):
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    with pytest.raises(KinectVizError, match="'stage': Name or service not known"):
        OscSender(OscOptions(osc="stage:9000"))


def test_a_name_with_both_kinds_of_address_means_ipv4(receiver, monkeypatch):
    found = [(socket.AF_INET6, "::1"), (socket.AF_INET, "127.0.0.1")]
    answers = [(family, socket.SOCK_DGRAM, 0, "", (host, receiver.port)) for family, host in found]
    with monkeypatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", lambda *_arguments, **_options: answers)
        send(receiver, tracked([person()]))
    assert len(receiver.received()) == 29
