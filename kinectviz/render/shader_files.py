"""Finds shader files, resolves their includes, and lists the uniforms that they declare.

`#include "lib/name.glsl"` counts from the shaders folder, may nest, and takes effect once in a shader.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parent.parent
# Inside the package once installed; beside it in a checkout.
SHADERS = _PACKAGE / "shaders" if (_PACKAGE / "shaders").is_dir() else _PACKAGE.parent / "shaders"

_SUFFIXES = (".vert", ".geom", ".frag", ".comp", ".glsl")
_UNIFORM = re.compile(r"\buniform\s+(?:(\w+)\s*\{|\w+\s+([^;=]+))")
"""Matches a uniform block and captures its name, or matches plain uniforms and captures their list of names."""
_INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)


class _Piece(NamedTuple):
    """GLSL text up to an `#include` line, with the uniforms that it declares."""

    text: str
    uniforms: frozenset[str]
    include: str
    """The name in that line, or "" at the end of a file."""


def shader_source(name: str, defines: Iterable[str] = (), inserts: Mapping[str, str] | None = None) -> str:
    """Returns a shader file's GLSL with a version line and `defines` added, and its includes expanded.

    `inserts` maps include names to text that is used in place of a file.
    """
    version = 430 if name.endswith(".comp") else 330
    header = "".join(f"#define {define}\n" for define in defines)
    # moderngl strips some kinds of shader, and a driver's cache knows a precompiled one only by its exact text.
    return f"#version {version} core\n{header}{''.join(piece.text for piece in _pieces(name, inserts))}".strip()


def declared_uniforms(names: Iterable[str], inserts: Mapping[str, str] | None = None) -> frozenset[str]:
    """Returns the names of the uniforms and uniform blocks that these shader files and their includes declare, on
    both sides of every `#if`.
    """
    return frozenset().union(*(piece.uniforms for name in names for piece in _pieces(name, inserts)))


def effect_library() -> list[str]:
    """Returns the include names of the library files that are compiled in ahead of effects."""
    return ["lib/effect.glsl", *_INCLUDE.findall(_read("lib/effect.glsl")), "lib/image.glsl", "lib/grid.glsl"]


@cache
def engine_uniforms() -> frozenset[str]:
    """Returns the name of every uniform that one of our shaders declares. Effects' parameters are left out."""
    paths = (path for path in SHADERS.rglob("*") if path.suffix in _SUFFIXES and path.parent.name != "effects")
    return _uniforms_in("\n".join(path.read_text(encoding="utf-8") for path in paths))


def _pieces(name: str, inserts: Mapping[str, str] | None) -> Iterator[_Piece]:
    """Yields the pieces of a shader file in order, with those of each include in its place."""
    inserts = inserts or {}
    included: set[str] = set()

    def expanded(pieces: Iterable[_Piece]) -> Iterator[_Piece]:
        for piece in pieces:
            yield piece
            if piece.include in inserts:
                yield from expanded(_split(inserts[piece.include]))
            elif piece.include and piece.include not in included:
                included.add(piece.include)
                yield from expanded(_split_file(piece.include))

    return expanded(_split_file(name))


def _split(text: str) -> list[_Piece]:
    """Returns GLSL text cut into pieces at its `#include` lines."""
    parts = [*_INCLUDE.split(text), ""]
    return [_Piece(own, _uniforms_in(own), include) for own, include in zip(parts[::2], parts[1::2], strict=True)]


# Only our own files are kept. A user's effect is another text each time that it is saved.
@cache
def _split_file(name: str) -> list[_Piece]:
    return _split(_read(name))


def _uniforms_in(text: str) -> frozenset[str]:
    """Returns the names of the uniforms and uniform blocks that GLSL text declares."""
    declarations = _UNIFORM.findall(re.sub(r"//.*", "", text))
    listed = (name for block, names in declarations for name in (block or names).split(","))
    return frozenset(name.partition("[")[0].strip() for name in listed)


@cache
def _read(name: str) -> str:
    return (SHADERS / name).read_text(encoding="utf-8")
