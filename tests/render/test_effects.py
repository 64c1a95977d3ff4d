from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import HandState, Joint, KinectVizError, Renderer, Tracker
from tests.render.scenes import BARE, SIZE, center_of, difference, drawn, lit, lone_hand, pixel_of, played, room

FROM_HANDS = ("sparks", "smoke", "ribbons", "swarm", "dissolve")
ALONE = {"dim": 1, "particles": 4000, **BARE}
DOTS = """
uniform float lifetime = 1.0; // [0.1, 5]
uniform float glow = 0.0; // [0, 1]
uniform float trail = 0.0; // [0, 1]
uniform float inherited = 0.0; // [0, 1] of the hand's velocity
uniform vec3 thrown = vec3(0.0); // [-5, 5]
bool spawn(inout Particle p, Hand hand) { p.velocity = inherited * hand.velocity + thrown; return !hand.fist; }
void update(inout Particle p, float dt) { bounce(p, 1.0, dt); }
vec4 shade(Particle p) { return vec4(1.0, 1.0, 1.0, 0.01); }
"""


@pytest.fixture
def dots(tmp_path):
    """An effect whose particles do only what its parameters say."""
    (tmp_path / "dots.glsl").write_text(DOTS, encoding="utf-8")
    return tmp_path / "dots.glsl"


def moving(path, count=20, depth=4000, state=lambda n: HandState.OPEN, start=0.0, **more):
    """Tracked sets of a hand at `path(n)`, or of nobody where that is None."""
    tracker = Tracker(smoothing=False)
    bodies = ([] if path(n) is None else [lone_hand(path(n), state(n))] for n in range(count))
    return [tracker.track(room(depth, bodies=each, time=start + n / 30, **more)) for n, each in enumerate(bodies)]


def particles_after(sets, **settings):
    """Rows of position, age, velocity and life, of the living."""
    with Renderer(size=SIZE, **{**ALONE, **settings}) as renderer:
        for frames in sets:
            renderer.draw(frames)
        state = np.frombuffer(
            renderer._compositor.layers.chosen[0].runner.pool.buffers[0].read(), np.float32
        ).reshape(-1, 12)
    assert np.isfinite(state).all()
    return state[state[:, 7] > 0]


def circle(n):
    return 0.5 * np.cos(n / 5), 0.5 * np.sin(n / 5), 2


@pytest.fixture(scope="module")
def demo_sets():
    with kinectviz.open("demo", streams="depth,bodies") as source:
        return list(source.clip(0, 0.8))


def test_no_two_effects_look_alike(demo_sets):
    pictures = [played(demo_sets, effect=name, **ALONE) for name in FROM_HANDS]
    assert all(0.002 < lit(picture, 40).mean() < 0.3 for picture in pictures)
    assert all((difference(a, b) > 40).mean() > 0.002 for n, a in enumerate(pictures) for b in pictures[:n])


@pytest.mark.parametrize("name", FROM_HANDS)
def test_both_paths_draw_the_same_effect(demo_sets, has_compute, name):
    if not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    compute, raster = (
        played(demo_sets[:12], effect=name, gpu_path=path, **ALONE) for path in ("compute", "raster")
    )
    assert compute.max() > 100
    assert (difference(compute, raster) > 12).sum() < 0.03 * lit(compute, 12).sum()


def test_sparks_trail_the_hand_that_really_waves(data, gpu_path):
    with kinectviz.open(data / "utd-wave") as source:
        sets = list(source)[:36]
    picture = played(sets, effect="sparks", view="depth", gpu_path=gpu_path, **ALONE).sum(axis=2)
    path = sets[0].calibration.project_to_depth([each.bodies[0].positions[Joint.HAND_RIGHT] for each in sets[-5:]])
    for column, row in np.rint(path).astype(int):
        assert picture[row - 4 : row + 5, column - 4 : column + 5].mean() > 300
    upper_half = picture[:100]
    assert np.linalg.norm(center_of(upper_half**2.0) - path.mean(axis=0)) < 15


def test_a_fast_hand_draws_a_ribbon_and_not_beads(dots, gpu_path):
    sets = moving(lambda n: (-1 + 0.2 * n, 0, 2), 11)
    along = played(sets, effect=dots, gpu_path=gpu_path, **{**ALONE, "particles": 20_000})[115:125, 70:270, 0].sum(
        axis=0
    )
    assert along.min() > 0.75 * along.max()


