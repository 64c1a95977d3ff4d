"""`Transport`, the controls with which every source is paused, sought and looped."""


class Transport:
    """The controls of a source that runs in real time: pause, speed, seek and the loop range.

    This base class is the transport of a live source, on which every control does nothing. `Playback` overrides
    them for a recording. So a caller uses the controls without asking what kind of source it has.
    """

    can_seek = False
    """Whether the controls have any effect. It is for deciding whether to offer them to the user."""
    seeks = 0
    """How many seeks there have been, which tells a seek from the return to the start of the loop."""
    position = 0
    """The number of the set that was last delivered or sought."""

    @property
    def length(self) -> int:
        """How many frame sets there are to seek among."""
        return 0

    @property
    def paused(self) -> bool:
        """Whether the source stands still at `position`."""
        return False

    @paused.setter
    def paused(self, paused: bool) -> None:
        pass

    @property
    def speed(self) -> float:
        """How many seconds of the source pass in one second of real time."""
        return 1.0

    @speed.setter
    def speed(self, speed: float) -> None:
        pass

    @property
    def loop_range(self) -> range:
        """The numbers of the frame sets that are played over and over."""
        return range(0)

    @loop_range.setter
    def loop_range(self, numbers: range) -> None:
        pass

    def playhead(self, at_ns: int) -> tuple[int, float]:
        """Returns (the time on the source's clock that is played at the instant `at_ns`, the speed of that clock).

        Unlike `position`, the time moves between frame sets. The speed is 0 while paused or waiting after a seek.
        """
        return 0, 0.0

    def seek(self, number: int) -> None:
        """Moves to the frame set with this number, or to the nearest end."""

    def seek_time(self, time_ns: int) -> None:
        """Moves to the frame set whose timestamp is nearest to `time_ns`."""

    def step(self, count: int) -> None:
        """Pauses playback, and moves by `count` frame sets: forward if that is positive, and backward if it is
        negative.
        """
