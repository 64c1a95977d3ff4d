"""Renders the looped part of a take to a video, in a subprocess, while the show goes on."""

import logging
import pickle
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinectviz.model.clock import SECOND
from kinectviz.model.errors import KinectVizError, reported
from kinectviz.model.poses import Pose
from kinectviz.settings.cues import is_sound_file
from kinectviz.settings.layers import TRANSPARENT
from kinectviz.settings.requests import TAKES_FOLDER
from kinectviz.settings.stack import with_changes
from kinectviz.show.settings_file import piece_to_keep
from kinectviz.show.show import Show
from kinectviz.util.os_errors import writing_to
from kinectviz.util.output_paths import unused_path
from kinectviz.util.scratch import partial_folder
from kinectviz.util.subprocesses import DATA, READY, TROUBLE, start_module

log = logging.getLogger(__name__)

_HELPER_MODULE = "kinectviz.show.loop_render_helper"


@dataclass(frozen=True)
class RenderOrder:
    """All that a subprocess needs to render a part of a take."""

    source: str
    values: dict[str, Any]
    """The settings by name, with the source's options and the named tables."""
    poses: dict[str, Pose]
    """Where a rig's sensors stand, which may not have been saved."""
    start: float
    seconds: float


class LoopRender:
    """Renders what a show's replay loops, one video at a time, into the recordings folder. No method waits for it.

    The video gets its name only once it is whole, and never replaces a file.
    """

    def __init__(self, show: Show) -> None:
        self.task = ""
        """What the render is doing, such as "Rendering"."""
        self.share = 0.0
        """How much of that task is done, from 0 to 1."""
        self.written: Path | None = None
        """The last video that was finished."""
        self._show = show
        self._process: subprocess.Popen[bytes] | None = None
        self._thread: threading.Thread | None = None
        self._is_canceled = False

    @property
    def is_running(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def start(self) -> None:
        """Begins to render the loop with the show's present settings. Later changes to them do not affect it."""
        show = self._show
        if not show.source.transport.can_seek:
            raise KinectVizError("Only a take can be rendered from here. Record one, and open it.")
        if self.is_running:
            raise KinectVizError("A video is being rendered already. Wait for it, or cancel it.")
        order = _order_for(show)
        suffix = ".mov" if order.values.get("background") == TRANSPARENT else ".mp4"
        name = Path(f"{Path(show.pipeline.short_name).stem}{suffix}")
        self.task, self.share, self._is_canceled = "Starting", 0.0, False
        try:
            self._process = start_module(
                _HELPER_MODULE, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
        except OSError as error:
            raise KinectVizError(f"Cannot start to render ({error.strerror}). Close other programs.") from error
        self._thread = threading.Thread(
            target=self._run, args=(self._process, order, name), name="kinectviz-render"
        )
        self._thread.start()

    def cancel(self) -> None:
        """Stops the render, if one is running. Its unfinished video is deleted."""
        if self.is_running and self._process is not None:
            self._is_canceled = True
            self._process.kill()

    def close(self) -> None:
        """Stops the render, and waits until its unfinished video has been deleted."""
        self.cancel()
        if self._thread is not None:
            self._thread.join()

    def _run(self, process: "subprocess.Popen[bytes]", order: RenderOrder, name: Path) -> None:
        """Has the subprocess render into a scratch folder, and moves the finished video out of it."""
        is_folder_new = not TAKES_FOLDER.exists()
        with reported(), writing_to(TAKES_FOLDER / name), suppress(BrokenPipeError), process:
            TAKES_FOLDER.mkdir(parents=True, exist_ok=True)
            with partial_folder(TAKES_FOLDER) as scratch:
                problem = self._follow(process, order, scratch / name)
                if self._is_canceled:
                    log.info("The render was canceled.")
                elif problem is not None:
                    log.warning("Nothing was rendered. %s", problem)
                else:
                    self.written = _moved_to_unused_name(scratch / name)
                    log.info("Rendered %s.", self.written)
        if is_folder_new:
            with suppress(OSError):  # the folder is not empty
                TAKES_FOLDER.rmdir()

    def _follow(self, process: "subprocess.Popen[bytes]", order: RenderOrder, output: Path) -> str | None:
        """Gives the subprocess its order, and follows it to its end. Returns why it failed, if it did."""
        assert process.stdin is not None
        with suppress(OSError):  # the process has ended, and its output says why
            process.stdin.write(pickle.dumps((order, output)).hex().encode() + b"\n")
            process.stdin.flush()
        outcome = last_line = ""
        for line in (each.decode(errors="replace").strip() for each in process.stdout or ()):
            if line.startswith(DATA):
                share, _, self.task = line.removeprefix(DATA).partition(" ")
                self.share = float(share)
            elif line.startswith((READY, TROUBLE)):
                outcome = line
            else:
                last_line = line or last_line
        process.wait()
        if outcome.startswith(READY):
            return None
        return (
            outcome.removeprefix(TROUBLE) or f"The process that renders has stopped ({last_line or 'no answer'})."
        )


def _order_for(show: Show) -> RenderOrder:
    """Returns the order to render a show's loop as it would be saved now, with the camera where it is."""
    pipeline, values = show.pipeline, piece_to_keep(show)
    if not is_sound_file(values.get("audio", "")):
        values = with_changes(values, {"audio": None})
    index, loop = pipeline.stored(), pipeline.transport.loop_range
    start_ns = index.time_of(loop[0])
    return RenderOrder(
        pipeline.name,
        values,
        dict(pipeline.provenance.sensors),
        (start_ns - index.time_of(0)) / SECOND,
        (index.time_of(loop[-1]) - start_ns + index.period_ns / 2) / SECOND,
    )


def _moved_to_unused_name(video: Path) -> Path:
    """Moves a video into the recordings folder, under a name that no file has, and returns its new path."""
    while True:
        path = unused_path(TAKES_FOLDER, video.stem, video.suffix)
        with suppress(FileExistsError):  # another program has just taken the name
            path.touch(exist_ok=False)
            return video.replace(path)
