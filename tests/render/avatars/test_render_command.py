import wave
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import kinectviz
from kinectviz import Body, FrameSet, Joint
from kinectviz.cli.main import main
from kinectviz.formats.video.writer import usual_rate
from kinectviz.model.players import Event, EventKind
from kinectviz.sources.retiming import retimed
from tests.render.scenes import center_of, difference, lone_hand

SMALL = ("--size", "160x120", "--particles", 3000)
PERIOD_NS = 10**9 // 30


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    """One second in which a hand crosses the picture, on a clock that does not start at 0."""
    path = tmp_path_factory.mktemp("take") / "hand.mcap"
    with kinectviz.Recorder(path) as recorder:
        for n in range(30):
            recorder.write(FrameSet.from_arrays(bodies=[lone_hand((n / 15 - 1, 0.4, 2))], time=50 + n / 30))
    return path


@pytest.fixture
def render(take, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda output, *flags: main(list(map(str, ["render", take, "-o", output, *SMALL, *flags])))


def png(path):
    return np.asarray(Image.open(path))


def over_black(rgba):
    return rgba[..., :3] * (rgba[..., 3:] / 255)


def write_beep(path, at, seconds):
    time = np.arange(round(44_100 * seconds)) / 44_100
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 44_100, 0, "NONE", ""))
        file.writeframes((9000 * np.cos(2000 * (time - at)) * (time >= at)).astype("<i2").tobytes())


def test_a_trimmed_sequence_counts_from_0_and_starts_as_a_png_of_that_frame(render, tmp_path):
    flags = ("--effect", "sparks", "--no-skeleton", "--keyframes", "0:0,0,2,0,0,2;1:30,0,2,0,0,2", "--start", 0.5)
    assert render("100%/shot_%03d.png", *flags, "--seconds", 0.1) == render("still.png", *flags) == 0
    assert sorted(path.name for path in (tmp_path / "100%").iterdir()) == [f"shot_00{n}.png" for n in range(3)]
    assert (png("still.png").max(axis=2) > 30).sum() > 100
    assert (png("100%/shot_000.png") == png("still.png")).all()
    assert render("%d.png", *flags, "--frame", 2) == 0
    assert (png("2.png") == png("100%/shot_002.png")).all()


def test_a_sequence_replaces_nothing_unasked_and_leaves_none_of_an_earlier_one(render, tmp_path, capsys):
    for name in ("a_0001.png", "a_0007.png", "a_7.png"):
        (tmp_path / name).write_text("mine")
    assert render("a_%04d.png", "--seconds", 0.1) == 1
    assert "a_0001.png already exists" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"] * 3
    assert render("a_%04d.png", "--seconds", 0.1, "--force") == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a_0000.png", "a_0001.png", "a_0002.png", "a_7.png"]
    assert png("a_0001.png").shape == (120, 160, 3)


def test_prores_and_png_keep_alpha_that_gives_the_picture_on_black(render):
    flags = ("--effect", "sparks", "--start", 0.5, "--seconds", 0.1)
    assert render("black.png", *flags) == 0
    for name in ("clear.png", "clear.mov"):
        assert render(name, *flags, "--background", "transparent") == 0
    with av.open("clear.mov") as video:
        stream, frames = video.streams.video[0], list(video.decode(video=0))
        assert (stream.codec_context.name, stream.profile, stream.average_rate, len(frames)) == (
            "prores",
            "4444",
            30,
            3,
        )
    for rgba in (png("clear.png"), frames[0].to_ndarray(format="rgba")):
        assert (rgba[..., 3] == 0).mean() > 0.2
        assert ((rgba[..., 3] > 0) & (rgba[..., 3] < 255)).sum() > 100
        assert np.abs(over_black(rgba).round() - png("black.png")).max() <= 2


def test_skeletons_and_particles_move_in_every_picture_of_a_faster_rate(render):
    assert render("bones_%d.png", "--output-fps", 90, "--seconds", 0.2, "--size", "480x360") == 0
    columns = [center_of(png(f"bones_{n}.png")[:130].sum(axis=2))[0] for n in range(16)]
    steps = np.diff(columns)
    assert steps == pytest.approx(np.full(15, steps.mean()), rel=0.35)
    flags = ("--effect", "sparks", "--no-skeleton", "--start", 0.5, "--seconds", 0.1)
    assert render("sparks_%d.png", "--output-fps", 120, *flags) == 0
    assert all(difference(png(f"sparks_{n}.png"), png(f"sparks_{n + 1}.png")).max() > 20 for n in range(8))


