"""Keyframes of values, the starts of scenes and the sound's offset, in a show, in `render` and in `Renderer`."""

import wave
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz.model.errors import KinectVizError
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.files import read_config
from kinectviz.show.scene_replay import SceneReplay
from tests.recording.takes import cli
from tests.show.conftest import BARE
from tests.show.takes import numbered_set, write_take
from tests.show.test_triggers import write_clicks
from tests.sources.fakes import eventually
from tests.sources.rigs.rigs import write_rig
from tests.viewer.conftest import RENDER_SECONDS

RATE = 48_000
SETS = 75
HEAD = 'size = "64x48"\ncloud = false\ngrid = false\nskeleton = false\nlegend = false\n'
PIECE = f"""{HEAD}
fade = 0.5
effect = "logo.png"
audio = "tone.wav"
audio-offset = 1.9
[animate]
background = [{{time = 0.2, value = "#ff0000"}}, {{time = 1.2, value = "#0000ff"}}, {{time = 2, value = "#004000"}}]
param.logo.opacity = [{{time = 0, value = 0.1, ease = "linear"}}, {{time = 2, value = 1}}]
[follow]
"param.text.opacity" = {{from = "level", to = [0.3, 1]}}
[scenes.a]
background = "#ffffff"
hold = 0.3
[scenes.b]
effect = "text"
param = {{words = "{{n}}", size = 0.5}}
[scenes.c]
on = "after 1"
[triggers.tick]
on = "every 0.4"
count = "n"
toggle = "flip-x"
[triggers.last]
on = "after 1.6"
scene = "b"
"""


def write_tone(path, seconds=0.4):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((np.cos(np.arange(round(seconds * RATE)) / 8) * 20_000).astype(np.int16).tobytes())
    return path


def write_logo(path):
    logo = np.zeros((48, 64, 4), np.uint8)
    logo[:, :20] = 255
    Image.fromarray(logo).save(path)


def pictures_in(folder):
    return [np.asarray(Image.open(path)) for path in sorted(folder.glob("[0-9]*.png"))]


def sound_span(video):
    """Returns the seconds at which a video's sound first and last is loud."""
    with av.open(str(video)) as file:
        samples = np.hstack([frame.to_ndarray() for frame in file.decode(audio=0)])[0]
    return np.flatnonzero(np.abs(samples) > 0.2)[[0, -1]] / RATE


def scrub(stage, number):
    source = stage.show.source
    source.transport.paused = True
    before = source.frames
    stage.loop.commands.run("scrub", number)
    stage.until(lambda: source.frames is not before and source.frames.index == number)
    stage.until(lambda: not source.scene_clock.is_catching_up)


def starts(stage):
    replay = stage.show.source.scene_clock.new_replay(stage.mixer)
    assert replay.play_until(stage.show.source.transport.length, 60)
    return [(each.name, round(each.seconds * 30)) for each in replay.starts]


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    return write_take(tmp_path_factory.mktemp("timeline") / "take.mcap", numbers=range(SETS))


@pytest.fixture
def rendered(take, tmp_path):
    write_logo(tmp_path / "logo.png")
    write_tone(tmp_path / "tone.wav")
    (tmp_path / "piece.toml").write_text(PIECE)
    assert cli("render", take, "--config", tmp_path / "piece.toml", "-o", tmp_path / "%02d.png") == 0
    return pictures_in(tmp_path)


def test_scrubbing_in_any_order_shows_what_render_gives(start_stage, take, rendered):
    stage = start_stage(PIECE, source=take, mute=True)
    stage.loop.commands.run("scene", "c")  # scrubbing overrules a scene that was chosen by hand
    assert len({each.tobytes() for each in rendered}) > 55
    assert starts(stage) == [("a", 0), ("b", 9), ("c", 30), ("b", 48)]
    wrong = []
    for number in np.random.default_rng(1).permutation(SETS).tolist():
        scrub(stage, number)
        if np.abs(stage.show.compositor.finishing.read().astype(int) - rendered[number]).max() > 1:
            wrong.append(number)
    assert not wrong, sorted(wrong)


