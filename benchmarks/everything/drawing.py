"""The rows of `Renderer`, its camera, `view` and `ShowControls`. benchmarks/looks.py times each look."""

import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import count, cycle

import kinectviz
from benchmarks.everything.races import Race, against_an_attribute, against_one_pass, property_rows
from kinectviz.model.clock import NOMINAL_PERIOD_NS
from kinectviz.viewer.launch import open_viewer


def open_renderer(inputs):
    renderer = inputs.opened.enter_context(kinectviz.Renderer(size=inputs.size.picture))
    renderer.draw(inputs.frames)
    return renderer


def renderer_of(inputs):
    return inputs.shared(open_renderer)


def against_a_bare_context(ours):
    from kinectviz.render.gl.context import headless_context, release_headless

    return Race(ours, "making an OpenGL context", lambda: release_headless(headless_context()))


def renderer_to_first_picture(inputs):
    def first_picture():
        with kinectviz.Renderer(size=inputs.size.picture) as renderer:
            renderer.draw(inputs.frames)
            renderer.read()

    return against_a_bare_context(first_picture)


def view_to_first_picture(inputs):
    def quit_once_drawn(show, _):
        if show.picture().any():
            sys.exit()

    def first_picture():
        with suppress(SystemExit):
            kinectviz.view(inputs.take, window=False, size=inputs.size.picture, on_frame=quit_once_drawn)

    return against_a_bare_context(first_picture)


def draw(inputs):
    renderer, sets, ticks = renderer_of(inputs), cycle(inputs.sets), count()

    def ours():
        renderer.draw(replace(next(sets), time_ns=next(ticks) * NOMINAL_PERIOD_NS))
        renderer.ctx.finish()

    frames = inputs.frames
    return against_one_pass(ours, frames.depth.millimeters, *frames.color.planes, renderer.read(alpha=True))


def read(inputs, **options):
    renderer = renderer_of(inputs)
    return Race(partial(renderer.read, **options), "moderngl reading the texture", renderer.texture.read)


def moving_camera(method, arguments, inputs):
    return against_an_attribute(partial(getattr(renderer_of(inputs).camera, method), *arguments))


def open_show(inputs):
    """Returns the controls of a show without a window, which has drawn its one frame set."""
    values = {"window": False, "size": inputs.size.picture, "effect": "sparks"}
    loop = inputs.opened.enter_context(open_viewer([inputs.frames], values))
    while not loop.script.controls.picture().any():
        loop.step()
    return loop.script.controls


def show_of(inputs):
    return inputs.shared(open_show)


def changing(inputs):
    show, values = show_of(inputs), cycle([0.1, 0.2])

    def change():
        show.settings.dim = next(values)
        show.apply_changes()

    return against_an_attribute(change)


CAMERA_MOVES = {"orbit": [0.1, 0], "pan": [0.01, 0], "zoom": [1], "reset": []}

ROWS = {
    "view, to its first picture": view_to_first_picture,
    "Renderer.close, with opening and a picture": renderer_to_first_picture,
    "Renderer.draw": draw,
    "Renderer.read": read,
    "Renderer.read, alpha": partial(read, alpha=True),
    **property_rows("Renderer", "settings scene camera ctx texture", renderer_of),
    **{f"Renderer.camera, {name}()": partial(moving_camera, name, CAMERA_MOVES[name]) for name in CAMERA_MOVES},
    "ShowControls.picture": lambda inputs: against_one_pass(show_of(inputs).picture),
    "ShowControls.place_of": lambda inputs: against_one_pass(
        partial(show_of(inputs).place_of, inputs.frames.points())
    ),
    "ShowControls.apply_changes": changing,
    "ShowControls.run": lambda inputs: against_an_attribute(partial(show_of(inputs).run, "camera top")),
    **property_rows("ShowControls", "param values settings tracking camera time sound scene", show_of),
}
