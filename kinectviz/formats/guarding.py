"""Checks the recordings that plug-ins make, so that a plug-in's mistake is reported under its name."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial

import numpy as np

from kinectviz.formats.recording import Recording
from kinectviz.model.calibration import Calibration
from kinectviz.model.errors import KinectVizError
from kinectviz.model.frames import Frame, Stream
from kinectviz.settings.plugins import Plugin, PluginError, is_our_module, naming_plugin

_GUARDED_METHODS = ("stamp", "calibration_at", "body_table", "abandon", "close")


def recording_from(plugin: Plugin, *arguments: object) -> Recording:
    """Calls a plug-in's target with these arguments, and returns the recording that it makes.

    If another package's plug-in fails now, or on its first frames, this raises a KinectVizError that names it. If
    one of the recording's methods fails later, that raises a `PluginError` that names it.
    """
    module = plugin.module
    if is_our_module(module):
        ours: Recording = plugin.load()(*arguments)
        return ours
    with naming_plugin(module), ExitStack() as unless_sound:
        take = plugin.load()(*arguments)
        if not isinstance(take, Recording):
            raise TypeError(f"it must return a Recording, not {type(take).__name__}")
        unless_sound.callback(take.close)
        _check_attributes(take)
        if Stream.HANDS in take.stamps:  # a plug-in may stamp all of Stream, and `make_frames` makes no hands
            take.stamps = {stream: stamps for stream, stamps in take.stamps.items() if stream != Stream.HANDS}
        for stream in [stream for stream, stamps in take.stamps.items() if len(stamps)]:
            with suppress(KinectVizError):  # a damaged frame is reported when it is played
                _checked_load(take.load, stream, 0)
        unless_sound.pop_all()
    # The methods are replaced on the object itself, so that its class and attributes stay the plug-in's own.
    methods = {name: getattr(take, name) for name in _GUARDED_METHODS} | {"load": partial(_checked_load, take.load)}
    for name, method in methods.items():
        setattr(take, name, naming_plugin(module, PluginError)(method))
    return take


def _check_attributes(take: Recording) -> None:
    """Raises TypeError if a recording lacks an attribute that every recording must set, or has it malformed."""
    if not hasattr(take, "provenance"):
        raise TypeError("its Recording must call super().__init__(name)")
    if not isinstance(getattr(take, "calibration", None), Calibration):
        raise TypeError("its Recording must set `calibration` to a Calibration")
    for stream, stamps in take.stamps.items():
        is_whole = isinstance(stamps, np.ndarray) and stamps.ndim == 1 and np.issubdtype(stamps.dtype, np.integer)
        if not is_whole or (stamps[1:] < stamps[:-1]).any():
            raise TypeError(f"the stamps of {stream} must be a rising NumPy array of whole nanoseconds")


def _checked_load(load: Callable[[Stream, int], object], stream: Stream, position: int) -> Frame:
    """Returns what a recording's `load` method returns, or raises TypeError if that is no frame of the stream."""
    frame = load(stream, position)
    if not isinstance(frame, Frame) or frame.stream != stream:
        raise TypeError(f"`load` must return one {stream} frame, not {type(frame).__name__}")
    return frame