def test_a_renderer_draws_what_render_gives(take, rendered, tmp_path):
    with kinectviz.open(take) as source, kinectviz.Renderer(config=tmp_path / "piece.toml") as renderer:
        for frames, expected in zip(source, rendered, strict=True):
            renderer.draw(frames)
            assert np.array_equal(renderer.read(), expected), frames.index


@pytest.mark.parametrize(
    ("ease", "share"),
    [("linear", 0.25), ("in", 0.0625), ("out", 0.4375), ("in-out", 0.15625), ("smooth", 0.15625), ("hold", 0)],
)
def test_a_color_follows_its_easing_and_rests_outside_its_keyframes(ease, share):
    with kinectviz.Renderer(**BARE, animate=f"background=1:000000:{ease};3:ff0000") as renderer:
        reds = []
        for time in (0, 1.5, 3, 9):
            renderer.draw(numbered_set(0), time=time)
            reds.append(renderer.read()[0, 0, 0])
    assert reds == pytest.approx([0, 255 * share, 255, 255], abs=1)


def test_keyframes_lie_over_scenes_and_under_follow(start_stage):
    stage = start_stage("[scenes.a]\ndim = 0.9", animate=["dim=0:0.2", "hue=0:20"], follow="hue=level:5:6")
    assert (stage.show.compositor.settings.dim, stage.show.compositor.settings.hue) == (0.2, 5)


def test_keyframes_and_scenes_repeat_with_the_loop(start_stage, take):
    stage = start_stage(
        "fade = 0\n[animate]\ndim = '0:0:linear;2.5:1'\n[scenes.a]\n[scenes.b]\non = 'after 1'", take
    )
    stage.loop.commands.run("loop", 20, 40)
    stage.until(lambda: stage.mixer.scenes.current == "b")

    def has_restarted():
        stage.show.source.scene_clock.restarts_next_lap = stage.mixer.scenes.current != "a"  # a lap may pass unseen
        return stage.mixer.scenes.current == "a"

    stage.until(has_restarted)
    stage.until(lambda: stage.show.source.scene_clock.seconds > 1.5)
    assert stage.show.compositor.settings.dim == pytest.approx(stage.show.source.frames.index / 75)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("mirror=0:1", "only a number, a color"),
        ("camera=0:top", "--keyframes"),
        ("dim=0:2", "from 0 to 1"),
        ("dim=1:0;1:1", "two at 1 s"),
        ("dim", "at least one keyframe"),
        ("dim=0:0:bouncy", "bouncy"),
        ("background=0:transparent", "a number or a color"),
        ("param.tint=0:1;1:1,0,0", "as many numbers"),
        ({"dim": [{"time": 0, "valu": 1}]}, "'value'"),
        ({"dim": {"time": 0, "value": 1}}, "must be a list"),
    ],
)
def test_bad_keyframes_are_refused(given, words):
    with pytest.raises(KinectVizError, match=words):
        CueOptions(animate=given)


def test_keyframes_of_a_missing_layer_only_warn(caplog):
    with kinectviz.Renderer(
        **BARE, effect="text", animate=["param.gone.size=0:1", "param.opacity=0:7"]
    ) as renderer:
        renderer.draw(numbered_set(0))
    assert "param.gone.size do nothing" in caplog.text
    assert "text.opacity can be followed" in caplog.text


