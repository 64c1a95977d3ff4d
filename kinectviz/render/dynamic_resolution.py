"""Dynamic resolution chooses how many pixels software GL draws, so that it keeps up with a sensor's frame rate."""

from statistics import median

_LADDER = tuple(rows * rows * 16 // 9 for rows in (270, 324, 378, 432, 540, 720, 1080, 2160))
"""The pixel counts that a picture may be drawn at, from the smallest up."""
_FIRST_RUNGS = {"plain": 3, "effect": 1}
"""The rungs of the ladder that two cores manage, without and with an effect."""
_TOO_SLOW = 0.030
"""The seconds per frame above which the resolution is lowered."""
_QUICK_ENOUGH = 0.024
"""The resolution is raised if a frame is then expected to take fewer seconds than this."""
_PICTURES = 24
"""How many pictures are timed for each decision. A new size restarts effects' trails, so changes must be rare."""


class DynamicResolution:
    """Lowers the rendering resolution in steps when frames take too long to draw, and raises it when there is time
    to spare.
    """

    def __init__(self) -> None:
        self._rungs = dict(_FIRST_RUNGS)
        self._load = "plain"
        self._most_pixels = 0
        self._seconds: list[float] = []

    def pixels(self, full_pixels: int, has_effect: bool) -> int:
        """Returns how many pixels to render at the current resolution, for an output of `full_pixels` pixels."""
        load = "effect" if has_effect else "plain"
        if (load, full_pixels) != (self._load, self._most_pixels):
            self._load = load
            self._most_pixels = full_pixels
            self._seconds = []
        return min(_LADDER[self._rungs[load]], full_pixels)

    def took(self, seconds: float) -> None:
        """Records how long one frame took to draw and show. After every 24 frames, it may change the resolution."""
        self._seconds.append(seconds)
        if len(self._seconds) < _PICTURES:
            return
        usual = median(self._seconds)
        self._seconds = []
        now = min(_LADDER[self._rungs[self._load]], self._most_pixels)
        rung = self._rungs[self._load]
        if usual > _TOO_SLOW:
            rung = max((each for each, pixels in enumerate(_LADDER) if pixels < now), default=0)
        elif now < min(self._most_pixels, _LADDER[-1]):
            # As if all of the time grew with the pixels, so that a step up is never undone by the next decision.
            expected = usual * min(_LADDER[rung + 1], self._most_pixels) / now
            if expected < _QUICK_ENOUGH:
                rung += 1
        self._rungs[self._load] = rung
