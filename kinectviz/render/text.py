"""Turns text into an RGBA array, in a font that has its letters. Nothing here needs a GL context."""

import io
import logging
import math
import re
import sys
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib import resources
from numbers import Real
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, features

from kinectviz.model.arrays import U8Array
from kinectviz.model.errors import KinectVizError
from kinectviz.util.os_errors import reading_from, refuse_special_file

log = logging.getLogger(__name__)

MAX_FONT_BYTES = 256 * 2**20
MAX_SHOWN_CHARACTERS = 16_384
MAX_TEXT_SIDE = 8192

_SYSTEM_FONTS = (
    *("segoeui.ttf", "msyh.ttc", "YuGothR.ttc", "malgun.ttf", "Nirmala.ttf", "Nirmala.ttc", "LeelawUI.ttf"),
    *("seguisym.ttf", "Arial Unicode.ttf", "Apple Symbols.ttf"),
    *("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc", "NotoSansDevanagari-Regular.ttf", "NotoSansThai-Regular.ttf"),
    *("NotoSansArabic-Regular.ttf", "NotoSansHebrew-Regular.ttf", "FreeSerif.ttf"),
)
"""The fonts of Windows, macOS and Linux that are tried for a line with letters that the chosen font lacks."""
_PROBE_PIXELS = 24
_SIZES_KEPT = 6
_NO_CHARACTER = "\uffff"
"""A code point that no font has, so that it draws as the font's mark for a missing letter."""
_LINE_SPACING = 1.25
_SMALLEST_PIXELS = 1.0
_LARGEST_PIXELS = 4096
_ALIGNED_AT = {"left": 0.0, "center": 0.5, "right": 1.0}
_RIGHT_TO_LEFT = ("R", "AL")
_FIELD = re.compile(r"\{(?P<escaped>\{[^{}]*\})\}|\{(?P<name>[^{}:]+)(?::(?P<format>0?\d?(?:\.\d)?)[df])?\}")
_WORD = re.compile(r"\s*(?:[\u3040-\u30ff\u3400-\u9fff][\u3001\u3002]?|[^\s\u3040-\u30ff\u3400-\u9fff]+)")
"""Matches a piece of text that a line may end after: a word, or one Chinese or Japanese character."""


class Font:
    """A font file, which can be drawn at any size and says which characters it lacks."""

    def __init__(self, data: bytes) -> None:
        """Takes the bytes of a TrueType or OpenType file. Raises OSError if they are not a whole font."""
        self._data = data
        self._sizes: dict[float, ImageFont.FreeTypeFont] = {}
        self._probe = self.sized(_PROBE_PIXELS)
        self._missing_mark = self._mark_of(_NO_CHARACTER)
        self._has: dict[str, bool] = {}

    @classmethod
    def read(cls, path: Path) -> "Font":
        """Returns the font in a file. Raises KinectVizError if the file cannot be read as one."""
        refuse_special_file(path)
        with reading_from(path):
            if path.stat().st_size > MAX_FONT_BYTES:
                raise KinectVizError(f"{path} is over the limit of {MAX_FONT_BYTES >> 20} MB. Use another font.")
            data = path.read_bytes()
        try:
            return cls(data)
        except OSError as error:
            raise KinectVizError(f"Cannot use the font {path}: {error}. Name a .ttf or .otf file.") from error

    def sized(self, pixels: float) -> ImageFont.FreeTypeFont:
        """Returns this font as Pillow draws with it, at a size of this many pixels to the em."""
        if pixels not in self._sizes:
            if len(self._sizes) == _SIZES_KEPT:
                del self._sizes[next(iter(self._sizes))]
            self._sizes[pixels] = ImageFont.truetype(io.BytesIO(self._data), pixels)
        return self._sizes[pixels]

    def lacks(self, text: str) -> set[str]:
        """Returns the visible characters of a text that this font cannot draw."""
        visible = {each for each in text if each.isprintable() and not each.isspace()}
        for character in visible - self._has.keys():
            self._has[character] = self._mark_of(character) != self._missing_mark
        return {character for character in visible if not self._has[character]}

    def _mark_of(self, character: str) -> bytes:
        """Returns the pixels that the font draws for one character."""
        image = Image.new("L", (2 * _PROBE_PIXELS, 2 * _PROBE_PIXELS))
        ImageDraw.Draw(image).text((0, 0), character, "white", self._probe)
        return image.tobytes()


def text_image(
    words: str,
    pixels: float,
    *,
    font: Font | None = None,
    align: str = "center",
    outline: float = 0.0,
    within: tuple[float, float] = (MAX_TEXT_SIDE, MAX_TEXT_SIDE),
    wrap: bool = False,
) -> U8Array:
    """Returns white text on a clear ground, as (height, width, 4) premultiplied RGBA with the top row first.

    `pixels` is the font's size, and `outline` is the width of a black edge as a share of that size. The letters are
    made smaller if the text would exceed the (width, height) `within`. With `wrap`, long lines are broken first.
    """
    widest, tallest = (min(side, MAX_TEXT_SIDE) for side in within)
    paragraphs = unicodedata.normalize("NFC", words[:MAX_SHOWN_CHARACTERS]).expandtabs(4).splitlines() or [""]
    chosen = [(paragraph, _font_for(paragraph, font or _default_font())) for paragraph in paragraphs]
    margin = text_margin(pixels, outline)
    pixels = max(min(pixels, _LARGEST_PIXELS), _SMALLEST_PIXELS)
    while True:
        lines = [
            (line, own.sized(pixels))
            for paragraph, own in chosen
            for line in (_wrapped(paragraph, own.sized(pixels), widest) if wrap else [paragraph])
        ]
        width = max(sized.getlength(line) for line, sized in lines)
        height = len(lines) * _LINE_SPACING * pixels
        excess = max(width / widest, (height / tallest) ** (0.5 if wrap else 1))
        if excess <= 1 or pixels <= _SMALLEST_PIXELS:
            block = math.ceil(min(width, widest)), math.ceil(min(height, tallest))
            return _drawn(lines, block, margin, _ALIGNED_AT[align], round(outline * pixels))
        pixels = max(pixels / max(excess, 1.01), _SMALLEST_PIXELS)


