"""What an effect's file may hold, and what happens while it is broken."""

import re

import pytest

from kinectviz import KinectVizError, Renderer
from kinectviz.render.compositor import Compositor
from kinectviz.render.effects import effect
from kinectviz.render.shader_files import SHADERS, effect_library
from kinectviz.settings.drawing import RenderSettings
from tests.render.scenes import played
from tests.render.test_effects import ALONE, DOTS, circle, moving

GREEN = DOTS.replace("1.0, 1.0, 1.0,", "0.0, amount, 0.0,")
AMOUNT = "const float amount = 1.0;\n"


def is_green(path, **settings):
    red, green, _ = played(moving(circle, 3), effect=path, **ALONE, **settings).sum(axis=(0, 1))
    return green > red + 1000


def test_an_effect_includes_our_library_and_files_beside_it(tmp_path, gpu_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/a.glsl").write_text('#include "b.glsl"\n#include "../mine.glsl"')
    (tmp_path / "parts/b.glsl").write_text("uniform float amount = 0.0; // [0, 1]")
    ours = "".join(f'#include "{name}"\n' for name in effect_library())
    (tmp_path / "mine.glsl").write_text(f'{ours}#include <parts\\a.glsl>\n// #include "gone.glsl"\n{GREEN}')
    assert is_green(tmp_path / "mine.glsl", param={"amount": 1}, gpu_path=gpu_path)


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ('#include "gone.glsl"', r"mine\.glsl:1: Cannot read .*gone\.glsl.*one of: lib/"),
        ('#include "lib/keys.glsl"', "one of: lib/effect.glsl"),
        ("#include gone", r"mine\.glsl:1: write an include on a line of its own"),
        ('#include "bad.glsl"', r"bad\.glsl:2: .*nonsense"),
    ],
)
def test_a_faulty_include_is_reported_with_its_place(tmp_path, line, phrase):
    (tmp_path / "bad.glsl").write_text("\nfloat wrong() { return nonsense; }")
    (tmp_path / "mine.glsl").write_text(f"{line}\n{DOTS}")
    with pytest.raises(KinectVizError, match=phrase):
        Renderer(effect=tmp_path / "mine.glsl")


def test_parameters_may_have_any_name_of_the_engines(tmp_path, gpu_path):
    engine = "".join(
        path.read_text() for folder in ("lib", "particles", "layers") for path in (SHADERS / folder).iterdir()
    )
    declared = re.findall(r"\b(?:float|int|uint|bool|[iu]?vec\d|mat\d|u?sampler2D) (\w+)", engine)
    names = {"burst", "ring", "wipe", "shutter", *declared} - set(re.findall(r"(?<![.\w])\w+", GREEN))
    assert len(names) > 100
    # In parts, since NVIDIA's compiler fails on all of them in one compute shader.
    for part in (sorted(names)[start::3] for start in range(3)):
        parameters = "".join(f"uniform float {name} = 1.0; // [0, 1]\n" for name in part)
        (tmp_path / "mine.glsl").write_text(parameters + GREEN.replace("amount", f"({' * '.join(part)})"))
        assert is_green(tmp_path / "mine.glsl", gpu_path=gpu_path)


def test_the_error_lasts_exactly_as_long_as_a_file_is_broken(tmp_path, monkeypatch):
    monkeypatch.setattr(effect, "SAVING_SECONDS", 0)
    mine, part = tmp_path / "mine.glsl", tmp_path / "part.glsl"
    mine.write_text(f'#include "part.glsl"\n{GREEN}')
    with Renderer() as renderer:
        settings = RenderSettings(effect=mine, particles=100)
        layer = Compositor(renderer._gpu, settings, is_interactive=True).layers

        def error_now():
            assert [layer.follow_files(settings) for _ in range(2)] == [True, False]
            return layer.error

        assert "part.glsl" in layer.error
        assert not layer.is_running
        part.write_text(AMOUNT)
        assert error_now() is None
        part.write_text("nonsense")
        assert ".glsl:" in error_now()
        assert layer.is_running
        part.write_text(AMOUNT)
        assert error_now() is None
        mine.unlink()
        assert "Cannot read" in error_now()
        settings.effect = "none"
        layer.configure(settings, use_compute=False)
        assert layer.error is None


def test_an_effect_may_define_for_itself_what_the_library_has(tmp_path, gpu_path):
    own = """
    #define HEAD 0.5
    struct Point { float ramp; };
    const float focus = 2.0;
    vec2 noise(vec3 place) { return vec2(HEAD); }
    float hash(float seed) { return seed; }
    float paint(Point style) { return style.ramp; }
    float stir(float collide) { return collide; }
    """
    amount = "stir(paint(Point(hash(focus * noise(p.position).y))))"
    (tmp_path / "mine.glsl").write_text(own + GREEN.replace("amount", amount))
    assert is_green(tmp_path / "mine.glsl", gpu_path=gpu_path)
