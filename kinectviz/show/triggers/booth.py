"""Takes the photos and clips that triggers ask for, and encodes them without holding up the picture."""

import logging
import queue
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import chain
from pathlib import Path

from kinectviz.formats.png import write_png
from kinectviz.model.arrays import U8Array
from kinectviz.model.clock import NOMINAL_RATE, to_ns
from kinectviz.model.errors import KinectVizError
from kinectviz.render.gl.gpu import Size
from kinectviz.settings.named_tables import MAX_TABLES
from kinectviz.settings.triggers import Saving, Trigger
from kinectviz.show.triggers.album import Album
from kinectviz.show.triggers.errands import Errands

log = logging.getLogger(__name__)

MAX_CLIP_SIDE = 1280

_MAX_WAITING_PHOTOS = 8
_MAX_WAITING_CLIPS = 2
_MAX_WAITING_PICTURES = 30
"""If the encoder is this many pictures behind, a clip leaves pictures out until it has caught up."""

ReadPicture = Callable[[Size], U8Array]
"""A function that returns the show's picture at a size, as RGB with its top row first."""


class _Clip:
    """A clip that is being filmed. The thread that draws adds its pictures, and another thread encodes them."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._began: float | None = None
        self._size = (0, 0)
        self._last_tick = -1
        self._pictures: queue.SimpleQueue[tuple[int, U8Array] | None] = queue.SimpleQueue()

    def add(self, now: float, size: Size, read: ReadPicture) -> None:
        """Adds the picture of the time `now`, unless the clip has one for that thirtieth of a second."""
        if self._began is None:
            self._began = now
            scale = min(MAX_CLIP_SIDE / max(size), 1.0)
            self._size = max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)
        tick = round((now - self._began) * NOMINAL_RATE)
        if tick > self._last_tick and self._pictures.qsize() < _MAX_WAITING_PICTURES:
            self._last_tick = tick
            self._pictures.put((to_ns(tick / NOMINAL_RATE), read(self._size)))

    def is_over(self, now: float) -> bool:
        """Returns whether the time `now` lies outside the clip, because it is full or because of a seek."""
        return self._began is not None and not 0 <= round(now - self._began, 3) < self._seconds

    def end(self) -> None:
        self._pictures.put(None)

    def write(self, path: Path) -> None:
        """Encodes the pictures into a video file as they come, until the clip ends."""
        from kinectviz.formats.video.writer import write_video

        pictures: Iterator[tuple[int, U8Array]] = iter(self._pictures.get, None)
        if (first := next(pictures, None)) is None:
            raise KinectVizError("The clip is not saved, as the show ended before it had a picture.")
        write_video(path, chain([first], pictures), self._size, float(NOMINAL_RATE))


class Booth:
    """Saves the show's next picture as a photo, or its next seconds as a clip. Only the thread that draws may use
    it.
    """

    def __init__(self) -> None:
        self.photos = Errands("photos", _MAX_WAITING_PHOTOS)
        self.clips = Errands("clips", _MAX_WAITING_CLIPS)
        self._albums: dict[str, Album] = {}
        """The albums that wait for the next picture, by the names of their triggers."""
        self._clip: _Clip | None = None
        self._album_of = lru_cache(2 * MAX_TABLES)(Album)

    @property
    def wants_photo(self) -> bool:
        """Whether the next picture will be saved as a photo."""
        return bool(self._albums)

    def check_room(self, name: str, trigger: Trigger) -> None:
        """Raises KinectVizError if the named trigger's next photo or clip could not be kept."""
        for saving, suffix in ((trigger.photo, ".png"), (trigger.clip, ".mp4")):
            if saving is not None:
                self._album_of(name, saving, suffix).check_room()

    def ask_for_photo(self, trigger: str, saving: Saving) -> None:
        """Makes the next picture a photo of the named trigger."""
        self._albums[trigger] = self._album_of(trigger, saving, ".png")

    def ask_for_clip(self, trigger: str, saving: Saving, seconds: float) -> None:
        """Begins a clip of the named trigger with the next picture. Raises KinectVizError if one is being
        filmed.
        """
        if self._clip is not None:
            raise KinectVizError("Another clip is being filmed, so this one is left out.")
        clip = _Clip(seconds)
        self.clips.add(partial(_save, self._album_of(trigger, saving, ".mp4"), clip.write))
        self._clip = clip

    def update(self, now: float) -> None:
        """Ends the clip if its time is up. `now` is the show's time in seconds."""
        if self._clip is not None and self._clip.is_over(now):
            self.end_clip()

    def see(self, now: float, size: Size, read: ReadPicture) -> None:
        """Takes what is wanted of the picture that has just been drawn, which has this size and the time `now`."""
        if self._clip is not None:
            self._clip.add(now, size, read)
        albums, self._albums = self._albums, {}
        for album in albums.values():
            self.photos.add(partial(_save, album, partial(write_png, rgb=read(size))))

    def end_clip(self) -> None:
        """Ends the clip that is being filmed, if there is one. It is saved as far as it has come."""
        clip, self._clip = self._clip, None
        if clip is not None:
            clip.end()


def _save(album: Album, write: Callable[[Path], None]) -> None:
    log.info("Saved %s.", album.add(write))