@pytest.mark.parametrize("text", ["", "[animate]\nparam.text.size = [{time = 2, value = 0.2}]\n[scenes.a]\n"])
def test_edits_are_undone_one_by_one_and_saved(start_stage, take, text):
    stage = start_stage(text, source=take, effect="text")
    run, cues = stage.loop.commands.run, stage.show.cues
    at_first = cues.animate
    for number, color in ((0, (1, 0, 0)), (30, (0, 0, 1))):
        scrub(stage, number)
        run("set-keyframe", "background", color)
    run("set-keyframe", "param.text.size", 0.1)
    run("edit-keyframe", "background", 1, {"time": 2, "ease": "hold"})
    with pytest.raises(KinectVizError, match="already"):
        run("edit-keyframe", "background", 2, {"time": 0})
    run("set", "audio_offset", -1.5)
    run("save-settings")
    saved = read_config(Path("show.toml"))
    assert (saved["animate"], saved["audio_offset"]) == (cues.animate, -1.5)
    assert saved["animate"]["background"][1] == {"time": 2, "value": (0, 0, 1), "ease": "hold"}
    for _ in range(5):
        run("undo")
    assert cues.animate == at_first


def test_a_scene_begins_on_the_very_frame_that_it_is_moved_to(start_stage, take):
    stage = start_stage("[scenes.a]\n[scenes.b]\non = ['after 0.2', 'clap']\nhold = 1\n[scenes.c]", source=take)
    run, seconds = stage.loop.commands.run, stage.show.pipeline.stored().times_ns / 1e9
    for number in range(20, 26):
        run("hold-scene", "b", seconds[number] - seconds[7])
        assert starts(stage) == [("a", 0), ("b", 6), ("c", number)]
    run("start-scene-at", "b", 1.5, 0.2)
    assert stage.mixer.scenes.table["b"].on.names == {"after 1.5", "clap"}
    run("start-scene-at", "c", 0)
    assert starts(stage)[:2] == [("c", 0), ("b", 45)]


def test_scenes_that_change_on_the_beat_are_where_render_has_them(start_stage, take, tmp_path):
    write_clicks(tmp_path / "beats.wav", np.array([0.3, 0.9, 1.4]), 2)
    piece = f"{HEAD}fade = 0\naudio = 'beats.wav'\naudio-offset = 0.2\n[scenes.a]\non = 'beat'\n"
    stage = start_stage(f"{piece}[scenes.b]\non = 'beat'\nbackground = '#ff0000'", source=take, mute=True)
    assert cli("render", take, "--config", "show.toml", "-o", "%02d.png") == 0
    changes = np.flatnonzero(np.diff([each[0, 0, 0] for each in pictures_in(tmp_path)])) + 1
    assert starts(stage) == list(zip("abab", [0, *changes], strict=True))


def test_scenes_that_go_by_time_are_found_without_visiting_every_frame_set(start_stage, take, monkeypatch):
    stage = start_stage("[scenes.a]\nhold = 0.5\n[scenes.b]\n[scenes.c]\non = 'every 1'\nhold = 0.2", source=take)
    visited, play = [], SceneReplay._play
    monkeypatch.setattr(SceneReplay, "_play", lambda *given: (visited.append(given), play(*given)))
    skipping = starts(stage)
    assert len(visited) < SETS / 3
    monkeypatch.setattr(SceneReplay, "_next_due", lambda self, seconds: seconds)
    assert skipping == starts(stage)
    assert len(skipping) > 5


@pytest.mark.parametrize(
    ("offset", "start", "span"), [(0.5, 0, (0.5, 0.9)), (-0.3, 0, (0, 0.1)), (1.2, 1, (0.2, 0.6))]
)
def test_render_honors_the_sounds_offset(take, tmp_path, offset, start, span):
    flags = "--size", "64x48", "--start", start, "--seconds", 1, "--audio-offset", offset
    assert cli("render", take, "-o", tmp_path / "a.mp4", "--audio", write_tone(tmp_path / "a.wav"), *flags) == 0
    assert sound_span(tmp_path / "a.mp4") == pytest.approx(span, abs=0.003)