def test_particles_are_born_on_a_curved_path_and_inherit_its_velocity(dots, gpu_path):
    resting = particles_after(moving(circle), effect=dots, gpu_path=gpu_path)
    assert np.abs(np.hypot(resting[:, 0], resting[:, 1]) - 0.5).max() < 0.01
    flying = particles_after(
        moving(lambda n: (0.05 * n, 0, 2)), effect=dots, gpu_path=gpu_path, param={"inherited": 1}
    )
    assert np.median(flying[:, 4:7], axis=0) == pytest.approx((1.5, 0, 0), abs=0.02)


def test_drawing_between_sets_moves_the_emitter_between_them(dots):
    sets = moving(lambda n: (0.1 * n, 0, 2), 8)
    with Renderer(size=SIZE, effect=dots, **ALONE) as renderer:
        fronts = []
        for frames in sets:
            for behind in (1 / 60, 0):
                renderer.draw(frames, time=frames.time - behind)
                fronts.append(np.flatnonzero(lit(renderer.read(), 30).any(axis=0)).max())
    assert np.diff(fronts[-6:]) == pytest.approx([6] * 5, abs=1)


@pytest.mark.parametrize("view", ["cloud", "depth", "color", "split"])
def test_light_is_in_register_and_the_rest_of_the_picture_is_untouched(dots, gpu_path, view):
    sets = moving(lambda n: (0.4, 0.3, 2), 3, color=np.full((240, 320, 3), 90))
    settings = {"view": view, "gpu_path": gpu_path, "particles": 4000, **BARE}
    changed = difference(played(sets, effect=dots, **settings), drawn(sets[-1], **settings)) > 0
    assert 0 < changed.sum() < 120
    if view != "split":
        assert center_of(changed) == pytest.approx(pixel_of((0.4, 0.3, 2)), abs=0.7)


@pytest.mark.parametrize("view", ["cloud", "depth"])
def test_the_depth_surface_hides_particles_more_than_ten_centimeters_behind_it(dots, gpu_path, view):
    for wall, shows in ((1930, True), (1850, False)):
        picture = played(moving(lambda n: (0, 0, 2), 3, wall), effect=dots, view=view, gpu_path=gpu_path, **ALONE)
        assert picture.any() == shows


def test_particles_bounce_on_the_floor_and_on_the_depth_surface(dots, gpu_path):
    sets = moving(lambda n: (0, 0, 2), 28, 3000, floor=(0, 1, 0, 1))
    down = particles_after(sets, effect=dots, gpu_path=gpu_path, param={"thrown": (0, -2, 0)})
    assert -1.001 < down[:, 1].min() < -0.95
    assert (down[down[:, 3] > 0.55, 5] > 0).all()
    away = particles_after(sets, effect=dots, gpu_path=gpu_path, param={"thrown": (0, 0, 2)})
    assert 2.95 < away[:, 2].max() < 3.001
    assert (away[away[:, 3] > 0.55, 6] < 0).all()


def test_a_fist_gathers_and_a_release_bursts():
    def state(n):
        return HandState.CLOSED if 15 <= n < 35 else HandState.OPEN

    sets = moving(lambda n: (0, 0, 2), 42, state=state)
    opened, fist, released = (particles_after(sets[:end], effect="sparks") for end in (15, 34, 42))
    free = particles_after(moving(lambda n: (0, 0, 2), 34), effect="sparks")
    spread = [np.median(np.linalg.norm(each[each[:, 3] > 0.6, :3] - (0, 0, 2), axis=1)) for each in (free, fist)]
    assert spread[1] < 0.4 * spread[0]
    assert fist[:, 3].min() > 0.4
    is_fast = [(np.linalg.norm(each[:, 4:7], axis=1) > 1.6).sum() for each in (opened, released)]
    assert is_fast[1] > 100 + 3 * is_fast[0]


def test_six_people_all_emit(dots):
    places = [(x, 0.2, 2) for x in np.linspace(-1, 1, 6)]
    bodies = [lone_hand(place, HandState.UNKNOWN, id) for id, place in enumerate(places)]
    picture = played([room(bodies=bodies, time=n / 30) for n in range(4)], effect=dots, **ALONE)
    assert all(picture[round(row), round(column)].min() > 100 for column, row in map(pixel_of, places))


