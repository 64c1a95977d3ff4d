"""Four marks that are stood on or touched."""

from dataclasses import replace

import numpy as np
import pytest

from kinectviz.model.blobs import Blob, Touch
from kinectviz.model.frame_set import FrameSet
from kinectviz.model.projector import MARKS
from kinectviz.model.surface import Surface
from kinectviz.show.projector.marks import visit_marks
from kinectviz.tracking.projector.fitting import TooLittleSeenError

SIZE = (640, 360)
LIT = Surface([(2, 1.2, 4), (-2, 1.1, 4), (-1.6, -1, 4), (1.7, -1, 4)])
EMPTY = replace(FrameSet.from_arrays(np.ones((4, 4), np.uint16)), floor_in_depth=LIT.plane)


def standing(place, id=1):
    return Blob(id, LIT.point_at(place) - (0, 0, 1.7), np.zeros(2), 1.7, 0.2, np.zeros(2))


def stand(place):
    return {"found_blobs": (standing(place), standing((0.9, 0.5), id=2))}


def touch(place):
    return {"found_touches": (Touch(1, np.zeros(2), LIT.point_at(place), 0.01),)}


def visit(places, act=stand, by_touch=False):
    """Returns (the result, the pictures) of resting for 3 s on each place, after coming in from the side."""
    procedure = visit_marks(SIZE, by_touch)
    pictures = [next(procedure)]
    for number, place in enumerate([(-0.2, 0), *(place for place in places for _ in range(30)), *[None] * 700]):
        frames = replace(EMPTY, time_ns=number * 10**8, **({} if place is None else act(place)))
        try:
            pictures.append(procedure.send(frames))
        except StopIteration as end:
            return end.value, pictures
    raise AssertionError("it never ended")


@pytest.mark.parametrize("act", [stand, touch])
def test_four_marks_give_the_surface_and_the_fifth_its_error(act):
    (surface, miss), _ = visit([*MARKS[:4], (0.51, 0.5)], act)
    assert surface.corners == pytest.approx(LIT.corners, abs=1e-4)
    assert miss == pytest.approx(6.4, abs=0.01)


def test_without_the_fifth_no_error_is_claimed():
    (_, miss), _ = visit(MARKS[:4])
    assert miss is None


def test_by_touch_nobody_is_taken_to_stand_on_a_mark():
    (surface, _), _ = visit(MARKS, lambda place: touch(place) | stand((place[0], 2)), by_touch=True)
    assert surface.corners == pytest.approx(LIT.corners, abs=1e-4)


def test_a_palm_on_a_wall_wins_over_the_person_who_stands_before_it():
    floor = {"floor_in_depth": np.array([0, 1, 0, 2.0])}
    (surface, _), _ = visit(MARKS, lambda place: touch(place) | stand((place[0], 2)) | floor)
    assert surface.corners == pytest.approx(LIT.corners, abs=1e-4)


def test_the_picture_shows_the_mark_and_fills_it():
    _, pictures = visit(MARKS)
    assert pictures[0][72, 128].tolist() == [255, 255, 255]
    assert pictures[0][72, 512].tolist() == [0, 0, 0]
    green = [int((picture[40:104, 96:160] == (0, 255, 0)).all(axis=-1).sum()) for picture in pictures[:16:5]]
    assert 0 == green[0] < green[1] < green[2] < green[3]


@pytest.mark.parametrize(
    ("places", "why"),
    [
        (MARKS[:2], "mark 3 within 60 s"),
        ([MARKS[each] for each in (0, 2, 1, 3)], "do not lie as"),
        ([(0.45, 0.3), *MARKS[1:]], "fifth mark missed"),
    ],
)
def test_marks_that_are_missed_are_refused(places, why):
    with pytest.raises(TooLittleSeenError, match=why):
        visit(places)
