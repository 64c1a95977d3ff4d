import socket
from pathlib import Path

import pytest
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message_builder import OscMessageBuilder, build_msg

from kinectviz import KinectVizError
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.kinds import Choice, Number, Switch
from kinectviz.show.commands import REMOTE_COMMANDS
from kinectviz.show.inputs.inbox import Inbox
from kinectviz.show.remote import SETTABLE
from tests.show.conftest import packet, send_to
from tests.support import ROOT


def warnings(caplog):
    return [record.message for record in caplog.records if record.levelname == "WARNING"]


def test_every_number_switch_and_choice_is_set_by_its_address(start_stage):
    stage = start_stage()
    for name in sorted(set(SETTABLE) - {"view", "look", "gpu_path", "particles"}):
        kind, group = PLAYABLE[name].kind, stage.settings if hasattr(stage.settings, name) else stage.show.tracking
        if isinstance(kind, Switch):
            sent, expected = float(not getattr(group, name)), not getattr(group, name)
        elif isinstance(kind, Number):
            sent = expected = float(kind.high if name == "far" else kind.low)
        elif isinstance(kind, Choice):
            sent = expected = kind.names[-1]
        else:
            continue
        assert (stage.say(name.replace("_", "-"), sent), getattr(group, name)) == ("done", expected), name
        group.forget(name)
    assert {name for name in PLAYABLE if name not in SETTABLE} <= {
        "param",
        "bones",
        "character",
        "empty_room",
        "gestures",
        "projector",
    }


def test_values_come_as_controllers_send_them(start_stage):
    stage, color = start_stage(), OscMessageBuilder("/kinectviz/background")
    color.add_arg(0x0000FFFF, "r")
    for data, expected in (
        (packet("background", 1.0, 0, 0), (255, 0, 0)),
        (packet("background", "#00ff00"), (0, 255, 0)),
        (color.build().dgram, (0, 0, 255)),
        (packet("background", "default"), (0, 0, 0)),
    ):
        assert (stage.send(data), stage.corner()) == ("done", expected)
    stage.say("colormap", 1)
    stage.say("mirror", "on")
    stage.say("zone", -1, 1, -1, 1, 0, 3.0)
    assert (stage.settings.colormap, stage.settings.mirror, stage.show.tracking.zone[5]) == ("viridis", True, 3)
    for address, values, is_paused in (
        ("command", ["pause"], True),
        ("command/pause", [0], True),
        ("command/pause", [1], False),
    ):
        stage.say(address, *values)
        assert stage.show.source.transport.paused == is_paused


def test_a_bundle_chooses_layers_and_sets_their_parameters(start_stage):
    stage, bundle = start_stage(particles=1000), OscBundleBuilder(IMMEDIATELY)
    for path, values in (("effect", ["smoke", "sparks"]), ("param/sparks.speed", [2.5]), ("param/glow", [0.5])):
        bundle.add_content(build_msg(f"/kinectviz/{path}", values))
    send_to(stage.port, bundle.build().dgram)
    stage.until(lambda: stage.counts["done"] == 3)
    smoke, sparks = (layer.values for layer in stage.show.compositor.layers.chosen)
    assert (sparks["speed"], sparks["glow"], smoke["glow"]) == (2.5, 0.5, 0.5)
    assert (stage.say("param/speed", 99), stage.say("param/sped", 1)) == ("bad", "unknown")
    assert stage.settings.param == {"sparks.speed": 2.5, "glow": 0.5}


def test_no_message_opens_or_writes_a_file_or_quits(start_stage):
    stage = start_stage()
    files, before = set(Path().iterdir()), stage.show.values()
    refused = [("command", name, "a.mcap") for name in stage.loop.commands.actions if name not in REMOTE_COMMANDS]
    refused += [("command", "record"), ("command", "quit"), ("command/save-picture",), ("command", "set", "dim", 1)]
    refused += [("effect", str(ROOT / "examples/fountain.glsl")), ("character", "a.glb"), ("param", "logo=a.png")]
    refused += [(name, "a.mcap") for name in ("idle-take", "audio", "source", "send", "osc")]
    assert "done" not in [stage.say(*message) for message in refused]
    assert (set(Path().iterdir()), stage.show.values()) == (files, before)
    assert (stage.show.recording, stage.show.opening) == (None, None)


def test_bad_messages_change_nothing_and_are_counted_and_reported_once(start_stage, caplog):
    stage = start_stage(far=3)
    before = stage.settings.given()
    mistakes = [
        packet("dim", 7),
        packet("near", 4),
        packet("hue", float("nan")),
        packet("orbit"),
        packet("corner-pin", 0, 0, 1, 1, 1, 0, 0, 1),
        packet("contrast", b"blob"),
        packet("saturation", 1.0)[:-4].replace(b",f", b",s"),
        packet("scene", "nowhere"),
        packet("command", "camera"),
        packet("view", "depth", 1),
        packet("flip-x", float("nan")),
        packet("brightness", 1.0)[:-4],
        packet("bakground", 1),
        b"\xff not OSC",
    ]
    assert [stage.send(each) for each in mistakes * 2] == (["bad"] * 12 + ["unknown", "bad"]) * 2
    assert stage.settings.given() == before
    assert len(warnings(caplog)) == len(mistakes)
    assert "Did you mean '/kinectviz/background'" in caplog.text


def test_a_flood_costs_one_value_an_address_and_the_newest_good_one_wins(caplog):
    taken = []

    def handle(key, value):
        if value < 0:
            raise KinectVizError("negative")
        taken.append((key[0], value))

    inbox = Inbox("OSC", handle, lambda key: False)
    for number in range(10_000):
        inbox.put((number % 2, 0), [number])
    inbox.put((0, 0), [-1])
    while inbox.counts.total() < 10_001:
        inbox.serve()
    assert taken == [(1, 9999), (0, 9998)]
    assert inbox.counts == {"done": 2, "bad": 1, "skipped": 9998}
    assert caplog.text.count("flooding") == 1


def test_a_port_that_is_taken_is_an_error_and_the_old_one_stays(start_stage):
    stage = start_stage()
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        stage.show.show_options.osc_in = other.getsockname()[1]
        with pytest.raises(KinectVizError, match=r"cannot listen on 127\.0\.0\.1"):
            stage.connections.osc.update()
    assert stage.say("dim", 1) == "done"


def test_default_undoes_a_switch_and_an_effect_and_a_scenes_own_effect_can_be_chosen(start_stage):
    own = (ROOT / "examples/fountain.glsl").as_posix()
    stage = start_stage(f'[scenes.a]\nmirror = false\n[scenes.b]\neffect = "{own}"', particles=1000)
    assert [stage.say("flip-x", 1), stage.say("effect", "fountain")] == ["done"] * 2
    assert (stage.settings.flip_x, Path(stage.settings.effect).stem) == (True, "fountain")
    assert [stage.say("flip-x", "default"), stage.say("effect", "default")] == ["done"] * 2
    assert (stage.settings.flip_x, stage.settings.effect) == (False, None)