def test_the_loop_is_rendered_with_unsaved_settings_and_replaces_nothing(start_stage, take, tmp_path):
    piece = "fade = 0\n[scenes.a]\nbackground = '#ff0000'\n[scenes.b]\non = 'after 1'\nbackground = '#0000ff'"
    stage = start_stage(piece, source=take, audio=write_tone(tmp_path / "a.wav"), audio_offset=1, mute=True)
    run, render = stage.loop.commands.run, stage.connections.render
    Path("recordings").mkdir()
    Path("recordings/take.mp4").write_text("mine")
    scrub(stage, 20)
    run("set", "background", "#00ff00")
    run("loop", 20, 49)
    run("render-loop")
    with pytest.raises(KinectVizError, match="already"):
        run("render-loop")
    eventually(lambda: not render.is_running, RENDER_SECONDS)
    assert {path.name for path in Path("recordings").iterdir()} == {"take.mp4", "take-2.mp4"}
    assert Path("recordings/take.mp4").read_text() == "mine"
    with av.open(str(render.written)) as file:
        strongest = [frame.to_ndarray(format="rgb24")[0, 0].argmax() for frame in file.decode(video=0)]
    assert strongest == [1] * 10 + [2] * 20
    assert sound_span(render.written) == pytest.approx((1 / 3, 1 / 3 + 0.4), abs=0.003)


def test_a_loop_after_the_end_of_the_sound_is_rendered_silent(start_stage, take, tmp_path):
    stage = start_stage(source=take, audio=write_tone(tmp_path / "a.wav"), mute=True)
    stage.loop.commands.run("loop", 60, 62)
    stage.loop.commands.run("render-loop")
    eventually(lambda: not stage.connections.render.is_running, RENDER_SECONDS)
    with av.open("recordings/take.mp4") as file:
        assert (file.streams.video[0].frames, len(file.streams.audio)) == (3, 0)


def test_a_rig_is_rendered_with_its_unsaved_poses(start_stage, take, tmp_path):
    rig = write_rig(tmp_path / "rig.toml", "", front=str(take), side=str(take))
    stage = start_stage(source=rig, cloud=True)
    scrub(stage, 3)
    stage.loop.commands.run("place-sensor", "side", (0, 0.5, -1, 0, 0, 0))
    stage.loop.commands.run("loop", 3, 3)
    scrub(stage, 3)
    stage.loop.commands.run("render-loop")
    eventually(lambda: not stage.connections.render.is_running, RENDER_SECONDS)
    with av.open("recordings/rig.mp4") as file:
        (picture,) = [frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)]
    assert np.abs(picture - stage.show.compositor.finishing.read().astype(int)).mean() < 6


@pytest.mark.parametrize("ending", ["quit", "crash"])
def test_a_render_that_is_cut_short_leaves_nothing(start_stage, take, ending, caplog):
    stage = start_stage(source=take)
    render = stage.connections.render
    stage.show.settings.size = (2000, 2000)
    stage.loop.commands.run("render-loop")
    stage.show.settings.size = (64, 48)
    eventually(lambda: render.share > 0, RENDER_SECONDS)
    assert list(Path("recordings").iterdir())
    if ending == "quit":
        stage.loop.close()
    else:
        render._process.kill()
        eventually(lambda: not render.is_running, RENDER_SECONDS)
    assert not Path("recordings").exists()
    assert ("Nothing was rendered" in caplog.text) == (ending == "crash")


@pytest.mark.parametrize("way", ["rewind", "open"])
def test_someone_who_is_in_a_zone_from_the_first_frame_enters_it_as_in_render(start_stage, tmp_path, way):
    take = write_take(tmp_path / "there.mcap", has_person=lambda number: True)
    other = write_take(tmp_path / "other.mcap", has_person=lambda number: True)
    stage = start_stage("fade = 0\n[zones.all]\nz = [0, 9]\n[scenes.a]\n[scenes.b]\non = 'enter all'", take)
    stage.until(lambda: stage.mixer.scenes.current == "b")
    if way == "rewind":
        scrub(stage, 0)
        assert stage.mixer.scenes.current == "a"
        stage.show.source.transport.paused = False
    else:
        before = stage.mixer.scenes
        stage.loop.commands.run("open", str(other))
        stage.until(lambda: stage.mixer.scenes is not before)
    stage.until(lambda: stage.mixer.scenes.current == "b")
