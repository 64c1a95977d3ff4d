"""Recognizes a shader that was written for Shadertoy, and bridges the gaps between WebGL's GLSL and the desktop's.

Every change keeps each line at its number, so that an error gives the user's own line.
"""

import re
from collections.abc import Collection

from kinectviz.render.effects.parameters import Parameter

SIGNATURE = "void mainImage(out vec4 fragColor, in vec2 fragCoord)"
CHANNELS = ("iChannel0", "iChannel1", "iChannel2", "iChannel3")

_INPUT = re.compile(
    r"^[ \t]*uniform\s+(?:samplerXX\s[^;]*|(?:\w+\s+){1,2}i(?:Resolution|Time|TimeDelta|Frame|FrameRate|Mouse|Date"
    r"|SampleRate|ChannelTime|ChannelResolution)\s*(?:\[\s*4\s*\])?\s*);",
    re.MULTILINE,
)
"""Matches a line of the site's list of inputs, which people often paste along with a shader."""
_DESKTOP_WORDS = re.compile(r"\b(?:noise[1-4]|packed|row_major|main)\b")
"""Matches the names that a shader on the site may use as its own, and that desktop GLSL or our wrapper has
taken.
"""
_CONTINUED = re.compile(r"^(?:.*\\\n)++.*", re.MULTILINE)
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_MACRO_BODY = re.compile(r"^([ \t]*#\s*define\s+\w++(?:\([^)]*\))?+)(.*[(={].*)", re.MULTILINE)
"""Matches a macro's head and its body, unless the body may be only a list of arguments or of a struct's members."""
_EXTENSION = re.compile(r"^[ \t]*#\s*extension\b.*", re.MULTILINE)
_STRUCT = re.compile(r"\bstruct\b\s*+\w*+\s*+\{[^{}]*\}")
_TYPE = r"float|u?int|bool|[iub]?vec[234]|mat[234](?:x[234])?"
_DECLARATION = re.compile(
    r"(?:\A|[;{}]|\bfor\s*\()\s*(?:(?:lowp|mediump|highp)\s+)?(?P<type>\w+)\s+(?P<names>\w+\s*(?=[,;=\[])[^;{}]*)"
)
"""Matches what may be a declaration of variables, up to its semicolon. Its first word is not always a type."""


def is_shadertoy(code: str) -> bool:
    """Returns whether GLSL, given without its comments, starts at `mainImage` and not at an effect's functions.

    An effect may hold a `mainImage` that its own `paint` calls, and a Shadertoy shader may have a `paint` of its
    own.
    """
    mentions = len(re.findall(r"\bmainImage\b", code))
    declarations = len(re.findall(r"\b(?:void|define)\s+mainImage\b", code))
    has_paint = re.search(r"\bvec4\s+paint\s*\(", code)
    return declarations > 0 and (mentions == declarations or not has_paint)


def declares_an_input(line: str) -> bool:
    """Returns whether a line declares one of the site's own uniforms, such as `iTime`."""
    return bool(_INPUT.match(line))


def channels_in(code: str, declared: Collection[str]) -> dict[str, Parameter]:
    """Returns, by name, an image parameter for each `iChannel` that GLSL uses and that is not among `declared`."""
    return {
        name: Parameter("image", "", help=f"an image in place of {'the scene' if name == CHANNELS[0] else 'noise'}")
        for name in CHANNELS
        if name in code and name not in declared
    }


def for_desktop(code: str) -> str:
    """Returns a Shadertoy shader, given without its comments, as GLSL 3.30 that does what it does in a browser."""
    code = _CONTINUED.sub(lambda found: found[0].replace("\\\n", "") + _line_breaks(found), code)
    code = _DESKTOP_WORDS.sub(r"\g<0>_own", _EXTENSION.sub(_line_breaks, _INPUT.sub(_line_breaks, code)))
    # WebGL starts every variable at zero, and many short shaders rely on it. That includes the color to return.
    code = re.sub(r"(\bmainImage\w*\s*\(\s*)out\b", r"\1inout", code)
    aliases = set(re.findall(rf"#\s*define\s+(\w+)[ \t]+(?:{_TYPE})[ \t]*$", code, re.MULTILINE))
    code = _MACRO_BODY.sub(lambda found: found[1] + _with_zeros(found[2], aliases), code)
    return _with_zeros(code, aliases)


def _line_breaks(found: re.Match[str]) -> str:
    """Returns only the line breaks of a match."""
    return "\n" * found[0].count("\n")


def _with_zeros(code: str, aliases: Collection[str]) -> str:
    """Returns GLSL in which each variable that had no first value starts at zero. `aliases` are macros of types."""

    def blank(found: re.Match[str]) -> str:
        return " " * len(found[0])

    searched = _STRUCT.sub(blank, _DIRECTIVE.sub(blank, code))
    pieces, done = [], 0
    for found in _DECLARATION.finditer(searched):
        if found["type"] in aliases or re.fullmatch(_TYPE, found["type"]):
            for end in _bare_names(searched, found.start("names"), found.end() + len(";")):
                pieces += [code[done:end], f" = {found['type']}(0)"]
                done = end
    return "".join(pieces) + code[done:]


def _bare_names(code: str, start: int, stop: int) -> list[int]:
    """Returns where each variable without a first value ends, in the declaration from `start` to `stop`."""
    ends = []
    depth = 0
    for mark in re.compile(r"[()\[\],;]").finditer(code, start, stop):
        depth += (mark[0] in "([") - (mark[0] in ")]")
        if depth == 0 and mark[0] in ",;":
            if code[start : mark.start()].strip().isidentifier():
                ends.append(mark.start())
            start = mark.end()
        if depth < 0 or mark[0] == ";":
            break
    return ends
