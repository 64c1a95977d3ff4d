import tomllib

import numpy as np
import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.files import gather, read_config, save_config
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions

# As released. These keys and values must open in every later version.
SAVED = """
view = "split"
size = [640, 360]
mirror = true
camera = [30.0, 10.5, 3.0, 0.0, 1.0, 2.5]
colormap = "viridis"
remove-flying = true
clip-box = [-1.0, 1.0, -2.0, 2.0, 0.5, 3.0]
effect = "smoke"
param = {"rise" = 0.3, "old_color" = [1.0, 0.5, 0.0]}
background = [0.0, 0.2, 1.0]
corner-pin = [0.1, 0.0, 1.0, 0.0, 1.0, 1.0, 0.0, 1.0]
streams = ["depth", "bodies"]
max-players = 2
fullscreen = true
osc = "127.0.0.1:9000"
"""


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "show.toml").write_bytes(text.encode(encoding))
    return read_config(tmp_path / "show.toml")


def test_a_saved_file_reads_and_writes_back_unchanged(tmp_path):
    values = read(tmp_path, SAVED)
    assert (values["size"], values["param"]["old_color"], values["max_players"]) == ((640, 360), (1, 0.5, 0), 2)
    save_config(tmp_path / "new.toml", values, ())
    assert tomllib.loads((tmp_path / "new.toml").read_text()) == tomllib.loads(SAVED)


def test_saving_changes_only_what_changed(tmp_path):
    before = """# Friday's show
background = "#000010"   # night
max_players = 2  # the stage is small
mirror = true
size = "640x360"

[param]  # for smoke
rise = 0.30  # slowly
fade = 1  # seconds
gone = 2
"""
    values = read(tmp_path, before)
    changed = {
        "background": values["background"],
        "max_players": 3,
        "dim": 0.5,
        "param": {"rise": 0.3, "fade": 2.5},
    }
    save_config(tmp_path / "show.toml", changed, ["mirror", "dim", "view", "background"])
    after = before.replace("= 2  #", "= 3  #").replace("= 1  #", "= 2.5  #").replace('360"\n', '360"\ndim = 0.5\n')
    assert (tmp_path / "show.toml").read_text() == after.replace("mirror = true\n", "").replace("gone = 2\n", "")


@pytest.mark.parametrize(
    "old", ["", 'param = "a=1"', "param = {a = 1, c = 3}", "param.a = 1\nparam.c = 3", "[param]"]
)
def test_parameters_are_saved_however_they_were_written(tmp_path, old):
    read(tmp_path, old)
    values = {"param": {"a": 1.0, "b": (1.0, 2.0)}, "view": "depth"}
    save_config(tmp_path / "show.toml", values, ())
    assert read_config(tmp_path / "show.toml") == values


def test_saving_leaves_a_broken_file_alone(tmp_path):
    (tmp_path / "show.toml").write_text("view = depth")
    with pytest.raises(KinectVizError, match="not valid TOML"):
        save_config(tmp_path / "show.toml", {"mirror": True}, ())
    assert (tmp_path / "show.toml").read_text() == "view = depth"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    assert read(tmp_path, f"# café\n{SAVED}".replace("\n", "\r\n"), encoding) == read(tmp_path, SAVED)


def test_an_effect_file_is_found_beside_the_settings_and_its_name_stays_text(tmp_path):
    effect = str(tmp_path / "my 'fx' é #1.glsl")
    save_config(tmp_path / "show.toml", {"effect": effect}, ())
    text = (tmp_path / "show.toml").read_text(encoding="utf-8")
    assert str(tmp_path) not in text
    assert read(tmp_path, text) == {"effect": effect}


def test_given_values_win_over_the_file(tmp_path):
    read(tmp_path, SAVED)
    values = gather(tmp_path / "show.toml", {"view": "depth", "mirror": False, "param": ["rise=1"]}, RenderSettings)
    assert (values["view"], values["mirror"], values["colormap"]) == ("depth", False, "viridis")
    assert values["param"] == {"rise": 1, "old_color": (1, 0.5, 0)}
    assert "param" not in gather(tmp_path / "show.toml", {"effect": "sparks"}, RenderSettings)
    with kinectviz.open("demo", config=tmp_path / "show.toml") as source:
        assert source[0].color is None


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("skelton = false", "no setting 'skelton'. Did you mean 'skeleton'"),
        ('view = "clouds"', "Did you mean 'cloud'"),
        ('mirror = "yes"', "mirror must be true or false"),
        ("near = nan", "near must be a number from 0 to 65"),
        ("particles = 1.5", "a whole number"),
        ('size = "8x8"', "from 16 to 8192"),
        ("zone = [1, 2]", "X0,X1,Y0,Y1,Z0,Z1"),
        ("view = depth", r"not valid TOML.*line 1"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(tmp_path, line, phrase):
    with pytest.raises(KinectVizError, match=rf"show\.toml.*{phrase}"):
        read(tmp_path, line)


def test_assignments_are_checked_and_a_refused_one_changes_nothing():
    settings = RenderSettings(background="#FF8000", colormap="Grey")
    with pytest.raises(KinectVizError, match="Did you mean 'lighting'"):
        settings.lightning = True
    with pytest.raises(KinectVizError, match="--size"):
        settings.size = (0, 100)
    assert settings.given() == {"colormap": "gray", "background": (1, 128 / 255, 0)}


@pytest.mark.parametrize("wrong", [object(), [[1, 2], [3]], np.ones((2, 2)), np.array(np.nan), 1j, {"a": "b"}])
def test_a_wrong_type_for_any_setting_is_our_error(tmp_path, wrong):
    read(tmp_path, SAVED)
    for group in (RenderSettings, SourceOptions, TrackingOptions):
        for name in group.declarations():
            with pytest.raises(KinectVizError):
                group.of(gather(tmp_path / "show.toml", {name: wrong}, group))
    with pytest.raises(KinectVizError, match="config must be the path"):
        gather(wrong, {}, RenderSettings)
