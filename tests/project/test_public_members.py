"""Every public member says what it is, and every public object prints in a line."""

import ast
import inspect
import itertools
import textwrap
from enum import Enum
from functools import cached_property

import numpy as np
import pytest

import kinectviz
from kinectviz.analysis.chair import ChairRise
from kinectviz.analysis.gait import Step
from kinectviz.model.provenance import Marker
from tests.support import ROOT

LONGEST_REPR = 200


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """One of each thing that a program can get from the API."""
    with (
        kinectviz.open(ROOT / "recordings" / "demo.mcap") as take,
        kinectviz.open("demo", streams="bodies") as demo,
        kinectviz.Renderer(size=(64, 64)) as renderer,
        kinectviz.Recorder(tmp_path_factory.mktemp("members") / "take.mcap") as recorder,
    ):
        frames = take[-1]
        recorder.write(frames)
        motion = kinectviz.Motion.read(demo[:600])
        event = next(event for each in demo[:30] for event in each.events)
        repetition = next(each for angle in motion.angles() for each in motion.repetitions(angle))
        controls = []
        kinectviz.view([frames], on_frame=lambda show, _: controls.append(show), window=False, seconds=2)
        point = np.zeros(3)
        yield [
            *(controls[0], controls[0].param, kinectviz.Hand(1, np.zeros((21, 3)), "left", 1 / 3)),
            *(kinectviz.Blob(1, point, point[:2], 1.7, 0.2, point[:2]), kinectviz.Touch(1, point[:2], point, 0.01)),
            kinectviz.Surface([(1, 1, 3), (-1, 1, 3), (-1, 0, 3), (1, 0, 3)]),
            *(take, take[1:3], renderer, renderer.camera, recorder, kinectviz.Tracker()),
            *(frames, *frames.parts.values(), frames.calibration, frames.calibration.depth, frames.provenance),
            *(frames.mesh(), kinectviz.FrameSet.from_arrays(bodies=[])),
            *(frames.bodies[0], frames.players[0], event, motion, motion.gait(), repetition),
            *(Step(1 / 3, "left", 1 / 3, 1 / 3), ChairRise(1 / 3, 2 / 3), Marker(1 / 3, "sit")),
            kinectviz.KinectVizError("It is damaged."),
        ]


def documented_fields(cls):
    """Maps each field that the class's body declares to whether a docstring follows it."""
    body = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0].body
    return {
        node.target.id: isinstance(after, ast.Expr) and isinstance(after.value, ast.Constant)
        for node, after in itertools.zip_longest(body, body[1:])
        if isinstance(node, ast.AnnAssign)
    }


def undocumented(cls):
    """Yields the class, its bases and their public members, where they have no docstring."""
    for base in cls.__mro__:
        if not base.__module__.startswith("kinectviz"):
            continue
        if not ast.get_docstring(ast.parse(inspect.getsource(base)).body[0]):  # a dataclass makes up a __doc__
            yield base.__name__
        known = documented_fields(base)
        for name, member in vars(base).items():
            if inspect.isroutine(member) or isinstance(member, property | cached_property):
                known[name] = bool(inspect.getdoc(getattr(cls, name, member)))
        yield from (f"{base.__name__}.{name}" for name, has in known.items() if not has and name[0] != "_")


@pytest.mark.gl
def test_every_public_member_has_a_docstring(objects):
    exported = [getattr(kinectviz, name) for name in kinectviz.__all__]
    assert all(each.__doc__ for each in exported)
    classes = {*filter(inspect.isclass, exported), *map(type, objects)}
    assert sorted({name for cls in classes for name in undocumented(cls)}) == []


@pytest.mark.gl
def test_every_public_object_has_a_short_repr_of_its_own(objects):
    exported = {getattr(kinectviz, name) for name in kinectviz.__all__}
    assert {cls for cls in exported if inspect.isclass(cls) and not issubclass(cls, Enum)} <= set(
        map(type, objects)
    )
    texts = [repr(each).replace(str(ROOT), "") for each in objects]
    assert [text[:80] for text in texts if len(text) > LONGEST_REPR or "\n" in text or " at 0x" in text] == []
