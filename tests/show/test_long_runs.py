"""What only goes wrong in a show that is busy, or has run for long."""

import errno
import platform
import re
import subprocess
import sys
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest

from kinectviz.outputs.video import stream
from kinectviz.show.inputs import inbox, sound
from kinectviz.show.inputs.analysis import SILENCE
from kinectviz.util import subprocesses
from tests.sources.fakes import eventually
from tests.support import ROOT

HEAPS_AFTER_A_SHOW = """
import ctypes
from kinectviz.cli.main import main
main("demo --no-window --seconds 1 --size 64x48 --record".split())
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc gives threads heaps of their own")
@pytest.mark.parametrize(("asked", "heaps"), [(None, 1), ("2", 2)])
def test_a_shows_threads_share_one_heap_unless_the_user_says(asked, heaps, tmp_path, monkeypatch):
    monkeypatch.setenv("MALLOC_ARENA_MAX", asked) if asked else monkeypatch.delenv("MALLOC_ARENA_MAX", False)
    result = subprocess.run(
        [sys.executable, "-c", HEAPS_AFTER_A_SHOW], cwd=tmp_path, capture_output=True, text=True
    )

    assert len(re.findall(r"Arena \d+:", result.stderr)) == heaps


def test_every_fader_of_a_desk_that_never_rests_has_its_turn(monkeypatch):
    clock, heard = SimpleNamespace(now=0.0), {}
    monkeypatch.setattr(inbox, "time", SimpleNamespace(perf_counter=lambda: clock.now))

    def handle(key, value):
        clock.now += 0.0002
        heard[key] = value

    box, faders = inbox.Inbox("OSC", handle, lambda key: False), [(fader, 0) for fader in range(16)]
    for picture in range(120):
        for key in faders if picture < 100 else ():
            box.put(key, [picture])
        clock.now += 1 / 30
        box.serve()
        if picture == 99:
            assert min(heard.get(key, 0) for key in faders) > 80
    assert heard == dict.fromkeys(faders, 99)
    assert box.counts.total() == 1600


def test_a_live_show_catches_up_with_a_sound_file_over_several_pictures(monkeypatch):
    monkeypatch.setattr(sound, "time", SimpleNamespace(perf_counter=count(step=0.001).__next__))
    path = str(ROOT / "examples/pulse.ogg")
    with closing(sound.SoundFile(path, 0)) as rendered, closing(sound.SoundFile(path, 0, loops=True)) as live:
        assert rendered.at(1.55) != SILENCE
        assert live.at(1.55) == SILENCE
        eventually(lambda: live.at(1.55) == rendered.at(1.55))


def test_a_helper_that_cannot_be_started_is_reported_and_tried_again(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr(subprocesses, "start_module", refuse)
        helper = subprocesses.Subprocess("Sending", stream.__name__, "unused", 16, 16, 30, 100)
        eventually(lambda: helper.status != "starting", 10)
    with closing(helper):
        assert helper.status == "Sending cannot be started (Too many open files)."
        eventually(lambda: helper.process)
