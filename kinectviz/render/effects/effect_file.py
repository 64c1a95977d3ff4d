"""An effect's GLSL file: its kind, its text, its parameters, and its compile errors in the user's own terms."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.effects.effect_names import PREFIX, set_apart
from kinectviz.render.effects.effect_text import EffectText
from kinectviz.render.effects.parameters import Parameter, declared_in
from kinectviz.render.gl.gpu import switched_on
from kinectviz.render.shader_files import SHADERS
from kinectviz.settings.layers import BLENDS

MAX_IMAGES = 4

_FIRST_LINE = 10_000_001
"""The user's lines are numbered from here, which marks them in any driver's log."""
_PARTICLE_FUNCTIONS = {
    "spawn": "bool spawn(inout Particle p, Hand hand)",
    "update": "void update(inout Particle p, float dt)",
    "shade": "vec4 shade(Particle p)",
}
_PAINT = "vec4 paint(vec2 uv)"
_PRAGMAS = {"draw": ("streaks", "dots", "sprites", "cubes", "balls"), "blend": BLENDS}
"""The first of each is its default."""
_ONLY_FOR_FRAGMENTS = re.compile(r"\b(?:dFd[xy]|fwidth|gl_FragCoord|discard)\b")
_LIFETIME = Parameter("float", 2.0, 0.1, 10, "seconds that a particle lives at most")
_TRAIL = Parameter("float", 0.05, 0, 1, "seconds over which light fades")


@cache
def built_in_effects() -> tuple[str, ...]:
    return tuple(sorted(path.stem for path in (SHADERS / "effects").glob("*.glsl")))


def effect_path(name: str) -> Path:
    if Path(name).suffix or Path(name).name != name:
        return Path(name)
    if name.lower() not in built_in_effects():
        raise KinectVizError(f"There is no effect '{name}'. {suggestion(name, [*built_in_effects(), 'none'])}")
    return SHADERS / "effects" / f"{name.lower()}.glsl"


class EffectFile:
    def __init__(self, path: Path, watch: Callable[[Path], None]) -> None:
        self.path = path
        self._lines = EffectText(path, watch).lines
        # Drivers differ over letters outside ASCII, even in comments.
        self._code = "\n".join(_bare(line.code) for line in self._lines).replace("\xa0", " ")
        self.is_image = self.has("paint") and not self.has("spawn")
        self.shape = "" if self.is_image else self._pragma("draw")
        self.is_born_anywhere = bool(re.search(r"\bbool\s+spawn\s*\([^,()]*\)", self._code))
        self.is_born_anywhere &= not re.search(r"\bbool\s+spawn\s*\([^,()]*,", self._code)
        self.needs_fragments = self.is_image and bool(_ONLY_FOR_FRAGMENTS.search(self._code))
        self.defines = switched_on(
            BORN_ANYWHERE=self.is_born_anywhere, HAS_STYLE=self.shape != "streaks" and self.has("style")
        )
        self.parameters = self._declared()
        for name, signature in () if self.is_image else _PARTICLE_FUNCTIONS.items():
            if not self.has(name):
                raise KinectVizError(
                    f"{path} has no {name} function. Particles need `{signature}`; an image needs `{_PAINT}`."
                )
        implied = {name: each for name, each in self._engine_parameters().items() if name not in self.parameters}
        self.parameters |= implied
        head = [f"uniform float {name} = {each.default};" for name, each in implied.items()]
        self.uniforms = list(self.parameters)
        self.source = set_apart("\n".join([*head, f"#line {_FIRST_LINE}", self._code]), self.uniforms) + "\n#line 1"
        # The shader never sees these two, so an effect may use the names for anything.
        self.parameters.setdefault("opacity", Parameter("float", 1.0, help="of this layer"))
        self.parameters.setdefault(
            "blend", Parameter("blend", self._pragma("blend"), help="how it meets those behind")
        )

    def has(self, function: str) -> bool:
        return bool(re.search(rf"\b{function}\s*\(", self._code))

    def compile_error(self, log: str) -> KinectVizError:
        log = log.replace(PREFIX, "")
        complaints = [line.strip() for line in log.splitlines() if re.search(r"\berror\b", line, re.IGNORECASE)]
        for complaint in complaints:
            if place := re.search(r"\b(1\d{7})\b(?:\(\d+\))?\)?\s*:\s*(.*)", complaint):
                line = self._lines[max(min(int(place[1]) - _FIRST_LINE, len(self._lines) - 1), 0)]
                return KinectVizError(f"{line.place}: {place[2]}\n    {line.written.strip()}")
        cause = re.sub(r"^\d+[:(][\d()]+\s*:\s*", "", complaints[0]) if complaints else " ".join(log.split())
        signatures = (
            (_PAINT, "vec4 remember(vec2 uv, float dt)", "vec2 stir(vec2 uv, vec2 flow, float dt)")
            if self.is_image
            else (*_PARTICLE_FUNCTIONS.values(), "void style(Particle p, inout Style s)")
        )
        return KinectVizError(
            f"{self._lines[-1].place}: {cause}. Check that every brace is closed, "
            f"and that the functions are declared as: {'; '.join(signatures)}."
        )

    def _engine_parameters(self) -> dict[str, Parameter]:
        is_light = self.shape == "streaks"
        return {
            **({} if self.is_image else {"lifetime": _LIFETIME}),
            **({"trail": _TRAIL} if is_light else {}),
            "glow": Parameter("float", float(is_light), 0, 4, "the strength of the bloom"),
        }

    def _declared(self) -> dict[str, Parameter]:
        parameters: dict[str, Parameter] = {}
        for line in self._lines:
            for name, parameter in declared_in(line).items():
                if name in self._engine_parameters() and parameter.kind != "float":
                    raise KinectVizError(f"{line.place}: the engine reads '{name}' too, so it must be a float.")
                parameters[name] = parameter
        images = [name for name, parameter in parameters.items() if parameter.kind == "image"]
        if len(images) > MAX_IMAGES:
            raise KinectVizError(f"{self.path} has {len(images)} images. An effect may have {MAX_IMAGES}.")
        if self.shape == "sprites" and "sprite" not in images:
            raise KinectVizError(
                f"{self.path} draws sprites, so it needs `uniform sampler2D sprite; // [leaf.png]`."
            )
        return parameters

    def _pragma(self, name: str) -> str:
        choices = _PRAGMAS[name]
        for line in self._lines:
            if found := re.match(rf"\s*#\s*pragma\s+{name}\b\s*(\w*)", line.code):
                if found[1] not in choices:
                    raise KinectVizError(
                        f"{line.place}: cannot {name} '{found[1]}'. {suggestion(found[1], choices)}"
                    )
                return found[1]
        return choices[0]


def _bare(line: str) -> str:
    return re.sub(r"//.*|^\s*#\s*(?:version|pragma\s+(?:draw|blend)\b).*", "", line)
