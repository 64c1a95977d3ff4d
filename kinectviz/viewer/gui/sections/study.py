"""The panel's sections for studying movement: measuring, a take's notes and comparison, and saving files."""

from pathlib import Path

from slimgui import imgui

from kinectviz.settings.viewer import ViewerOptions
from kinectviz.viewer.gui.controls import command_buttons
from kinectviz.viewer.gui.plots import JointPlot
from kinectviz.viewer.gui.widgets import button_row, draft_field, label, wrapped_text
from kinectviz.viewer.state import ViewerState

_ON_ENTER = imgui.InputTextFlags.ENTER_RETURNS_TRUE


def draw_measure(state: ViewerState, plot: JointPlot) -> None:
    """Draws the Measure section: the switches for the ruler and the joint labels, and the joint plot."""
    measuring = state.measuring
    for title, is_on, command in (
        ("Ruler", measuring.is_ruler_on, "ruler"),
        ("Names", measuring.shows_names, "joint-names"),
        ("Angles", measuring.shows_angles, "joint-angles"),
    ):
        if imgui.checkbox(title, is_on)[0]:
            state.commands.run(command)
        imgui.same_line()
    imgui.new_line()
    plot.draw()


def draw_study(state: ViewerState) -> None:
    """Draws the panel's Study section: a recording's metadata and markers, and the choice of a second recording to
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
    """Draws a text field for each key=value entry of a recording's metadata, and a field that adds an entry.

    A value is saved when its field loses focus. An empty value removes its entry.
    """
    show = state.show
    annotations = show.annotations()
    is_take = is_replay or show.recording is not None
    before = dict(annotations.provenance.metadata if is_take else show.options.meta)
    after = dict(before)
    for number, (key, value) in enumerate(before.items()):
        imgui.push_id(number)
        label(key[:14], key)
        changed, text = imgui.input_text("##value", value)
        if changed:
            state.drafts[f"metadata {key}"] = text
        if imgui.is_item_deactivated_after_edit():
            after[key] = state.drafts.pop(f"metadata {key}", value)
        imgui.pop_id()
    imgui.set_next_item_width(-1)
    entered, text = imgui.input_text_with_hint("##new metadata", "Add key=value, then Enter", "", _ON_ENTER)
    if entered and text.strip():
        after |= ViewerOptions(meta=text).meta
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
    entered, name = imgui.input_text(
        label("Compare with", "a take's path, then Enter"), options.compare or "", _ON_ENTER
    )
    if entered:
        state.change("compare", name.strip().strip('"') or None)
    if options.compare and review.status:
        wrapped_text(review.status)
    if labels := list(review.alignments):
        changed, number = imgui.combo(label("Aligned at"), labels.index(review.alignment[0]), labels)
        if changed:
            review.aligned_at = labels[number]
        overlaid, side_by_side = "Overlaid", "Side by side"
        if pressed := button_row((overlaid, side_by_side), side_by_side if review.is_side_by_side else overlaid):
            review.is_side_by_side = pressed == side_by_side


def draw_saving(state: ViewerState) -> None:
    """Draws the panel's "Record and save" section, which saves recordings, screenshots, point clouds and settings
    files.
    """
    recording = state.show.recording
    record = "Stop" if recording else "Record"
    buttons = {record: "record", "Screenshot": "save-picture", "Cloud PLY": "save-cloud"}
    command_buttons(state.commands, buttons, lit=record if recording else None)
    if recording is not None:
        wrapped_text(f"Writing {recording.path}")
    path = Path(draft_field(state.drafts, "Settings file", str(state.show.config)))
    save, load = "Save settings", "Load settings"
    pressed = button_row((save, load))
    if pressed == save and path.name:
        state.commands.run("save-settings", path.with_suffix(".toml"))
    elif pressed == load and path.name:
        state.commands.run("load-settings", path)
