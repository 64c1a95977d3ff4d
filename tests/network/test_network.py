import json
import os
import shutil
import subprocess
import sys
import threading
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.model.clock import MILLISECOND, SECOND
from kinectviz.model.frames import SENSOR_STREAMS, Stream
from kinectviz.network import protocol
from kinectviz.network.connection import Connection
from kinectviz.network.keys import Key, read_key, write_key
from kinectviz.network.links import Address
from kinectviz.network.remote_clock import RemoteClock
from tests.recording.takes import cli, contents, make_set, raw_frames, write_take
from tests.sources.fakes import eventually
from tests.sources.rigs.ticking import Ticking, free_port, is_sound, serving
from tests.support import ROOT, require, require_module


@pytest.fixture
def port():
    require_module("zenoh")
    return free_port()


@pytest.fixture
def key(tmp_path):
    require_module("cryptography")
    write_key(tmp_path / "a.key")
    return tmp_path / "a.key"


def watch(port, **options):
    return kinectviz.open(f"zenoh://127.0.0.1:{port}", **{"wait": 60, **options})


def test_a_served_file_waits_for_its_client_arrives_exactly_and_ends(port, key, tmp_path):
    take = write_take(tmp_path / "a.mcap", map(make_set, range(12)))
    served = []
    server = threading.Thread(target=lambda: served.append(run_serve(take, port, key)))
    server.start()
    flags = "--key", key, "--wait", 60, "--streams", ",".join(SENSOR_STREAMS)
    assert cli("record", f"zenoh://localhost:{port}", "-o", tmp_path / "b.mcap", *flags) == 0
    server.join()
    sent, received = (
        {(f.stream, f.time_ns): contents(f) for f in raw_frames(tmp_path / name)} for name in ("a.mcap", "b.mcap")
    )
    assert served == [0]
    assert received.items() <= sent.items()
    assert {name for name in sent if name[0] is Stream.BODIES} <= received.keys()  # a busy machine sheds the rest
    assert {stream for stream, _ in received} == set(SENSOR_STREAMS)


def run_serve(take, port, key):
    command = [sys.executable, "-m", "kinectviz", "serve", take, "--listen", port, "--key", key, "--seconds", 90]
    return subprocess.run(list(map(str, command))).returncode


def test_a_client_gets_the_streams_that_it_chose_and_outlives_the_server(port):
    with serving(port) as server:
        source = watch(port, streams="bodies,infrared")
        assert source.streams == set(next(iter(source)).parts) == {Stream.BODIES}
        assert set(server.sent) == {Stream.BODIES}
    with source, serving(port, device=Ticking(first_stamp_ns=-9 * SECOND)) as server:
        last = next(iter(source))
        assert next(each for each in source if server.sent.total() > 2).time > last.time
        with pytest.raises(KinectVizError, match="It has: depth, bodies, color"):
            watch(port, streams="infrared")


def test_a_slow_client_sheds_color_first_and_costs_another_nothing(port):
    with serving(port) as server, watch(port) as quick:
        with closing(slow := Connection(Address.parse(str(port)), None, Ticking.streams)):
            eventually(slow.next_packet)
            eventually(lambda: slow.ask(Ticking.streams) or server.shed[Stream.DEPTH])  # it confirms no more
            kinds = [packet.kind for packet in iter(slow.next_packet, None)]
        sets = list(islice(quick, 10))
    assert kinds.count("color") < kinds.count("depth") / 2
    assert all(map(is_sound, sets))
    assert any(frames.color for frames in sets)


def test_a_client_without_the_key_gets_nothing(port, key, tmp_path):
    write_key(other := tmp_path / "other.key")
    theirs, ours = read_key(other), read_key(key)
    (tmp_path / "forged.key").write_text(ours.authority + theirs.certificate + theirs.secret, encoding="utf-8")
    with serving(port, key) as server:
        for wrong in (None, other, tmp_path / "forged.key"):
            with pytest.raises(KinectVizError, match="the same --key"):
                watch(port, key=wrong, wait=0.7)
        assert not server.has_had_client.is_set()
        (tmp_path / "mailed.key").write_bytes(b"\xef\xbb\xbf" + key.read_bytes().replace(b"\n", b" \r\n"))
        with watch(port, key=tmp_path / "mailed.key") as source:
            assert is_sound(next(iter(source)))
    assert sys.platform == "win32" or key.stat().st_mode & 0o077 == 0


