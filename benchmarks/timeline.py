"""Measures the CPU time that the timeline adds to a frame of the window, for a take of SECONDS (default: an hour).

It needs a display. The take has skeletons only, and the piece has scenes, a sound, and 100 keyframes on each of
three values. A frame's time is that of the drawing thread, without OpenGL's own threads.
"""

import sys
import tempfile
import time
import wave
from pathlib import Path

import numpy as np

from kinectviz.settings.files import GROUPS, gather
from kinectviz.viewer.launch import open_viewer

ARM = {"shoulder_right": 0.5, "elbow_right": 0.22, "wrist_right": -0.03, "hand_right": -0.11}
"""The height in meters of each joint of the take."""
SOUND_RATE = 8000
KEYFRAMES = 100
FRAMES = 60


def write_piece(folder, seconds):
    """Writes a take, a sound and a settings file of this length, and returns the take's and the file's paths."""
    header = ",".join(f"{joint}_{axis}" for joint in ARM for axis in "xyz")
    pose = ",".join(f"0.2,{height},2" for height in ARM.values())
    lines = (f"{number / 30:.4f},{pose}\n" for number in range(seconds * 30))
    (folder / "take.csv").write_text(f"time,{header}\n" + "".join(lines))
    with wave.open(str(folder / "sound.wav"), "wb") as file:
        file.setparams((1, 2, SOUND_RATE, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(0).integers(-9000, 9000, seconds * SOUND_RATE, np.int16).tobytes())
    keyframes = ";".join(f"{number * seconds / KEYFRAMES}:{number % 2}" for number in range(KEYFRAMES))
    tracks = "".join(f"{name} = '{keyframes}'\n" for name in ("dim", "contrast", "hue"))
    scenes = "[scenes.a]\nhold = 20\n[scenes.b]\nhold = 10\n"
    (folder / "piece.toml").write_text(f"audio = 'sound.wav'\nmute = true\n[animate]\n{tracks}{scenes}")
    return folder / "take.csv", folder / "piece.toml"


def measure(viewer):
    viewer.step()
    while viewer.overlay.timeline is None or viewer.show.source.frames is None:
        viewer.step()
    timeline, costs = viewer.overlay.timeline, []
    draw = timeline.draw

    def timed_draw():
        began = time.thread_time()
        draw()
        costs.append((time.thread_time() - began) * 1000)

    timeline.draw = timed_draw
    viewer.state.commands.run("pause")
    began = time.process_time() - time.thread_time()
    while not costs or timeline.is_busy:
        viewer.step()
    print(f"  filling the lanes: longest frame {max(costs):.1f} ms")
    print(f"  other threads meanwhile: {time.process_time() - time.thread_time() - began:.1f} s")
    viewer.state.commands.run("pause")
    costs.clear()
    while len(costs) < FRAMES:
        viewer.step()
    print(f"  a frame while playing: {np.median(costs):.2f} ms")
    replay = viewer.show.source.scene_clock.new_replay(viewer.show.mixer)
    began = time.thread_time()
    replay.play_until(viewer.show.source.transport.length, 60)
    print(f"  finding the scene at the end: {(time.thread_time() - began) * 1000:.1f} ms")


def main():
    seconds = int(sys.argv[1]) if sys.argv[1:] else 3600
    with tempfile.TemporaryDirectory() as folder:
        take, piece = write_piece(Path(folder), seconds)
        print(f"A take of {seconds} s")
        with open_viewer(take, gather(piece, {}, *GROUPS), piece) as viewer:
            measure(viewer)


if __name__ == "__main__":
    main()
