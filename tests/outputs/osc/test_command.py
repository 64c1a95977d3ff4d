import numpy as np
import pytest

import kinectviz
from kinectviz import Joint
from tests.support import assert_one_error, run_cli


def test_a_real_take_arrives_whole_at_its_own_pace(receiver, data):
    result = run_cli("osc", data / "utd-clap", "--osc", receiver.address)
    assert (result.returncode, result.stdout) == (0, "Sent 54 frames.\n"), result.stderr
    with kinectviz.open(data / "utd-clap", streams="bodies") as source:
        sets = list(source)
    hand = "/bodies/1/joints/HandRight"
    assert receiver.values(hand) == [(*frames.bodies[0].positions[Joint.HAND_RIGHT], "Tracked") for frames in sets]
    events = [address for address, _ in receiver.messages if address.startswith("/events/")]
    assert events == ["/events/enter", "/events/clap", "/events/clap", "/events/leave"]

    heard = [time for time, (address, _) in zip(receiver.times, receiver.messages, strict=True) if address == hand]
    # A busy machine only ever makes messages late, so the least late of each half show the pace.
    lateness = np.array(heard) - [frames.time for frames in sets]
    assert lateness[:27].min() == pytest.approx(lateness[27:].min(), abs=0.05)


def test_seconds_trims_a_file(receiver, data):
    assert run_cli("osc", data / "utd-clap", "--osc", receiver.address, "--seconds", 0.2).returncode == 0
    assert len(receiver.values("/bodies/1/joints/Head")) == 6


def test_a_loop_plays_again(receiver, data, tmp_path):
    rows = (data / "utd-clap" / "joints.csv").read_text(encoding="utf-8").splitlines()[:4]
    (tmp_path / "short.csv").write_text("\n".join(rows), encoding="utf-8")
    result = run_cli("osc", tmp_path / "short.csv", "--osc", receiver.address, "--loop", "--seconds", 1)
    assert result.returncode == 0, result.stderr
    assert len(receiver.values("/events/enter")) == len(receiver.values("/events/leave")) > 1


def test_the_demo_is_sent_from_its_first_frame(receiver):
    result = run_cli("osc", "demo", "--osc", receiver.address, "--osc-dialect", "touchdesigner", "--seconds", 0.2)
    assert "simulated" in result.stderr
    first = kinectviz.open("demo", streams="bodies")[0].bodies[0]
    assert receiver.values("/p1/head:ty")[0] == (first.positions[Joint.HEAD, 1],)


def test_nothing_is_sent_unless_asked_for():
    assert_one_error(run_cli("osc", "demo"), "--osc HOST:PORT")


def test_a_source_without_bodies_is_refused(receiver):
    assert_one_error(run_cli("osc", "demo", "--streams", "depth", "--osc", receiver.address), "no bodies")
