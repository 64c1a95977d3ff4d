"""Triggers fire on their conditions and act, alike in real time, in `render` and in a Renderer."""

import socket
import subprocess
import threading
import wave
from contextlib import closing
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from pythonosc.osc_message import OscMessage

import kinectviz
from kinectviz import KinectVizError, Renderer
from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.hands import Hand
from kinectviz.model.players import Event, EventKind
from kinectviz.settings.files import GROUPS, gather, read_config
from kinectviz.show.offline_render import RenderJob
from kinectviz.show.triggers import booth
from kinectviz.show.triggers.day_clock import DayClock
from kinectviz.tracking.gestures.features import joints_of
from kinectviz.tracking.gestures.gesture_file import write_gestures
from kinectviz.viewer.launch import pipeline_for
from tests.recording.takes import cli
from tests.render.scenes import center_of, lit, lone_hand, pixel_of, room
from tests.show.takes import write_take
from tests.show.test_sound_and_midi import jack  # noqa: F401 - a fixture
from tests.sources.fakes import eventually
from tests.support import ROOT

pytestmark = pytest.mark.gl

PLAIN = 'cloud = false\ngrid = false\nskeleton = false\nlegend = false\nbackground = "#000000"\nfade = 0\n'
HAND = (0.5, 0.25, 2.0)
HAND_PLACE = (pixel_of(HAND) + 0.5) / (320, 240)
BUTTON = f"[regions.button]\nplace = {HAND_PLACE.tolist()}\nsize = 0.2\n"
EMPTY = room()


def counting(on, more=""):
    return f'[triggers.t]\non = {on!r}\ncount = "n"\n{more}\n'


def at(seconds, frames=EMPTY, **changes):
    return replace(frames, time_ns=round(seconds * 1e9), index=round(seconds * 10), **changes)


def tenths(count, make=lambda seconds: at(seconds)):
    return [make(number / 10) for number in range(count)]


def event(kind, **more):
    return Event(EventKind(kind), 0.0, 0, 1, (0.0, 0.0, 2.0), **more)


def blob(x, z):
    return Blob(1, np.array([x, 1.7, z]), np.array([x, z]), 1.7, 0.2, np.zeros(2))


@pytest.fixture
def renderer_of(tmp_path):
    def make(text, **settings):
        (tmp_path / "piece.toml").write_text(PLAIN + text, encoding="utf-8")
        return Renderer(config=tmp_path / "piece.toml", **{"size": (64, 48), **settings})

    return make


@pytest.fixture
def firings(renderer_of):
    """Returns a function that gives the time of each step of the counter `n`."""

    def times(text, sets, **settings):
        found = []
        with renderer_of(text, **settings) as renderer:
            for frames in sets:
                renderer.draw(frames)
                found += [round(frames.time, 2)] * (renderer._compositor.layers.live_values["n"] - len(found))
        return found

    return times


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        ("clap", [0.1]),
        ("swipe", [0.2]),
        ("Swipe  Left", [0.2]),
        ("swipe right", []),
        ("pinch right", [0.3]),
        ("hands up", [0.4]),
        ("gesture hands up", [0.4]),
        (["clap", "pinch"], [0.1, 0.3]),
        ("after 0.3", [0.3]),
        ("every 0.2 s", [0.2, 0.4]),
    ],
)
def test_each_condition_fires_when_it_is_met(firings, on, expected):
    events = [event("clap"), event("swipe", direction="left"), event("pinch", hand="right")]
    events.append(event("gesture", name="hands up"))
    sets = [at(0), *(at((number + 1) / 10, events=(each,)) for number, each in enumerate(events))]
    assert firings(counting(on, "cooldown = 0"), sets) == expected


def test_a_gesture_that_is_named_like_an_event_is_not_taken_for_it(firings):
    assert firings(counting("swipe left"), [at(0), at(0.1, events=(event("gesture", name="swipe left"),))]) == []


