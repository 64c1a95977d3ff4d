"""A mistake in a settings file is reported by the file's name and its key, however late it is found."""

import re

import pytest

import kinectviz
from kinectviz import KinectVizError
from kinectviz.cli.main import main
from kinectviz.model.wording import Interface, remembering_origins, speaking_to
from kinectviz.settings.declared import flag_name
from kinectviz.settings.groups import GROUP_OF
from tests.show.conftest import start_stage  # noqa: F401 - a fixture
from tests.show.takes import write_take

FLAG = re.compile(r"(?<![\w-])--[a-z]")
CROSSED = "corner-pin = [0, 0, 1, 1, 1, 0, 0, 1]"
FOUND_LATE = [
    ("near = 5\nfar = 4", "show.toml: near (5 m) must be less than `far` (4 m)."),
    ("far = 4\n[scenes.a]\nnear = 5", "show.toml: [scenes.a] near (5 m) must be less than `far` (4 m)."),
    (CROSSED, "show.toml: corner-pin must outline"),
    (f"[scenes.a]\n{CROSSED}", "show.toml: [scenes.a] corner-pin must outline"),
    ('effect = "sparks"\nparam.lifetime = -5', "show.toml: param.lifetime must be"),
    ('effect = ["snow", "sparks"]\nparam."sparks.lifetime" = -5', "show.toml: param.sparks.lifetime must be"),
    ('effect = "sparks"\nparam."rain.lifetime" = 1', "show.toml: param.rain.lifetime: there is no layer"),
    ('[scenes.a]\neffect = "sparks"\nparam.lifetime = -5', "show.toml: [scenes.a] param.lifetime must be"),
    ('view = "infrared"', 'show.toml: view = "infrared" has nothing to show'),
    ('floor = [1, 0]\nfloor-from = "a.mcap"', "show.toml: floor and `floor-from` each give the floor."),
    ('floor-from = "gone.mcap"', "show.toml: floor-from"),
    ('streams = "color"', "none of the `streams` asked for. It has: depth, bodies. See show.toml."),
    ('effect = ["snow", "sparks"]\nparam.lifetime = -5', "show.toml: param.lifetime must be"),
    ('sync = "newest"', "show.toml: sync is for live sources."),
    ('bones = {head = "Head"}', "show.toml: bones has no effect without `character`."),
    ('effect = "snow"\nparticles = 2000', "show.toml: particles has no effect here."),
]


@pytest.fixture
def said(tmp_path, monkeypatch, capsys):
    """Returns a function that runs a command with this text as its settings file, and returns its messages."""
    monkeypatch.chdir(tmp_path)
    write_take(tmp_path / "a.mcap", numbers=range(2))

    def run(text, *flags, command=("render", "a.mcap", "-o", "a.png", "--size", "32x32")):
        (tmp_path / "show.toml").write_text(text, encoding="utf-8")
        if "osc" in text:
            main(["trust", "show.toml"])
        main([*command, "--config", "show.toml", *flags])
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize("value", ["[[[]]]", "-1e30", '{"" = {a = []}}', '""'])
def test_a_bad_value_of_any_key_names_the_file_and_the_key(said, value):
    refused = 0
    for key in map(flag_name, GROUP_OF):
        if message := said(f"{key} = {value}", command=("info", "gone.mcap")).partition("show.toml: ")[2]:
            assert message.startswith(key), message
            assert not FLAG.search(message), message
            refused += 1
    assert refused > 0.9 * len(GROUP_OF)


@pytest.mark.gl
@pytest.mark.parametrize(("text", "expected"), FOUND_LATE)
def test_a_mistake_that_is_found_after_reading_names_the_file_and_the_key(said, text, expected):
    message = said(text)
    assert expected in message
    assert not FLAG.search(message)


@pytest.mark.gl
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('osc = "127.0.0.1:port"', "show.toml: osc "),
        ('osc-in = "127.0.0.1:port"', "show.toml: osc-in "),
        ("fullscreen = true", "show.toml: fullscreen has no effect here"),
    ],
)
def test_a_shows_own_options_are_named_by_their_keys(said, text, expected):
    message = said(text, command=("a.mcap", "--no-window", "--seconds", "0.01"))
    assert expected in message


@pytest.mark.gl
def test_each_option_of_a_message_is_spelled_as_it_was_given(said):
    assert "error: show.toml: near (5 m) must be less than --far (4 m)." in said("near = 5", "--far", "4")
    assert "error: --near (5 m) must be less than `far` (4 m). See show.toml." in said("far = 4", "--near", "5")
    assert said("near = 1\nfar = 9", "--near", "5", "--far", "4") == (
        "error: --near (5 m) must be less than --far (4 m).\n"
    )
    sparks = 'effect = "sparks"\n'
    assert "error: --param lifetime must be" in said(sparks + "param.glow = 1", "--param", "lifetime=-5")
    assert "error: show.toml: param.lifetime must be" in said(sparks + "param.lifetime = -5", "--param", "glow=1")


@pytest.mark.gl
def test_python_is_told_the_key_and_a_later_call_its_argument(tmp_path):
    (config := tmp_path / "show.toml").write_text(CROSSED)
    with speaking_to(Interface.PYTHON):
        with pytest.raises(KinectVizError) as from_file:
            kinectviz.Renderer(config=config)
        with pytest.raises(KinectVizError) as from_view:
            kinectviz.view("demo", config=config, window=False)
        with pytest.raises(KinectVizError) as from_argument:
            kinectviz.Renderer(corner_pin=(0, 0, 1, 1, 1, 0, 0, 1))
        assert str(from_file.value).startswith(f"{config}: corner-pin must outline")
        assert str(from_view.value) == str(from_file.value)
        assert str(from_argument.value).startswith("corner_pin must outline")


@pytest.mark.gl
@pytest.mark.network
def test_an_edit_to_a_running_shows_file_is_refused_by_its_key_even_over_a_flag(start_stage, tmp_path):  # noqa: F811
    with remembering_origins():
        stage = start_stage("far = 4", near=1)
        (tmp_path / "show.toml").write_text("far = 4\nnear = 5")
        error = stage.until(lambda: stage.loop.file.error)
    assert error == "show.toml: near (5 m) must be less than `far` (4 m)."


def test_opening_a_source_from_python_names_the_files_key(tmp_path):
    (config := tmp_path / "show.toml").write_text('floor-from = "gone.mcap"')
    with speaking_to(Interface.PYTHON), pytest.raises(KinectVizError, match=r"show\.toml: floor-from "):
        kinectviz.open("demo", config=config)
