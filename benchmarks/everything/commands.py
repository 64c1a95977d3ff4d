"""The rows of the commands, each run as a process of its own.

Every floor begins by starting Python and importing NumPy. A command that never ends is stopped at its first picture
or frame.
"""

import os
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import kinectviz
from benchmarks.everything.inputs import RATE, ROOT
from benchmarks.everything.races import Race, UnavailableError, files_in, read_bytes
from kinectviz.settings.trust import FOLDER_VARIABLE
from kinectviz.tracking.pose.files import is_fetched
from kinectviz.viewer.recent import FILE_VARIABLE

KINECTVIZ = ("-m", "kinectviz")
FILTERED = "--fill-gaps 0.3 --lowpass 6"
QUIT_AT_SECOND_SET = """
seen = []
def on_frame(show, frames):
    seen.append(frames.index)
    if len(seen) > 1:
        raise SystemExit
"""
RIG = '[sensors.front]\nsource = "demo"\n[sensors.side]\nsource = "demo"\ndemo-pose = [2, 0, 1, -45, 0, 0]\n'
PATIENCE_SECONDS = 60


@contextmanager
def python(inputs, *words):
    """Starts Python in a new, empty folder, and yields (the process, the folder). It raises if Python fails.

    The user's own trust, recent files and logs stay as they are.
    """
    folder = inputs.new_path("output").parent
    own = {name: str(inputs.folder / name) for name in (FOLDER_VARIABLE, FILE_VARIABLE, "XDG_STATE_HOME")}
    environment = os.environ | own | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, *map(str, words)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as process:
        try:
            yield process, folder
        except BaseException:
            process.kill()
            raise
        errors = process.stderr.read()
    if process.returncode:
        raise RuntimeError(f"{shlex.join(command)} failed:\n{errors}")


def run_python(inputs, *words) -> Path:
    """Runs Python to its end, and returns the new folder that it ran in."""
    with python(inputs, *words) as (_, folder):
        return folder


def start_python(inputs):
    run_python(inputs, "-c", "import numpy")


def against_starting(ours, inputs):
    return Race(ours, "starting Python with NumPy", partial(start_python, inputs))


def command(words, inputs):
    return against_starting(partial(run_python, inputs, *KINECTVIZ, *words.split()), inputs)


def on_file(name, take, words, inputs):
    """Returns the race of the command `name` on the file that `take(inputs)` gives, with these other words."""
    path, written = take(inputs), 0

    def ours():
        nonlocal written
        for file in list(files_in(run_python(inputs, *KINECTVIZ, name, path, *shlex.split(words)))):
            written += file.stat().st_size
            file.unlink()

    def floor():
        nonlocal written
        start_python(inputs)
        read_bytes(path)
        (inputs.folder / "bytes").write_bytes(bytes(written))
        written = 0

    return Race(ours, "starting, reading and writing the bytes", floor)


def images(inputs):
    return inputs.take


def motion(inputs):
    return inputs.motion_take


def visitors(inputs):
    return inputs.visitors_take


def table(inputs):
    kinectviz.export(inputs.motion_take, path := inputs.new_path("joints.csv"))
    return path


