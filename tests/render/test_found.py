"""Fingers, blobs, touches and the surface, as effects read them."""

from dataclasses import replace

import numpy as np
import pytest

from kinectviz import Renderer
from kinectviz.model.demand import Demand
from kinectviz.model.surface import Surface
from tests.render.hand_shapes import FIST, blob_at, hand_at, touch_at
from tests.render.scenes import BARE, SIZE, center_of, lit, lone_hand, pixel_of, played, room
from tests.render.test_effects import ALONE, DOTS, FROM_HANDS, particles_after

TABLE = Surface([(-0.9, 0.5, 2.4), (0.7, 0.6, 2.4), (0.8, -0.5, 2.0), (-0.8, -0.6, 2.0)])
FROM_ABOVE = (0, 0, -1, 4)


def sets_of(count=3, depth=4000, floor=None, **found):
    """Sets in which each keyword is a function of the set's number that gives that field."""
    return [
        replace(room(depth, time=n / 30, floor=floor), **{name: make(n) for name, make in found.items()})
        for n in range(count)
    ]


@pytest.fixture
def read_back(tmp_path, gpu_path):
    """Returns the values of GLSL vec3 expressions, in which `hand` is the first hand in view."""

    def read(sets, *expressions):
        (tmp_path / "probe.glsl").write_text(
            f"""
            uniform int particles = {len(expressions)}; // [1, 100]
            bool spawn(inout Particle p) {{ return true; }}
            void update(inout Particle p, float dt) {{
                Hand hand = hand_in_view(0);
                p.data = vec3[]({", ".join(f"vec3({each})" for each in expressions)})[particle_number];
                p.age = 0.0;
            }}
            vec4 shade(Particle p) {{ return vec4(0.0); }}
            """,
            encoding="utf-8",
        )
        return particles_after(sets, effect=tmp_path / "probe.glsl", gpu_path=gpu_path, particles=None)[:, 8:11]

    return read


def test_an_effect_reads_a_bodiless_hands_points_pinch_and_velocity(read_back):
    sets = sets_of(found_hands=lambda n: (hand_at((0.02 * n, 0, 1), "right", pinching=True, pinch=0.9),))
    points = sets[-1].found_hands[0].points
    values = read_back(
        sets,
        *(f"finger_point(hand, {point}).position" for point in range(21)),
        "finger_point(hand, RING_TIP).velocity",
        "fingers_of(hand).grip",
        "fingers_of(hand).pinch, fingers_of(hand).pinching, fingers_of(hand).pointing",
        "hand_count, hand.number % 2, fingers_of(hand).size",
    )
    expected = [*points, (0.6, 0, 0), points[[4, 8]].mean(axis=0), (0.9, 1, 0), (1, 1, 0.193)]
    assert values == pytest.approx(np.array(expected), abs=1e-3)


def test_an_effect_may_build_a_hand_of_seven_fields_and_read_earlier_fingers(read_back):
    sets = sets_of(found_hands=lambda n: (hand_at((0.02 * n, 0, 1)),))
    own = "Hand(vec3(0.0), vec3(0.0), vec3(1.0), hand.number, true, false, false)"
    values = read_back(sets, f"finger_point({own}, 8).position", "finger_point_at(hand, 8, 0.0).position")
    assert values == pytest.approx(np.array([sets[n].found_hands[0].points[8] for n in (2, 1)]), abs=1e-3)


def test_fingers_belong_to_their_players_own_hand(read_back):
    hands = hand_at((-0.5, 0, 2), body=7), hand_at((0.5, 0, 2), "right", body=1)
    frames = replace(room(bodies=[lone_hand((0.5, 0.08, 2))]), found_hands=hands)
    values = read_back([frames], "hand_count, hand.number, 0", "hand.position", "finger_point(hand, 8).position")
    assert values == pytest.approx(np.array([(1, 1, 0), (0.5, 0.08, 2), hands[1].points[8]]), abs=1e-4)


def test_a_hand_without_fingers_has_them_absent_at_its_own_place(read_back):
    frames = room(bodies=[lone_hand((0.5, 0, 2))])
    values = read_back([frames], "fingers_of(hand).present", "fingers_of(hand).grip")
    assert values == pytest.approx(np.array([(0, 0, 0), (0.5, 0, 2)]))


def test_an_effect_reads_the_last_of_64_blobs(read_back):
    blobs = tuple(blob_at((0.01 * n, 0.2, 2.3), 100 + n, velocity=(1, 0.5)) for n in range(64))
    values = read_back(
        sets_of(floor=FROM_ABOVE, found_blobs=lambda n: blobs),
        *(f"blob_in_view(63).{name}" for name in ("top", "position", "velocity")),
        "blob_in_view(63).id, blob_in_view(63).height, blob_in_view(64).present",
        "blob_count, hand_count, 0",
    )
    expected = [(0.63, 0.2, 2.3), (0.63, 0.2, 4), (1, 0.5, 0), (163, 1.7, 0), (64, 64, 0)]
    assert values == pytest.approx(np.array(expected), abs=1e-4)


