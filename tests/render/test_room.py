"""The room that people hide is remembered for the picture, leaves no ghosts, and is never data."""

from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import Body, Renderer
from kinectviz.model.poses import matrix_of
from kinectviz.render.passes.room import strips_by_people
from tests.render.scenes import BARE, SIZE, lit, lone_hand, played, room

ASIDE = {"camera": (35, 0, 4.5, 0, 0, 3), **BARE}
PERSON = np.s_[80:160, 140:180]
RED, GREEN, BLUE = np.eye(3, dtype=np.uint8) * 255


def seen(time, person=0, wall=4000, tracked=True, thing=0):
    """A green wall with a blue stripe that only memory can show, and a red person or a blue thing before it."""
    depth, color = np.full(SIZE[::-1], wall), np.tile(GREEN, (*SIZE[::-1], 1))
    index = np.full(SIZE[::-1], 255, np.uint8)
    color[90:150, 150:170] = BLUE
    if thing:
        depth[PERSON], color[PERSON] = thing, BLUE
    if person:
        depth[PERSON], color[PERSON], index[PERSON] = person, RED, 0
    return room(depth, color, body_index=index if tracked else None, time=time, index=round(time * 30))


def remembered(sets, **settings):
    return played(sets, **{**ASIDE, "remember_room": True, **settings})


def area(picture, color):
    return int((np.abs(picture.astype(int) - color).max(axis=2) < 60).sum())


def holes(picture, wall=4000):
    return int((lit(played([seen(0, wall=wall)], **ASIDE)) & ~lit(picture)).sum())


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize("style", [{}, {"mesh": True}])
def test_the_wall_behind_a_person_keeps_its_place_and_color(tracked, style, gpu_path):
    sets = [seen(0, tracked=tracked), seen(0.1, 2000, tracked=tracked)]
    picture = remembered(sets, gpu_path=gpu_path, **style)
    assert holes(played(sets, **ASIDE)) > 1000
    assert holes(picture) == 0
    assert area(picture, BLUE) == pytest.approx(area(played(sets[:1], **ASIDE), BLUE), rel=0.1)


def test_what_was_never_seen_behind_a_person_is_guessed_from_beside_them(gpu_path):
    picture = remembered([seen(0, 2000)], gpu_path=gpu_path)
    assert (holes(picture), area(picture, BLUE)) == (0, 0)


@pytest.mark.parametrize("tracked", [True, False])
@pytest.mark.parametrize("wall", [4000, 0])
@pytest.mark.parametrize("last", [0, 1500], ids=["leaves", "comes nearer"])
def test_a_person_who_stood_still_leaves_no_ghost(tracked, wall, last):
    depths = [2500] * 16 + (list(range(2400, last - 1, -100)) if last else [0])
    sets = [seen(0.4 * number, depth, wall, tracked) for number, depth in enumerate(depths)]
    assert area(remembered(sets), RED) == pytest.approx(area(played(sets[-1:], **ASIDE), RED), abs=8)


def test_furniture_that_comes_is_learned_and_furniture_that_goes_is_forgotten():
    comes = [seen(0), *(seen(0.5 * step, thing=3400) for step in range(1, 14))]
    stripe = area(played(comes[:1], **ASIDE), BLUE)
    assert area(remembered([*comes, seen(7, 1500)]), BLUE) > 2 * stripe
    assert area(remembered([*comes, seen(7), seen(7.1, 1500)]), BLUE) == pytest.approx(stripe, rel=0.1)


def test_the_room_is_learned_anew_when_the_sensor_moves():
    picture = remembered([seen(0), seen(0.1, 2000), seen(0.2, 2000, wall=3500)])
    assert (holes(picture, wall=3500), area(picture, BLUE)) == (0, 0)


def test_each_sensor_of_a_rig_remembers_its_own_view(gpu_path):
    def rig(time, person):
        first = room(0, np.tile(GREEN, (*SIZE[::-1], 1)), time=time, index=round(time * 30))
        other = replace(seen(time, person), first_from_camera=matrix_of((0.5, 0, 0, 0, 0, 0)))
        return replace(first, views={"first": first, "other": other})

    stripe = area(played([rig(0, 0)], **ASIDE), BLUE)
    picture = remembered([rig(0, 0), rig(0.1, 2000)], gpu_path=gpu_path)
    assert stripe > 100
    assert area(picture, BLUE) == pytest.approx(stripe, rel=0.15)