@pytest.mark.parametrize(
    ("more", "expected"),
    [("", [0, 1, 2]), ("cooldown = 1.5", [0, 1.5]), ("countdown = 0.5\ncooldown = 0.4", [0.5, 1.4, 2.3])],
)
def test_a_trigger_rests_through_its_countdown_and_its_cooldown(firings, more, expected):
    assert firings(counting("clap", more), tenths(25, lambda time: at(time, events=(event("clap"),)))) == expected


def test_a_trigger_works_only_during_its_scenes(firings):
    text = "[scenes.a]\nhold = 0.45\n[scenes.b]\n" + counting("every 0.2", 'during = "b"')
    assert firings(text, tenths(10)) == [0.6, 0.8]


@pytest.mark.parametrize("as_blobs", [False, True])
def test_players_and_blobs_count_as_people_and_enter_and_leave_zones(firings, as_blobs):
    person = at(0, found_blobs=(blob(0, 2),)) if as_blobs else room(bodies=[lone_hand(HAND)])
    sets = tenths(40, lambda time: at(time, person if 0.3 <= time < 2 and time != 1 else EMPTY))
    zones = "[zones.near]\nz = [2.5, 1.5]\n[zones.aside]\nx = [1, 2]\n"
    assert firings(zones + counting(["enter near", "leave near", "enter aside"]), sets) == [0.5, 3.0]
    assert firings(counting(["people 1+"]), sets) == [0.5]
    assert firings(counting(["people 0"]), sets) == [3.0]


@pytest.mark.parametrize("pointer", ["hand", "fingertip", "touch"])
def test_a_dwell_fires_once_for_each_stay_and_outlasts_a_lost_frame(firings, pointer):
    points = np.tile([0.0, 0.0, 2.0], (21, 1))
    points[8] = HAND
    inside = {
        "hand": room(bodies=[lone_hand(HAND)]),
        "fingertip": at(0, found_hands=(Hand(1, points, "right", 0.0),)),
        "touch": at(0, found_touches=(Touch(1, np.zeros(2), np.array(HAND), 0.01),)),
    }[pointer]
    stays = [(0.1, 0.7), (1.2, 1.6), (1.8, 3.9), (4.5, 6.0)]
    sets = tenths(60, lambda time: at(time, inside if any(a <= time <= b for a, b in stays) else EMPTY))
    assert firings(BUTTON + counting("dwell button"), sets) == [2.2, 5.5]


def test_a_mirrored_picture_moves_the_hand_and_not_the_button(firings):
    sets = tenths(13, lambda time: at(time, room(bodies=[lone_hand(HAND)])))
    opposite = f"[regions.button]\nplace = [{1 - HAND_PLACE[0]}, {HAND_PLACE[1]}]\n"
    assert firings(BUTTON + counting("dwell button"), sets, mirror=True) == []
    assert firings(opposite + counting("dwell button"), sets, mirror=True) == [1.1]


@pytest.mark.parametrize("turned", [{}, {"mirror": True}, {"flip_x": True}, {"flip_y": True}])
def test_the_cursor_is_drawn_on_the_hand(renderer_of, turned):
    text = "[regions.button]\nplace = [0.5, 0.5]\nsize = 0.01\ncolor = '#000000'\n" + counting("dwell button")
    with renderer_of(text, size=(320, 240), **turned) as renderer:
        for time in (0, 0.1):
            renderer.draw(at(time, room(bodies=[lone_hand(HAND)])))
        x, y = pixel_of(HAND)
        expected = (319 - x if turned.keys() & {"mirror", "flip_x"} else x, 239 - y if "flip_y" in turned else y)
        assert center_of(lit(renderer.read())) == pytest.approx(expected, abs=0.6)


def test_the_rim_of_a_button_fills_clockwise_from_the_top(renderer_of):
    text = BUTTON + "color = '#ff0000'\n" + counting("dwell button")
    with renderer_of(text, size=(320, 240)) as renderer:
        for frames in tenths(7, lambda time: at(time, room(bodies=[lone_hand(HAND)]))):
            renderer.draw(frames)
        rows, columns = np.nonzero(renderer.read()[..., 0] > 240)
    x, y = pixel_of(HAND)
    assert (columns.min(), columns.max(), rows.min(), rows.max()) == pytest.approx(
        (x, x + 24, y - 24, y + 24), abs=2
    )


