"""A kiosk show under Xvfb, with faults: whether it recovers from each, and whether anything grows. Linux only.

python -m benchmarks.soak HAND_VIDEO [MINUTES]

HAND_VIDEO is a short video of a real hand, which is one of the show's three sensors. The soak needs the pose,
network and show extras, and `kinectviz model fetch`. Everything stays on loopback. The show is killed only before
the first reading and after the last, as a new start would hide what had grown.
"""

import json
import os
import random
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np

import kinectviz
from benchmarks.soak_probe import CENSUS_REQUEST, STATE
from kinectviz.render.effects.effect_file import effect_path
from kinectviz.settings.trust import FOLDER_VARIABLE
from kinectviz.show.kiosk import LOG_FILE
from tests.gauges import resources
from tests.show.conftest import free_port, packet, send_to
from tests.show.receivers import UdpReceiver
from tests.show.test_kiosk import is_alive
from tests.sources.fakes import eventually
from tests.support import POSE_MODEL, ROOT

PATIENCE_SECONDS = 120
OUTAGE_SECONDS = 4
SET_STEP = 6
"""The takes hold one frame set in this many, to keep the show light. A hand is lost across a gap of over 0.25 s."""
SERVED_STEP = 10
"""The same for the sensor on the network, whose sets the pose model reads."""
SENSORS_WITH_PEOPLE = ("front", "side")
TOUR = ("drawing", "winter", "ink", "own")
"""The scenes with which each round begins. Timed scenes would keep a slow machine loading one after another."""
SHOW = """
size = "320x180"
fullscreen = false
audio = "{root}/examples/pulse.ogg"
osc-in = {osc_port}
send = "{url}"
send-mbps = {mbps}
send-fps = 5
resolution = 0.5
script = "piece.py"
fingers = true
pose-model = "{model}"
blobs = true
fade = 1
grid = false
clip-box = [-1.5, 1.5, -1.5, 1, 0.8, 4]

[sensors.front]
source = "people.mcap"
streams = ["depth", "bodies"]

[sensors.side]
source = "zenoh://127.0.0.1:{server_port}"
skeletons = "model"
pose = [0.1, 0, 0, 2, 0, 0]

[sensors.close]
source = "hand.mcap"
skeletons = "none"
pose = [0, 0, 1, 0, 0, 0]

[param]
night = {{ x = 0.85, y = 0.85, size = 0.25 }}
dusk = {{ x = 0.15, y = 0.85, size = 0.25 }}

[follow]
hue = {{ from = "index_tip.x", to = [-20, 20] }}
saturation = {{ from = "blob.x", to = [0.5, 1.5] }}
dim = {{ from = "level", to = [0.7, 0.2], smooth = 0.1 }}
point-size = {{ from = "hand_right.speed", to = [1, 2] }}

[scenes.rest]
effect = ["mine.glsl", "ribbons", "night.mp4", "text"]
particles = 5000

[scenes.own]
effect = ["mine.glsl", "aura", "night.mp4", "text"]
particles = 5000

[scenes.drawing]
look = "air-ink"
particles = 5000

[scenes.winter]
effect = ["snow", "echo", "dusk.mp4"]
param.snow.particles = 5000
avatar = true

[scenes.ink]
effect = ["fluid", "web", "night.mp4"]
view = "depth"

[scenes.blaze]
on = "clap"
effect = ["aura", "sparks"]
particles = 5000
cloud = false
hold = 2
then = "back"
"""
SCRIPT = """
def on_frame(show, frames):
    found = {"script calls": True, "sets with hands": frames.hands, "sets with blobs": frames.blobs}
    for name, things in found.items():
        show.values[name] = show.values.get(name, 0) + bool(things)
    if "text" in show.settings.effect:
        show.param["text.words"] = f"{show.values['script calls']} calls"
"""
PROBE = """
import sys
if sys.orig_argv[1:4] == ["-P", "-m", "kinectviz"]:
    from benchmarks.soak_probe import install
    install()
"""


