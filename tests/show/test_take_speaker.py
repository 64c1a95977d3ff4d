"""A take's sound plays aloud in step with its playhead, and a machine without an output is told so once."""

import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np
import pytest

from kinectviz.model.clock import to_ns
from kinectviz.show.take_speaker import Pace
from kinectviz.show.take_speaker_helper import DecodedSound, Player
from tests.show.takes import write_take
from tests.show.test_sound_and_midi import jack  # noqa: F401 - a fixture
from tests.sources.fakes import eventually
from tests.support import require

RATE = 48_000
RAMP_SECONDS = 4


def write_ramp(path):
    """Writes a sound whose level says its time, as it rises from 0 to 1 in `RAMP_SECONDS`."""
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(np.linspace(0, 32767, RAMP_SECONDS * RATE).astype(np.int16).repeat(2).tobytes())
    return path


@pytest.mark.parametrize("drift", [1, 1.001, 0.999])
def test_blocks_follow_seeks_speeds_loops_and_a_drifting_sound_card(tmp_path, drift):
    with tempfile.TemporaryFile() as store:
        sound = DecodedSound(write_ramp(tmp_path / "ramp.wav"), store)
        for _ in range(500):
            sound.decode_toward(RAMP_SECONDS)
        player, now_ns = Player(sound), 0
        for seconds, speed in ((1, 1), (0.5, 0), (-0.3, 2), (3, 0.25)):
            player.pace = pace = Pace(seconds, now_ns, speed, loop_start=0.5, loop_end=3.5)
            errors = []
            for _ in range(600):
                block = player.block(now_ns)
                due = max(pace.seconds_at(now_ns) + len(block) / RATE * speed, 0) if speed else 0
                errors.append(abs(block[-1, 0] * RAMP_SECONDS - due))
                now_ns += to_ns(len(block) / RATE * drift)
            assert max(errors) < 0.003


def test_the_sound_is_heard_at_the_playhead_and_not_while_paused_or_muted(jack, start_stage, tmp_path):  # noqa: F811
    take = write_take(tmp_path / "long.mcap", numbers=range(90))
    stage = start_stage(source=take, audio=write_ramp(tmp_path / "ramp.wav"), audio_offset=-0.5)
    run = stage.loop.commands.run
    stage.until(lambda: stage.connections.speaker.current.helper.is_ready)
    ports = subprocess.run(["jack_lsp"], check=True, capture_output=True, text=True).stdout.split()

    def heard():
        """Returns the times in the sound that are heard in one second."""
        port = next(each for each in ports if "out_0" in each)
        recorder = jack("jack_rec", "-f", "heard.wav", "-d", "1", port, stdout=subprocess.DEVNULL)
        stage.until(lambda: recorder.poll() is not None)
        with wave.open("heard.wav") as file:
            return np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32767 * RAMP_SECONDS

    run("loop", 45, 59)
    eventually(lambda: np.quantile(heard(), (0.25, 0.75)) == pytest.approx((2.125, 2.375), abs=0.13))
    run("pause")
    eventually(lambda: not heard().any())
    run("pause")
    eventually(lambda: heard().any())
    run("set", "mute", True)
    eventually(lambda: not heard().any())


def test_without_an_output_it_says_so_once_and_goes_on(start_stage, tmp_path, monkeypatch, caplog):
    require(sys.platform == "linux" and not Path("/dev/snd").exists(), "this machine may have a sound output")
    monkeypatch.setenv("JACK_NO_START_SERVER", "1")
    stage = start_stage(audio=write_ramp(tmp_path / "ramp.wav"))
    speaker = stage.connections.speaker.current
    stage.until(lambda: speaker.has_failed)
    stage.run_for(0.7)
    assert (caplog.text.count("plays without sound"), speaker.helper) == (1, None)