def test_a_renderer_changes_scenes_and_settings_and_says_what_it_cannot_do(renderer_of, tmp_path, caplog):
    text = (
        '[scenes.a]\n[scenes.b]\neffect = "text"\n[triggers.k]\non = "key z"\ncount = "n"\n'
        '[triggers.t]\non = "every 0.1"\nscene = "b"\nset.dim = 0.5\nset.param.words = "Hi"\ntoggle = "mirror"\n'
        'photo = "photos"\ncountdown = 0\n'
    )
    with renderer_of(text) as renderer:
        for frames in tenths(4):
            renderer.draw(frames)
        settings = renderer.settings
        assert (renderer.scene, settings.dim, settings.param, settings.mirror) == ("b", 0.5, {"words": "Hi"}, True)
    assert caplog.text.count("[triggers.t] cannot save its photo in a Renderer") == 1
    assert "[triggers.k] never fires in a Renderer" in caplog.text
    assert not (tmp_path / "photos").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (counting("hand up"), "[triggers.t] cannot begin on 'hand up'. Did you mean 'hands up'?"),
        (counting("swipe lft"), "Did you mean 'swipe left'?"),
        (counting("gesture clap"), "cannot begin on 'gesture clap'"),
        (counting("dwell buton") + BUTTON, "not in [regions]. Did you mean 'button'?"),
        (counting("enter door"), "Add a table [zones.door]"),
        (counting("at 25:00"), "Write it as 'at 18:30'"),
        (counting("every day"), "the seconds in 'every day' must be a number"),
        (counting("clap", "scene = 'a'"), "names 'a', which is not in [scenes]"),
        (counting("clap", "dim = 1"), "Write it as set.dim"),
        (counting("clap", "set.record = true"), "cannot set 'record'"),
        (counting("clap", "set.effect = 'sparks'\nset.param.sped = 1"), "sped"),
        (counting("clap", "toggle = 'dim'"), "cannot toggle 'dim'"),
        (counting("clap", "sound = 'gone.wav'"), "Cannot read the sound of"),
        (counting("clap", "osc = '/go'"), "nowhere to send"),
        (counting("clap", "seconds = 3"), "has no effect without clip"),
        ("[triggers.t]\non = 'clap'", "does nothing"),
        ("[triggers.'../t']\non = 'clap'\nphoto = 'a'", "needs a name of letters"),
    ],
)
def test_a_mistake_or_a_lack_of_trust_is_refused_at_the_start(renderer_of, text, message):
    with pytest.raises(KinectVizError) as refusal:
        renderer_of(text)
    assert message in str(refusal.value)


def write_clicks(path, times, seconds):
    samples = np.zeros(round(seconds * 48_000), np.int16)
    for time in times:
        samples[round(time * 48_000) :][:2400] = 20_000 * np.sin(np.arange(2400) / 8)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 48_000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())


def test_each_beat_fires_once_even_between_two_sets(firings, tmp_path):
    write_clicks(tmp_path / "beats.wav", [0.32, 0.82, 1.32], 2)
    assert firings('audio = "beats.wav"\n' + counting("beat"), tenths(20)) == [0.4, 0.9, 1.4]


@pytest.mark.parametrize(("start", "onsets"), [(0, [0.4, 0.8]), (0.5, [0.3, 0.7])])
def test_render_mixes_sounds_into_the_video_and_saves_and_sends_nothing(
    tmp_path, monkeypatch, caplog, start, onsets
):
    monkeypatch.chdir(tmp_path)
    write_clicks(tmp_path / "click.wav", [0], 0.06)
    take = write_take(tmp_path / "take.mcap", numbers=range(45))
    actions = 'sound = "click.wav"\nphoto = "photos"\ncountdown = 0\nosc = "/go"\nosc-to = 9'
    Path("piece.toml").write_text(PLAIN + counting("every 0.4", actions))
    assert (
        cli(
            "render",
            take,
            "--config",
            "piece.toml",
            "--size",
            "32x32",
            "-o",
            "a.mov",
            "--start",
            start,
            "--seconds",
            1,
        )
        == 0
    )
    with av.open("a.mov") as file:
        resampler = av.AudioResampler("fltp")
        sound = np.hstack(
            [each.to_ndarray()[0] for frame in file.decode(audio=0) for each in resampler.resample(frame)]
        )
    loud = np.flatnonzero(np.abs(sound) > 0.05)
    assert loud[np.diff(loud, prepend=-9999) > 4800] / 48_000 == pytest.approx(onsets, abs=0.002)
    assert not Path("photos").exists()
    assert [caplog.text.count(f"{name} has no effect") for name in ("save-photo", "send-message")] == [1, 1]


