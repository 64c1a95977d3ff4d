"""Steadies a number of people, so that a moment's loss of tracking is not taken for someone leaving."""

_ARRIVAL_SECONDS = 0.2
"""How long a larger number of people must last before it counts."""
_DEPARTURE_SECONDS = 1.0
"""How long a smaller number of people must last before it counts."""


class HeadCount:
    """A number of people that changes only once a new number has lasted for a while."""

    def __init__(self, settled: int | None = None) -> None:
        self.settled = settled
        """The number that counts, or None until one has lasted."""
        self.latest = 0
        """The number that was last seen, which may not have lasted yet."""
        self._since: float | None = None

    def see(self, people: int, seconds: float) -> bool:
        """Takes in the number of people at a time, and returns whether `settled` has changed."""
        if self._since is None or people != self.latest or seconds < self._since:
            self.latest = people
            self._since = seconds
        needed = _ARRIVAL_SECONDS if self.settled is None or people > self.settled else _DEPARTURE_SECONDS
        if people == self.settled or seconds - self._since < needed:
            return False
        self.settled = people
        return True
