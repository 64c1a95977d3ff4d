"""The timeline of a replay: a ruler, lanes of markers, scenes, sound and keyframes, and a row of buttons."""

from slimgui import imgui

from kinectviz.model.clock import SECOND
from kinectviz.model.limits import MAX_SPEED, MIN_SPEED
from kinectviz.sources.pipeline import Pipeline
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.keyframe_lanes import KeyframeLanes
from kinectviz.viewer.gui.lanes import REACH_EMS, TITLE_EMS, TimeView, lane, lane_height, run_reported
from kinectviz.viewer.gui.marker_strip import MarkerStrip
from kinectviz.viewer.gui.plots import Curves
from kinectviz.viewer.gui.scene_lane import SceneLane
from kinectviz.viewer.gui.sound_lane import SoundLane
from kinectviz.viewer.gui.time_ruler import TimeRuler
from kinectviz.viewer.gui.widgets import beside_if_room, em, icon_button, tooltip
from kinectviz.viewer.state import ViewerState

_BUTTONS = {
    "Loop from": ("loop-from-here", "begin the loop at the playhead"),
    "Loop to": ("loop-to-here", "end the loop at the playhead"),
    "All": ("loop-all", "loop the whole take"),
    "Marker": ("add-marker", "mark the time at the playhead"),
    "Stretch": ("add-stretch", "begin or end a marked stretch of time"),
    "Curves": ("curves", "plot a joint's angle or position"),
}
_LANES_SHARE = 0.25
"""The share of the window's height that the ruler and the lanes may take."""
_LANE_GAP_EMS = 0.07
_SCROLL_BAR_EMS = 0.4
_BUTTON_ZOOM = 2.0
_WHEEL_ZOOM = 1.3
_SPEED_EMS = 3.6
_PROGRESS_EMS = 8.0


