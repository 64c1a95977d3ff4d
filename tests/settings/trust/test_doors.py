"""Every way in which a settings file comes in. What would leave the machine is caught before it does."""

import ctypes
import sys
from pathlib import Path

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.settings.files import GROUPS, gather, read_config
from kinectviz.settings.trust import UntrustedError
from kinectviz.show import kiosk
from tests.recording.takes import cli
from tests.settings.trust.conftest import write
from tests.show.takes import write_take
from tests.support import assert_one_error, run_cli

LIBRARY = "source = 'kinect1'\ndriver-library = 'theirs.so'\n"
RIG = "[sensors.a]\nsource = 'demo'\n[sensors.b]\n" + LIBRARY
SMALL = "size = '64x48'\nwindow = false\n"


@pytest.fixture
def loaded(monkeypatch):
    """The stranger's libraries that were given to the system's loader."""
    names, real = [], ctypes.CDLL.__init__

    def load(self, name, *arguments, **more):
        if "theirs" in str(name):
            names.append(name)
        real(self, name, *arguments, **more)

    monkeypatch.setattr(ctypes.CDLL, "__init__", load)
    return names


@pytest.fixture
def sent(monkeypatch):
    """The routes that a show would have sent its picture on."""
    routes = []

    class Sender:
        size, has_picture, is_due = (64, 48), True, False

        def __init__(self, gpu, options, size):
            routes.extend(options.send)
            self.update = self.close = self.send = lambda *_: None

    monkeypatch.setattr("kinectviz.show.connections.PictureSender", Sender)
    return routes


@pytest.mark.parametrize(
    ("text", "command"),
    [
        *(
            (text, command)
            for text in (LIBRARY, RIG)
            for command in (
                "info show.toml",
                "show.toml --no-window",
                "--config show.toml --no-window",
                "record show.toml -o a.mcap",
                "record --config show.toml -o a.mcap",
                "render show.toml -o a.png",
                "export show.toml -o a.ply",
                "osc show.toml --osc 127.0.0.1:0",
                "serve show.toml",
            )
        ),
        (LIBRARY, "info kinect1 --config show.toml"),
        (RIG, "calibrate show.toml"),
        (RIG, "demo --no-window --idle-take show.toml"),
    ],
)
def test_no_command_loads_a_library_before_the_file_is_trusted(text, command, loaded, capsys):
    write(text)
    assert cli(*command.split()) == 1
    error = capsys.readouterr().err
    assert "run the code in the library 'theirs.so'" in error
    assert "`kinectviz trust show.toml`" in error
    assert loaded == []
    cli("trust", "show.toml")
    assert cli(*command.split()) == 1  # as there is no such library
    assert loaded


def test_python_is_refused_too(loaded):
    write(LIBRARY)
    for door in (
        lambda: kinectviz.open("show.toml"),
        lambda: kinectviz.open(Path("show.toml")),
        lambda: kinectviz.open("kinect1", config="show.toml"),
        lambda: kinectviz.view("show.toml", window=False),
        lambda: kinectviz.view("kinect1", config="show.toml", window=False),
        lambda: kinectviz.Renderer(config=write("[scenes.a]\neffect = '//far.invalid/a/b.glsl'", "b.toml")),
    ):
        with pytest.raises(KinectVizError, match="kinectviz trust"):
            door()
    assert loaded == []


@pytest.mark.gl
def test_a_flag_needs_no_trust_and_nor_does_a_line_that_is_not_used(loaded, sent):
    write(SMALL + "source = 'rtsp://far.invalid/a'\nsend = 'ndi:theirs'")
    take = write_take(Path("a.mcap"), numbers=range(3))
    assert cli("info", take, "--config", "show.toml") == 0
    assert cli(take, "--config", "show.toml", "--seconds", 0.01) == 1
    assert cli(take, "--config", "show.toml", "--seconds", 0.01, "--send", "ndi:mine") == 0
    assert sent == ["ndi:mine"]
    assert "send" not in gather("show.toml", {}, GROUPS[0])
    cli("info", "kinect1", "--driver-library", "theirs.so")
    assert loaded


def test_a_flag_that_adds_to_a_table_does_not_vouch_for_the_rest_of_it():
    with pytest.raises(UntrustedError):
        gather(write("param.logo = '//far.invalid/a/b.png'"), {"param": "speed=1"}, *GROUPS)


def test_record_does_not_listen_to_the_network_for_an_untrusted_file(monkeypatch, capsys):
    monkeypatch.setattr("socket.socket.bind", lambda *_: pytest.fail("it listened"))
    write("osc-in = '0.0.0.0:9000'")
    assert cli("record", "demo", "--config", "show.toml", "-o", "a.mcap", "--seconds", 0.1) == 1
    assert "take commands from any machine" in capsys.readouterr().err


@pytest.mark.gl
def test_a_take_stays_in_its_folder_until_the_file_is_trusted(monkeypatch):
    write_take(Path("a.mcap"), numbers=range(3))
    write(SMALL + "source = '../a.mcap'\nrecord = true\ntake-name = '../../out'", "piece/show.toml")
    monkeypatch.chdir("piece")
    assert cli("show.toml", "--seconds", 0.01) == 1
    assert not Path("../out.mcap").exists()
    cli("trust", "show.toml")
    assert cli("show.toml", "--seconds", 0.5) == 0
    assert Path("../out.mcap").exists()


