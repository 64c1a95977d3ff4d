"""The panel's sections for studying movement: measuring, and a take's notes and comparison."""

from functools import partial

from slimgui import imgui

from kinectviz.formats.users_text import PLACEHOLDER
from kinectviz.viewer.gui import theme
from kinectviz.viewer.gui.controls import command_buttons
from kinectviz.viewer.gui.fields import file_field, new_pair, text_box
from kinectviz.viewer.gui.plots import JointPlot
from kinectviz.viewer.gui.widgets import button_row, checkbox, checklist, dropdown, label, own_ids, wrapped_text
from kinectviz.viewer.state import ViewerState

_DATE = "date"
_NOTE = "meta."
"""In a take's name, this prefix tells a note from the built-in value of the same name."""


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
        _take_name(state)
    _, state.marker_label = imgui.input_text(label("Label", "for the next marker or stretch"), state.marker_label)
    command_buttons(state.commands, {"Add marker": "add-marker", "Begin or end stretch": "add-stretch"})
    if is_replay:
        _comparison(state)


def _take_name(state: ViewerState) -> None:
    """Draws the controls for the next take's name, which is some words and then any notes and the date."""
    options = state.show.options
    metadata = {**state.show.pipeline.provenance.metadata, **options.meta}
    pattern = options.take_name or f"{{{_DATE}}}"
    words, keys = PLACEHOLDER.sub("", pattern).strip("_"), PLACEHOLDER.findall(pattern)
    notes = (f"{_NOTE}{key}" if key == _DATE else key for key in metadata)
    new_words = text_box(state.drafts, label("Take name", "the words that the next take's name begins with"), words)
    offered = list(dict.fromkeys([_DATE, *notes, *keys]))
    new_keys = checklist(
        label("Followed by", "the notes that go into its name"), keys, offered, _part_title, "nothing"
    )
    if new_words is not None or new_keys is not None:
        parts = [f"{{{key}}}" for key in (keys if new_keys is None else new_keys)]
        state.change(
            "take_name", "_".join(filter(None, [words if new_words is None else new_words, *parts])) or None
        )
    if missing := [key for key in keys if key != _DATE and key.removeprefix(_NOTE) not in metadata]:
        wrapped_text(f"The name needs a note called {_part_title(missing[0])}.", theme.WARNING)


def _part_title(key: str) -> str:
    return "date and time" if key == _DATE else key.removeprefix(_NOTE)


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
        with own_ids(number):
            label(key)
            changed, text = imgui.input_text("##value", value)
            if changed:
                state.drafts[f"metadata {key}"] = text
            if imgui.is_item_deactivated_after_edit():
                after[key] = state.drafts.pop(f"metadata {key}", value)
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
