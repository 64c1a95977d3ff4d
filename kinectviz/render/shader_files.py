"""Finds shader files, resolves their includes, and lists the uniforms that they declare.

`#include "lib/name.glsl"` counts from the shaders folder, may nest, and takes effect once in a shader.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# Inside the package once installed; beside it in a checkout.
SHADERS = _PACKAGE / "shaders" if (_PACKAGE / "shaders").is_dir() else _PACKAGE.parent / "shaders"

_SUFFIXES = (".vert", ".geom", ".frag", ".comp", ".glsl")
_MOST_KEPT = 400
"""How many shaders' texts are kept, which is room for those of every look and built-in effect."""
_UNIFORM = re.compile(r"\buniform\s+(?:(\w+)\s*\{|\w+\s+([^;=]+))")
"""Matches a uniform block and captures its name, or matches plain uniforms and captures their list of names."""
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


def shader_source(name: str, defines: Iterable[str] = (), inserts: Mapping[str, str] | None = None) -> str:
    """Returns a shader file's GLSL with a version line and `defines` added, and its includes expanded.

    `inserts` maps include names to text that is used in place of a file.
    """
    return _assembled(name, tuple(defines), tuple((inserts or {}).items()))


@lru_cache(maxsize=_MOST_KEPT)
def _assembled(name: str, defines: tuple[str, ...], insert_items: tuple[tuple[str, str], ...]) -> str:
    """Returns the result of `shader_source`, whose inserts are given here as (include name, text) pairs."""
    inserts = dict(insert_items)
    included: set[str] = set()

    def expand(match: re.Match[str]) -> str:
        if match[1] in inserts:
            return _INCLUDE.sub(expand, inserts[match[1]])
        if match[1] in included:
            return ""
        included.add(match[1])
        return _INCLUDE.sub(expand, _read(match[1]))

    version = 430 if name.endswith(".comp") else 330
    header = "".join(f"#define {define}\n" for define in defines)
    # moderngl strips some kinds of shader, and a driver's cache knows a precompiled one only by its exact text.
    return f"#version {version} core\n{header}{_INCLUDE.sub(expand, _read(name))}".strip()


def effect_library() -> list[str]:
    """Returns the include names of the library files that are compiled in ahead of effects."""
    return ["lib/effect.glsl", *_INCLUDE.findall(_read("lib/effect.glsl")), "lib/image.glsl", "lib/grid.glsl"]


@lru_cache(maxsize=_MOST_KEPT)
def declared_uniforms(source: str) -> frozenset[str]:
    """Returns the names of the uniforms and uniform blocks in GLSL text, on both sides of every `#if`."""
    declarations = _UNIFORM.findall(re.sub(r"//.*", "", source))
    listed = (name for block, names in declarations for name in (block or names).split(","))
    return frozenset(name.partition("[")[0].strip() for name in listed)


@cache
def engine_uniforms() -> frozenset[str]:
    """Returns the name of every uniform that one of our shaders declares. Effects' parameters are left out."""
    paths = (path for path in SHADERS.rglob("*") if path.suffix in _SUFFIXES and path.parent.name != "effects")
    return declared_uniforms("\n".join(path.read_text(encoding="utf-8") for path in paths))


@cache
def _read(name: str) -> str:
    return (SHADERS / name).read_text(encoding="utf-8")
