"""Which lines of a settings file need trust, and for how long they keep it. No address here is ever reached."""

import os
import pickle
import re
from pathlib import Path

import pytest

from kinectviz import KinectVizError
from kinectviz.render.effects.effect_file import EffectFile
from kinectviz.settings import requests
from kinectviz.settings.config import Config
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.groups import GROUP_OF
from kinectviz.settings.plugins import is_harmless
from kinectviz.settings.trust import FOLDER_VARIABLE, UntrustedError, trust_folder, untrusted
from kinectviz.show import kiosk
from kinectviz.show.remote import SETTABLE
from tests.recording.takes import cli
from tests.settings.trust.conftest import link, write
from tests.support import ROOT

SHARE = r"\\far.invalid\share"
RIG = "[sensors.a]\nsource = 'demo'\n[sensors.b]\n"


def waiting(path):
    file = Config.read(Path(path))
    return [each.name for each in untrusted(file.path, file.requests)]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("driver-library = 'a.so'", "driver_library"),
        ('"driver_library" = "a.so"', "driver_library"),
        (RIG + "source = 'kinect1'\ndriver-library = 'a.so'", "driver_library"),
        ("pose-model = 'a.task'", "pose_model"),
        ("key = 'theirs.key'", "key"),
        ("send = 'udp://far.invalid:9000'", "send"),
        ("send = 'spout:a; udp://far.invalid:9000'", "send"),
        ("send = ['udp://127.0.0.1:9000', 'ndi:stage']", "send"),
        ("send = 'rtsp://127.0.0.1:8554/public'", "send"),
        ("send = 'udp://127.0.0.1.far.invalid:9000'", "send"),
        ("send = 'udp://127.0.0.1:9000@far.invalid:9000'", "send"),
        ("send = 'udp://far.invalid:9000#@127.0.0.1:9000'", "send"),
        ("send = 'udp://127.0.0.1:9000?localport=9001'", "send"),
        ("osc = 'far.invalid:9000'", "osc"),
        ("osc = 'localhost.far.invalid:9000'", "osc"),
        ("osc-in = '0.0.0.0:9000'", "osc_in"),
        ("osc-in = '[::]:9000'", "osc_in"),
        ("source = 'rtsp://far.invalid/live'", "source"),
        ("source = 'HTTP://127.0.0.1/may-redirect'", "source"),
        ("source = 'udp://127.0.0.1:9000'", "source"),
        ("source = 'zenoh://far.invalid:7447'", "source"),
        (RIG + "source = 'zenoh://far.invalid:7447'", "source"),
        (rf"source = '{SHARE}\a.mcap'", "source"),
        (rf"source = 'realsense:{SHARE}\a.bag'", "source"),
        (r"source = '\\?\UNC\far.invalid\share'", "source"),
        (r"source = '\??\UNC\far.invalid\share'", "source"),
        ("source = '/net/far.invalid/a.mcap'", "source"),
        ("idle-take = '//far.invalid/share/a.mcap'", "idle_take"),
        (r"compare = '/\far.invalid/share/a.mcap'", "compare"),
        (rf"audio = '{SHARE}\a.ogg'", "audio"),
        (rf"effect = ['snow', '{SHARE}\plain']", "effect"),
        (rf"param.a.logo = '{SHARE}\a.png'", "param"),
        (f"[scenes.a]\n[scenes.b]\ncharacter = '{SHARE}\\a.glb'", "character"),
        ("take-name = '../a'", "take_name"),
        ("take-name = 'a/../../a'", "take_name"),
        (r"take-name = 'a\..\..\a'", "take_name"),
        ("take-name = '/tmp/a'", "take_name"),
        ("take-name = 'C:a'", "take_name"),
        (rf"take-name = '{SHARE}\a'", "take_name"),
    ],
)
def test_a_line_needs_trust_until_it_is_given(text, name):
    path = write(text)
    assert waiting(path) == [name]
    assert cli("trust", "--check", path) == 1
    assert cli("trust", path) == 0
    assert (waiting(path), cli("trust", "--check", path)) == ([], 0)
    assert cli("trust", "--revoke", path) == 0
    assert waiting(path) == [name]