def press(stage, key="z"):
    stage.loop.commands.run("key", key)
    stage.loop.step()


@pytest.mark.parametrize(("turn", "size"), [("flip-y = true", (64, 48)), ("turn = 'left'", (48, 64))])
def test_a_photo_is_upright_and_has_no_prompts(start_stage, turn, size):
    look = 'effect = "dot.png"\nparam = { x = 0.25, y = 0.25, size = 0.2 }\nbackground = "#000000"\n'
    Image.new("RGB", (8, 8), "red").save("dot.png")
    stage = start_stage(
        f"{look}{turn}\n" + BUTTON + counting(["key z", "dwell button"], "photo = 'photos'\ncountdown = 0.2")
    )
    press(stage)
    stage.until(lambda: list(Path().glob("photos/t_*.png")))
    photo = np.asarray(Image.open(next(Path().glob("photos/t_*.png"))))
    assert photo.shape == (*size[::-1], 3)
    assert not photo[..., 1:].any()
    assert center_of(photo[..., 0]) == pytest.approx(np.divide(size, 4) - 0.5, abs=0.5)
    assert stage.show.compositor.finishing.read()[..., 1].any()


def test_a_show_without_a_window_films_a_clip_and_never_waits_for_the_encoder(start_stage, monkeypatch):
    may_encode, save = threading.Event(), booth._save
    monkeypatch.setattr(booth, "_save", lambda *arguments: may_encode.wait(120) and save(*arguments))
    stage = start_stage(
        "background = '#0000ff'\n" + counting("key z", "clip = 'clips'\nseconds = 0.5\ncountdown = 0")
    )
    press(stage)
    began = stage.show.source.scene_clock.seconds
    while stage.show.source.scene_clock.seconds < began + 0.7:
        stage.loop.step()
    assert not Path("clips").exists()
    may_encode.set()
    stage.until(lambda: list(Path().glob("clips/t_*.mp4")))
    with av.open(next(Path().glob("clips/t_*.mp4"))) as file:
        frames = list(file.decode(video=0))
    assert frames[-1].time <= 0.5
    assert np.abs(frames[-1].to_ndarray(format="rgb24").astype(int) - (0, 0, 255)).max() < 30


def test_a_trigger_sends_its_message(start_stage):
    with socket.socket(type=socket.SOCK_DGRAM) as desk:
        desk.bind(("127.0.0.1", 0))
        desk.settimeout(60)
        press(start_stage(counting("key z", f"osc = ['/cue/go', 3, 0.5, 'é']\nosc-to = {desk.getsockname()[1]}")))
        message = OscMessage(desk.recv(1000))
    assert (message.address, message.params) == ("/cue/go", [3, 0.5, "é"])


def test_no_message_can_save_or_name_a_file(start_stage):
    stage = start_stage(counting("key z", "photo = 'photos'\ncountdown = 0"))
    for command in ("key", "save-photo", "save-clip", "play-sound"):
        assert stage.say("command", command, "z") == "bad"
    assert stage.mixer.cue_sheet.board.counters == {"n": 0}