def text_margin(pixels: float, outline: float) -> int:
    """Returns the pixels that `text_image` leaves on each side of the text, for accents, slants and the outline."""
    return math.ceil(min(pixels, _LARGEST_PIXELS) * (0.25 + outline))


def with_values(words: str, values: Mapping[str, object]) -> str:
    """Returns a text with each `{name}` replaced by that entry of `values`, and each typed `\\n` by a line break.

    A number may have a format, as in `{score:03d}` or `{speed:.1f}`. `{{name}}` gives `{name}`, and any other
    braces stay as they are. `str.format` is not used, because it would let a text read an object's attributes.
    """

    def replaced(found: re.Match[str]) -> str:
        if found["name"] not in values:
            return found["escaped"] or found[0]
        value = values[found["name"]]
        if isinstance(value, bool) or not isinstance(value, Real) or _exceeds_a_float(value):
            return str(value)
        if (shape := found["format"]) is None:
            return f"{round(float(value), 2):.15g}"
        return format(float(value), f"{shape}f" if "." in shape else f"{shape}.0f")

    lines = re.sub(r"\\(\\?)n", lambda found: r"\n" if found[1] else "\n", words)
    return _FIELD.sub(replaced, lines)


def _exceeds_a_float(number: object) -> bool:
    """Returns whether a number is a whole one that is too large to be made a float."""
    return isinstance(number, int) and abs(number) > sys.float_info.max


def _drawn(
    lines: list[tuple[str, ImageFont.FreeTypeFont]],
    block: tuple[int, int],
    margin: int,
    aligned_at: float,
    edge: int,
) -> U8Array:
    """Returns lines of text, each with its font, as premultiplied RGBA.

    `block` is the text's (width, height) without the margin, and `edge` is the outline's width, all in pixels.
    """
    size = block[0] + 2 * margin, block[1] + 2 * margin

    def coverage(stroke: int) -> Image.Image:
        image = Image.new("L", size)
        pen = ImageDraw.Draw(image)
        for row, (line, sized) in enumerate(lines):
            left = margin + round(aligned_at * (block[0] - sized.getlength(line)))
            baseline = margin + round((row * _LINE_SPACING + 1) * sized.size)
            pen.text((left, baseline), line, "white", sized, "ls", stroke_width=stroke)
        return image

    letters = coverage(0)
    return np.asarray(Image.merge("RGBA", (letters, letters, letters, coverage(edge) if edge else letters)))


def _wrapped(paragraph: str, font: ImageFont.FreeTypeFont, widest: float) -> list[str]:
    """Returns a paragraph broken between its words into lines of at most `widest` pixels, where its words allow."""
    lines = [""]
    for word in _WORD.findall(paragraph):
        if lines[-1] and font.getlength(lines[-1] + word) > widest:
            lines.append(word.lstrip())
        else:
            lines[-1] += word
    return lines


def _font_for(line: str, wanted: Font) -> Font:
    """Returns the font to draw a line in: `wanted` if it has every letter, or else the one that lacks the
    fewest.
    """
    best = wanted
    if wanted.lacks(line):
        for other in filter(None, map(_fallback_font, (None, *_SYSTEM_FONTS))):
            best = min(best, other, key=lambda each: len(each.lacks(line)))
            if not best.lacks(line):
                break
    if missing := best.lacks(line):
        _warn_once(f"No one font has all of a line of text, which lacks {min(missing)!r}. Name a font that has.")
    is_shaped = features.check("raqm")
    if not is_shaped and any(unicodedata.bidirectional(each) in _RIGHT_TO_LEFT for each in line):
        _warn_once("Right-to-left text is drawn backward, as Pillow finds no FriBiDi library. Install FriBiDi.")
    return best


@cache
def _default_font() -> Font:
    """Returns Open Sans, which is installed with kinectviz, and has the Latin, Greek and Cyrillic alphabets."""
    return Font(resources.files("ttf_opensans").joinpath("ttf/OpenSans-SemiBold.ttf").read_bytes())


@cache
def _fallback_font(file_name: str | None) -> Font | None:
    """Returns the system's font with this file name, or None if it is not installed. No name gives Open Sans."""
    if file_name is None:
        return _default_font()
    path = _system_font_path(file_name)
    return None if path is None else Font.read(path)


def system_font_paths() -> list[Path]:
    """Returns the files of the installed fonts that have the scripts which Open Sans lacks, such as Chinese."""
    return list(filter(None, map(_system_font_path, _SYSTEM_FONTS)))


@cache
def _system_font_path(file_name: str) -> Path | None:
    """Returns the path of the system's font with this file name, or None if it is not installed."""
    try:
        return Path(str(ImageFont.truetype(file_name).path))  # Pillow searches the system's folders
    except OSError:
        return None


@lru_cache(maxsize=256)
def _warn_once(message: str) -> None:
    log.warning("%s", message)
