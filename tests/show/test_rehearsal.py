import logging
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

import kinectviz
from kinectviz import FrameSet
from kinectviz.model.demand import Demand
from kinectviz.render.content import video_layer
from kinectviz.render.gl.context import headless_context, release_headless
from kinectviz.render.gl.gpu import Gpu
from kinectviz.render.gl.raw_gl import RawGl
from kinectviz.settings.conditions import Conditions
from kinectviz.settings.scenes import Scene
from kinectviz.show import rehearsal, scene_mixer
from kinectviz.show.scene_mixer import SceneMixer
from tests.render.content.test_video import counting

SIZE = 64, 48
FRAMES = FrameSet.from_arrays(np.full((24, 32), 2000, np.uint16))


@pytest.fixture
def gpu():
    made = Gpu(ctx := headless_context())
    yield made
    made.release()
    release_headless(ctx)


def live_mixer(gpu, values):
    mixer = SceneMixer(values, tuple, is_interactive=True)
    mixer.attach(gpu)
    return mixer


def step(mixer, frames=FRAMES):
    mixer.advance(frames, [], 0.0, print)
    mixer.draw(lambda: mixer.compositor.draw(frames, 0, SIZE, may_hurry=False))


def step_until(mixer, is_done, frames=FRAMES):
    deadline = time.perf_counter() + 60
    while not is_done():
        assert time.perf_counter() < deadline
        time.sleep(0.02)
        step(mixer, frames)


def test_a_rehearsal_compiles_what_a_scene_needs_and_leaves_no_trace(gpu, monkeypatch, caplog):
    monkeypatch.setattr(scene_mixer, "can_rehearse", lambda _: True)
    monkeypatch.setattr(rehearsal, "LOOKS", ())
    monkeypatch.setattr(rehearsal, "built_in_effects", tuple)
    compiled = []
    precompile = RawGl.precompile
    monkeypatch.setattr(RawGl, "precompile", lambda *all: (compiled.append(all[1]), precompile(*all)))
    demand = Demand(is_live=True)
    frames = replace(FRAMES, demand=demand)
    other = Scene({"effect": "fingers", "camera": "projector"}, Conditions())
    mixer = live_mixer(gpu, {"scenes": {"plain": Scene({}, Conditions()), "other": other}, "fade": 0.0})
    with caplog.at_level(logging.WARNING):
        step(mixer, frames)
        step_until(mixer, lambda: compiled and not mixer.rehearsal.is_busy, frames)
    assert not caplog.records
    assert not demand.should_run("fingers", None)

    rehearsed = list(compiled)
    compiled.clear()
    gpu.gl.precompiles = True
    mixer.choose_scene("other")
    step(mixer, frames)
    assert compiled
    assert all(sources in rehearsed for sources in compiled)
    assert demand.should_run("fingers", None)
    assert "No projector is set" in caplog.text
    gpu.release()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("rehearsal")]


