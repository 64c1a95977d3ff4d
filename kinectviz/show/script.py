"""Runs the user's own Python in a show: a script file's `on_frame`, or a function that was given to `view`."""

import inspect
import logging
import runpy
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from kinectviz.model.errors import KinectVizError
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.effects.watched_file import WatchedFile
from kinectviz.show.controls import ShowControls
from kinectviz.show.show import Show
from kinectviz.util.os_errors import reading_from, refuse_special_file
from kinectviz.util.text_files import check_file_size

log = logging.getLogger(__name__)

OnFrame = Callable[[ShowControls, FrameSet], object]

MAX_SCRIPT_BYTES = 10 * 2**20
_SETTLING_SECONDS = 0.1
"""How long a saved script must stay the same before it is run, so that half of a file never runs."""
_SETS_TO_SHOW_AN_ERROR = 150
"""For how many frame sets without an exception the last one stays on screen."""


class Script:
    """Calls the user's `on_frame` functions once for each frame set that a show draws.

    In real time, an exception is reported with its line and the show goes on. While rendering to a file it is
    raised as a KinectVizError, because the pictures would be wrong.
    """

    def __init__(self, show: Show, run: Callable[..., object], on_frame: OnFrame | None = None) -> None:
        """`run` runs a show's command by its name. The script's file is the one that the `script` setting names."""
        self.controls = ShowControls(show, run)
        self._show = show
        self._given = on_frame
        self._path: Path | None = None
        self._file: WatchedFile[OnFrame | None] | None = None
        self._last: FrameSet | None = None
        self._failure: str | None = None
        self._sets_since_failure = 0
        self._reported_places: set[tuple[str, type]] = set()
        if on_frame is not None and not callable(on_frame):
            raise KinectVizError(f"on_frame must be a function of (show, frames), not {type(on_frame).__name__}.")
        self._follow_setting()

    @property
    def error(self) -> str | None:
        """Why the script cannot be loaded, or else its latest exception, for the window to show."""
        return str(self._file.error) if self._file is not None and self._file.error else self._failure

    def update(self) -> None:
        """Reloads the script if it was saved, and runs it if there is a new frame set."""
        has_reloaded = self._follow_file()
        frames = self._show.source.frames
        if frames is None or (frames is self._last and not has_reloaded and self._show.is_real_time):
            return
        is_repeat = frames is self._last
        self._last = frames
        self._sets_since_failure += 1
        if self._sets_since_failure > _SETS_TO_SHOW_AN_ERROR:
            self._failure = None
        for function in (None if self._file is None else self._file.contents, self._given):
            if function is not None:
                self._call(function, replace(frames, events=()) if is_repeat else frames)

    def close(self) -> None:
        """Takes the script's folder off the import path again."""
        if self._path is not None:
            with suppress(ValueError):  # the script has changed the path itself
                sys.path.remove(str(self._path.parent))
        self._path = self._file = None

    def _follow_file(self) -> bool:
        """Loads the script if it was saved or another was chosen, and returns whether anything was loaded."""
        try:
            is_new = self._follow_setting()
        except KinectVizError as error:
            self._fail(str(error), (str(error), KinectVizError))
            return False
        if is_new or not self._show.is_real_time or self._file is None or not self._file.reload_if_saved():
            return is_new
        if self._file.error is None:
            self._failure = None
            self._reported_places.clear()
        return self._file.error is None

    def _follow_setting(self) -> bool:
        """Loads the file that the `script` setting names, if that has changed, and returns whether it had."""
        name = self._show.cues.script
        path = None if name is None else Path(name).absolute()
        if path == self._path:
            return False
        self.close()
        self._failure = None
        if path is not None:
            self._path = path
            sys.path.append(str(path.parent))  # last, so that the user's files cannot hide a library
            self._file = WatchedFile(path, self._loaded, _SETTLING_SECONDS)
        return True

    def _loaded(self, path: Path) -> OnFrame | None:
        """Runs a script's file, and returns its `on_frame`.

        If the first version has a mistake, a real-time show reports that and gets None, so that it can be mended.
        """
        _check_file(path)
        self._show.compositor.gpu.gl.on_compile()  # imports are as slow, and must not look like a hang to a kiosk
        try:
            function = runpy.run_path(str(path), run_name="kinectviz_script").get("on_frame")
            if not callable(function):
                raise KinectVizError("it has no function on_frame. Add `def on_frame(show, frames):`.")
        except Exception as error:
            message = _described(error, _place_of(error, str(path)))
            if self._file is not None or not self._show.is_real_time:
                raise KinectVizError(message) from error
            self._fail(message, (message, type(error)))
            self._sets_since_failure = -sys.maxsize
            return None
        on_frame: OnFrame = function
        return on_frame

    def _call(self, function: OnFrame, frames: FrameSet) -> None:
        try:
            try:
                _check_ran(function(self.controls, frames))
            finally:
                self.controls.apply_changes()
        except Exception as error:  # noqa: BLE001 - the user's code may raise anything, and `_fail` reports it
            code = getattr(function, "__code__", None)
            place = _place_of(error, "on_frame" if code is None else code.co_filename)
            self._fail(_described(error, place), (place, type(error)), error)

    def _fail(self, message: str, kind: tuple[str, type], cause: Exception | None = None) -> None:
        """Shows an exception's message, and logs it unless one of the same `kind`, its place and type, was
        logged.
        """
        if not self._show.is_real_time:
            raise KinectVizError(message) from cause
        self._failure = message
        self._sets_since_failure = 0
        if kind not in self._reported_places:
            self._reported_places.add(kind)
            log.warning("%s\nThe show goes on.", message)


def _check_ran(returned: object) -> None:
    """Raises KinectVizError if `on_frame` returned a coroutine or a generator, whose code would never run."""
    if inspect.iscoroutine(returned) or inspect.isgenerator(returned):
        returned.close()
        raise KinectVizError("on_frame must be a plain function. Write it without `async` and `yield`.")


def _check_file(path: Path) -> None:
    """Raises KinectVizError unless the path is a readable file of a script's size."""
    refuse_special_file(path)
    with reading_from(f"the script {path}"), path.open("rb"):
        check_file_size(path, MAX_SCRIPT_BYTES)


def _place_of(error: Exception, file: str) -> str:
    """Returns where in the user's `file` an exception came from, as "FILE, line N", or just the file's name."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return f"{error.filename}, line {error.lineno}"
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f"{file}, line {lines[-1]}" if lines else file


def _described(error: Exception, place: str) -> str:
    """Returns one line that gives an exception's place, type and message."""
    if isinstance(error, KinectVizError):
        return f"{place}: {error}"
    return f"{place}: {type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}"
