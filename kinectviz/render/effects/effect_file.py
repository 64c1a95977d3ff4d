"""Reads an effect's GLSL file, and prepares it for compiling.

This gathers its includes, finds its kind and its parameters, keeps its names apart from the engine's, and words its
compile errors in terms of the user's own lines. Nothing here needs a GL context.
"""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import cast

from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.render.effects import shadertoy_source
from kinectviz.render.effects.parameters import VECTOR_LENGTHS, Kind, Parameter, stacking_parameters
from kinectviz.render.gl.gpu import switched_on
from kinectviz.render.shader_files import SHADERS, effect_library
from kinectviz.settings.layers import BLENDS, BUILT_IN_CONTENT, is_image
from kinectviz.util.addresses import is_network_path
from kinectviz.util.os_errors import refuse_special_file
from kinectviz.util.text_files import read_text

MAX_IMAGES = 4
GRID_FUNCTIONS = ("sense_cell", "summarize_cells", "step_cell", "finish_cell")
"""The functions by which an image effect runs a simulation on the surface."""

_FIRST_LINE = 10_000_001
"""The user's lines are numbered from here, which marks them in any driver's log."""
_PARTICLE_FUNCTIONS = {
    "spawn": "bool spawn(inout Particle p, Hand hand)",
    "update": "void update(inout Particle p, float dt)",
    "shade": "vec4 shade(Particle p)",
}
_PAINT = "vec4 paint(vec2 uv)"
_PAINT_DECAL = "vec4 paint_decal(vec2 across, float pixel, vec3 color, vec3 data, float seed)"
_PRAGMAS = {"draw": ("streaks", "dots", "sprites", "cubes", "balls", "decals"), "blend": BLENDS}
"""The choices of each `#pragma`. The first choice is the default."""
_ONLY_FOR_FRAGMENTS = re.compile(r"\b(?:dFd[xy]|fwidth|gl_FragCoord|discard)\b")
_LIFETIME = Parameter("float", 2.0, 0.1, 10, "seconds that a particle lives at most")
_TRAIL = Parameter("float", 0.05, 0, 1, "seconds over which light fades")
_CELL_SIZE = Parameter("float", 0.01, 0.002, 0.2, "meters along a side of the simulation's cells")
_UNREAD_PICTURES = (".svg", ".pdf", ".ai", ".eps", ".psd", ".heic", ".avif", ".exr", ".tga")
MAX_EFFECT_BYTES = 2**20
MAX_EFFECT_FILES = 64

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)\s*(?://.*)?')
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_UNIFORM = re.compile(r"\s*uniform\s+(\w+)\s+(\w+)\s*(?:=([^;]*))?;\s*(?://\s*(?:\[([^\]]*)\])?(.*))?")
_PRECISION_WORD = re.compile(r"(?<=\buniform)\s+(?:lowp|mediump|highp)\b")
_EXAMPLES = {
    "float": "a default within its range, as in `uniform float speed = 1.0; // [0, 4] what it does`",
    "int": "a default within its range, as in `uniform int copies = 3; // [1, 8] what it does`",
    "bool": "a default, as in `uniform bool mirrored = false; // what it does`",
    "vec2": "a default within its range, as in `uniform vec2 center = vec2(0.5, 0.5); // [-1, 1]`",
    "vec4": "a default within its range, as in `uniform vec4 tint = vec4(1, 0.5, 0, 1);`",
    "vec3": "a default within its range, as in `uniform vec3 tint = vec3(1, 0.5, 0);`",
    "sampler2D": "a local image file or none, as in `uniform sampler2D logo; // [logo.png] what it is for`",
}
_PREFIX = "users0"
"""The prefix for an effect's own names. It has no underscore, because GLSL reserves names with two in a row."""

_SHARED = {
    "spawn",
    "update",
    "shade",
    "style",
    "paint",
    "remember",
    "stir",
    "lifetime",
    "paint_decal",
    *GRID_FUNCTIONS,
}
"""The names that an effect declares for the engine to use, which never get the prefix."""
_MACRO = re.compile(r"^\s*#\s*define\s+(\w+)", re.MULTILINE)
_NAME = re.compile(r"(?P<mark>[.#]\s*)?\b(?P<name>[A-Za-z_]\w*)(?=\s*(?P<next>\S?))")
_STRUCT = re.compile(r"(\bstruct\s+\w+\s*\{[^{}]*\})")
_QUALIFIERS = {"const", "in", "out", "inout", "lowp", "mediump", "highp"}


@cache
def built_in_effects() -> tuple[str, ...]:
    """Returns the names of the effects in shaders/effects."""
    return tuple(sorted(path.stem for path in (SHADERS / "effects").glob("*.glsl")))


def effect_path(name: str) -> Path:
    """Returns the file for a value of the `effect` setting, which is a path or a built-in effect's name."""
    if Path(name).suffix.lower() in _UNREAD_PICTURES:
        raise KinectVizError(f"{name} is not a kind of image that a layer can show. Save it as PNG or JPEG.")
    if Path(name).suffix or Path(name).name != name:
        return Path(name)
    if name.lower() not in built_in_effects():
        known = [*built_in_effects(), *BUILT_IN_CONTENT, "none"]
        raise KinectVizError(f"There is no effect '{name}'. {suggestion(name, known)}")
    return SHADERS / "effects" / f"{name.lower()}.glsl"


class EffectFile:
    """One saved version of an effect's GLSL file, parsed.

    It says whether the effect draws particles or paints an image, and holds its parameters and the `source` to
    compile.
    """

    uniforms: dict[str, str]
    """The name in the compiled shader of each parameter that the shader can read."""

    def __init__(self, path: Path, watch: Callable[[Path], None]) -> None:
        """Reads an effect's file and its includes, and raises KinectVizError if they are not a valid effect.

        `watch` is called with each file's path, so that the caller can check it for changes.
        """
        self.path = path
        self._lines = _EffectText(path, watch).lines
        # Drivers differ over letters outside ASCII, even in comments.
        self._code = "\n".join(_strip_comment_and_directives(line.code) for line in self._lines).replace(
            "\xa0", " "
        )
        self.is_shadertoy = shadertoy_source.is_shadertoy(self._code)
        self.is_image = self.is_shadertoy or (self.has("paint") and not self.has("spawn"))
        self.shape = "" if self.is_image else self._pragma("draw")
        self.has_grid = self.is_image and not self.is_shadertoy and any(map(self.has, GRID_FUNCTIONS))
        self.is_born_anywhere = bool(re.search(r"\bbool\s+spawn\s*\([^,()]*\)", self._code))
        self.is_born_anywhere &= not re.search(r"\bbool\s+spawn\s*\([^,()]*,", self._code)
        self.needs_fragments = self.is_shadertoy or (self.is_image and bool(_ONLY_FOR_FRAGMENTS.search(self._code)))
        self.defines = switched_on(
            BORN_ANYWHERE=self.is_born_anywhere, HAS_STYLE=self.shape != "streaks" and self.has("style")
        )
        self.parameters = self._declared()
        for name, signature in _PARTICLE_FUNCTIONS.items():
            if not self.is_image and not self.has(name):
                raise KinectVizError(
                    f"{path} has no {name} function. Particles need `{signature}`; an image needs `{_PAINT}` "
                    f"or `{shadertoy_source.SIGNATURE}`."
                )
        if self.shape == "decals" and not self.has("paint_decal"):
            raise KinectVizError(f"{path} draws decals, so it needs `{_PAINT_DECAL}`.")
        implied = {name: each for name, each in self._engine_parameters().items() if name not in self.parameters}
        if self.is_shadertoy:
            channels = shadertoy_source.channels_in(self._code, self.parameters)
            head = [f"uniform sampler2D {name};" for name in channels]
            self.parameters |= channels
            self.uniforms = {name: name for name in self.parameters}
            self.source = "\n".join([*head, f"#line {_FIRST_LINE}", shadertoy_source.for_desktop(self._code)])
        else:
            head = [f"uniform float {name} = {each.default};" for name, each in implied.items()]
            self.uniforms = {name: uniform_name(name) for name in self.parameters | implied}
            code = "\n".join([*head, f"#line {_FIRST_LINE}", self._code])
            self.source = _prefix_own_names(code, tuple(self.uniforms))
        self.source += "\n#line 1"
        self.parameters |= implied
        # The shader never sees these, so an effect may use the names for anything.
        for name, parameter in stacking_parameters(self._pragma("blend")).items():
            self.parameters.setdefault(name, parameter)

    def has(self, function: str) -> bool:
        """Returns whether the effect's code mentions a function of this name."""
        return function in _called_names(self._code)

    def compile_error(self, log: str) -> KinectVizError:
        """Returns an error that gives the user's own file and line for a driver's compile log."""
        log = log.replace(_PREFIX, "")
        complaints = [line.strip() for line in log.splitlines() if re.search(r"\berror\b", line, re.IGNORECASE)]
        for complaint in complaints:
            if place := re.search(r"\b(1\d{7})\b(?:\(\d+\))?\)?\s*:\s*(.*)", complaint):
                line = self._lines[max(min(int(place[1]) - _FIRST_LINE, len(self._lines) - 1), 0)]
                return KinectVizError(f"{line.place}: {place[2]}\n    {line.written.strip()}")
        cause = re.sub(r"^\d+[:(][\d()]+\s*:\s*", "", complaints[0]) if complaints else " ".join(log.split())
        if self.is_shadertoy:
            signatures = [shadertoy_source.SIGNATURE]
        elif self.is_image:
            signatures = [_PAINT, "vec4 remember(vec2 uv, float dt)", "vec2 stir(vec2 uv, vec2 flow, float dt)"]
        else:
            signatures = [*_PARTICLE_FUNCTIONS.values(), "void style(Particle p, inout Style s)"]
        return KinectVizError(
            f"{self._lines[-1].place}: {cause}. Check that every brace is closed, "
            f"and that the functions are declared as: {'; '.join(signatures)}."
        )

    def _engine_parameters(self) -> dict[str, Parameter]:
        """Returns, by name, the built-in parameters that an effect of this kind has without declaring them.

        The renderer itself reads them: `glow` for every effect, `lifetime` for particles, `trail` for streaks, and
        `cell_size` for a simulation on the surface.
        """
        is_light = self.shape == "streaks"
        return {
            **({} if self.is_image else {"lifetime": _LIFETIME}),
            **({"trail": _TRAIL} if is_light else {}),
            **({"cell_size": _CELL_SIZE} if self.has_grid else {}),
            "glow": Parameter("float", float(is_light), 0, 4, "the strength of the bloom"),
        }

    def _declared(self) -> dict[str, Parameter]:
        """Returns the parameters that the effect's `uniform` lines declare."""
        parameters: dict[str, Parameter] = {}
        for line in self._lines:
            if self.is_shadertoy and shadertoy_source.declares_an_input(line.code):
                continue
            for name, parameter in _parameters_on(line).items():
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
        """Returns the word after `#pragma NAME` in the effect's file, such as "dots" in `#pragma draw dots`.

        Without such a line it returns that pragma's default. A word that is not a valid choice raises
        KinectVizError.
        """
        choices = _PRAGMAS[name]
        for line in self._lines:
            if found := re.match(rf"\s*#\s*pragma\s+{name}\b\s*(\w*)", line.code):
                if found[1] not in choices:
                    raise KinectVizError(
                        f"{line.place}: cannot {name} '{found[1]}'. {suggestion(found[1], choices)}"
                    )
                return found[1]
        return choices[0]


def _strip_comment_and_directives(line: str) -> str:
    return re.sub(r"//.*|^\s*#\s*(?:version|pragma\s+(?:draw|blend)\b).*", "", line)


@dataclass(frozen=True)
class _Line:
    """One line of an effect's text, with the file and line number that it came from."""

    path: Path
    number: int
    written: str
    code: str
    """The line without its block comments, or a uniform's precision, which means nothing on the desktop."""

    @property
    def place(self) -> str:
        """The file and line number, as an error message gives them."""
        return f"{self.path}:{self.number}"


class _EffectText:
    """An effect's lines, gathered from its file and its includes.

    Each file counts once, so files may include one another.
    """

    def __init__(self, path: Path, watch: Callable[[Path], None]) -> None:
        """Reads an effect's file and its includes into `lines`.

        `watch` is called with each path so that it can be checked for changes. That includes a missing file,
        because the user may fix the error by creating it.
        """
        self.lines: list[_Line] = []
        self._watch = watch
        self._seen = {os.path.realpath(path)}
        watch(path)
        refuse_special_file(path)
        text = read_text(path, MAX_EFFECT_BYTES)
        self._size = len(text)
        self._add(path, text)

    def _add(self, path: Path, text: str) -> None:
        """Appends a file's lines, with each include replaced by the lines of its file."""
        pairs = zip(text.split("\n"), _without_block_comments(text).split("\n"), strict=True)
        for number, (written, code) in enumerate(pairs, start=1):
            line = _Line(path, number, written, _PRECISION_WORD.sub("", code))
            if include := _INCLUDE.fullmatch(code):
                self._include((include[1] or include[2]).replace("\\", "/"), line)
            elif re.search(r"#\s*include\b", code.partition("//")[0]):
                raise KinectVizError(f'{line.place}: write an include on a line of its own: #include "name.glsl"')
            else:
                self.lines.append(line)

    def _include(self, name: str, line: _Line) -> None:
        """Appends the lines of the file that `line` includes, unless they are already there."""
        if is_network_path(name):
            raise KinectVizError(f"{line.place}: an effect cannot include a file on another machine. Copy it here.")
        path = line.path.parent / name
        self._watch(path)
        if name in effect_library() and not path.is_file():
            return  # it is there already
        if (real_path := os.path.realpath(path)) in self._seen:
            return
        self._seen.add(real_path)
        try:
            refuse_special_file(path)
            text = read_text(path, MAX_EFFECT_BYTES)
        except KinectVizError as error:
            raise KinectVizError(
                f"{line.place}: {error} Include a file by its path from this one, "
                f"or one of: {', '.join(effect_library())}."
            ) from error.__cause__
        self._size += len(text)
        if len(self._seen) > MAX_EFFECT_FILES or self._size > MAX_EFFECT_BYTES:
            raise KinectVizError(
                f"{line.place}: an effect may have {MAX_EFFECT_FILES} files, of "
                f"{MAX_EFFECT_BYTES / 2**20:g} MB in all. Include fewer."
            )
        self._add(path, text)


def _without_block_comments(text: str) -> str:
    """Returns the text without its block comments, and with every line at its old number."""
    return _COMMENT.sub(lambda found: found[0] if found[0][1] == "/" else " " + "\n" * found[0].count("\n"), text)


def _parameters_on(line: _Line) -> dict[str, Parameter]:
    """Returns {name: parameter} for a GLSL line that declares a `uniform`, or an empty dict for any other line."""
    if not (start := re.match(r"\s*uniform\b\s*(\w*)", line.code)):
        return {}
    if start[1] and start[1] not in _EXAMPLES:
        raise KinectVizError(
            f"{line.place}: a parameter cannot be of type {start[1]}. Use one of: {', '.join(_EXAMPLES)}."
        )
    found = _UNIFORM.match(line.code)
    parameter = found and _parse_parameter(
        found[1], (found[3] or "").strip(), found[4], found[5] or "", line.path.parent
    )
    if found is None or parameter is None:
        raise KinectVizError(f"{line.place}: a parameter needs {_EXAMPLES[start[1] or 'float']}.")
    return {found[2]: parameter}


def _parse_parameter(
    kind: str, default: str, bracketed: str | None, comment: str, folder: Path
) -> Parameter | None:
    """Returns a parameter from the parts of its `uniform` line, or None if they are not valid."""
    comment = comment.strip()
    if kind == "sampler2D":
        name = (bracketed or "").strip().replace("\\", "/")
        is_valid = not default and (not name or is_image(name)) and not is_network_path(name)
        return Parameter("image", name and str(folder / name), help=comment) if is_valid else None
    if kind == "bool":
        return Parameter("bool", default == "true", help=comment) if default in ("true", "false") else None
    length = VECTOR_LENGTHS.get(kind, 1)
    try:
        numbers = [float(text.strip().rstrip("fF")) for text in re.sub(r"vec\d|[()]", "", default).split(",")]
        low, high = map(float, (bracketed or ("0, 1" if kind in VECTOR_LENGTHS else "")).split(","))
    except ValueError:
        return None
    if len(numbers) not in (1, length) or not math.isfinite(high - low):
        return None
    if kind in VECTOR_LENGTHS:
        parameter = Parameter(cast(Kind, kind), tuple((numbers * length)[:length]), low, high, comment)
    elif kind == "int":
        parameter = Parameter("int", numbers[0], max(low, -(2**31)), min(high, 2**31 - 1), comment)
    else:
        parameter = Parameter("float", numbers[0], low, high, comment)
    value = parameter.fitted(parameter.default)
    return None if value is None else replace(parameter, default=value)


class _GlobalNames:
    """The names of the global variables, functions, structs and macros that a piece of GLSL declares.

    The GLSL must be given without its comments.
    """

    def __init__(self, code: str) -> None:
        self.words = set(re.findall(r"\w+", code))
        self.macros = set(_MACRO.findall(code))
        code = re.sub(r"^[ \t]*#(?:.*\\\n)*.*", "", code, flags=re.MULTILINE)
        code = re.sub(r"\bprecision\s+\w+\s+\w+\s*;", "", code)  # which names a type, and declares nothing
        code = _empty_brackets(_empty_brackets(code, "{", "}"), "[", "]")
        self.structs = set(re.findall(r"\bstruct\s+(\w+)", code))
        self.signatures = {
            (name, _argument_types(arguments))
            for name, arguments in re.findall(r"\b(\w+)\s*\(([^()]*)\)\s*\{", code)
        }
        self.functions = {name for name, _ in self.signatures}
        code = re.sub(r"=[^,;]*", "", _empty_brackets(code, "(", ")"))
        self.variables = set(re.findall(r"\b([A-Za-z_]\w*)\s*(?:\[\]\s*)*[,;]", code))


@lru_cache(maxsize=64)
def _prefix_own_names(code: str, parameters: tuple[str, ...]) -> str:
    """Returns an effect's GLSL with a prefix added to the names that could clash with those of the built-in
    shaders.

    Those are its parameters, and any name that it declares and that the built-in shaders also use. GLSL has only
    one namespace, and the two are compiled together.
    """
    own = _GlobalNames(code)
    library = _global_names_in("lib")
    engine = _global_names_in("particles", "layers")
    taken = (library.words | engine.words) - _SHARED
    variables = (own.variables & taken | set(parameters)) - _SHARED
    # One more overload of a library function must keep its name, so that both can be called.
    replaced = {name for name, _ in own.signatures & library.signatures}
    declared = engine.functions | engine.variables | engine.structs | library.variables | library.structs
    functions = own.functions & (declared | replaced | {"Skeleton", "Calibration", "Pool"})
    structs, macros = own.structs & taken - {"Particle", "Hand"}, own.macros & taken

    def renamed(found: re.Match[str], in_struct: bool) -> str:
        name = found["name"]
        # A member of a struct, or a directive.
        is_foreign = found["mark"] or (in_struct and found["next"] in ";,[")
        is_own = name in structs or name in (functions if found["next"] == "(" else variables)
        return (
            f"{found['mark'] or ''}{_PREFIX}{name}" if name in macros or (is_own and not is_foreign) else found[0]
        )

    def rename_in(part: str) -> str:
        in_struct = bool(_STRUCT.fullmatch(part))
        return _NAME.sub(lambda found: renamed(found, in_struct), part)

    return "".join(map(rename_in, _STRUCT.split(code)))


def uniform_name(parameter: str) -> str:
    """Returns the name that a parameter has in the compiled shader."""
    return parameter if parameter in _SHARED else _PREFIX + parameter


@cache
def _global_names_in(*folders: str) -> _GlobalNames:
    """Returns the global names that the built-in shaders in these subfolders of shaders/ declare."""
    text = "\n".join(
        path.read_text(encoding="utf-8") for folder in folders for path in (SHADERS / folder).iterdir()
    )
    return _GlobalNames(re.sub(r"//.*", "", text))


def _argument_types(arguments: str) -> tuple[str, ...]:
    words = ([word for word in argument.split() if word not in _QUALIFIERS] for argument in arguments.split(","))
    return tuple(each[0] for each in words if each and each != ["void"])


def _empty_brackets(code: str, opening: str, closing: str) -> str:
    """Returns the code with nothing left between its outermost brackets of one kind."""
    kept = []
    depth = 0
    for part in re.split(f"([{re.escape(opening + closing)}])", code):
        if part == closing:
            depth -= 1
        if depth <= 0:
            kept.append(part)
        if part == opening:
            depth += 1
    return "".join(kept)


@lru_cache(maxsize=64)
def _called_names(code: str) -> frozenset[str]:
    """Returns every name that is followed by an opening parenthesis in GLSL text."""
    return frozenset(re.findall(r"\b(\w+)\s*\(", code))