def test_a_saved_effect_is_compiled_aside_while_the_old_one_runs(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(scene_mixer, "can_rehearse", lambda _: True)
    monkeypatch.setattr(scene_mixer, "likely_values", lambda *_: ())
    gate = threading.Event()
    monkeypatch.setattr(RawGl, "precompile", lambda *_: gate.wait(120))
    shader = "void mainImage(out vec4 color, vec2 pixel) { color = vec4(%s, 1.0); }"
    (path := tmp_path / "flat.glsl").write_text(shader % "1.0, 0.0, 0.0")
    mixer = live_mixer(gpu, {"effect": str(path)})
    step(mixer)
    step(mixer)
    step_until(mixer, lambda: not mixer.rehearsal.is_busy)
    path.write_text(shader % "0.00, 1.00, 0.00")
    step(mixer)
    assert mixer.compositor.finishing.read()[-1, 0].tolist() == [255, 0, 0]
    gate.set()
    step_until(mixer, lambda: mixer.compositor.finishing.read()[-1, 0].tolist() == [0, 255, 0])
    path.write_text(shader % "mistake")
    step_until(mixer, lambda: mixer.compositor.layers.error)


def rehearsing_mixer(gpu, monkeypatch):
    monkeypatch.setattr(scene_mixer, "can_rehearse", lambda _: True)
    monkeypatch.setattr(scene_mixer, "likely_values", lambda *_: ())
    mixer = live_mixer(gpu, {})
    step(mixer)
    step(mixer)
    return mixer


TINTED = """uniform float red = 1.0;  // [0, 1]
void mainImage(out vec4 color, vec2 pixel) { color = vec4(red, 1.0, %s, 1.0); }"""


def test_a_new_effect_is_compiled_aside_and_takes_values_meanwhile(gpu, tmp_path, monkeypatch):
    gate, compiled = threading.Event(), []
    monkeypatch.setattr(RawGl, "precompile", lambda *_: gate.wait(120))
    mixer = rehearsing_mixer(gpu, monkeypatch)
    gpu.gl.on_compile = lambda: compiled.append(True)
    (path := tmp_path / "flat.glsl").write_text(TINTED % "0.0")
    mixer.stack.change({"effect": str(path)})
    mixer.stack.change({"param": {"red": 0.0}})
    with pytest.raises(kinectviz.KinectVizError, match="blue"):
        mixer.stack.change({"param": {"blue": 1.0}})
    step(mixer)
    was_waiting = not compiled and not mixer.compositor.layers.is_running
    gate.set()
    assert was_waiting
    step_until(mixer, lambda: mixer.compositor.finishing.read()[-1, 0].tolist() == [0, 255, 0])


def test_a_new_effect_with_a_mistake_is_reported_and_runs_once_mended(gpu, tmp_path, monkeypatch):
    mixer = rehearsing_mixer(gpu, monkeypatch)
    (path := tmp_path / "flat.glsl").write_text(TINTED % "mistake")
    mixer.stack.change({"effect": str(path)})
    step_until(mixer, lambda: mixer.compositor.layers.error)
    path.write_text(TINTED % "0.0")
    step_until(mixer, lambda: mixer.compositor.finishing.read()[-1, 0].tolist() == [255, 255, 0])


def test_an_effect_runs_where_there_is_no_second_context(gpu, monkeypatch):
    def refuse():
        raise kinectviz.KinectVizError("There is no second context.")

    monkeypatch.setattr(rehearsal, "headless_context", refuse)
    mixer = rehearsing_mixer(gpu, monkeypatch)
    mixer.stack.change({"effect": "aura"})
    step_until(mixer, lambda: mixer.compositor.layers.is_running)


def test_only_a_live_show_rehearses(monkeypatch):
    monkeypatch.setattr(scene_mixer, "can_rehearse", lambda _: True)
    with kinectviz.Renderer() as renderer:
        assert renderer._mixer.rehearsal is None


def test_a_live_picture_goes_on_while_a_video_opens(gpu, tmp_path, monkeypatch):
    gate, real = threading.Event(), video_layer.Clip
    monkeypatch.setattr(video_layer, "Clip", lambda *path, **how: gate.wait(120) and real(*path, **how))
    mixer = live_mixer(gpu, {})
    step(mixer)
    mixer.stack.change({"effect": str(counting(tmp_path / "a.mp4"))})
    step(mixer)
    assert not mixer.compositor.layers.is_running
    gate.set()
    step_until(mixer, lambda: mixer.compositor.layers.is_running)


def test_a_bad_video_chosen_in_a_live_show_is_reported_and_plays_once_mended(gpu, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(b"no video")
    mixer = live_mixer(gpu, {})
    layers = mixer.compositor.layers
    step(mixer)
    mixer.stack.change({"effect": str(path)})
    step_until(mixer, lambda: layers.error)
    assert "Cannot read the video" in layers.error
    counting(path)
    step_until(mixer, lambda: layers.is_running)
    assert layers.error is None


def test_a_live_gpu_allocates_the_past_frames_a_picture_late_and_shows_the_same(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(scene_mixer, "can_rehearse", lambda _: False)
    (path := tmp_path / "past.glsl").write_text("vec4 paint(vec2 uv) { return vec4(past_color_at(uv, 1.0), 1.0); }")
    stripes = FrameSet.from_arrays(np.tile(np.linspace(1000, 4000, 32).astype(np.uint16), (24, 1)))
    values = {"effect": str(path), "cloud": False, "gpu_path": "raster"}
    step(in_software := live_mixer(gpu, values), stripes)
    gpu.info = replace(gpu.info, is_software=False)
    step(mixer := live_mixer(gpu, values), stripes)
    expected, past = in_software.compositor.finishing.read(), mixer.compositor.layers._pane_textures._past
    assert expected.std(axis=1).max() > 20
    assert np.abs(mixer.compositor.finishing.read() - expected.astype(int)).max() <= 1
    first_width = past.size[0]
    step(mixer, replace(stripes, time_ns=1))
    assert past.size[0] == 10 * first_width
