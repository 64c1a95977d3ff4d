"""How long a change of look, scene or effect holds the picture of a live show at 1920x1080. It needs a GPU.

python benchmarks/changes.py [unrehearsed | cached]

The driver's cache of shaders starts empty, unless `cached` keeps it as earlier runs left it. The show draws 60
pictures a second, first while its rehearsal runs, and then through each change. A figure is the longest step, with
the change itself, in the 20 pictures that follow a change.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from content import write_video
from frame import endless

import kinectviz
from kinectviz import FrameSet
from kinectviz.render.effects.effect_file import built_in_effects, effect_path
from kinectviz.render.gl.context import headless_context
from kinectviz.render.gl.gpu import Gpu
from kinectviz.settings.conditions import Conditions
from kinectviz.settings.looks import LOOKS
from kinectviz.settings.scenes import Scene
from kinectviz.show.effect_choice import EffectChoice
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.viewer.launch import _SWITCH_INTERVAL

SIZE = 1920, 1080
PICTURES = 20
PERIOD = 1 / 60


def step(mixer: SceneMixer, sets: Iterator[FrameSet], change: Callable[[], object] = lambda: None) -> float:
    """Makes a change, draws the next set, waits for the next picture's time, and returns the milliseconds of
    work.
    """
    frames, began = next(sets), time.perf_counter()
    change()
    mixer.advance(frames, [], frames.time, print)
    mixer.draw(lambda: mixer.compositor.draw(frames, frames.time_ns, SIZE))
    mixer.compositor.finishing.picture()
    mixer.compositor.gpu.gl.finish()
    seconds = time.perf_counter() - began
    time.sleep(max(PERIOD - seconds, 0))
    return 1000 * seconds


def report(
    title: str, mixer: SceneMixer, sets: Iterator[FrameSet], names: list[str], change: Callable[[str], object]
) -> None:
    """Prints the longest step that follows each of some changes."""
    longest = {}
    for name in names:
        first = step(mixer, sets, lambda name=name: change(name))
        longest[name] = max(first, *(step(mixer, sets) for _ in range(PICTURES)))
    print(f"{title}, ms:", ", ".join(f"{Path(name).name} {each:.0f}" for name, each in longest.items()), flush=True)


def main(folder: Path) -> None:
    if sys.argv[1:] != ["cached"]:
        os.environ["__GL_SHADER_DISK_CACHE_PATH"] = os.environ["MESA_SHADER_CACHE_DIR"] = str(folder)
    sys.setswitchinterval(_SWITCH_INTERVAL)
    with kinectviz.open("demo") as source:
        sets = endless(list(source.clip(8, 0.3)))
    write_video(video := folder / "clip.mp4")
    staged, unknown = folder / "staged.glsl", folder / "unknown.glsl"
    for number, path in enumerate((staged, unknown)):
        path.write_text(f"{effect_path('aura').read_text()}\nconst int COPY = {number + os.getpid()};")
    scenes = {
        "plain": Scene({}, Conditions()),
        "own": Scene({"effect": (str(staged), "snow"), "cloud": False}, Conditions()),
        "video": Scene({"effect": (str(video), "text"), "mesh": True}, Conditions()),
    }
    mixer = SceneMixer({"scenes": scenes, "fade": 0.2}, tuple, is_interactive=True)
    mixer.attach(gpu := Gpu(headless_context()))
    print(gpu.info.renderer)
    if sys.argv[1:] == ["unrehearsed"]:
        mixer.rehearsal = None
    step(mixer, sets)
    began, steps = time.perf_counter(), [step(mixer, sets)]
    while mixer.rehearsal is not None and mixer.rehearsal.is_busy:
        steps.append(step(mixer, sets))
    slowest = ", ".join(f"{each:.0f}" for each in sorted(steps)[-5:])
    print(f"Rehearsal: {time.perf_counter() - began:.1f} s, {len(steps)} pictures; the slowest, ms: {slowest}")

    def choose_effect(name: str) -> None:
        mixer.stack.change({"effect": name})

    def save(_: str) -> None:
        unknown.write_text(f"{unknown.read_text()}\nconst int SAVED = 1;")

    report("Scenes", mixer, sets, ["own", "video", "plain"], mixer.choose_scene)
    report("Looks", mixer, sets, [*LOOKS, "none"], EffectChoice(mixer.stack).choose_look)
    report("Effects", mixer, sets, list(built_in_effects()), choose_effect)
    report("Files that no scene names", mixer, sets, [str(video), str(unknown)], choose_effect)
    report("Saving an effect", mixer, sets, [str(unknown)], save)
    gpu.release()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