@pytest.mark.parametrize("name", FROM_HANDS)
def test_with_nobody_in_view_nothing_is_emitted_and_the_screen_clears(name):
    with Renderer(size=(64, 48), effect=name, **{**ALONE, "particles": 1000}) as renderer:
        for n, frames in enumerate(moving(lambda n: (0, 0, 2) if 5 <= n < 15 else None, 170, 2000)):
            renderer.draw(frames)
            if n in (4, 14, 169):
                assert renderer.read().any() == (n == 14)


def test_the_same_take_renders_the_same_at_any_time_of_its_clock_and_after_a_loop(gpu_path):
    sets = moving(circle)
    first = played(sets, effect="sparks", gpu_path=gpu_path, **ALONE)
    assert (played(sets + sets, effect="sparks", gpu_path=gpu_path, **ALONE) == first).all()
    days_later = [replace(frames, time_ns=frames.time_ns + 1_700_000_000 * 10**9) for frames in sets]
    assert (played(days_later, effect="sparks", gpu_path=gpu_path, **ALONE) == first).all()


def test_shader_time_is_as_exact_after_a_week(tmp_path):
    clock = DOTS.replace("p.velocity = inherited * hand.velocity + thrown;", "p.position.x = sin(2.0 * time);")
    (tmp_path / "clock.glsl").write_text(clock, encoding="utf-8")
    week = 7 * 86_400
    sets = [room(bodies=[lone_hand((0, 0, 2))], time=time) for time in (0, week)]
    state = particles_after(sets, effect=tmp_path / "clock.glsl")
    assert state[state[:, 3].argmin(), 0] == pytest.approx(np.sin(2 * week), abs=1e-3)


@pytest.mark.parametrize("seconds", [0, 0.5, 3600])
@pytest.mark.parametrize("between", [None, (np.nan,) * 3, (1e30, 0, 2), (1, 0, 2)])
def test_a_jump_a_gap_or_a_bad_joint_leaves_no_streak(dots, between, seconds):
    sets = moving(lambda n: (-1, 0, 2) if n < 5 else between if n == 5 else (1, 0, 2), 12)
    sets[6:] = [replace(frames, time_ns=frames.time_ns + int(seconds * 1e9)) for frames in sets[6:]]
    state = particles_after(sets, effect=dots, param={"inherited": 1})
    assert len(state) > 100
    assert np.abs(np.abs(state[:, 0]) - 1).max() < 0.01


def test_particles_that_an_effect_turns_to_nan_die(tmp_path, gpu_path):
    (tmp_path / "nan.glsl").write_text(
        DOTS.replace("bounce(p, 1.0, dt);", "if (p.age > 0.1) p.velocity /= inherited;")
    )
    assert particles_after(moving(circle), effect=tmp_path / "nan.glsl", gpu_path=gpu_path)[:, 3].max() < 0.12


def test_more_particles_look_finer_and_not_brighter():
    few, many = (
        played(moving(circle, 12), effect="ribbons", **{**ALONE, "particles": n}).mean() for n in (8000, 80_000)
    )
    assert many == pytest.approx(few, rel=0.15)


@pytest.mark.parametrize("view", ["cloud", "split"])
def test_leaving_out_dark_tiles_cuts_no_glow_and_keeps_no_trail(dots, has_compute, view):
    if not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    sets = moving(lambda n: circle(n) if n < 12 else None, count=75)
    settings = {"effect": dots, "view": view, "param": {"glow": 1, "trail": 0.15, "lifetime": 0.2}, **ALONE}
    for count, shows in ((12, True), (30, True), (75, False)):
        tiled, whole = (played(sets[:count], gpu_path=path, **settings) for path in ("compute", "raster"))
        assert (tiled.max() > 20) == shows
        assert difference(tiled, whole)[whole.max(axis=2) < 60].max() <= 3


def test_faint_particles_in_a_crowd_add_up_to_the_same_picture(dots, has_compute, monkeypatch):
    if not has_compute:
        pytest.skip("compute shaders need OpenGL 4.3")
    dots.write_text(DOTS.replace("vec4(1.0, 1.0, 1.0, 0.01)", "vec4(0.03, 0.015, 0.0, 0.03)"), encoding="utf-8")
    settings = {**ALONE, "effect": dots, "particles": 50_000}
    shaped = played(moving(circle, count=8), **settings)
    monkeypatch.setattr("kinectviz.render.particles.system._CROWD", 1)
    crowded = played(moving(circle, count=8), **settings)
    assert lit(shaped, 40).sum() > 200
    assert 0 < difference(crowded, shaped)[lit(shaped)].mean() < 12
    assert crowded.mean() == pytest.approx(shaped.mean(), rel=0.05)