class TimelineBar:
    """Draws the timeline and the playback controls for one recording."""

    def __init__(self, pipeline: Pipeline, state: ViewerState) -> None:
        self.pipeline = pipeline
        self._transport = pipeline.transport
        self._state = state
        self._commands = state.commands
        times_ns = pipeline.stored().times_ns
        self.view = view = TimeView((times_ns - times_ns[0]) / SECOND)
        self.ruler = TimeRuler(pipeline, state, view)
        self.markers = MarkerStrip(state, view, zero=int(times_ns[0]) / SECOND)
        self.scenes = SceneLane(state, view)
        self.sound = SoundLane(state, view)
        self.keyframes = KeyframeLanes(state, view)
        self.curves = Curves(state.review)
        self._was_working = False
        self._was_rendering = False
        self._revealed = 0
        """The number of the frame set to which the view last followed the playhead."""

    @property
    def is_busy(self) -> bool:
        """Whether the timeline has more to show than it last drew, because of work in the background."""
        return self._was_working or self._was_rendering != self._state.loop.connections.render.is_running

    @property
    def _now(self) -> float:
        """The time of the playhead, in seconds from the first frame set."""
        return float(self.view.seconds[self._transport.position])

    def draw(self) -> None:
        """Draws the ruler and the lanes, the curves if they are shown, and the row of buttons."""
        view = self.view
        self.markers.draw_editor()  # topmost, so that its appearing moves nothing under the mouse
        left = imgui.get_cursor_screen_pos()[0]
        view.left = left + em(TITLE_EMS)
        view.right = max(left + imgui.get_content_region_avail()[0] - em(REACH_EMS), view.left + 1)
        if self._transport.position != self._revealed and not imgui.is_any_item_active():
            view.reveal(self._now)
        self._revealed = self._transport.position
        is_reading = self.sound.waveform is not None and self.sound.waveform.is_reading
        is_searching = not self.ruler.search.done()  # asked first, so that what the threads end with is drawn
        self._draw_lanes()
        self._was_working = is_reading or is_searching or self.scenes.is_planning
        if self._state.review.shows_curves:
            loop = self._transport.loop_range
            first, last = view.seconds[[loop[0], loop[-1]]].tolist()
            time = self.curves.draw(view.axis, (first, last), self._now)
            if time is not None and view.number_at(time) != self._transport.position:
                self._commands.run("scrub", view.number_at(time))
        self._draw_playback_buttons()
        self._draw_output_buttons()

    def close(self) -> None:
        """Stops the work in the background, and waits for its threads."""
        self.ruler.close()
        self.sound.close()

    def _draw_lanes(self) -> None:
        """Draws the ruler, the lanes and the playhead across them. The wheel zooms them."""
        view, io = self.view, imgui.get_io()
        imgui.push_style_var(imgui.StyleVar.ITEM_SPACING, (0, round(em(_LANE_GAP_EMS))))
        top = imgui.get_cursor_screen_pos()[1]
        self.ruler.draw()
        self.markers.draw()
        self.scenes.draw()
        self.sound.draw()
        room = _LANES_SHARE * io.display_size[1] - (imgui.get_cursor_screen_pos()[1] - top)
        self.keyframes.draw(max(int(room / (lane_height() + em(_LANE_GAP_EMS))), 1))
        bottom = imgui.get_cursor_screen_pos()[1]
        self._draw_scroll_bar()
        imgui.pop_style_var()
        self._draw_playhead(self.ruler.rect[1], bottom)
        if imgui.is_window_hovered() and top <= imgui.get_mouse_pos()[1] < bottom:
            if io.mouse_wheel:
                view.zoom(_WHEEL_ZOOM**io.mouse_wheel, view.axis.under_mouse())
            if imgui.is_mouse_down(imgui.MouseButton.MIDDLE):
                view.move_to(view.start - view.seconds_of(io.mouse_delta[0]))

    def _draw_playhead(self, top: float, bottom: float) -> None:
        x, half = self.view.axis.x_of(self._now), em(0.3)
        if self.view.left - 1 <= x <= self.view.right + 1:
            drawing, color = imgui.get_window_draw_list(), theme.packed(theme.TEXT)
            drawing.add_line((x, top), (x, bottom), color)
            drawing.add_triangle_filled((x - half, top), (x + half + 1, top), (x + 0.5, top + 1.5 * half), color)

    def _draw_scroll_bar(self) -> None:
        """Draws the bar that shows which part of the take is in view, and moves it. It is blank until zoomed."""
        view = self.view
        with lane("scroll", view, _SCROLL_BAR_EMS, has_ground=view.is_zoomed) as drawn:
            if not view.is_zoomed:
                return
            if imgui.is_item_active():
                share = (drawn.axis.under_mouse() - view.start) / view.span
                view.move_to(share * view.length - view.span / 2)
            scale, least = (view.right - view.left) / view.length, em(0.5)
            middle, half = view.left + (view.start + view.span / 2) * scale, max(view.span * scale / 2, least)
            imgui.get_window_draw_list().add_rect_filled(
                (middle - half, drawn.top), (middle + half, drawn.bottom), theme.packed(theme.MUTED), least
            )

    def _draw_playback_buttons(self) -> None:
        transport = self._transport
        title, icon = ("Play", "play") if transport.paused else ("Pause", "pause")
        if icon_button(title, icon, "play or pause (Space)"):
            self._commands.run("pause")
        for icon, command in (("left", "step-back"), ("right", "step-forward")):
            imgui.same_line()
            if icon_button(command, icon, "step one frame"):
                self._commands.run(command)
        imgui.same_line()
        imgui.set_next_item_width(em(_SPEED_EMS))
        flags = imgui.SliderFlags.LOGARITHMIC | imgui.SliderFlags.NO_INPUT
        imgui.push_style_color(imgui.Col.SLIDER_GRAB, theme.with_alpha(theme.ACCENT, 0.3))  # the digits lie over it
        changed, speed = imgui.slider_float("##speed", transport.speed, MIN_SPEED, MAX_SPEED, "%.1fx", flags)
        imgui.pop_style_color()
        tooltip("the speed of playback")
        if changed:
            transport.speed = min(max(round(speed, 1), MIN_SPEED), MAX_SPEED)
        for title, (command, tip) in _BUTTONS.items():
            if _button(title, tip):
                run_reported(self._commands, command)
        if _button("\N{EN DASH}##zoom out", "zoom out"):
            self.view.zoom(1 / _BUTTON_ZOOM, self._now)
        if _button("+##zoom in", "zoom in on the playhead"):
            self.view.zoom(_BUTTON_ZOOM, self._now)

    def _draw_output_buttons(self) -> None:
        """Draws the button that adds or mutes the sound, and the one that renders or else its progress."""
        state, render = self._state, self._state.loop.connections.render
        if self.sound.waveform is None:
            if _button("Add sound", "choose music to play and to render with the take"):
                self.sound.choose_file()
        else:
            is_muted = state.show.show_options.mute
            if _button("Unmute" if is_muted else "Mute", "turn the speaker off or on; renders keep their sound"):
                state.change("mute", not is_muted or None)
        self._was_rendering = render.is_running
        if not self._was_rendering:
            width, height = state.show.settings.size
            if _button("Render", f"render the loop to a video of {width}x{height} in the recordings folder"):
                run_reported(self._commands, "render-loop")
            return
        beside_if_room(em(_PROGRESS_EMS))
        imgui.push_style_color(imgui.Col.PLOT_HISTOGRAM, theme.with_alpha(theme.ACCENT, 0.45))
        imgui.progress_bar(render.share, (em(_PROGRESS_EMS), 0), "")
        imgui.pop_style_color()
        (left, top), (across, down) = imgui.get_item_rect_min(), imgui.get_style().frame_padding
        text = f"{render.task} {render.share:.0%}"
        imgui.get_window_draw_list().add_text((left + across, top + down), theme.packed(theme.TEXT), text)
        if _button("Cancel##render", "stop the render, and delete what it has made"):
            self._commands.run("cancel-render")


def _button(title: str, tip: str) -> bool:
    """Draws a button beside the last item, or on a new line if it does not fit. Returns whether it was pressed."""
    beside_if_room(imgui.calc_text_size(title, hide_text_after_double_hash=True)[0] + em())
    is_pressed = imgui.button(title)
    tooltip(tip)
    return is_pressed
