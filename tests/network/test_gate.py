"""Clients without the key, on loopback: they keep nobody out, and the server says that they came."""

import socket
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from kinectviz import KinectVizError
from kinectviz.drivers.registry import device_for
from kinectviz.network import gate
from kinectviz.network.connection import Connection
from kinectviz.network.gate_process import MAX_HANDSHAKES
from kinectviz.network.keys import read_key, write_key
from kinectviz.network.links import Address, LinkError
from kinectviz.settings.source import SourceOptions
from kinectviz.sources.opening import pipeline_of
from tests.network.test_network import key, port, watch  # noqa: F401 - fixtures
from tests.sources.fakes import eventually
from tests.sources.rigs.ticking import Ticking, is_sound, serving
from tests.support import ROOT

# ruff: noqa: F811


def connects_at_the_first_try(port, key):
    with closing(link := Connection(Address.parse(str(port)), read_key(key), Ticking.streams)):
        return eventually(link.next_packet) is not None


def test_clients_that_retry_with_a_revoked_key_keep_nobody_out(port, key, tmp_path, caplog):
    write_key(revoked := tmp_path / "revoked.key")
    with serving(port, key) as server, ExitStack() as clients:
        for _ in range(24):
            options = SourceOptions(key=revoked)
            clients.enter_context(pipeline_of(device_for(f"zenoh://127.0.0.1:{port}", options), options).start())
        eventually(lambda: server._gate._refusals._counts.total() > 100)
        assert not server.has_had_client.is_set()
        assert connects_at_the_first_try(port, key)
    first, summary = (each.getMessage() for each in caplog.records if each.name == gate.log.name)
    assert "A client at 127.0.0.1 was refused, as it did not show this server's key" in first
    assert "from 127.0.0.1" in summary


def test_nor_do_connections_that_say_nothing_or_nonsense(port, key):
    with serving(port, key), ExitStack() as others:
        for number in range(MAX_HANDSHAKES + 60):
            other = others.enter_context(socket.create_connection(("127.0.0.1", port)))
            other.sendall(b"GET / HTTP/1.0\r\n\r\n" if number % 5 == 0 else b"")
        assert connects_at_the_first_try(port, key)


def test_the_port_behind_the_gate_needs_the_key_too(port, key, tmp_path):
    write_key(other := tmp_path / "other.key")
    with serving(port, key) as server:
        inner = Address("127.0.0.1", server._gate._helper._command[1][-1])
        for wrong in (None, read_key(other)):
            with pytest.raises(LinkError):
                Connection(inner, wrong, Ticking.streams)


def test_a_gate_that_dies_is_started_again(port, key):
    with serving(port, key) as server:
        server._gate._helper.process.kill()
        with watch(port, key=key) as source:
            assert is_sound(next(iter(source)))


def test_a_killed_server_leaves_its_port_free(port, key):
    def is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [sys.executable, "-m", "tests.sources.rigs.ticking", str(port), str(key), "0"]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE) as server:
        eventually(is_open)
        server.kill()
    eventually(lambda: not is_open())


def test_a_busy_port_and_a_damaged_key_are_each_named(port, key):
    with (
        socket.create_server(("127.0.0.1", port)),
        pytest.raises(KinectVizError, match=rf"Cannot listen on 127\.0\.0\.1:{port}: .*Choose a free port"),
        serving(port, key),
    ):
        pass
    lines = key.read_text(encoding="ascii").splitlines()
    key.write_text("\n".join([*lines[:-3], lines[-1]]), encoding="ascii")
    with pytest.raises(KinectVizError, match=r"^The key file is damaged"), serving(port, key):
        pass


def test_without_loopback_the_key_is_still_asked_for(port, key, monkeypatch, caplog):
    def no_loopback(*_):
        raise LinkError("it is down")

    monkeypatch.setattr("kinectviz.network.links.listen_on_loopback", no_loopback)
    with serving(port, key):
        with pytest.raises(LinkError):
            Connection(Address.parse(str(port)), None, Ticking.streams)
        with watch(port, key=key) as source:
            assert is_sound(next(iter(source)))
    assert "Loopback does not work here" in caplog.text


def test_refusals_cannot_flood_the_log(caplog, monkeypatch):
    refusals = gate.Refusals()
    for number in range(5000):
        refusals.add(f"host-{number % 1000}")
    assert len(caplog.records) == gate.MAX_NAMED_HOSTS
    monkeypatch.setattr(gate, "SUMMARY_SECONDS", 0)
    refusals.add("host-0")
    assert "4680 from other machines, 5 from host-0," in caplog.records[-1].getMessage()


def test_a_client_that_gets_no_link_names_its_key_as_a_cause(port, key):
    with closing(device_for(f"zenoh://127.0.0.1:{port}", SourceOptions(key=key))) as client:
        client.open()
        eventually(lambda: not client.poll() and "with this key" in str(client.status))
