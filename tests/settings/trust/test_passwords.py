"""A URL's password is in nothing that is shown, logged or written. Only servers of these tests are reached."""

import os
import sys
from pathlib import Path

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.model.urls import has_secrets, origin, scrubbed, without_secrets
from kinectviz.outputs.video import sender
from kinectviz.settings.files import read_config, save_config
from kinectviz.settings.show import ShowOptions
from tests.formats.sample_files import write_video
from tests.formats.servers import http_file, serving
from tests.recording.takes import cli
from tests.settings.trust.conftest import write
from tests.sources.fakes import eventually

MISTYPED = [
    "rtsp:/me:hunter2@camera.invalid/live",
    "rtsp//me:hunter2@camera.invalid/live",
    "rtsp;//me:hunter2@camera.invalid/live",
    "rtsp:me:hunter2@camera.invalid/live",
    "rtsp:\\\\me:hunter2@camera.invalid\\live",
    "rtps://me:hunter2@camera.invalid/live",
    "rtps:/me:hunter2@camera.invalid/live",
    "://me:hunter2@camera.invalid/live",
    " rtsp:/me:hunter2 hunter2@camera.invalid/live",
    "me:hunter2@camera.invalid/live",
    "me:hunter2/hunter2@hunter2@camera.invalid",
    "camera.invalid/live?token=hunter2",
    "camera.invalid/user=me&password=hunter2&channel=1",
    "htp://camera.invalid?sig=hunter2@hunter2",
    "ftp://me:hunter2'#?hunter2@camera.invalid/a.toml",
    "zenoh://me:hunter2@camera.invalid:7447",
]


@pytest.mark.parametrize("url", MISTYPED)
@pytest.mark.parametrize(
    "command",
    ["info {}", "doctor {}", "info demo {}", "demo --send {}", "export {} {} --summary a.csv", "{} --no-window"],
)
def test_no_refusal_repeats_a_password(command, url, capsys, monkeypatch):
    monkeypatch.setattr("kinectviz.cli.doctor._check_graphics", list)
    words = [url if word == "{}" else word for word in command.split()]
    try:
        assert cli(*words, *["--no-window"] * ("--send" in words)) == 1
    except SystemExit:
        assert command == "info demo {}"
    printed = capsys.readouterr()
    assert "error: " in printed.err
    assert "hunter2" not in printed.out + printed.err + "".join(map(Path.read_text, Path().glob("*.csv")))


@pytest.mark.parametrize("url", MISTYPED)
def test_nor_does_python_or_a_settings_file(url):
    write(f"source = {url!r}".replace("\\'", "'"))
    cli("trust", "show.toml")
    for source in (url, Path(url), Path("show.toml").absolute()):
        with pytest.raises(KinectVizError) as refusal:
            kinectviz.open(source)
        assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("flag", ["--config", "--idle-take", "--osc", "--osc-in", "--view", "--effect", "--key"])
def test_nor_does_a_flag_that_takes_no_url(flag, capsys):
    source = "zenoh://127.0.0.1:1" if flag == "--key" else "demo"
    assert cli(source, "--no-window", "--seconds", 1, flag, "rtsp://me:hunter2@a.invalid/b?c=hunter2") == 1
    assert "hunter2" not in capsys.readouterr().err


@pytest.mark.parametrize(
    "text",
    [
        "takes/p07@home.mcap",
        "C:\\takes\\p07@home.mcap",
        "realsense:/takes/p07@home.bag",
        "udp://127.0.0.1:9000?pkt_size=1316",
        "rtsp://camera:554/live/1",
        "Did you mean 'rtsp://camera/live'? Give KEY=VALUE, as in key=a@b.",
    ],
)
def test_text_without_a_secret_is_left_alone(text):
    assert scrubbed(text) == text
    assert " " in text or (without_secrets(text), has_secrets(text)) == (text, False)


def test_a_message_keeps_its_words_however_often_it_is_scrubbed():
    once = scrubbed("Cannot open 'rtsp://me:a b@camera/live?c=d': no (see rtmp://host/app/key).")
    assert once == scrubbed(once) == "Cannot open 'rtsp://...@camera/live?...': no (see rtmp://host/app/...)."
    assert origin("rtsp://me:a/b@host:554/key") == "rtsp://host:554"


def test_a_streams_take_summary_and_picture_hold_no_password(capsys):
    with serving(http_file(write_video(Path("clip.ts"), range(10)).read_bytes())) as (address, _):
        url = f"http://me:hunter2@{address}/clip.ts?token=hunter2"
        assert cli("record", url, "-o", "a.mcap", "--seconds", 0.1) == 0
        assert cli("info", url, "--json") == 0
        assert cli("export", url, "a.mcap", "--summary", "a.csv") == 1
    assert address in Path("a.csv").read_text(encoding="utf-8")
    assert "hunter2" not in "".join(capsys.readouterr())
    assert not [path for path in Path().iterdir() if b"hunter2" in path.read_bytes()]


def test_a_route_with_a_slash_in_its_password_is_refused_without_it():
    with pytest.raises(KinectVizError, match="%2F") as refusal:
        sender.open_output("rtsp://me:hunter2/x@127.0.0.1/a", (16, 16), ShowOptions())
    assert "hunter2" not in str(refusal.value)


def test_the_process_that_sends_has_no_password_in_its_arguments():
    output = sender.open_output("rtsp://me:hunter2@127.0.0.1:1/a", (16, 16), ShowOptions())  # it gets no picture
    try:
        arguments = eventually(lambda: output.helper.process).args
    finally:
        output.close()
    assert arguments[0] == sys.executable
    assert "hunter2" not in str(arguments)


@pytest.mark.parametrize(
    "route", ["rtsp://me:hunter2@a.invalid/b", "rtsp://a.invalid/b?sig=hunter2", "rtmp://a.invalid/live/hunter2"]
)
def test_saving_leaves_a_typed_password_out_and_says_so(route, caplog):
    path = write("send = 'ndi:old'\n")
    save_config(path, {"send": (route,), "meta": {"camera": route, "trial": "1"}}, ["send"])
    assert read_config(path) == {"send": ("ndi:old",), "meta": {"trial": "1"}}
    save_config(path, {"send": ("ndi:new", route)}, ["send"])
    assert read_config(path)["send"] == ("ndi:new",)
    assert "Give it as --send each time" in caplog.text
    assert "hunter2" not in caplog.text + path.read_text(encoding="utf-8")


def test_a_password_that_the_user_wrote_into_a_file_stays_and_its_copy_is_as_private():
    route = "rtsp://me:hunter2@a.invalid/b"
    write(f"source = 'demo'\nsend = '{route}'\n").chmod(0o600)
    for name in ("show.toml", "copy.toml"):
        save_config(Path(name), {"send": (route, "ndi:a")}, ["send"], like=Path("show.toml"))
        assert read_config(Path(name))["send"] == (route, "ndi:a")
        assert os.name == "nt" or Path(name).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("joint", ["", ":", "%40", "/", "2"])
def test_a_password_is_hidden_also_where_its_at_sign_is_missing_or_mistyped(joint):
    url = f"rtsp://admin:hunter2{joint}127.0.0.1:554/live"
    assert str(KinectVizError(f"Cannot open '{url}': no answer.")) == "Cannot open 'rtsp://admin:...': no answer."


@pytest.mark.parametrize("url", ["rtsp://cam:554/a:b", "zenoh://[::1]:7447", "zenoh://HOST:PORT", "udp://h:5000"])
def test_a_port_is_not_taken_for_a_password(url):
    assert str(KinectVizError(f"Cannot open {url}: no answer.")) == f"Cannot open {url}: no answer."
