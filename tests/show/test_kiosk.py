import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress

import pytest

import kinectviz
from kinectviz.show import kiosk
from tests.show.receivers import UdpReceiver
from tests.sources.fakes import eventually
from tests.support import assert_one_error, run_cli

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it uses Unix signals")

HANGING_DRIVER = """
import pathlib, threading
from kinectviz.show import kiosk
from kinectviz.drivers.simulation import SimulatedDevice
kiosk.HANG_SECONDS, poll = 2.0, SimulatedDevice.poll
def hang_once(device):
    if not pathlib.Path("hung").exists():
        pathlib.Path("hung").touch()
        threading.Event().wait()
    return poll(device)
SimulatedDevice.poll = hang_once
"""
SLOW_SHADER = """
import time
from kinectviz.show import kiosk
from kinectviz.render.gl import program
source, slow = program.shader_source, ["send.frag"]
def slow_once(name, *more):
    if name in slow:
        slow.remove(name)
        time.sleep(kiosk.HANG_SECONDS + 0.5)
    return source(name, *more)
program.shader_source = slow_once
"""


def patched_by(code, folder):
    """An environment in which the show runs this first."""
    (folder / "patch").mkdir()
    (folder / "patch/sitecustomize.py").write_text(
        f"import sys\nif sys.orig_argv[1:4] == ['-P', '-m', 'kinectviz']: exec({code!r})"
    )
    return {"PYTHONPATH": os.pathsep.join([str(folder / "patch"), *sys.path])}


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def length_of(path):
    with suppress(kinectviz.KinectVizError), kinectviz.open(path) as take:  # it may have no frame yet
        return take[-1].time - take[0].time
    return 0


@contextmanager
def running_kiosk(folder, *flags, env=None):
    """Gives the watcher, and a function for the ids of the shows that it has started."""
    command = [sys.executable, "-m", "kinectviz", "demo", "--kiosk", "--no-window", "--streams", "bodies", *flags]
    own = {name: value for name, value in os.environ.items() if "DBUS" not in name and name != "DISPLAY"}
    log = folder / kiosk.LOG_FILE
    log.touch()
    with subprocess.Popen(command, cwd=folder, env=own | (env or {}), stderr=subprocess.DEVNULL) as watcher:
        try:
            yield watcher, lambda: list(map(int, re.findall(r"as process (\d+)", log.read_text())))
        finally:
            watcher.terminate()


def test_the_show_comes_back_after_a_kill_and_a_stop_and_its_takes_open(tmp_path):
    def takes():
        return sorted(tmp_path.glob("recordings/*.mcap"), key=lambda path: path.stat().st_mtime)

    with running_kiosk(tmp_path, "--record") as (watcher, shows):
        for number, fault in enumerate((signal.SIGKILL, signal.SIGSTOP, None)):
            eventually(lambda number=number: len(takes()) > number, 90)
            if fault is not None:
                eventually(lambda: length_of(takes()[-1]) > 1)
                os.kill(shows()[-1], fault)
        watcher.kill()
        eventually(lambda: not any(map(is_alive, shows())))
    for path in takes()[:2]:
        assert length_of(path) > 1
    assert re.findall(
        r"The show (ended.*|has hung)\. It is started again", (tmp_path / kiosk.LOG_FILE).read_text()
    ) == [
        "ended with status -9",
        "has hung",
    ]


def test_a_driver_that_hangs_while_the_picture_goes_on_restarts_the_show(tmp_path):
    with running_kiosk(tmp_path, "--record", env=patched_by(HANGING_DRIVER, tmp_path)) as (watcher, shows):
        eventually(lambda: list(tmp_path.glob("recordings/*.mcap")), 60)
    assert (watcher.returncode, any(map(is_alive, shows()))) == (143, False)
    log = (tmp_path / kiosk.LOG_FILE).read_text()
    assert "driver that has hung" in log
    assert "in hang_once" in log


def test_a_shader_that_is_slow_to_compile_is_no_hang(tmp_path):
    with closing(UdpReceiver()) as receiver:
        flags = "--send", receiver.url, "--size", "64x48", "--effect", "none"
        with running_kiosk(tmp_path, *flags, env=patched_by(SLOW_SHADER, tmp_path)):
            eventually(lambda: receiver.count or "has hung" in (tmp_path / kiosk.LOG_FILE).read_text(), 90)
    assert "has hung" not in (tmp_path / kiosk.LOG_FILE).read_text()


def test_a_kiosk_never_falls_back_to_the_demo(tmp_path, monkeypatch, capsys):
    from kinectviz.cli import main, view

    monkeypatch.setattr(view, "first_attached", lambda _: None)
    monkeypatch.setattr(kiosk, "is_watched", lambda: True)
    assert main.main(["--kiosk", "--no-window"]) == 1
    assert "never shows the demo" in capsys.readouterr().err


def test_a_mistake_in_the_settings_ends_a_kiosk_before_it_begins(tmp_path):
    assert_one_error(run_cli("demo", "--kiosk", "--dim", 3, cwd=tmp_path, timeout=60), "--dim")


def test_the_log_is_bounded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kiosk.log, "propagate", False)
    with kiosk._logging_to_file():
        for _ in range(2000):
            kiosk.log.warning("x" * 4000)
    assert 2 * 2**20 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 3 * 2**20
