"""A take's metadata and markers, and a second take to compare it with."""

from slimgui import imgui

from kinectviz.settings.viewer import ViewerOptions
from kinectviz.show.marking import notebook_of
from kinectviz.viewer.gui.layout import button_row, draft, label, wrapped
from kinectviz.viewer.state import ViewerState

_ON_ENTER = imgui.InputTextFlags.ENTER_RETURNS_TRUE
_NEW = "new metadata"


def draw(state: ViewerState) -> None:
    show = state.show
    is_replay = show.source.playback is not None
    wrapped("This take" if is_replay or show.recording else "The next take")
    _metadata(state, is_replay)
    if not is_replay:
        tip = "as in {participant}_{trial}; {date} is the date and time"
        changed, name = imgui.input_text(label("Take name", tip), show.options.take_name or "")
        if changed:
            state.change({"take_name": name or None})
    draft(state.drafts, "Label", "", "for the next marker or stretch")
    if pressed := button_row(("Add marker", "Begin or end stretch")):
        state.commands.run("add-marker" if pressed == "Add marker" else "add-stretch")
    if is_replay:
        _comparison(state)


def _metadata(state: ViewerState, is_replay: bool) -> None:
    """A value is kept once its field is left. An empty one removes its key."""
    show, notebook = state.show, notebook_of(state.show)
    is_take = is_replay or show.recording is not None
    before = dict(notebook.provenance.metadata if is_take else show.options.meta)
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
    entered, text = imgui.input_text_with_hint(f"##{_NEW}", "Add key=value, then Enter", "", _ON_ENTER)
    if entered and text.strip():
        after |= ViewerOptions(meta=text).meta
    if after != before:
        after = {key: value for key, value in after.items() if value or before.get(key) == value}
        if is_take:
            notebook.save(after)
        if not is_replay:
            state.change({"meta": after})


def _comparison(state: ViewerState) -> None:
    options, review = state.show.options, state.review
    entered, name = imgui.input_text(
        label("Compare with", "a take's path, then Enter"), options.compare or "", _ON_ENTER
    )
    if entered:
        state.change({"compare": name.strip().strip('"') or None})
    if options.compare and review.status:
        wrapped(review.status)
    if labels := list(review.alignments):
        changed, number = imgui.combo(label("Aligned at"), labels.index(review.alignment[0]), labels)
        review.aligned_at = labels[number] if changed else review.aligned_at
        ways = ("Overlaid", "Side by side")
        if pressed := button_row(ways, ways[review.is_side_by_side]):
            review.is_side_by_side = pressed == ways[1]