@pytest.mark.parametrize(
    "text",
    [
        "osc = '127.0.0.1:12345'\nosc-in = 9000",
        "osc = 'LOCALHOST:12345'\nosc-in = '[::1]:9000'",
        "send = ['udp://127.0.0.1:9000?pkt_size=1316', 'spout:a', 'syphon:b']",
        "source = 'kinect'\nrecord = true\nkiosk = true\ntake-name = '{participant}/day..1/{trial}'",
        RIG + "source = 'zenoh://localhost:7447'\nkey = 'a.key'",
        "source = '../takes/a.mcap'\neffect = 'mine.glsl'\ncharacter = '/models/a.glb'\naudio = 'default'",
        f"meta.folder = '{SHARE}'\nmidi-in = 'all'\nmidi.'cc 1' = 'dim'",
        *(path.read_text(encoding="utf-8") for path in (ROOT / "examples").glob("*.toml")),
    ],
    ids=lambda text: text[:20],
)
def test_what_stays_on_this_machine_and_in_the_folder_needs_none(text):
    assert waiting(write(text)) == []


def test_writing_is_judged_by_where_it_lands(tmp_path, monkeypatch):
    path = write("record = true\nkiosk = true\ntake-name = '{who}/a'", "piece/show.toml").absolute()
    assert waiting(path) == ["record", "kiosk"]
    monkeypatch.chdir("piece")
    assert waiting(path) == []
    link("recordings/p07", tmp_path)
    assert waiting(path) == ["take_name"]
    assert waiting(write("take-name = 'p07/a'", "b.toml")) == ["take_name"]
    assert waiting(write("take-name = 'p08/a'", "b.toml")) == []
    Path("recordings").rename("old")
    link("recordings", tmp_path)
    link(kiosk.LOG_FILE, tmp_path / "profile")
    assert waiting(path) == ["record", "kiosk", "take_name"]
    assert requests.KIOSK_LOG == kiosk.LOG_FILE


def test_trust_given_in_the_files_folder_holds_from_any_other(tmp_path, monkeypatch):
    write("record = true\ndriver-library = 'a.so'", "piece/show.toml")
    monkeypatch.chdir("piece")
    cli("trust", "show.toml")
    monkeypatch.chdir(tmp_path)
    assert waiting("piece/show.toml") == waiting(tmp_path / "piece/../piece/show.toml") == []


def test_trust_lapses_only_when_those_keys_change():
    cli("trust", write("driver-library = 'a.so'\nsend = ['ndi:a', 'ndi:b']\ndim = 0.1"))
    assert waiting(write('# new\nsend = "ndi:b"\r\ndriver_library = "a.so"\nmirror = true\n[scenes.a]')) == []
    assert waiting(write("driver-library = 'a.so'\nsend = ['ndi:a', 'ndi:c']")) == ["send"]
    assert waiting(write("driver-library = 'a.so'\nosc = 'far.invalid:1'")) == ["osc"]
    path = write("driver-library = 'link/../a.so'")
    assert waiting(path) == ["driver_library"]
    with pytest.raises(UntrustedError, match="has changed since it was trusted") as refusal:
        Config.read(path).trusted_values(GROUP_OF)
    assert str(pickle.loads(pickle.dumps(refusal.value))) == str(refusal.value)


def test_trust_goes_with_no_copy_and_no_link_and_is_not_kept_beside_the_file(records):
    text = "driver-library = 'a.so'\nsend = 'rtsp://me:hunter2@far.invalid/a'"
    cli("trust", write(text))
    assert list(Path().iterdir()) == [Path("show.toml")]
    (record,) = records.iterdir()
    assert b"hunter2" not in record.read_bytes()
    assert os.name == "nt" or records.stat().st_mode & 0o077 == 0
    assert waiting(write(text, "theirs/show.toml")) == ["driver_library", "send"]
    link("others/show.toml", Path("show.toml").absolute())
    assert waiting("others/show.toml") == ["driver_library", "send"]
    record.write_bytes(b"\xff\0 damaged")
    assert waiting("show.toml") == ["driver_library", "send"]


