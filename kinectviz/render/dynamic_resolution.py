"""How many pixels software GL can draw in a sensor's frame time, learned from the pictures that it has drawn."""

from statistics import median

_LADDER = tuple(rows * rows * 16 // 9 for rows in (270, 324, 378, 432, 540, 720, 1080, 2160))
_FIRST_RUNGS = {"plain": 3, "effect": 1}
"""The rungs of the ladder that two cores manage, without and with an effect."""
_TOO_SLOW, _QUICK_ENOUGH = 0.030, 0.024
_PICTURES = 24
"""For each decision. A new size starts effects' trails afresh, so it must be rare."""


class DynamicResolution:
    def __init__(self) -> None:
        self._rungs = dict(_FIRST_RUNGS)
        self._load = "plain"
        self._most_pixels = 0
        self._seconds: list[float] = []

    def pixels(self, full_pixels: int, has_effect: bool) -> int:
        """For a picture of so many."""
        load = "effect" if has_effect else "plain"
        if (load, full_pixels) != (self._load, self._most_pixels):
            self._load = load
            self._most_pixels = full_pixels
            self._seconds = []
        return min(_LADDER[self._rungs[load]], full_pixels)

    def took(self, seconds: float) -> None:
        """The whole time for the picture that `pixels` was last asked about."""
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