def test_a_pool_that_takes_several_rows_of_groups_is_stepped_whole(dots, monkeypatch):
    in_one_row = particles_after(moving(circle), effect=dots)
    monkeypatch.setattr("kinectviz.render.particles.system._GROUPS_ACROSS", 3)
    assert len(in_one_row) > 3 * 256
    assert np.array_equal(particles_after(moving(circle), effect=dots), in_one_row)


def test_a_count_past_what_the_gpu_holds_is_refused_with_the_limit(gpu_path):
    with pytest.raises(KinectVizError, match=r"more than this GPU can hold. Its limit is \d+"):
        Renderer(effect="sparks", particles=60_000_000, gpu_path=gpu_path)


def test_a_saved_effect_reloads_and_a_broken_one_leaves_the_last_good_running(dots, gpu_path, caplog):
    sets = iter(moving(lambda n: (0, 0, 2)))
    with Renderer(size=SIZE, effect=dots, gpu_path=gpu_path, **ALONE) as renderer:

        def strongest_after_saving(text):
            dots.write_text(text, encoding="utf-8")
            renderer.draw(next(sets))
            return renderer.read().sum(axis=(0, 1)).argmax()

        assert strongest_after_saving(DOTS.replace("1.0, 1.0, 1.0,", "0., 1., 0.,")) == 1
        assert strongest_after_saving(DOTS.replace("bounce(p, 1.0, dt)", "p.age = nonsense")) == 1
        assert strongest_after_saving("") == 1
        assert strongest_after_saving(DOTS.replace("1.0, 1.0, 1.0,", "0, 0, 1,")) == 2
    assert f"{dots}:8: " in caplog.records[0].getMessage()
    assert "nonsense" in caplog.records[0].getMessage()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_effect_saved_on_windows_runs_the_same(dots, tmp_path, encoding):
    text = f"#version 330\n/* größer,\nuniform int old; */\n{DOTS}// fin é".replace("\n", "\r\n")
    (tmp_path / "my 'é' #1.glsl").write_bytes(text.encode(encoding))
    sets = moving(circle, 4)
    assert (played(sets, effect=tmp_path / "my 'é' #1.glsl", **ALONE) == played(sets, effect=dots, **ALONE)).all()


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("vec4 shade", "vec4 shine", "has no shade function"),
        ("0.0; // [0, 1] of", "0.0; // of", r"dots\.glsl:5: a parameter needs a default within its range"),
        ("inherited = 0.0", "inherited = 7.0", r"dots\.glsl:5: a parameter needs"),
        ("return !hand.fist;", "return hand.fist +;", r"dots\.glsl:7: .*syntax error"),
        ("0.01); }", "0.01);", r"dots\.glsl:\d+: "),
    ],
)
def test_a_faulty_effect_is_reported_in_the_users_terms(dots, old, new, phrase):
    dots.write_text(DOTS.replace(old, new), encoding="utf-8")
    with pytest.raises(KinectVizError, match=phrase):
        Renderer(effect=dots)


@pytest.mark.parametrize(
    ("settings", "phrase"),
    [
        ({"effect": "spraks"}, "Did you mean 'sparks'"),
        ({"effect": "nowhere.glsl"}, "Cannot read nowhere.glsl"),
        ({"effect": "sparks", "param": {"gravty": 1}}, "Did you mean 'gravity'"),
        ({"effect": "sparks", "param": {"speed": 99}}, "from 0 to 4"),
    ],
)
def test_a_wrong_name_or_value_is_refused(settings, phrase):
    with pytest.raises(KinectVizError, match=phrase):
        Renderer(**settings)


@pytest.mark.parametrize("start", [0, 1000, 1005])
def test_effects_follow_the_hands_on_a_clock_of_the_callers_own(start):
    sets = moving(circle, start=1000)
    with Renderer(size=SIZE, effect="ribbons", **ALONE) as renderer:
        for frames in sets:
            renderer.draw(frames, time=start + frames.time - 1000)
        assert difference(renderer.read(), played(sets, effect="ribbons", **ALONE)).max() <= 2
