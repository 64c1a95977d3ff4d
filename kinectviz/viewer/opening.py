"""Opens what the user picks or drops, and keeps the list of recent files up to date."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from kinectviz.drivers.registry import names_a_device
from kinectviz.model.urls import is_url
from kinectviz.settings.layers import is_image, is_video
from kinectviz.settings.source import SourceOptions
from kinectviz.show.commands import Commands
from kinectviz.show.show import Show
from kinectviz.viewer.recent import RecentFiles

SOUND_SUFFIXES = (".wav", ".mp3", ".ogg", ".opus", ".flac", ".m4a", ".aac", ".aif", ".aiff")


class Opener:
    """Opens files and sources for the window. An image or a video waits in `offered` until the user says its
    use.
    """

    def __init__(self, show: Show, commands: Commands, can_ask: Callable[[], bool]) -> None:
        """Starts with nothing offered. `can_ask` returns whether the window can show a question at present."""
        self.offered: str | None = None
        """The image or video that may become a layer or the source."""
        self.options = SourceOptions()
        """The options for the next source."""
        self._show = show
        self._commands = commands
        self._can_ask = can_ask
        self._source_name: str | None = None
        self._config_revision = -1
        self._recording_to: Path | None = None

    @cached_property
    def recent(self) -> RecentFiles:
        return RecentFiles()

    def open(self, name: str, may_ask: bool = True) -> None:
        """Opens a source, a settings file, an effect, a character or a sound, as the name's suffix says.

        An image or a video is only offered. It opens as the source if `may_ask` is false or nobody can be asked.
        """
        is_file = not is_url(name)
        self.offered = None
        if is_file and may_ask and self._can_ask() and (is_image(name) or is_video(name)):
            self.offered = name
        elif is_file and name.lower().endswith(SOUND_SUFFIXES):
            self._commands.run("set", "audio", name)
        else:
            self._commands.run("open", name, SourceOptions(**self.options.given()))

    def add_as_layer(self, name: str) -> None:
        """Puts an image or a video in front of the other layers."""
        self.offered = None
        self._commands.run("add-layer", name)

    def note_recent(self) -> None:
        """Adds a newly opened source, a finished recording, and a loaded or saved settings file to `recent`."""
        show = self._show
        if (name := show.pipeline.name) != self._source_name:
            self._source_name = name
            if is_url(name) or not names_a_device(name):
                self.recent.add(name)
        if show.config_revision != self._config_revision:
            self._config_revision = show.config_revision
            self.recent.add(str(show.config))
        before, self._recording_to = self._recording_to, show.recording.path if show.recording else None
        if before is not None and before != self._recording_to:
            self.recent.add(str(before))
