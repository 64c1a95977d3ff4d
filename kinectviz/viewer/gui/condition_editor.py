"""The lists from which the conditions of a scene or a trigger are chosen in the panel."""

from collections.abc import Callable, Sequence
from string import ascii_lowercase, digits

from slimgui import imgui

from kinectviz.model.limits import MAX_PLAYERS
from kinectviz.model.players import EventKind
from kinectviz.settings.conditions import BEAT, EVENTS, Conditions, condition_texts, conditions_of_gestures
from kinectviz.tracking.gestures.library import gesture_names
from kinectviz.viewer.gui.sections.areas import add_region, add_zone
from kinectviz.viewer.gui.table_lists import removable_label
from kinectviz.viewer.gui.widgets import dropdown, label, own_ids
from kinectviz.viewer.state import ViewerState

_SECONDS = (10, 1, 2, 3, 5, 15, 20, 30, 45, 60, 90, 120, 300, 600)
"""The times that are offered. A new condition takes the first."""
_KEYS = (*(f"f{number}" for number in range(2, 11)), *ascii_lowercase, *digits, "space", "enter")
_KINDS = ("Gesture", "People", "Zone", "Region", "Time", "Time of day", "Key", "Beat")
_KIND_OF_WORD = {
    "people": "People",
    "dwell": "Region",
    "after": "Time",
    "every": "Time",
    "at": "Time of day",
    "key": "Key",
}


def draw_conditions(
    state: ViewerState, title: str, on: Conditions, store: Callable[[list[str]], object], may_be_empty: bool
) -> None:
    """Draws a list titled `title` that adds a condition, and a line for each one that there is.

    `store` is called with all the conditions, as an `on` key lists them, after any change.
    """
    texts = condition_texts(on)
    if kind := dropdown(label(title, "any one of these conditions is enough"), "Add a condition", _KINDS):
        make_area = {"Zone": add_zone, "Region": add_region}.get(kind)
        if make_area is not None and not _offered(state, kind):
            make_area(state)
        store([*texts, *[each for each in _offered(state, kind) if each not in texts][:1]])
    imgui.indent()
    for place, text in enumerate(texts):
        with own_ids(place):
            kind = _kind_of(text)
            widget_id, is_removed = removable_label(kind, may_remove=may_be_empty or len(texts) > 1)
            chosen = dropdown(widget_id, text, _in_list_order(kind, _offered(state, kind)))
            is_gone = is_removed()
        if chosen or is_gone:
            imgui.unindent()
            store([*texts[:place], *filter(None, [chosen]), *texts[place + 1 :]])
            return
    imgui.unindent()


def _kind_of(condition: str) -> str:
    """Returns which of the panel's kinds a condition belongs to, such as "Zone" for "enter door"."""
    word, _, rest = condition.partition(" ")
    if word in (EventKind.ENTER, EventKind.LEAVE):
        return "Zone" if rest else "People"
    return "Beat" if condition == BEAT else _KIND_OF_WORD.get(word, "Gesture") if rest else "Gesture"


def _offered(state: ViewerState, kind: str) -> list[str]:
    """Returns the conditions of one kind that can be chosen, with the most useful first."""
    tables = state.show.mixer.cue_sheet.tables
    if kind == "Gesture":
        events = [str(each) for each in EVENTS if _kind_of(each) == kind]
        return [*conditions_of_gestures(gesture_names(state.show.tracking)), *events]
    counts = range(1, MAX_PLAYERS + 1)
    return {
        "People": [
            *(f"people {count}+" for count in counts),
            *(f"people {count}" for count in (0, *counts)),
            *map(str, (EventKind.ENTER, EventKind.LEAVE)),
        ],
        "Zone": [f"{word} {name}" for name in tables["zones"] for word in (EventKind.ENTER, EventKind.LEAVE)],
        "Region": [f"dwell {name}" for name in tables["regions"]],
        "Time": [f"{word} {seconds}" for word in ("after", "every") for seconds in _SECONDS],
        "Time of day": [f"at {hour % 24:02}:{minute}" for hour in range(9, 33) for minute in ("00", "30")],
        "Key": [f"key {key}" for key in _KEYS],
        "Beat": [BEAT],
    }[kind]


def _in_list_order(kind: str, conditions: Sequence[str]) -> Sequence[str]:
    """Returns the conditions as their list shows them, where times rise."""
    if kind != "Time":
        return conditions
    return sorted(conditions, key=lambda each: (each.split()[0], float(each.split()[1])))