@contextmanager
def virtual_screen() -> Iterator[str]:
    command = "Xvfb -displayfd 1 -screen 0 640x480x24 -nolisten tcp -noreset"
    with subprocess.Popen(command.split(), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def thin(source: Path, step: int, take: Path) -> None:
    """Records every `step`th frame set of a source as a take."""
    with kinectviz.open(source) as sets, kinectviz.Recorder(take) as recorder:
        for frames in sets[::step]:
            recorder.write(frames)


def junk(chance: random.Random) -> bytes:
    kinds = (
        packet(f"x{chance.random()}", 1.0),
        packet("dim", 1e9),
        packet("effect", "no such"),
        packet("hue", 1.0)[:-2],
    )
    return chance.choice([*kinds, chance.randbytes(chance.randrange(1, 200))])


class Venue:
    """The kiosk, and all that it is connected to."""

    def __init__(self, folder: Path, hand_video: Path, parts: ExitStack) -> None:
        self.folder, self.receiver = folder, UdpReceiver()
        self.osc_port, self.server_port = free_port(), free_port(socket.SOCK_STREAM)
        self.recoveries: dict[str, list[float]] = defaultdict(list)
        self.saves = 0
        self.allocated: list[float] = []
        parts.callback(lambda: self.receiver.close())
        thin(ROOT / "recordings" / "demo.mcap", SET_STEP, folder / "people.mcap")
        thin(ROOT / "recordings" / "demo.mcap", SERVED_STEP, folder / "served.mcap")
        thin(hand_video, SET_STEP, folder / "hand.mcap")
        self.start_server()
        parts.callback(self.kill_server)
        self.save_show()
        self.save_effect()
        self.save_script()
        self.save_video("night.mp4")
        self.save_video("dusk.mp4")
        (folder / "sitecustomize.py").write_text(PROBE, encoding="utf-8")
        env = {name: value for name, value in os.environ.items() if "DBUS" not in name}
        env |= {"DISPLAY": parts.enter_context(virtual_screen()), "PYTHONPATH": f"{folder}:{ROOT}"}
        env[FOLDER_VARIABLE], program = str(folder / "trusted"), [sys.executable, "-m", "kinectviz"]
        subprocess.run([*program, "trust", "show.toml"], cwd=folder, env=env, check=True, stdout=subprocess.DEVNULL)
        command = [*program, "show.toml", "--kiosk"]
        self.watcher = parts.enter_context(
            subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL)
        )
        parts.callback(self.watcher.terminate)
        self.until(lambda _: True)
        parts.callback((over := threading.Event()).set)
        threading.Thread(target=self._play_osc, args=[over], daemon=True).start()

    @property
    def log(self) -> str:
        return (self.folder / LOG_FILE).read_text(encoding="utf-8")

    @property
    def shows(self) -> list[int]:
        return list(map(int, re.findall(r"as process (\d+)", self.log)))

    def start_server(self) -> None:
        words = f"-m kinectviz serve served.mcap --loop --listen {self.server_port}"
        self.server = subprocess.Popen([sys.executable, *words.split()], cwd=self.folder, stderr=subprocess.DEVNULL)

    def kill_server(self) -> None:
        self.server.kill()
        self.server.wait()

    def save_show(self, ending: str = "", mbps: int = 2) -> None:
        text = SHOW.format(root=ROOT, model=POSE_MODEL, url=self.receiver.url, mbps=mbps, **vars(self))
        (self.folder / "show.toml").write_text(text + ending, encoding="utf-8")

    def save_effect(self, ending: str = "") -> None:
        """Each version is new to the driver, which would otherwise find it in its cache."""
        self.saves += 1
        text = effect_path("sparks").read_text(encoding="utf-8").replace("900.0", f"{900 + self.saves}.0")
        (self.folder / "mine.glsl").write_text(text + ending, encoding="utf-8")

    def save_script(self, ending: str = "") -> None:
        (self.folder / "piece.py").write_text(SCRIPT + ending, encoding="utf-8")

    def save_video(self, name: str, size: int | None = None) -> None:
        """Copies one of the examples' videos into the show's folder, or only its first `size` bytes."""
        (self.folder / name).write_bytes((ROOT / "examples" / "mirror" / name).read_bytes()[:size])

    def until(self, condition: Callable[[dict], object], saying: tuple[str, ...] = ()) -> dict:
        """The first state from now on that meets the condition."""
        began = time.perf_counter()
        while time.perf_counter() - began < PATIENCE_SECONDS:
            if saying:
                send_to(self.osc_port, packet(*saying))
            time.sleep(0.25)
            with suppress(FileNotFoundError):
                state = json.loads((self.folder / STATE).read_text(encoding="utf-8"))
                self.allocated.append(state["MB allocated"])
                if state["at"] > began and condition(state):
                    return state
        raise TimeoutError("The show has not done what was awaited.")

    def go_to(self, scene: str) -> dict:
        return self.until(lambda state: state["scene"] == scene, ("scene", scene))

    def recovers(self, fault: str, condition: Callable[[dict], object] = lambda _: True) -> None:
        """Whole means that both sensors see people, and that a message changes the picture that is received."""
        began = time.perf_counter()
        self.until(lambda state: condition(state) and all(map(state["people"].get, SENSORS_WITH_PEOPLE)))
        for color in ((0, 0, 96), (0, 0, 0)):
            saying = "background", bytes(color).hex()
            self.until(lambda _, color=color: self.receiver.shows(color, (0, 0)), saying)
            if any(color):
                self.recoveries[fault].append(time.perf_counter() - began)

    def _play_osc(self, over: threading.Event) -> None:
        chance = random.Random(0)
        while not over.wait(1 / 30):
            send_to(self.osc_port, packet("point-size", 1 + chance.random()), junk(chance))


