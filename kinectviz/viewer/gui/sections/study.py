"""The panel's sections for studying movement: measuring, and a take's notes and comparison."""

from functools import partial

from slimgui import imgui

from kinectviz.viewer.gui.controls import command_buttons
from kinectviz.viewer.gui.fields import file_field, new_pair
from kinectviz.viewer.gui.plots import JointPlot
from kinectviz.viewer.gui.widgets import button_row, checkbox, dropdown, label, wrapped_text
from kinectviz.viewer.state import ViewerState


def draw_measure(state: ViewerState, plot: JointPlot) -> None:
    """Draws the Measure section: the switches for the ruler and the joint labels, and the joint plot."""
    measuring = state.measuring
    for title, is_on, command in (
        ("Ruler", measuring.is_ruler_on, "ruler"),
        ("Names", measuring.shows_names, "joint-names"),
        ("Angles", measuring.shows_angles, "joint-angles"),
    ):
        if checkbox(title, is_on):
            state.commands.run(command)
        imgui.same_line()
    imgui.new_line()
    plot.draw()


def draw_study(state: ViewerState) -> None:
    """Draws the panel's Notes section: a recording's metadata and markers, and the choice of a second recording to
    compare it with.
    """
    show = state.show
    is_replay = show.pipeline.transport.can_seek
    wrapped_text("This take" if is_replay or show.recording else "The next take")
    _metadata(state, is_replay)
    if not is_replay:
        tip = "as in {participant}_{trial}; {date} is the date and time"
        changed, name = imgui.input_text(label("Take name", tip), show.options.take_name or "")
        if changed:
            state.change("take_name", name or None)
    _, state.marker_label = imgui.input_text(label("Label", "for the next marker or stretch"), state.marker_label)
    command_buttons(state.commands, {"Add marker": "add-marker", "Begin or end stretch": "add-stretch"})
    if is_replay:
        _comparison(state)


def _metadata(state: ViewerState, is_replay: bool) -> None:
    """Draws a text field for each entry of a recording's metadata, and fields that add an entry.

    A value is saved when its field loses focus. An empty value removes its entry.
    """
    show = state.show
    annotations = show.annotations()
    is_take = is_replay or show.recording is not None
    before = dict(annotations.provenance.metadata if is_take else show.options.meta)
    after = dict(before)
    for number, (key, value) in enumerate(before.items()):
        imgui.push_id(number)
        label(key)
        changed, text = imgui.input_text("##value", value)
        if changed:
            state.drafts[f"metadata {key}"] = text
        if imgui.is_item_deactivated_after_edit():
            after[key] = state.drafts.pop(f"metadata {key}", value)
        imgui.pop_id()
    label("Add a note", "such as the participant or the trial")
    if (pair := new_pair(state.drafts, "note")) is not None:
        after[pair[0]] = pair[1]
    if after != before:
        after = {key: value for key, value in after.items() if value or before.get(key) == value}
        if is_take:
            annotations.save(after)
        if not is_replay:
            state.change("meta", after)


def _comparison(state: ViewerState) -> None:
    """Draws the controls for comparing the playing recording with a second one.

    They choose the second recording, the point at which the two are aligned in time, and whether their skeletons
    are overlaid or side by side.
    """
    options = state.show.options
    review = state.review
    widget_id = label("Compare with", "a second take, to show with the one that plays")
    file_field(state, widget_id, options.compare, (), partial(state.change, "compare"), takes_folders=True)
    if options.compare and review.status:
        wrapped_text(review.status)
    if labels := list(review.alignments):
        if chosen := dropdown(label("Aligned at"), review.alignment[0], labels):
            review.aligned_at = chosen
        overlaid, side_by_side = "Overlaid", "Side by side"
        if pressed := button_row((overlaid, side_by_side), side_by_side if review.is_side_by_side else overlaid):
            review.is_side_by_side = pressed == side_by_side