def test_a_set_that_is_drawn_twice_and_a_second_run_give_the_same_picture():
    sets = [seen(0, 2000), seen(0.1), seen(0.2, 2000)]
    assert np.array_equal(remembered(sets), remembered([each for each in sets for _ in range(2)]))


def test_the_memory_is_not_picked_saved_or_shown_with_people_only(gpu_path):
    empty, frames = seen(0), seen(0.1, 2000)
    points = frames.points().copy()
    with Renderer(size=SIZE, remember_room=True, gpu_path=gpu_path, **ASIDE) as renderer:
        renderer.draw(empty)
        renderer.draw(frames)
        rows, columns = np.nonzero((renderer.read() == BLUE).all(axis=2))
        compositor = renderer._compositor
        assert compositor.pick_in_cloud(columns.mean(), SIZE[1] - rows.mean()) is None
        assert compositor.pick_in_cloud(columns.mean(), SIZE[1] - rows.min() + 20)[2] == pytest.approx(4)
        assert np.array_equal(compositor.cleaned_depth(frames), frames.depth.millimeters)  # what saved clouds hold
    assert np.array_equal(frames.points(), points)
    alone = {"people_only": True, "gpu_path": gpu_path}
    assert np.array_equal(remembered([empty, frames], **alone), played([frames], **ASIDE, **alone))


@pytest.mark.parametrize("by_mask", [True, False])
def test_the_room_is_dimmed_only_around_people(by_mask, gpu_path):
    joints = np.linspace((-0.1, -0.3, 2), (0.1, 0.3, 2), 25)
    plain = seen(0, 2000)
    index = plain.body_index if by_mask else None
    frames = room(plain.depth.millimeters, plain.color.rgb(), bodies=[Body(1, joints)], body_index=index)
    picture = played([frames], dim_room=0.6, gpu_path=gpu_path, **BARE)
    assert picture[120, 160].tolist() == [255, 0, 0]
    assert picture[120, 40].tolist() == [0, 102, 0]
    assert played([seen(0)], dim_room=0.6, gpu_path=gpu_path, **BARE)[120, 40].tolist() == [0, 255, 0]


def test_a_real_room_without_people_looks_the_same_from_a_moving_sensor(data):
    with kinectviz.open(data / "tum-fr1-rpy") as source:
        sets = [source[number] for number in range(8)]
    with_memory, without = (played(sets, camera="angled", remember_room=each) for each in (True, False))
    assert (lit(with_memory) != lit(without)).mean() < 0.02


def test_a_persons_rim_does_not_glow_with_the_rooms_color():
    frames = seen(0, 2000)
    color = np.tile(GREEN, (*SIZE[::-1], 1))
    color[81:159, 141:179] = RED
    fringed = room(frames.depth.millimeters, color, bodies=[lone_hand((0, 0, 2))], body_index=frames.body_index)
    assert played([fringed], dim_room=0.6, **BARE)[..., 1].max() == 102


def test_the_angled_camera_keeps_a_near_thing_in_view():
    near = seen(0, 300, tracked=False)
    assert area(played([near], camera="angled", **BARE), RED) > 0.7 * area(played([near], **BARE), RED)


def test_a_body_index_that_spills_onto_the_wall_paints_no_person_there():
    exact = seen(0, 2000)
    wide = exact.body_index.copy()
    wide[80:160, 139:181] = 0
    images = exact.depth.millimeters, exact.color.rgb()
    sets = [room(*images, bodies=[lone_hand((0, 0, 2))], body_index=each) for each in (exact.body_index, wide)]
    assert len({area(played([each], dim_room=0.6, **ASIDE), RED) for each in sets}) == 1


@pytest.mark.parametrize("left", [0, 141, 144, 147, 157, 280])
def test_learning_the_room_in_strips_gives_the_same_picture_as_in_one_piece(left, monkeypatch):
    depth, index = np.full(SIZE[::-1], 4000), np.full(SIZE[::-1], 255, np.uint8)
    color = np.random.default_rng(0).integers(0, 256, (*SIZE[::-1], 3), np.uint8)
    person = np.s_[80:160, left : left + 40]
    depth[person], index[person] = 2000, 0
    sets = [room(depth, color, body_index=index, time=number / 30, index=number) for number in range(3)]
    assert {is_far for *_, is_far in strips_by_people(index, SIZE[0], 1)} == {True, False}
    in_strips = remembered(sets, dim_room=0.5)
    monkeypatch.setattr(
        "kinectviz.render.passes.room.strips_by_people", lambda _, across, step: [(0, across, False)]
    )
    assert np.abs(in_strips.astype(int) - remembered(sets, dim_room=0.5)).max() <= 1
