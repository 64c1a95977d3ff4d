"""What triggers cost the thread that draws: `python benchmarks/triggers.py [WxH]`.

It prints the median CPU time of that thread for each step, on the demo.
"""

import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import kinectviz
from kinectviz.render.passes.prompts import Button, Countdown, Prompts
from kinectviz.settings.areas import Region
from kinectviz.show.moments import Moment

PEOPLE = 6
ROUNDS = 60


def piece(count):
    """Returns a settings file with this many triggers, each with a region and a zone of its own."""
    return "".join(
        f"[regions.r{number}]\nplace = [0.5, 0.5]\n[zones.z{number}]\nz = [1, 3]\n"
        f"[triggers.t{number}]\non = ['dwell r{number}', 'enter z{number}', 'clap', 'every 1']\ncount = 'n'\n"
        for number in range(count)
    )


def report(name, step):
    times = []
    for number in range(ROUNDS):
        began = time.thread_time()
        step(number)
        times.append(time.thread_time() - began)
    print(f"{name:55} {median(times) * 1000:7.2f} ms")


def measure(frames, count, size, folder):
    (config := Path(folder, "piece.toml")).write_text(piece(count), encoding="utf-8")
    with kinectviz.Renderer(config=config, size=size, cloud=False) as renderer:
        renderer.draw(frames)
        mixer, settings = renderer._mixer, renderer.settings

        def advance(number):
            mixer.advance(frames, [Moment.of(frames, number / 30)], number / 30, renderer._commands.run)

        report(f"one set of {PEOPLE} people; {count} triggers, regions and zones", advance)
        if count == 1:
            prompts = Prompts(
                (Button(Region((0.8, 0.3), label="Press"), 0.5),), ((0.2, 0.2),) * 2, Countdown(3, 0.5)
            )
            report(
                "drawing a button, two cursors and a countdown", lambda _: mixer.prompt_pass.draw(prompts, settings)
            )
            report(f"reading a photo of {size}", lambda _: mixer.prompt_pass.read_upright(settings, settings.size))


def main():
    with kinectviz.open("demo") as source:
        frames = source[30]
    crowd = replace(frames, players=frames.players[:1] * PEOPLE)
    with tempfile.TemporaryDirectory() as folder:
        for count in (1, 10, 256):
            measure(crowd, count, sys.argv[1] if sys.argv[1:] else "1920x1080", folder)


if __name__ == "__main__":
    main()