@pytest.mark.gl
def test_an_edit_waits_for_trust_and_then_applies(start_stage, sent):
    stage = start_stage("dim = 0.1")
    write("dim = 0.2\nsend = 'ndi:theirs'")
    assert "offer the picture to the whole network" in stage.until(lambda: stage.loop.file.error)
    assert (sent, stage.settings.dim) == ([], 0.1)
    cli("trust", "show.toml")
    stage.until(lambda: sent)
    assert (sent, stage.settings.dim, stage.loop.file.error) == (["ndi:theirs"], 0.2, None)


@pytest.mark.gl
def test_a_line_that_a_flag_covers_holds_up_no_other_edit(start_stage, sent):
    stage = start_stage("send = 'ndi:theirs'", send="ndi:mine")
    write("send = 'ndi:theirs'\ndim = 0.2\nsend-fps = 10")
    stage.until(lambda: stage.settings.dim == 0.2)
    assert set(sent) == {"ndi:mine"}


@pytest.mark.parametrize("text", [LIBRARY, RIG])
@pytest.mark.parametrize("command", ["open", "load-settings"])
@pytest.mark.gl
def test_a_file_that_is_dropped_or_loaded_changes_nothing(start_stage, loaded, command, text):
    stage = start_stage()
    with pytest.raises(UntrustedError):
        stage.loop.commands.run(command, str(write("dim = 0.5\n" + text, "theirs.toml")))
    assert (loaded, stage.settings.dim, stage.show.config, stage.show.opening) == ([], 0, Path("show.toml"), None)


@pytest.mark.gl
def test_a_knob_sets_nothing_that_needs_trust(start_stage, sent):
    remote = start_stage().connections.osc.current._remote
    for job in (
        "send/ndi:theirs",
        "driver-library/theirs.so",
        "command/open/theirs.toml",
        "effect///far.invalid/a",
    ):
        with pytest.raises(KinectVizError):
            remote.handle_control(job, 1.0, is_press=True, is_knob=False)
    assert sent == []


@pytest.mark.parametrize("name", [None, "copy.toml", "elsewhere/new.toml"])
@pytest.mark.gl
def test_a_saved_file_is_trusted_with_what_the_user_typed(start_stage, sent, name):
    stage = start_stage("send = 'ndi:mine'", send="ndi:mine;udp://far.invalid:9000", take_name="../a")
    stage.loop.commands.run("save-settings", name)
    values = gather(name or "show.toml", {}, *GROUPS)
    assert (values["send"], values["take_name"]) == (("ndi:mine", "udp://far.invalid:9000"), "../a")


@pytest.mark.parametrize("name", [None, "copy.toml"])
@pytest.mark.gl
def test_saving_launders_nothing(start_stage, sent, name, capsys):
    stage = start_stage("source = 'rtsp://far.invalid/a'\nrecord = false", send="ndi:mine")
    write("source = 'rtsp://far.invalid/a'\ndriver-library = 'theirs.so'\nosc = 'far.invalid:1'\nkiosk = true")
    stage.until(lambda: stage.loop.file.error)
    stage.loop.commands.run("save-settings", name)
    stage.run_for(0.4)
    assert stage.show.osc.sender is None
    assert cli("trust", "--check", name or "show.toml") == 1
    asked = [line.rpartition(" ")[2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert asked == ["(driver-library)", "(source)", "(osc)"]
    assert read_config(Path(name or "show.toml"))["send"] == ("ndi:mine",)


@pytest.mark.gl
def test_a_saved_copy_keeps_the_trust_of_its_original(start_stage):
    cli("trust", write(text := "source = 'rtsp://far.invalid/a'\ntake-name = '../a'"))
    start_stage(text).loop.commands.run("save-settings", "copy.toml")
    assert cli("trust", "--check", "show.toml", "copy.toml") == 0


@pytest.mark.gl
def test_scenes_that_wait_for_trust_do_not_come_in_by_saving(start_stage):
    stage = start_stage("[scenes.a]\ndim = 0.1")
    write("[scenes.a]\ndim = 0.1\n[scenes.b]\ncharacter = '//far.invalid/a/b.glb'")
    stage.loop.commands.run("save-settings")
    stage.run_for(0.4)
    assert list(stage.mixer.scenes.table) == ["a"]


@pytest.mark.parametrize("text", [LIBRARY, RIG], ids=["found by the watcher", "found by the show"])
def test_a_kiosk_without_trust_says_so_in_its_log_and_ends(text):
    result = run_cli(write("kiosk = true\n" + SMALL + text), timeout=90)
    assert_one_error(result, "`kinectviz trust show.toml`")
    log = kiosk.LOG_FILE.read_text(encoding="utf-8")
    assert log.count("`kinectviz trust show.toml`") == 1
    assert "It is started again" not in log


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_viewer_names_the_command():
    assert_one_error(run_cli(write(LIBRARY)), "`kinectviz trust show.toml`")


@pytest.mark.gl
def test_reopening_a_sensor_takes_no_edit_that_waits_for_trust(start_stage, loaded):
    stage = start_stage("source = 'demo'", source="show.toml")
    write(LIBRARY)
    stage.loop.commands.run("set", "view", "infrared")
    stage.until(lambda: stage.show.source.frames and stage.show.source.frames.infrared is not None)
    assert loaded == []