def rendering(name, inputs):
    """Returns the race of rendering the take to a file of this name, against benchmarks/render.py's floor."""
    from benchmarks.render import floor_of

    with kinectviz.Renderer(size=inputs.size.picture) as renderer:
        pictures = [renderer.draw(frames) or renderer.read() for frames in inputs.sets[:3]]

    def floor():
        start_python(inputs)
        floor_of(Path(name).suffix, pictures, RATE // 2)

    words = f"-o {name} --seconds 0.5 --size {size_of(inputs)}"
    return Race(on_file("render", images, words, inputs).ours, "starting, and the encoder alone", floor)


def size_of(inputs):
    return "{}x{}".format(*inputs.size.picture)


def viewer(inputs, *words):
    """Returns the race of Python with these words, which open the viewer, and then the take and the size."""
    if sys.platform == "linux" and "DISPLAY" not in os.environ:
        raise UnavailableError("It needs a display, such as xvfb-run gives.")
    return against_starting(partial(run_python, inputs, *words, inputs.take, "--size", size_of(inputs)), inputs)


def kiosk(inputs):
    script = written("quit.py", QUIT_AT_SECOND_SET, inputs)
    return viewer(inputs, *KINECTVIZ, "--kiosk", "--script", script)


def osc(inputs):
    def first_message():
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(PATIENCE_SECONDS)
            address = "{}:{}".format(*receiver.getsockname())
            with python(inputs, *KINECTVIZ, "osc", inputs.motion_take, "--osc", address) as (process, _):
                receiver.recv(1)
                process.terminate()

    return against_starting(first_message, inputs)


def serve(inputs):
    def first_set():
        with socket.create_server(("127.0.0.1", 0)) as unused:
            port = unused.getsockname()[1]
        with python(inputs, *KINECTVIZ, "serve", inputs.take, "--loop", "--listen", port) as (process, _):
            process.stderr.readline()
            with kinectviz.open(f"zenoh://127.0.0.1:{port}", wait=PATIENCE_SECONDS) as client:
                next(iter(client))
            process.terminate()

    return against_starting(first_set, inputs)


def teach(inputs):
    seconds = 1 + inputs.size.sets / RATE
    with kinectviz.open("demo", streams="bodies") as demo:
        examples = [inputs.record(demo.clip(start, seconds)) for start in (1, 1.1, 1.2)]
    words = ["teach", "wave", *examples, "-o", "mine.gestures"]
    return against_starting(partial(run_python, inputs, *KINECTVIZ, *words), inputs)


def on_settings(name, text, words, inputs):
    """Returns the race of the command `name` on a new settings file with this text."""
    return against_starting(
        lambda: run_python(inputs, *KINECTVIZ, name, written("show.toml", text, inputs), *words.split()), inputs
    )


def written(name, text, inputs):
    (path := inputs.new_path(name)).write_text(text, encoding="utf-8")
    return path


def model(inputs):
    if not is_fetched():
        raise UnavailableError("Its time would be that of a download. Run `kinectviz model fetch` once.")
    return command("model fetch", inputs)


MOTION_EXPORTS = {
    ".csv": "-o a.csv",
    ".csv, filtered with angles": f"-o a.csv {FILTERED} --angles",
    ".trc": "-o a.trc",
    ".c3d": "-o a.c3d",
    ".bvh": "-o a.bvh",
    ".glb": "-o a.glb",
    ".html": "-o a.html",
    "--summary": "--summary a.csv",
}
CHARACTER = shlex.quote(str(ROOT / "examples" / "astronaut.glb"))
IMAGE_EXPORTS = {
    ".ply, one cloud": "-o a.ply --frame 0",
    ".ply, clouds": "-o a_%04d.ply",
    ".ply, meshes of people": "-o a_%04d.ply --mesh --people-only",
    ".obj, meshes": "-o a_%04d.obj --mesh",
    ".usdc, clouds": "-o a.usdc",
    ".usdc, meshes": "-o a.usdc --mesh",
    ".mcap": "-o a.mcap --ros",
    "a folder": "-o images",
    "a folder, registered": "-o images --register",
}

ROWS = {
    "kinectviz, to its first picture": lambda inputs: viewer(inputs, ROOT / "benchmarks" / "first_picture.py"),
    "kinectviz, --kiosk to its first picture": kiosk,
    "kinectviz, --help": partial(command, "--help"),
    "kinectviz record": partial(on_file, "record", images, "-o a.mcap"),
    "kinectviz record, --compact": partial(on_file, "record", images, "-o a.mcap --compact"),
    "kinectviz record, --anonymous": partial(on_file, "record", images, "-o a.mcap --anonymous --body 1"),
    "kinectviz record, motion": partial(on_file, "record", motion, "-o a.mcap"),
    "kinectviz render, .mp4": partial(rendering, "a.mp4"),
    "kinectviz render, .mov": partial(rendering, "a.mov"),
    "kinectviz render, .png": partial(rendering, "a_%04d.png"),
    **{
        f"kinectviz export, {name}": partial(on_file, "export", motion, MOTION_EXPORTS[name])
        for name in MOTION_EXPORTS
    },
    **{
        f"kinectviz export, {name}": partial(on_file, "export", images, IMAGE_EXPORTS[name])
        for name in IMAGE_EXPORTS
    },
    "kinectviz export, .csv, filtered from a table": partial(
        on_file, "export", table, f"-o a.csv {FILTERED} --angles"
    ),
    "kinectviz export, .csv, filtered, many people": partial(on_file, "export", visitors, f"-o a.csv {FILTERED}"),
    "kinectviz export, --summary, many people": partial(on_file, "export", visitors, "--summary a.csv"),
    "kinectviz export, .glb, a character": partial(on_file, "export", motion, f"-o a.glb --character {CHARACTER}"),
    "kinectviz info": partial(on_file, "info", images, ""),
    "kinectviz info, motion": partial(on_file, "info", motion, ""),
    "kinectviz osc, to its first message": osc,
    "kinectviz serve, to a client's first set": serve,
    "kinectviz teach": teach,
    "kinectviz calibrate, a rig": partial(on_settings, "calibrate", RIG, "--seconds 10"),
    "kinectviz calibrate, --projector": partial(on_settings, "calibrate", 'source = "demo"', "--projector"),
    "kinectviz trust": partial(on_settings, "trust", 'script = "piece.py"', ""),
    "kinectviz key": partial(command, "key a.key"),
    "kinectviz devices": partial(command, "devices"),
    "kinectviz doctor": partial(command, "doctor"),
    "kinectviz model, already fetched": model,
}