def test_the_records_are_in_the_users_own_folder(monkeypatch, tmp_path):
    monkeypatch.delenv(FOLDER_VARIABLE)
    monkeypatch.setattr("platformdirs.user_config_path", lambda name, **_: tmp_path / name)
    assert trust_folder() == tmp_path / "kinectviz" / "trusted"


def test_a_folder_that_cannot_be_written_is_named_with_a_remedy(monkeypatch, capsys):
    monkeypatch.setenv(FOLDER_VARIABLE, str(write("", "a-file")))
    assert cli("trust", write("send = 'ndi:a'")) == 1
    assert f"Set {FOLDER_VARIABLE}" in capsys.readouterr().err


def test_what_is_asked_is_shown_as_plain_text_and_never_with_a_false_host(capsys):
    sends = '["rtsp://far.invalid/a@127.0.0.1/b", "rtmp://me:hunter2@other.invalid/live/hunter2"]'
    cli("trust", write(f'send = {sends}\ndriver-library = "a\\u001b[2K\\n\\u202e.so"'))
    assert capsys.readouterr().out.splitlines() == [
        "show.toml may:",
        r"  run the code in the library 'a\x1b[2K\n\u202e.so' (driver-library)",
        "  send the picture to a URL whose host cannot be told from its password; read it in the file (send)",
        "  send the picture to 'rtmp://other.invalid' (send)",
    ]


@pytest.mark.parametrize("line", ['#include "//far.invalid/a/b.glsl"', rf"uniform sampler2D a; // [{SHARE}\a.png]"])
def test_an_effect_reaches_no_other_machine(line):
    with pytest.raises(KinectVizError, match=r"a\.glsl:1: .*(another machine|local image)"):
        EffectFile(write(f"{line}\nvec4 paint(vec2 uv) {{}}", "a.glsl"), lambda _: None)


HARMLESS = """
streams intrinsics depth_scale fps mirrored frame_size pixel_format color_matrix color_range wait sync skeletons
depth_size color_size tilt near_mode seated depth_decoder body_processor seed demo_pose
demo_scene demo_people demo_ambient
fullscreen screen panel panel_window vsync speed idle_after osc_dialect osc_bundles osc_joints osc_extras
osc_objects audio_gain audio_offset mute fade window send_size send_fps send_mbps projector
"""
"""Numbers, switches and choices that load no code, reach no machine and write no file."""


def test_every_setting_is_classified():
    """Give a new one a judge in settings/requests.py, or else, if it is no text and is harmless, list it above."""
    open_to_messages = set(SETTABLE) - {"effect", "keyframes"}
    harmless = {*HARMLESS.split(), *filter(is_harmless, GROUP_OF)}
    assert GROUP_OF.keys() - open_to_messages - harmless == requests.JUDGES.keys() - {"source"}
    assert not open_to_messages & requests.JUDGES.keys()
    assert all(not list(requests.judge_of(name)("a", Path())) for name in (*PLAYABLE, *HARMLESS.split()))


def test_a_text_setting_without_a_judge_needs_trust(monkeypatch):
    monkeypatch.delitem(requests.JUDGES, "compare")
    assert waiting(write("compare = 'a.mcap'")) == ["compare"]


def test_only_these_modules_see_a_file_before_it_is_judged():
    """Any other takes its values from `gather` or `trusted_values`."""
    texts = {path: path.read_text(encoding="utf-8") for path in (ROOT / "kinectviz").rglob("*.py")}
    readers = {path for path, text in texts.items() if re.search(r"read_config\(|Config\.read|import toml", text)}
    assert {path.relative_to(ROOT / "kinectviz").as_posix() for path in readers} == {
        *("settings/files.py", "settings/toml_files.py", "cli/trust.py", "cli/calibrate.py", "viewer/asking.py"),
        *("sources/opening.py", "sources/rigs/calibration.py", "show/settings_file.py"),
        "settings/table_writing.py",  # only writes
    }
