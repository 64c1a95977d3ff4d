"""An effect's lines, gathered from its file and from those that it includes."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.render.shader_files import effect_library
from kinectviz.util.addresses import is_network_path
from kinectviz.util.text_files import read_text

MAX_EFFECT_BYTES = 2**20
MAX_EFFECT_FILES = 64

_INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)\s*(?://.*)?')
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Line:
    path: Path
    number: int
    written: str
    code: str
    """Without block comments."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"


class EffectText:
    """Each file takes effect once, so files may include one another."""

    def __init__(self, path: Path, watch: Callable[[Path], None]) -> None:
        """`watch` is told of each file before it is looked for, as mending an error may mean making it."""
        self.lines: list[Line] = []
        self._watch = watch
        self._seen = {os.path.realpath(path)}
        watch(path)
        text = read_text(path, MAX_EFFECT_BYTES)
        self._size = len(text)
        self._add(path, text)

    def _add(self, path: Path, text: str) -> None:
        pairs = zip(text.split("\n"), _without_block_comments(text).split("\n"), strict=True)
        for number, (written, code) in enumerate(pairs, start=1):
            line = Line(path, number, written, code)
            if include := _INCLUDE.fullmatch(code):
                self._include((include[1] or include[2]).replace("\\", "/"), line)
            elif re.search(r"#\s*include\b", code.partition("//")[0]):
                raise KinectVizError(f'{line.place}: write an include on a line of its own: #include "name.glsl"')
            else:
                self.lines.append(line)

    def _include(self, name: str, line: Line) -> None:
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
    """Keeps every line where it was."""
    return _COMMENT.sub(lambda found: found[0] if found[0][1] == "/" else " " + "\n" * found[0].count("\n"), text)
