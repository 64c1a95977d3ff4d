"""Runs a show: in real time with a window or without one, or one frame set at a time for `kinectviz render`."""

import math
import time
from collections.abc import Callable
from datetime import datetime

from kinectviz.model.clock import SECOND
from kinectviz.model.frame_set import FrameSet
from kinectviz.render.gl.gpu import Size
from kinectviz.show import kiosk
from kinectviz.show.commands import Commands
from kinectviz.show.connections import Connections
from kinectviz.show.script import OnFrame, Script
from kinectviz.show.settings_file import SettingsFile
from kinectviz.show.show import Show
from kinectviz.show.triggers.day_clock import DayClock

_POLL_SECONDS = 0.008


class ShowLoop:
    """The main loop of a show, which is a source with its settings and its rendered picture.

    Each step takes in a frame set, carries out messages, moves the scenes on, and then draws. In real time, `step`
    takes the source's newest frame set, and a window may supply the drawing. For rendering to a file, `step_to` is
    given every frame set in turn. Make the loop on the thread that draws, once the show has its GPU.
    """

    def __init__(self, show: Show, on_frame: OnFrame | None = None) -> None:
        """`on_frame` is a function of the user's, which is called as a script's is."""
        self.show = show
        self.commands = Commands(show)
        self.file = SettingsFile(show)
        self.pictures = 0
        """How many pictures have been drawn."""
        self._heartbeat = kiosk.Heartbeat() if show.is_real_time and kiosk.is_watched() else None
        if self._heartbeat is not None:
            show.compositor.gpu.gl.on_compile = self._heartbeat.allow_for_compiling
        self.script = Script(show, self.commands.run, on_frame)
        self.connections = Connections(show, self.commands)
        self._day_clock = DayClock(show.mixer)
        self._ends_at = math.inf
        self._has_quit = False
        self._idle_seconds = 0.0

    @property
    def is_over(self) -> bool:
        """Whether the loop should end: it was asked to quit, its time is up, or the watchdog process that restarts
        an unattended show has gone.
        """
        return self._has_quit or time.perf_counter() >= self._ends_at

    def end_after(self, seconds: float | None) -> None:
        """Makes the loop end this many seconds from now. None lets it run until `quit`."""
        self._ends_at = time.perf_counter() + (math.inf if seconds is None else seconds)

    def quit(self) -> None:
        """Makes the loop end after the current step. It is safe in a signal handler."""
        self._has_quit = True

    def run(self, seconds: float | None = None) -> None:
        """Runs the show without a window, for this many seconds or until `quit`."""
        self.end_after(seconds)
        while not self.is_over:
            self.step()

    def step(self, present: Callable[[], float] | None = None) -> None:
        """Updates the show once, and then draws it.

        A window passes `present`, which does the drawing and returns the seconds that the next step may wait for
        frames.
        """
        self.update(self._idle_seconds)
        if present is not None:
            self._idle_seconds = present()
        else:
            self._idle_seconds = 0.0 if self.refresh_unseen() else _POLL_SECONDS

    def step_to(self, frames: FrameSet) -> None:
        """Updates a show that does not run in real time to this frame set, at that set's own time, and draws it.

        The wall clock plays no part and no file is reloaded, so the same frame sets always give the same pictures.
        """
        self.connections.follow_options()
        self.show.source.move_to(frames)
        self._before_picture()
        self.show.draw(self.connections.picture_size(None))
        self.pictures += 1

    def update(self, timeout: float) -> None:
        """Applies edits to the settings file, new frames and incoming messages, and advances the scenes, without
        drawing.

        It waits up to `timeout` seconds for frames.
        """
        with self.show.history.unattended():
            self.file.update()
            self.connections.follow_options()
            self.show.update(timeout)
            self._before_picture()
        if self._heartbeat is not None and not self._heartbeat.beat(self._has_driver_hung()):
            self.quit()

    def refresh(self, window: Size | None, at_once: bool = False) -> bool:
        """Renders and sends a picture if it would differ from the last one, and returns whether it rendered.

        `window` is the window's size, if there is one. With `at_once`, a changed setting is drawn without delay.
        """
        compositor, sender = self.show.compositor, self.connections.picture.current
        is_new = self.show.refresh(self.connections.picture_size(window), at_once)
        if is_new:
            self.pictures += 1
        if sender is not None and compositor.panes and (is_new or not sender.has_picture):
            sender.send(compositor.finishing.picture())
        return is_new

    def refresh_unseen(self) -> bool:
        """Redraws a show that no window displays, but only if a --send output is due a picture, or if triggers need
        pictures. Returns whether it drew.
        """
        sender = self.connections.picture.current
        is_wanted = self.show.owes_triggers_a_picture or (sender is not None and sender.is_due)
        is_wanted |= self.script.controls.wants_pictures
        return is_wanted and self.refresh(None)

    def close(self) -> None:
        """Closes the connections. The show stays open."""
        self.script.close()
        self.connections.close()

    def _before_picture(self) -> None:
        """Carries out waiting messages, and advances the sound, scenes, triggers and fades to the newest frame set.

        Every step passes through here before it draws: in a window, without one, and when rendering to a file. So
        whatever must act alike in all three belongs here.
        """
        self.connections.receive()
        if self.show.is_real_time:
            self._day_clock.update(datetime.now())
        self.show.advance(self.commands.run)
        self.script.update()

    def _has_driver_hung(self) -> bool:
        show, limit = self.show, kiosk.HANG_SECONDS
        if show.source.frames is None and show.source_options.is_given("wait"):
            limit = max(limit, show.source_options.wait)
        return show.pipeline.feed.stuck_ns > limit * SECOND