@pytest.mark.parametrize(
    ("name", "fps", "rate", "count"), [("a.mp4", 23.976, Fraction(24000, 1001), 24), ("a.mov", 2, 2, 2)]
)
def test_a_video_has_its_rate_and_the_sound_of_its_stretch(render, name, fps, rate, count):
    write_beep("beep.wav", at=0.6, seconds=3)
    assert render(f"whole{name}", "--output-fps", fps) == 0
    with av.open(f"whole{name}") as video:
        assert [frame.time for frame in video.decode(video=0)] == pytest.approx([n / rate for n in range(count)])
    assert render(name, "--audio", "beep.wav", "--start", 0.4, "--seconds", 0.5) == 0
    with av.open(name) as video:
        assert video.duration / 1e6 == pytest.approx(0.5, abs=0.03)
        mono = av.AudioResampler("fltp", "mono")
        sound = np.hstack([mono.resample(frame)[0].to_ndarray()[0] for frame in video.decode(audio=0)])
    assert (np.abs(sound) > 0.1).argmax() / 48_000 == pytest.approx(0.2, abs=0.003)


def test_a_trimmed_render_follows_the_sound_of_its_own_time(render, tmp_path):
    (tmp_path / "a.toml").write_text('follow = "fov=level:40:120"')
    write_beep("beep.wav", at=0.6, seconds=1)
    flags = ("--audio", "beep.wav", "--config", "a.toml", "--start", 0.5, "--seconds", 0.4)
    assert render("%d.png", *flags, "--output-fps", 20) == 0
    heights = [np.nonzero(png(f"{n}.png").any(axis=(1, 2)))[0].min() for n in (0, 1, 7)]
    assert heights[0] == heights[1] < heights[2] - 10


def test_what_cannot_apply_is_said_and_the_rest_is_rendered(render, capsys):
    assert render("a.mp4", "--audio", "default", "--background", "transparent", "--seconds", 0.1) == 0
    assert render("a.png", "--output-fps", 60) == 0
    warnings = capsys.readouterr().err
    assert all(phrase in warnings for phrase in ("--audio FILE", "no alpha", "no effect on one picture"))


@pytest.mark.parametrize(
    ("flags", "phrase"),
    [
        (("--audio", "absent.wav"), "absent.wav"),
        (("--audio", "text.wav"), "text.wav"),
        (("--audio", "short.wav", "--start", 0.5), "ends before 0.5 s"),
        (("--output-fps", 0), "--output-fps"),
        (("--frame", 1), "--start"),
    ],
)
def test_a_mistake_leaves_no_video(render, tmp_path, capsys, flags, phrase):
    (tmp_path / "text.wav").write_text("no sound")
    write_beep("short.wav", at=0, seconds=0.2)
    assert render("a.mov", *flags) == 1
    assert phrase in capsys.readouterr().err
    assert not list(tmp_path.glob("*.mov"))


@pytest.mark.parametrize(("given", "exact"), [(29.97, "30000/1001"), (30.0001, "30"), (1, "1"), (12.5, "25/2")])
def test_rates_are_the_exact_ones_that_editors_know(given, exact):
    assert usual_rate(given) == Fraction(exact)


def hand_at(time, x, id=1):
    frames = FrameSet.from_arrays(bodies=[lone_hand((x, 0, 2), id=id)], time=time)
    return replace(frames, events=(Event(EventKind.CLAP, time, 0, id, (0, 0, 0)),))


@pytest.mark.parametrize("rate", [7, 30, 50])
def test_retimed_people_lie_on_their_way_and_events_come_once(rate):
    sets = list(retimed([hand_at(n / 30, n / 30) for n in range(30)], Fraction(rate), PERIOD_NS))
    assert [frames.time for frames in sets] == pytest.approx(np.arange(rate) / rate)
    for people in ([frames.bodies[0] for frames in sets], [frames.players[0] for frames in sets]):
        seen = [person.positions[Joint.HAND_RIGHT, 0] for person in people]
        assert seen == pytest.approx(np.minimum(np.arange(rate) / rate, 29 / 30), abs=1e-3)
    times = [event.time for frames in sets for event in frames.events]
    assert times == [n / 30 for n in range(30) if n / 30 <= sets[-1].time + 1e-3]


def test_nobody_glides_over_a_gap_into_another_person_or_to_a_lost_joint():
    lost = FrameSet.from_arrays(bodies=[Body(1, np.zeros((25, 3)), tracking=np.zeros(25))], time=1 / 30)
    for later in (hand_at(2, 5), hand_at(1 / 30, 5, id=2), lost):
        between = list(retimed([hand_at(0, 1), later], Fraction(60), PERIOD_NS))[1]
        assert between.bodies[0].positions[Joint.HAND_RIGHT, 0] == 1
