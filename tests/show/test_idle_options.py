"""An option for gestures, blobs or prediction says so where it has no effect."""

import socket

import pytest

import kinectviz
from kinectviz.cli.main import main
from tests.tracking.performer import ARC, movement, performed, write_take


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return str(write_take(tmp_path_factory.mktemp("idle") / "arc.mcap", performed(movement(ARC), seed=0)))


def warnings(capsys, *words):
    assert main([*map(str, words)]) == 0
    return [line for line in capsys.readouterr().err.splitlines() if "no effect" in line]


@pytest.mark.parametrize("command", ["export", "teach"])
@pytest.mark.parametrize(
    "flag", ["--predict 0.1", "--gestures missing.gestures", "--empty-room missing.npz", "--surface auto"]
)
def test_a_command_of_joints_warns_once(take, tmp_path, capsys, command, flag):
    words = ["export", take, "--smooth"] if command == "export" else ["teach", "arc", take]
    [warning] = warnings(capsys, *words, "-o", tmp_path / "out.csv", *flag.split())
    assert f"{flag.split()[0]} has no effect" in warning


@pytest.mark.parametrize(
    "flags", ["--blobs", "--touches", "--surface auto", "--gestures missing.gestures --osc-dialect tuio"]
)
def test_osc_warns_of_what_its_dialect_cannot_send(take, capsys, flags):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{receiver.getsockname()[1]}"
        [warning] = warnings(capsys, "osc", take, "--osc", address, "--seconds", "0.1", *flags.split())
    assert f"{flags.split()[0]} has no effect" in warning


def test_an_empty_room_without_blobs_warns_once(take, caplog):
    with kinectviz.open(take, empty_room="missing.npz") as source:
        assert len(list(source)) > 1
    assert caplog.text.count("no effect") == 1