def test_a_server_that_cannot_prove_the_key_is_not_believed(port, key, monkeypatch):
    proofs = iter(range(10**9))
    monkeypatch.setattr(Key, "proof", lambda *_: str(next(proofs)))
    with (
        serving(port, key),
        closing(link := Connection(Address.parse(str(port)), read_key(key), Ticking.streams)),
        pytest.raises(KinectVizError, match="does not hold this key"),
    ):
        eventually(link.next_packet)


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (["--listen", "0.0.0.0:7447"], "--open"),
        (["--listen", "stage-pc:7447"], "kinectviz key FILE"),
        (["--listen", "127.0.0.1:1#iface=x"], "no address"),
        (["--listen", "70000"], "no address"),
        (["--key", ROOT / "README.md"], "not a whole key file"),
    ],
)
def test_serve_refuses_before_it_listens(flags, phrase, capsys, monkeypatch):
    monkeypatch.setattr("kinectviz.network.links.listen", lambda *_: pytest.fail("it listened"))
    assert cli("serve", "demo", *flags) == 1
    assert phrase in capsys.readouterr().err


def test_a_busy_port_and_a_key_that_exists_are_named(port, key, capsys):
    with serving(port):
        assert cli("serve", "demo", "--listen", port) == 1
    assert cli("key", key) == 1
    errors = capsys.readouterr().err
    assert f"Cannot listen on 127.0.0.1:{port}" in errors
    assert "already exists" in errors


def test_the_clock_follows_drift_through_uneven_delays():
    clock, chance, errors = RemoteClock(), np.random.default_rng(0), []

    def remote(local_ns):
        return 10**15 + round(local_ns * 1.0002)

    for asked_ns in range(0, 120 * SECOND, 40 * MILLISECOND):
        there_ns, back_ns = (5 * MILLISECOND + round(chance.exponential(mean * MILLISECOND)) for mean in (3, 20))
        clock.add(asked_ns, remote(asked_ns + there_ns), asked_ns + there_ns + back_ns)
        errors.append(abs(clock.to_local(remote(asked_ns)) - asked_ns) / MILLISECOND)
    assert max(errors[25:]) < 3
    assert max(errors[1000:]) < 1
    clock.add(121 * SECOND, remote(500 * SECOND), 121 * SECOND + 10 * MILLISECOND)  # after sleeping
    assert abs(clock.to_local(remote(500 * SECOND)) - 121 * SECOND) <= 5 * MILLISECOND


TALK = [protocol.Request("a", "depth", 1, 2), protocol.Answer(1, "depth", "", False, "sensor", "", True)]


@pytest.mark.parametrize("talk", TALK)
@pytest.mark.parametrize("value", [None, 1.5, [], 10**30, "\x1b[2J", {}])
def test_talk_with_a_wrong_value_anywhere_is_refused(talk, value):
    assert talk.from_bytes(talk.to_bytes()) == talk
    for name in vars(talk):
        with pytest.raises(protocol.WireError, match=name):
            talk.from_bytes(replace(talk, **{name: value}).to_bytes())


def test_delay_jitter_loss_a_partition_and_a_killed_server_bring_no_wrong_frame():
    require_module("zenoh")
    has_rights = sys.platform == "linux" and os.geteuid() == 0 and os.access("/dev/net/tun", os.W_OK)
    require(has_rights and shutil.which("ip"), "network namespaces need Linux, root and iproute2")
    command = [sys.executable, "-m", "tests.network.bad_network", "1.5"]
    report = json.loads(subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True, timeout=180).stdout)
    assert (report["wrong"], report["time_runs_forward"]) == (0, True)
    assert report["with_body"] > 0.8 * report["sets"] > 20
    assert report["clock_error_ms"]["worst"] < 100  # the clocks are 77 s and more apart; benchmarks have the figure