def test_an_effect_reads_touches_and_maps_the_surface_as_python_does(read_back):
    sets = sets_of(surface=lambda n: TABLE, found_touches=lambda n: (touch_at(TABLE, (0.2 + 0.01 * n, 0.7), 9),))
    before, now = (each.found_touches[0].point for each in sets[-2:])
    values = read_back(
        sets,
        "touch_in_view(0).position",
        "touch_in_view(0).velocity",
        "touch_in_view(0).place, touch_in_view(0).id",
        "place_on_surface(vec3(0.3, 0.1, 1.5)), height_above_surface(vec3(0.3, 0.1, 1.5))",
        "point_on_surface(vec2(0.9, 0.2))",
        "surface_size, has_surface",
    )
    above = (*TABLE.place_of((0.3, 0.1, 1.5)), TABLE.height_of((0.3, 0.1, 1.5)))
    expected = [now, 30 * (now - before), (0.22, 0.7, 9), above, TABLE.point_at((0.9, 0.2)), (*TABLE.size, 1)]
    assert values == pytest.approx(np.array(expected), abs=1e-4)


@pytest.mark.parametrize(
    ("expression", "started"),
    [
        ("hand_in_view(0).position.x + float(has_surface)", set()),
        ("fingers_of(hand_in_view(0)).pinch", {"fingers"}),
        ("float(blob_count)", {"blobs"}),
        ("float(touch_count)", {"touches"}),
    ],
)
def test_a_live_source_starts_only_what_an_effect_reads(tmp_path, gpu_path, expression, started):
    (tmp_path / "reader.glsl").write_text(f"vec4 paint(vec2 uv) {{ return vec4({expression}); }}", encoding="utf-8")
    demand = Demand(is_live=True)
    played([replace(room(), demand=demand)], effect=[tmp_path / "reader.glsl", "dissolve"], gpu_path=gpu_path)
    assert {each for each in ("fingers", "blobs", "touches") if demand.should_run(each, None)} == started


@pytest.mark.parametrize("name", FROM_HANDS)
@pytest.mark.parametrize("kind", ["found_hands", "found_blobs", "found_touches"])
def test_hand_effects_come_from_bodiless_hands_blobs_and_touches(name, kind):
    place = TABLE.point_at((0.8, 0.3))
    found = {
        "found_hands": hand_at(place - (0, 0.07, 0)),
        "found_blobs": blob_at(place),
        "found_touches": touch_at(TABLE, (0.8, 0.3)),
    }[kind]
    sets = sets_of(8, round(1000 * place[2]) + 50, **{kind: lambda n: (found,)})
    picture = played(sets, effect=name, view="depth", **ALONE)
    assert center_of(picture.sum(axis=2)) == pytest.approx(pixel_of(place), abs=10)


def test_blobs_emit_nothing_beside_players_and_keep_their_numbers(tmp_path):
    (tmp_path / "dots.glsl").write_text(DOTS, encoding="utf-8")
    one, other = blob_at((-1, 0, 2), 1), blob_at((1, 0, 2), 2)
    sets = sets_of(6, found_blobs=lambda n: (one, other) if n < 3 else (other,))
    state = particles_after(sets, effect=tmp_path / "dots.glsl")
    assert {(round(x, 3), int(packed) % 128) for x, packed in state[:, [0, 11]].tolist()} == {(-1, 12), (1, 13)}
    with_player = replace(room(bodies=[lone_hand((0.5, 0, 2))]), found_blobs=(one,))
    assert set(particles_after([with_player], effect=tmp_path / "dots.glsl")[:, 0]) == {0.5}


def test_a_bodiless_fist_emits_nothing_and_bursts_as_it_opens(tmp_path):
    (tmp_path / "dots.glsl").write_text(DOTS, encoding="utf-8")
    sets = sets_of(4, found_hands=lambda n: (hand_at((0, 0, 1), curls=FIST if n < 3 else (0,) * 5),))
    assert len(particles_after(sets[:3], effect=tmp_path / "dots.glsl")) == 0
    assert len(particles_after(sets, effect=tmp_path / "dots.glsl")) > 400


def test_a_blobs_points_count_as_a_person_where_the_tracker_finds_nobody(tmp_path):
    (tmp_path / "mask.glsl").write_text("vec4 paint(vec2 uv) { return vec4(mask_at(uv)); }", encoding="utf-8")
    depth = np.full(SIZE[::-1], 4000)
    depth[105:135, 200:230] = depth[105:135, 40:70] = 2300
    frames = replace(room(depth, bodies=[], floor=FROM_ABOVE), found_blobs=(blob_at((0.53, 0, 2.3)),))
    with Renderer(size=SIZE, effect=tmp_path / "mask.glsl", view="depth", dim=1, **BARE) as renderer:
        renderer.draw(frames)
        assert center_of(lit(renderer.read(), 128)) == pytest.approx((214.5, 119.5), abs=1.5)