def test_sets_that_are_never_drawn_still_fire_and_a_seek_counts_as_playing_would(start_stage, tmp_path):
    take = write_take(tmp_path / "long.mcap", has_person=lambda number: number > 150, numbers=range(240))
    stage = start_stage(counting("every 0.1") + '[triggers.p]\non = "people 1"\ncount = "p"', source=take)
    source, counters = stage.show.source, stage.mixer.cue_sheet.board.counters
    eventually(lambda: source.transport.position > 15)  # while the show stands still
    source.transport.paused = True
    stage.until(lambda: source.frames.index == source.transport.position)
    assert counters["n"] == int(source.seconds * 10 + 0.001)
    stage.loop.commands.run("seek", 200)
    stage.until(lambda: source.frames.index == 200 and not source.scene_clock.is_catching_up)
    assert counters == {"n": 66, "p": 1}
    source.transport.loop = source.transport.paused = False
    stage.until(lambda: source.frames.index > 212)
    assert counters["p"] == 1 < counters["n"] - 66


@pytest.mark.parametrize("on", ["after 5.5", "enter near", "dwell button"])
def test_after_a_seek_the_scene_is_the_one_that_its_condition_led_to(start_stage, tmp_path, on):
    take = write_take(tmp_path / "long.mcap", has_person=lambda number: number > 150, numbers=range(240))
    areas = "[zones.near]\nz = [1, 3]\n[regions.button]\nplace = [0.5, 0.5]\n"
    stage = start_stage(f"{areas}[scenes.a]\n[scenes.b]\non = {on!r}", source=take)
    stage.show.source.transport.paused = True
    for number, scene in ((200, "b"), (100, "a")):
        stage.loop.commands.run("seek", number)
        stage.until(lambda scene=scene: stage.mixer.scenes.current == scene)


def test_the_cursor_follows_the_corner_pin(renderer_of):
    text = "[regions.button]\nplace = [0.5, 0.5]\nsize = 0.01\ncolor = '#000000'\n" + counting("dwell button")
    with renderer_of(text, size=(320, 240), corner_pin=(0.5, 0, 1, 0, 1, 0.5, 0.5, 0.5)) as renderer:
        for time in (0, 0.1):
            renderer.draw(at(time, room(bodies=[lone_hand(HAND)])))
        assert center_of(lit(renderer.read())) == pytest.approx(HAND_PLACE * (160, 120) + (159.5, -0.5), abs=0.6)


def test_triggers_reload_with_their_file_and_outlast_saving(start_stage):
    stage = start_stage(BUTTON + counting("key z"))
    board = stage.mixer.cue_sheet.board
    press(stage)
    Path("show.toml").write_text(BUTTON + counting("hand up"))
    assert "Did you mean 'hands up'" in stage.until(lambda: stage.loop.file.error)
    Path("show.toml").write_text(BUTTON + "[triggers.t]\non = 'key y'  # why\ncount = { n = 10 }")
    stage.until(lambda: board.waits_for("key y", None))
    press(stage, "z")
    press(stage, "y")
    assert board.counters == {"n": 11}
    stage.loop.commands.run("save-settings")
    stage.loop.commands.run("save-settings", "copy.toml")
    for name in ("show.toml", "copy.toml"):
        assert (read_config(Path(name))["triggers"], "# why" in Path(name).read_text()) == (board.table, True)


def test_times_of_day_fire_once_and_choose_the_scene_at_the_start(start_stage):
    stage = start_stage("[scenes.day]\non = 'at 8:00'\n[scenes.night]\non = 'at 18:00'\n" + counting("at 08:00"))
    clock, before = DayClock(stage.mixer), stage.mixer.cue_sheet.board.counters["n"]
    clock.update(datetime(2030, 1, 1, 7, 58))
    assert stage.mixer.scenes.current == "night"
    for second in (1, 30):
        clock.update(datetime(2030, 1, 1, 8, 1, second))
        stage.loop.step()
    assert (stage.mixer.scenes.current, stage.mixer.cue_sheet.board.counters["n"] - before) == ("day", 1)