def faults(venue: Venue) -> None:
    def lose_side() -> None:
        before = venue.until(lambda state: "side" not in state["people"])
        time.sleep(OUTAGE_SECONDS)
        venue.until(lambda state: state["work"]["sets"] > before["work"]["sets"] + 5)

    for scene in TOUR:
        venue.go_to(scene)
    venue.kill_server()
    lose_side()
    venue.start_server()
    venue.recovers("server killed")

    venue.server.send_signal(signal.SIGSTOP)
    lose_side()
    venue.server.send_signal(signal.SIGCONT)
    venue.recovers("server frozen")

    venue.receiver.close()
    time.sleep(OUTAGE_SECONDS)
    venue.receiver = UdpReceiver(venue.receiver.port)
    venue.recovers("receiver gone")

    os.kill(encoder := venue.until(lambda _: True)["encoder"], signal.SIGKILL)
    venue.recovers("encoder killed", lambda state: state["encoder"] != encoder)

    for fault, ending in (("settings not TOML", "[[["), ("settings wrong", "dim = 7")):
        venue.save_show(ending)
        venue.until(lambda state: state["file error"])
        venue.save_show(mbps=2 + (ending == "[[["))
        venue.recovers(fault, lambda state: not state["file error"])

    chance = random.Random(venue.saves)
    send_to(venue.osc_port, *(junk(chance) for _ in range(20_000)))
    venue.recovers("flood of junk")

    venue.go_to("rest")
    for fault, spoil in (
        ("effect broken", lambda: venue.save_effect("not GLSL")),
        ("effect deleted", (venue.folder / "mine.glsl").unlink),
    ):
        spoil()
        venue.until(lambda state: state["effect error"], ("scene", "rest"))
        venue.save_effect()
        venue.recovers(fault, lambda state: not state["effect error"])

    venue.save_video("night.mp4", size=1000)
    before = venue.until(lambda state: state["effect error"], ("scene", "rest"))["work"]["video frames"]
    venue.save_video("night.mp4")
    venue.recovers("video cut", lambda state: not state["effect error"] and state["work"]["video frames"] > before)

    venue.save_script("    raise ValueError(frames)")
    venue.until(lambda state: state["script error"])
    venue.save_script()
    venue.recovers("script failing", lambda state: not state["script error"])


def work_since(before: dict, now: dict) -> dict[str, int]:
    """Returns how much of each kind of work the show did between two states. It must have done some of each."""
    work = {name: count - before["work"][name] for name, count in now["work"].items()}
    assert all(work.values()), f"A part of the show has stopped: {work}"
    return work


def readings(venue: Venue) -> dict[str, float]:
    """Scenes differ by tens of megabytes, so allocated memory is given as the least and the most of the round."""
    allocated, venue.allocated = venue.allocated, []
    venue.go_to("rest")
    (request := venue.folder / CENSUS_REQUEST).touch()
    state = venue.until(lambda state: state["GL objects"] and state["scene"] == "rest", ("scene", "rest"))
    request.unlink()
    others = {"watcher": venue.watcher.pid, "encoder": state["encoder"]}
    return (
        resources(venue.shows[-1])
        | {"MB allocated at least": min(allocated), "MB allocated at most": max(allocated)}
        | {name: state[name] for name in ("GL objects", "GL programs", "Python blocks")}
        | {f"{who}'s {name}": value for who, pid in others.items() for name, value in resources(pid).items()}
    )


def soak(venue: Venue, minutes: float) -> None:
    os.kill(venue.shows[-1], signal.SIGKILL)
    venue.recovers("show killed")
    began, starts, rounds = time.perf_counter(), len(venue.shows), {}
    first = last = venue.until(lambda _: True)
    while time.perf_counter() - began < minutes * 60:
        faults(venue)
        rounds[minute := (time.perf_counter() - began) / 60] = now = readings(venue)
        print(f"minute {minute:.1f}:", ", ".join(f"{value:.0f} {name}" for name, value in now.items()), flush=True)
        assert len(venue.shows) == starts, "The show was started again."
        print("  work:", work_since(last, last := venue.until(lambda _: True)), flush=True)
    print(f"{len(rounds)} rounds; work {work_since(first, last)}; messages {last['messages']}")
    os.kill(venue.shows[-1], signal.SIGSTOP)
    venue.recovers("show frozen")
    started = *venue.shows, last["encoder"], venue.until(lambda _: True)["encoder"]
    venue.watcher.terminate()
    eventually(lambda: not any(map(is_alive, started)))
    assert "Traceback" not in venue.log

    later = list(rounds)[len(rounds) // 3 :]
    print(f"From minute {later[0]:.1f}, with the slope of a fitted line:")
    for name in now if later[1:] else ():
        values = [rounds[minute][name] for minute in later]
        print(f"  {name}: {min(values):.0f} to {max(values):.0f}, {np.polyfit(later, values, 1)[0]:+z.2f} a minute")
    print("Seconds from the mend until the show is seen to be whole, which takes about 1 s to see:")
    for fault, seconds in venue.recoveries.items():
        print(f"  {fault}, {len(seconds)} times: median {np.median(seconds):.1f}, worst {max(seconds):.1f}")


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("hand_video", type=Path)
    parser.add_argument("minutes", type=float, nargs="?", default=30)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="kinectviz-soak-"))
    print(f"The kiosk's log is in {folder}, which is kept after a failure.", flush=True)
    with ExitStack() as parts:
        soak(Venue(folder, arguments.hand_video, parts), arguments.minutes)
    shutil.rmtree(folder)
