"""The timeline's lane of scenes, which shows when each is on, and moves a scene's start when it is dragged."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import attrgetter

from slimgui import imgui

from kinectviz.show.scene_replay import SceneReplay, SceneStart, tracking_values
from kinectviz.show.timeline_edits import SHORTEST_SCENE_SECONDS
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.lanes import (
    Lane,
    TimeView,
    clock_text,
    dragged_pixels,
    is_right_clicked,
    lane,
    lane_title,
    menu,
    menu_entry,
    run_reported,
)
from kinectviz.viewer.gui.widgets import em, fitted, text_width, tooltip
from kinectviz.viewer.state import ViewerState

_PLANNING_SECONDS = 0.004
"""How long one frame of the window may spend on finding when the scenes begin."""
_NARROWEST_PIXELS = 3
_HINT_EMS = 6
_COLORS: tuple[theme.Color, ...] = (
    (0.20, 0.42, 0.62, 1.0),
    (0.50, 0.32, 0.62, 1.0),
    (0.18, 0.48, 0.42, 1.0),
    (0.62, 0.38, 0.24, 1.0),
    (0.60, 0.28, 0.42, 1.0),
    (0.42, 0.46, 0.22, 1.0),
)
_SECONDS = attrgetter("seconds")


class SceneLane:
    """Draws the scenes as `render` would play them over a take, and lets the user choose when they begin."""

    def __init__(self, state: ViewerState, view: TimeView) -> None:
        self.starts: list[SceneStart] = []
        """The beginning of each scene, as far as the take has been played through."""
        self.is_planning = False
        """Whether the take is still being played through."""
        self._state = state
        self._view = view
        self._replay: SceneReplay | None = None
        self._planned_from: object = None
        self._tracking: object = None
        """The tracking settings of the plan. A change to them causes no seek, as a knob may turn them steadily."""
        self._held: SceneStart | None = None
        """The start of the scene on which a mouse button was last pressed."""

    def draw(self) -> None:
        """Draws the lane, if the show has scenes."""
        self._plan()
        if not self.starts:
            return
        wants_menu = lane_title("+ Scenes", "begin a scene at the playhead", theme.TEXT)
        with lane("scenes", self._view) as drawn:
            if imgui.is_item_activated() or is_right_clicked() or wants_menu:
                self._held = None if wants_menu else self._start_near_mouse(drawn)
            wants_menu |= is_right_clicked()
            self._draw_scenes(drawn)
            self._name_the_missing(drawn)
            self._follow_mouse(drawn)
        with menu("scenes menu", wants_menu) as is_open:
            if is_open:
                self._draw_menu()

    def _plan(self) -> None:
        """Plays the take's scenes a little further, or anew if their timing has changed."""
        show = self._state.show
        mixer, clock = show.mixer, show.source.scene_clock
        if show.source.frames is None:
            return
        timers = [(name, scene.hold, scene.then) for name, scene in mixer.scenes.table.items()]
        sound = mixer.sound_file, show.cues.audio_offset
        cues = mixer.cue_sheet.listened, mixer.cue_sheet.tables, show.cues.scene
        planned_from, tracking = (timers, cues, sound), tracking_values(mixer)
        # While a zone or a slider is dragged, a seek for each step would make playback stutter.
        has_same_scenes = self._replay is not None and self._replay.scenes.table.keys() == mixer.scenes.table.keys()
        is_dragging = has_same_scenes and imgui.is_mouse_down(imgui.MouseButton.LEFT)
        is_retimed = planned_from != self._planned_from
        if self._replay is None or ((is_retimed or tracking != self._tracking) and not is_dragging):
            if self._replay is not None and is_retimed and timers and not mixer.has_scene_by_hand:
                self._state.commands.run("seek", show.source.transport.position)  # to the scene that is now due
            self._planned_from, self._tracking = planned_from, tracking
            self._replay = clock.new_replay(mixer)
        self.starts = self._replay.starts
        count = len(self._view.seconds) if self.starts else 0
        self.is_planning = not self._replay.play_until(count, _PLANNING_SECONDS)
        clock.restarts_next_lap = len(self.starts) > 1

    def _start_at(self, seconds: float) -> int:
        """Returns the place in `starts` of the scene that is on at a time."""
        return max(bisect_right(self.starts, seconds, key=_SECONDS) - 1, 0)

    def _start_near_mouse(self, drawn: Lane) -> SceneStart:
        """Returns the start of the scene under the pointer, or of the one that begins just right of it."""
        return self.starts[self._start_at(drawn.axis.under_mouse() + self._view.seconds_of(em(0.4)))]

    def _spans_in_view(self) -> Iterator[tuple[int, float]]:
        """Yields (place in `starts`, time of its end) for each scene in view, but no more than can be seen."""
        view, starts = self._view, self.starts
        assert self._replay is not None
        known_until = float(view.seconds[max(self._replay.played - 1, 0)])
        place = self._start_at(view.start)
        while place < len(starts) and starts[place].seconds <= view.start + view.span:
            following = max(self._start_at(starts[place].seconds + view.seconds_of(_NARROWEST_PIXELS)), place + 1)
            yield place, starts[following].seconds if following < len(starts) else known_until
            place = following

    def _draw_scenes(self, drawn: Lane) -> None:
        """Draws a block for each scene, which begins with the fade from the one before."""
        show, axis, drawing = self._state.show, drawn.axis, imgui.get_window_draw_list()
        table = show.mixer.scenes.table
        colors = {name: _COLORS[number % len(_COLORS)] for number, name in enumerate(table)}
        for place, end in self._spans_in_view():
            start = self.starts[place]
            drawn.fill(start.seconds, end, colors[start.name])
            x, right = axis.x_of(start.seconds), axis.x_of(min(end, axis.end))
            if place and right - x > em(0.5):
                fade = table[start.name].values.get("fade", show.stack.beneath_scene().get("fade", show.cues.fade))
                faded_at = axis.x_of(min(start.seconds + fade, end))
                corners = (x, drawn.top), (faded_at, drawn.top), (x, drawn.bottom)
                drawing.add_triangle_filled(*corners, theme.packed(colors[self.starts[place - 1].name]))
                handle = theme.TEXT if _can_move(start) else theme.with_alpha(theme.TEXT, 0.3)
                drawing.add_rect_filled((x - 1, drawn.top), (x + 1, drawn.bottom), theme.packed(handle))
            left = max(x, axis.left) + em(0.35)
            if right - left > em():
                drawn.write(left, fitted(start.name, right - left), theme.TEXT)

    def _name_the_missing(self, drawn: Lane) -> None:
        """Names the scenes that never begin in this take, at the lane's right end if there is room."""
        if self.is_planning:
            return
        last, axis = self.starts[self._start_at(drawn.axis.end)], drawn.axis
        played = {start.name for start in self.starts}
        missing = [name for name in self._state.show.mixer.scenes.table if name not in played]
        room = axis.right - max(axis.x_of(last.seconds), axis.left) - text_width(last.name) - em(2)
        if missing and room > em(_HINT_EMS):
            text = fitted(f"not placed: {', '.join(missing)}", room)
            drawn.write(axis.right - text_width(text) - em(0.4), text, theme.WARNING)

    def _follow_mouse(self, drawn: Lane) -> None:
        """Shows where a dragged scene would begin, and moves it there when the button is let go."""
        held, pixels, view = self._held, dragged_pixels(), self._view
        if held is None or pixels is None or not _can_move(held):
            if imgui.is_item_hovered():
                tooltip(_description(self._start_near_mouse(drawn)))
            return
        earliest = (held.held_since or 0.0) + SHORTEST_SCENE_SECONDS
        seconds = max(view.snapped(held.seconds + view.seconds_of(pixels)), earliest)
        if imgui.is_item_active():
            drawn.fill(min(held.seconds, seconds), max(held.seconds, seconds), theme.with_alpha(theme.TEXT, 0.25))
            drawn.fill(seconds, seconds + view.seconds_of(2), theme.TEXT)
            imgui.set_tooltip(f"{held.name} begins at {clock_text(seconds)}")
        elif held.held_since is None:
            run_reported(self._state.commands, "start-scene-at", held.name, seconds, held.after)
        elif held in self.starts:
            before = self.starts[self.starts.index(held) - 1]
            run_reported(self._state.commands, "hold-scene", before.name, seconds - held.held_since)

    def _draw_menu(self) -> None:
        commands, show, held = self._state.commands, self._state.show, self._held
        for name in show.mixer.scenes.table:
            if menu_entry(f"Begin {name} at the playhead"):
                run_reported(commands, "start-scene-at", name, self._view.snapped(show.source.seconds))
        if held is not None and held.after is not None:
            imgui.separator()
            if menu_entry(f"Do not begin {held.name} at {clock_text(held.seconds)}"):
                run_reported(commands, "start-scene-at", held.name, None, held.after)


def _can_move(start: SceneStart) -> bool:
    """Returns whether a scene's start is decided by a time, which a drag can change."""
    return start.after is not None or start.held_since is not None


def _description(start: SceneStart) -> str:
    """Returns the tooltip of a scene, which says why it begins where it does."""
    when = f"{start.name} begins at {clock_text(start.seconds)}"
    if start.after is not None:
        return f"{when}. Drag it to another time."
    if start.held_since is not None:
        return f"{when}, as the scene before it ends. Drag it to change that scene's length."
    return f"{when}, because of a condition or a trigger." if start.seconds else f"{start.name} is the first scene."