def test_a_taught_gesture_is_a_condition_and_a_bad_file_of_them_is_refused(firings, start_stage, tmp_path):
    with kinectviz.open("demo") as source:
        example = joints_of([frames.bodies[0] for frames in source.clip(0, 0.3)])
    write_gestures(tmp_path / "mine.gestures", {"Deep Bow": [example] * 2})
    sets = [at(0), at(0.1, events=(event("gesture", name="Deep Bow"),))]
    assert firings('gestures = "mine.gestures"\n' + counting("deep bow"), sets) == [0.1]
    with pytest.raises(KinectVizError, match="Did you mean 'deep bow'"):
        firings('gestures = "mine.gestures"\n' + counting("deep bwo"), sets)
    with pytest.raises(KinectVizError, match=r"gone\.gestures"):
        start_stage().loop.commands.run("set", "gestures", "gone.gestures")


def test_a_scene_that_a_key_triggers_fades_in_while_paused(start_stage):
    scenes = "fade = 0.05\n[scenes.a]\n[scenes.b]\nbackground = '#ff0000'\n"
    stage = start_stage(scenes + counting("key z", "scene = 'next'"))
    stage.show.source.transport.paused = True
    stage.run_for(0.2)
    press(stage)
    stage.until(lambda: stage.corner() == (255, 0, 0))


@pytest.mark.slow
def test_blobs_choose_the_scene_and_keep_the_idle_take_off_where_there_are_no_skeletons(start_stage):
    scenes = "idle-after = 1\n[scenes.empty]\non = 'people 0'\n[scenes.busy]\non = 'people 1+'\n"
    stage = start_stage(scenes, source="demo", demo_scene="crowd", idle_take="a.mcap")
    stage.until(lambda: stage.mixer.scenes.current == "busy")
    stage.run_for(1.2)
    assert not stage.show.source.frames.players
    stage.until(lambda: stage.show.shown is stage.show.source)  # the demo may have stalled for a moment


@pytest.mark.native
def test_a_sound_is_played_aloud(jack, start_stage, tmp_path):  # noqa: F811
    write_clicks(tmp_path / "click.wav", np.arange(0, 1, 0.05), 1)
    stage = start_stage(counting("every 0.5", "sound = 'click.wav'"))

    def ports():
        return subprocess.run(["jack_lsp"], check=True, capture_output=True, text=True).stdout.split()

    port = stage.until(lambda: next((each for each in ports() if "out_0" in each), None))
    recorder = jack("jack_rec", "-f", "heard.wav", "-d", "2", port, stdout=subprocess.DEVNULL)
    stage.until(lambda: recorder.poll() is not None)
    with wave.open("heard.wav") as file:
        heard = np.frombuffer(file.readframes(file.getnframes()), np.int16)
    pitch = np.argmax(np.abs(np.fft.rfft(heard))) * 48_000 / len(heard)
    assert pitch == pytest.approx(48_000 / 8 / (2 * np.pi), abs=25)


@pytest.mark.slow
def test_the_mirror_example_presses_its_button_and_takes_its_photo_the_same_each_time():
    path = ROOT / "examples/mirror.toml"
    values = gather(path, {"size": (160, 90)}, *GROUPS)

    def played(seconds):
        with pipeline_for(path, values) as pipeline, closing(RenderJob(pipeline, values, alpha=False)) as job:
            pictures = [picture for _, picture in job.pictures(0, seconds, rate=None)]
            mixer = job._loop.show.mixer
            return pictures, mixer.scenes.current, mixer.cue_sheet.board.counters

    pictures, *ending = played(9)
    assert ending == ["dusk", {"photos": 1}]
    again, *ending = played(2.5)
    assert ending == ["dusk", {"photos": 0}]
    assert np.array_equal(again, pictures[: len(again)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (counting("clap", "photo = '../elsewhere'"), "is not trusted"),
        (counting("clap", "photo = '~/Pictures'"), "is not trusted"),
        (counting("clap", "clip = '//host/share'"), "on another machine"),
        (counting("clap", "osc = '/go'\nosc-to = 'desk.invalid:9000'"), "send OSC messages to 'desk.invalid:9000'"),
    ],
)
def test_a_live_show_needs_trust_to_send_or_save_elsewhere(tmp_path, text, message):
    (tmp_path / "show.toml").write_text(text)
    with pytest.raises(KinectVizError, match=message):
        gather(tmp_path / "show.toml", {}, *GROUPS)
