"""Times a show's scenes by its source, so that they are the same at a playhead however it got there."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from kinectviz.model.clock import SECOND, now_ns, to_ns
from kinectviz.model.frame_set import FrameSet
from kinectviz.settings.stack import Values
from kinectviz.show.moments import Moment
from kinectviz.show.scene_mixer import SceneMixer
from kinectviz.show.scene_replay import SceneReplay, tracking_values, triggers_of_the_picture
from kinectviz.show.take_moments import TakeMoments
from kinectviz.sources.pipeline import Pipeline
from kinectviz.sources.sink import Sink

_MAX_WAITING_SETS = 4096
_CATCH_UP_SECONDS = 0.015
"""How long one step of the loop may spend on playing the scenes up to a playhead that has jumped."""


class SceneClock(Sink):
    """Keeps the time that scenes go by, and gives a `SceneMixer` the people and events of every frame set, drawn or
    not.

    The time stands still while a replay is paused, and runs at the replay's speed. It keeps growing when a replay
    loops, and follows the wall clock while a source is silent. After a seek, the scenes are played again from the
    first frame set up to the playhead, unless the user has chosen a scene.
    """

    def __init__(self, pipeline: Pipeline, is_real_time: bool = True) -> None:
        """Starts the clock at zero. Without `is_real_time`, the wall clock never moves it, so even a fade that a
        command starts goes by the frame sets' times.
        """
        self.seconds = 0.0
        """The time that scenes and fades go by. It counts from the first set, and includes earlier laps."""
        self.playhead_seconds = 0.0
        """The time of the newest set, from the first."""
        self.restarts_next_lap = False
        """Whether the scenes are to begin the loop's next lap as after a seek. It holds for that one lap."""
        self._pipeline = pipeline
        self._is_real_time = is_real_time
        self._published: dict[int, Moment] = {}
        """The moments of the sets that the source's thread has handed to its sinks, by the sets' times."""
        self._moments: deque[Moment] = deque(maxlen=_MAX_WAITING_SETS)
        self._first_number = self._number = 0
        self._first_ns = None if is_real_time else pipeline.first_time_ns  # a render may begin anywhere
        self._last_ns = self._first_ns or 0
        self._laps_ns = self._seen_at_ns = 0
        self._seeks = pipeline.transport.seeks
        self._has_jumped = False
        self._begins_anew = False
        self._replayed: SceneReplay | None = None
        """The scenes and triggers while they catch up with a playhead that has jumped."""
        self._take_moments: tuple[Values, TakeMoments] | None = None
        """(The tracking options that a take's moments are read with, those moments), once a replay needs them."""

    @property
    def is_catching_up(self) -> bool:
        """Whether the scenes' triggers are still being replayed up to the playhead, to find which scene is on after
        a seek.
        """
        return self._replayed is not None

    def on_set(self, frames: FrameSet) -> None:
        if len(self._published) < _MAX_WAITING_SETS:
            self._published[frames.time_ns] = Moment.of(frames)

    def move_to(self, frames: FrameSet) -> None:
        """Advances the clock to a frame set that the show has just received.

        It queues the people count and events of that frame set, and of any skipped before it, for the scenes'
        triggers.
        """
        seeks = self._pipeline.transport.seeks
        if self._first_ns is None:
            self._first_ns = self._last_ns = frames.time_ns
            self._first_number = frames.index
            self._has_jumped = self._begins_anew
        elif seeks != self._seeks or (self.restarts_next_lap and frames.time_ns < self._last_ns):
            self.restarts_next_lap = False
            self._has_jumped = True
            self._last_ns = frames.time_ns
            self._laps_ns = 0
            self.seconds = (frames.time_ns - self._first_ns) / SECOND
            self._moments.clear()
            self._published.clear()
        skipped = self._take_skipped(frames.time_ns)
        earlier_events = [event for _, moment in skipped for event in moment.events]  # `frames` carries them too
        own_events = tuple(event for event in frames.events if not any(event is each for each in earlier_events))
        for time_ns, moment in (*skipped, (frames.time_ns, replace(Moment.of(frames), events=own_events))):
            if time_ns < self._last_ns:
                self._laps_ns += self._last_ns - time_ns + self._pipeline.period_ns
            self._last_ns = time_ns
            # The stamps need not show a silence through which the time has run on, so that counts like a lap.
            self._laps_ns = max(self._laps_ns, to_ns(self.seconds) - (time_ns - self._first_ns))
            self.seconds = (time_ns - self._first_ns + self._laps_ns) / SECOND
            self._moments.append(replace(moment, seconds=self.seconds))
        self.playhead_seconds = (frames.time_ns - self._first_ns) / SECOND
        self._seeks = seeks
        self._number = frames.index
        self._seen_at_ns = now_ns()

    def run_on(self, frames: FrameSet) -> None:
        """Advances the time by the wall clock, while `frames` stays on screen because no more frame sets come."""
        assert self._first_ns is not None
        silent_ns = now_ns() - self._seen_at_ns
        self.seconds = max(self.seconds, (self._last_ns - self._first_ns + self._laps_ns + silent_ns) / SECOND)
        self._moments.append(replace(Moment.of(frames, self.seconds), events=()))

    def advance(self, mixer: SceneMixer, shown: FrameSet, run: Callable[..., object]) -> None:
        """Advances the mixer's scenes, triggers and fades to this clock's time. `run` runs a trigger's commands.

        `shown` is the frame set to be drawn. It may come from the idle take, which plays while nobody is in view.
        """
        moments = [self._moments.popleft() for _ in range(len(self._moments))]
        if self._has_jumped:
            mixer.cue_sheet.restart()
        if mixer.has_scene_by_hand:
            self._replayed = None
        elif self._has_jumped:
            self._replayed = (
                self.new_replay(mixer) if mixer.scenes.table or triggers_of_the_picture(mixer) else None
            )
        self._has_jumped = False
        replayed, count = self._replayed, self._number - self._first_number + 1
        is_catching_up = replayed is not None
        if replayed is not None and replayed.play_until(count, _CATCH_UP_SECONDS):
            replayed.apply(self.seconds)
            self._replayed = None
            if moments := moments[-1:]:  # the replay has played these, so their triggers must not fire again
                mixer.cue_sheet.restart()
        wall_seconds = now_ns() / SECOND if self._is_real_time else None
        mixer.advance(shown, moments, self.seconds, run, wall_seconds, not is_catching_up, self.playhead_seconds)
        if replayed is not None and self._replayed is None:
            replayed.hand_over()

    def begin_anew(self) -> None:
        """Makes a take's first frame set begin the scenes anew, because they have been following another source."""
        self._begins_anew = self._pipeline.transport.can_seek

    def new_replay(self, mixer: SceneMixer) -> SceneReplay:
        """Returns a replay of the mixer's scenes from the beginning of the take, whose first set must have come."""
        tracking = tracking_values(mixer)
        if self._take_moments is None or self._take_moments[0] != tracking:
            needs_depth = bool(tracking.get("blobs") or tracking.get("touches"))
            self._take_moments = tracking, TakeMoments(self._pipeline, self._first_number, needs_depth)
        return SceneReplay(mixer, self._take_moments[1])

    def _take_skipped(self, time_ns: int) -> list[tuple[int, Moment]]:
        """Removes and returns the (time, moment) of each frame set that the show skipped before the one at
        `time_ns`.
        """
        for frames in self._pipeline.feed.unpublished:  # a replay's thread may still be decoding a later set
            self.on_set(frames)
        times = sorted(self._published)
        if time_ns < self._last_ns:  # the replay has looped
            passed = [each for each in times if each > self._last_ns] + [each for each in times if each < time_ns]
        else:
            passed = [each for each in times if self._last_ns < each < time_ns]
        skipped = [(each, self._published.pop(each)) for each in passed]
        for each in times:
            if each <= max(time_ns, self._last_ns):
                self._published.pop(each, None)
        return skipped
