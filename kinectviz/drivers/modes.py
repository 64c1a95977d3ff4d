"""Chooses among the sizes and rates that a camera offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Stream
from kinectviz.settings.source import SourceOptions


@dataclass(frozen=True)
class Mode:
    """One image size and frame rate that a camera offers."""

    size: tuple[int, int]
    rate: float
    handle: Any = None
    """What the library knows it by."""


def choose_mode(modes: Sequence[Mode], stream: Stream, options: SourceOptions, name: str, advice: str = "") -> Mode:
    """Returns the mode, among those that the options allow, whose size and then frame rate are nearest to those of
    `modes[0]`, the camera's usual mode.
    """
    (width, height) = modes[0].size
    rate = modes[0].rate
    return min(
        allowed_modes(modes, stream, options, name, advice),
        key=lambda mode: (abs(mode.size[0] * mode.size[1] - width * height), abs(mode.rate - rate)),
    )


def allowed_modes(
    modes: Sequence[Mode], stream: Stream, options: SourceOptions, name: str, advice: str = ""
) -> list[Mode]:
    """Returns the camera modes that match any image size and frame rate that the user asked for. If none does, it
    raises KinectVizError with a list of the camera's modes, followed by `advice`.
    """
    size, flag = (options.color_size, "color") if stream is Stream.COLOR else (options.depth_size, "depth")
    allowed = [
        mode for mode in modes if size in (None, mode.size) and abs((options.fps or mode.rate) - mode.rate) < 0.5
    ]
    if allowed:
        return allowed
    rates: dict[str, list[str]] = {}
    for (width, height), rate in sorted({(mode.size, round(mode.rate, 2)) for mode in modes}):
        rates.setdefault(f"{width}x{height}", []).append(f"{rate:g}")
    offered = "; ".join(f"{each} at {', '.join(own)}" for each, own in rates.items())
    asked = (f" of {size[0]}x{size[1]}" if size else "") + (f" at {options.fps:g} fps" if options.fps else "")
    raise KinectVizError(
        f"{name} has no {stream} mode{asked}. With --{flag}-size and --fps, choose from: {offered}.{advice}"
    )
