import os
import shutil
import subprocess
import sys
import wave
from contextlib import ExitStack

import numpy as np
import pytest

from kinectviz import KinectVizError
from kinectviz.show.inputs.analysis import BAND_EDGES, Analysis
from kinectviz.show.inputs.sound import SoundFile
from tests.sources.fakes import eventually
from tests.support import require, require_module

KEYBOARD = """
import ctypes, sys
ctypes.CDLL("libjack.so.0", ctypes.RTLD_GLOBAL)
import supriya_midi as midi
port = midi.MidiOut(midi.RtMidiAPI.UNIX_JACK, "keyboard").open_virtual_port("out")
print(flush=True)
for line in sys.stdin:
    port.send_message(bytes.fromhex(line))
"""


def analyzed(samples, rate=48_000, cuts=1):
    analysis = Analysis(rate)
    return np.array([values for part in np.array_split(samples, cuts) for values in analysis.hear(part)])


def tone(pitch, seconds=0.5, rate=48_000):
    return np.sin(2 * np.pi * pitch * np.arange(round(seconds * rate)) / rate)


@pytest.mark.parametrize("rate", [22_050, 48_000])
def test_a_tone_has_its_level_in_its_band_however_it_is_cut_up(rate):
    for band, pitch in enumerate(np.sqrt(BAND_EDGES[:-2] * BAND_EDGES[1:-1])):
        samples = 10 ** (-33 / 20) * 2**0.5 * tone(pitch, rate=rate)
        steps = analyzed(samples, rate)
        level, _, *bands = steps[-1]
        assert (len(steps), np.argmax(bands)) == (50, band)
        assert (level, max(bands)) == pytest.approx((0.5, 0.5), abs=0.03)
    assert (analyzed(samples, rate, cuts=37) == steps).all()


def test_beats_fall_on_the_drum_and_not_on_steady_sound():
    time, noise = np.arange(5 * 48_000) / 48_000, np.random.default_rng(0).normal(size=5 * 48_000)
    steady = 0.03 * noise + 0.05 * tone(220, 5)
    drum = 0.5 * tone(60, 5) * np.exp(-20 * (time % 0.5))
    assert np.flatnonzero(analyzed(steady + drum)[:, 1] == 1) == pytest.approx(np.arange(0, 500, 50) + 1, abs=2)
    assert np.count_nonzero(analyzed(steady)[:, 1] == 1) == 1
    assert not analyzed(np.zeros(4800)).any()


def test_a_file_is_heard_by_its_time_in_any_order(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, 2, 44_100, 0, "NONE", ""))
        file.writeframes(np.append(np.zeros(44_100), 30_000 * tone(880, 1, 44_100)).astype("<i2").tobytes())
    once, looped = (SoundFile(str(tmp_path / "a.wav"), 0, loops) for loops in (False, True))
    assert [once.at(seconds)[0] for seconds in (1.5, 0.5, 3.5, 1.5)] == pytest.approx([1, 0, 0, 1], abs=0.02)
    eventually(lambda: looped.at(3.5)[0] > 0.98)
    with pytest.raises(KinectVizError, match=r"b\.wav"):
        SoundFile(str(tmp_path / "b.wav"), 0)


@pytest.fixture
def jack(monkeypatch):
    """Starts programs beside a dummy JACK server of this test's own."""
    require(shutil.which("jackd"), "jackd is not installed")
    require_module("sounddevice")
    require_module("supriya_midi")
    monkeypatch.setenv("JACK_DEFAULT_SERVER", name := f"kinectviz-{os.getpid()}")
    monkeypatch.setenv("JACK_NO_START_SERVER", "1")
    monkeypatch.setenv("JACK_NO_AUDIO_RESERVATION", "1")
    with ExitStack() as programs:

        def start(*command, **pipes):
            program = programs.enter_context(
                subprocess.Popen(command, stderr=subprocess.DEVNULL, text=True, **pipes)
            )
            programs.callback(program.terminate)
            return program

        start("jackd", "-r", "-n", name, "-d", "dummy", stdout=subprocess.DEVNULL)
        subprocess.run(["jack_wait", "-w", "-t", "30"], check=True, capture_output=True)
        yield start


def test_real_audio_drives_a_number_and_is_found_again_after_it_was_gone(jack, start_stage, caplog):
    metronome = "jack_metro", "-b", "120", "-f", "880", "-D", "200", "-n", "metro"
    stage = start_stage(follow="dim=level:1:0")
    stage.show.cues.audio = "metro"
    stage.until(lambda: "finds no input 'metro'" in caplog.text)
    jack(*metronome)
    stage.until(lambda: stage.show.compositor.settings.dim < 0.2 and stage.mixer.sound[1] > 0.5)
    assert np.argmax(stage.mixer.sound[2:]) == np.digitize(880, BAND_EDGES) - 1
    assert stage.show.compositor.layers.sound.level > 0.8
    stage.connections.sound.current.helper.process.kill()
    stage.until(lambda: stage.show.compositor.settings.dim == 1)
    stage.until(lambda: stage.show.compositor.settings.dim < 0.2)


def test_real_midi_works_settings_and_scenes_and_is_learned(jack, start_stage, caplog):
    keyboard = jack(sys.executable, "-c", KEYBOARD, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    keyboard.stdout.readline()
    text = """
        [midi]
        "cc 21" = "dim"
        "note 60" = "mirror"
        "note 61 channel 2" = "scene/b"
        "program 3" = "colormap/gray"
        "note 62" = "command/record"
        [scenes.a]
        [scenes.b]
    """
    stage = start_stage(text, midi_in="keyboard")
    midi, settings = stage.connections.midi.current, stage.settings

    def play(*messages):
        print(*messages, sep="\n", file=keyboard.stdin, flush=True)

    stage.until(lambda: play("b0157f") or settings.dim == 1)
    play("903c40", "803c00", "903d40", "903e40", "913d40", "c003")
    stage.until(lambda: settings.colormap == "gray" and stage.mixer.scenes.current == "b")
    assert (settings.mirror, stage.show.recording) == (True, None)
    assert (midi.inbox.counts["unknown"], midi.inbox.counts["bad"]) == (1, 1)
    midi.learning = "hue"
    play("b20710")
    stage.until(lambda: midi.learning is None)
    play("b20700")
    stage.until(lambda: settings.hue == -180)
    stage.loop.commands.run("save-settings")
    assert '"cc 7 channel 3" = "hue"' in stage.show.config.read_text()


def test_a_missing_input_is_an_error_that_lists_the_others(jack, start_stage):
    with pytest.raises(KinectVizError, match=r"no input 'cello'.*system"):
        start_stage(audio="cello")
