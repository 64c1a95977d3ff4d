"""Keeps the steps that an operator can undo and redo, and knows whether any of them is unsaved."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from kinectviz.model.poses import Pose
from kinectviz.model.provenance import Provenance
from kinectviz.settings.layers import effect_names, layer_names
from kinectviz.settings.merging import changed_keys, merged

MAX_STEPS = 500

CameraPlace = str | tuple[float, ...]
"""A value of the `camera` setting: a preset's name, or a pose."""


@dataclass(frozen=True)
class Snapshot:
    """All that an operator can change in a show, at one instant. Its tables are never changed in place."""

    values: Mapping[str, Any] = field(default_factory=dict)
    """The settings beneath the scene by name, and the scenes, triggers, regions and zones under their headings."""
    scene: str | None = None
    """The scene that is on."""
    scene_edits: Mapping[str, Any] = field(default_factory=dict)
    """The changes to settings that the scene decides. None hides the scene's value."""
    poses: Mapping[str, Pose] = field(default_factory=dict)
    """The poses of a rig's sensors, by their names."""
    source: str = ""
    """The name of the source that the poses belong to."""


@dataclass(frozen=True)
class NotesEdit:
    """A change to the markers or the metadata of the take called `take`."""

    take: str
    before: Provenance
    after: Provenance


@dataclass(frozen=True)
class Step:
    """One change that an operator made, such as one drag or one typed word."""

    before: Snapshot
    after: Snapshot
    notes: NotesEdit | None = None
    revisions: tuple[int, int] = (0, 0)
    """The history's revision before the step and after it. The two are equal if the step needs no saving."""
    camera: tuple[CameraPlace, CameraPlace] | None = None
    """Where the camera was before the step and after it, if the operator moved it."""

    @property
    def name(self) -> str:
        """A few words that say what the step did, such as "change dim" or "add the scene calm"."""
        if self.camera is not None:
            return "move the camera"
        return _name_of_notes_edit(self.notes) if self.notes else _name_of_change(self.before, self.after)

    def reversed(self) -> "Step":
        """Returns the step that undoes this one."""
        notes = self.notes and NotesEdit(self.notes.take, self.notes.after, self.notes.before)
        camera = self.camera and (self.camera[1], self.camera[0])
        return Step(self.after, self.before, notes, (self.revisions[1], self.revisions[0]), camera)


class History:
    """The steps that an operator has made in a show, and those that have been undone.

    It finds steps by comparing snapshots, so no command has to say how it is undone. Whatever changes inside
    `unattended` is no step. Only the thread that draws may use it.
    """

    def __init__(self, take_snapshot: Callable[[], Snapshot]) -> None:
        self.done: deque[Step] = deque(maxlen=MAX_STEPS)
        self.undone: list[Step] = []
        self._take_snapshot = take_snapshot
        self._seen = take_snapshot()
        self.is_attended = True
        """Whether a change that is made now is the operator's."""
        self._is_held = False
        self._is_open = False
        """Whether the last step belongs to the gesture that is under way, so that the next change joins it."""
        self._new_revisions = itertools.count(1)
        self._revision = 0
        self._saved_revision = 0

    @property
    def undo_name(self) -> str | None:
        """The name of the step that `undo` would take back, or None if there is none."""
        self.record()
        return self.done[-1].name if self.done else None

    @property
    def redo_name(self) -> str | None:
        """The name of the step that `redo` would make again, or None if there is none."""
        self.record()
        return self.undone[-1].name if self.undone else None

    @property
    def has_unsaved_changes(self) -> bool:
        """Whether the operator has changed anything that belongs in the settings file since that was saved."""
        self.record()
        return self._revision != self._saved_revision

    @property
    def has_moved_sensors(self) -> bool:
        """Whether any step, done or undone, moved a sensor of the rig that is open."""
        self.record()
        moves = [step for step in (*self.done, *self.undone) if step.before.poses != step.after.poses]
        return any(step.after.source == self._seen.source for step in moves)

    def record(self) -> None:
        """Makes a step of whatever the operator has changed since the last call."""
        if self.is_attended and (now := self._take_snapshot()) != self._seen:
            before, self._seen = self._seen, now
            self._add(Step(before, now))

    def record_notes(self, edit: NotesEdit) -> None:
        """Makes a step of a change to a take's markers or metadata, if the operator made the change."""
        self.record()
        if self.is_attended:
            self._add(Step(self._seen, self._seen, edit))

    def record_camera(self, before: CameraPlace, after: CameraPlace, goes_on: bool) -> None:
        """Makes a step of the operator's move of the camera. A move that `goes_on` from the last joins that step.

        What has been undone can still be redone, since one may look around in between.
        """
        self.release()
        if goes_on and self.done and (last := self.done[-1].camera) is not None:
            self.done[-1] = replace(self.done[-1], camera=(last[0], after))
        else:
            self.done.append(Step(self._seen, self._seen, None, (self._revision, self._revision), (before, after)))

    def hold(self) -> None:
        """Begins a gesture, such as a drag, or goes on with it. All changes until `release` are one step."""
        self.record()
        self._is_held = True

    def release(self) -> None:
        """Ends the gesture, so that the next change is a step of its own."""
        self.record()
        self._is_held = False
        self._is_open = False

    @contextmanager
    def unattended(self, is_unattended: bool = True) -> Iterator[None]:
        """A context in which changes are not the operator's, and make no steps. False gives the opposite."""
        self.record()
        was_attended, self.is_attended = self.is_attended, not is_unattended
        if self.is_attended:
            self._seen = self._take_snapshot()
        try:
            yield
        finally:
            self.record()
            self.is_attended = was_attended
            self._seen = self._take_snapshot()

    @contextmanager
    def joining_last_step(self) -> Iterator[None]:
        """A context whose changes become part of the last step, because they show nothing by themselves."""
        self.release()
        self._is_open = bool(self.done)
        try:
            yield
        finally:
            self.release()

    def travel(self, apply: Callable[[Step], bool], is_forward: bool) -> Step | None:
        """Undoes the last step, or redoes the last undone one if `is_forward`. Returns it, or None without one.

        `apply` carries out a step, and returns whether that changed anything. A step that changes nothing any more
        is dropped, and the next one is taken. A step for which `apply` raises is dropped too.
        """
        self.release()
        origin, target = (self.undone, self.done) if is_forward else (self.done, self.undone)
        while origin:
            step = origin.pop()
            move = step if is_forward else step.reversed()
            with self.unattended():
                has_changed = apply(move)
            start, end = move.revisions
            if start != end:
                self._revision = end if self._revision == start else next(self._new_revisions)
            if has_changed:
                target.append(step)
                return step
        return None

    def mark_saved(self) -> None:
        """Notes that the settings file now holds every change."""
        self.release()
        self._saved_revision = self._revision

    def clear(self) -> None:
        """Forgets every step, as when another settings file has been opened."""
        self.mark_saved()
        self.done.clear()
        self.undone.clear()

    def _add(self, step: Step) -> None:
        """Appends a step, or joins it to the last one if both belong to one gesture."""
        if self._is_open and (joined := _joined(self.done[-1], step)) is not None:
            self._revision = self.done.pop().revisions[0]
            step = joined
        self._is_open = False
        has_same_notes = step.notes is None or step.notes.before == step.notes.after
        if step.before == step.after and has_same_notes and step.camera is None:
            return
        old = self._revision
        if _needs_saving(step):
            self._revision = next(self._new_revisions)
        self.done.append(replace(step, revisions=(old, self._revision)))
        self.undone.clear()
        self._is_open = self._is_held


def _joined(first: Step, second: Step) -> Step | None:
    """Returns one step that does what two do, without what others changed between them, or None if there is
    none.
    """
    if first.notes and second.notes and first.notes.take == second.notes.take:
        return replace(first, notes=replace(first.notes, after=second.notes.after))
    if first.notes or second.notes or first.after.scene != second.before.scene:
        return None
    after = merged(vars(second.before), vars(second.after), vars(first.after))
    return replace(first, after=Snapshot(**after))


def _needs_saving(step: Step) -> bool:
    """Returns whether a step changes what a settings file holds.

    A take's notes are saved as they are made. Another view, like a move of the camera, is only a way of looking.
    """
    before, after = step.before, step.after
    changed = changed_keys(before.values, after.values)
    if before.scene == after.scene:
        changed += changed_keys(before.scene_edits, after.scene_edits)
    return bool(set(changed) - {"view"}) or before.poses != after.poses


def _name_of_notes_edit(edit: NotesEdit) -> str:
    more = len(edit.after.markers) - len(edit.before.markers)
    if edit.before.markers == edit.after.markers:
        return "change the take's notes"
    return "add a marker" if more > 0 else "remove a marker" if more < 0 else "change a marker"


def _name_of_change(before: Snapshot, after: Snapshot) -> str:
    for heading in ("zones", "regions", "scenes", "triggers"):  # a change to one may reach into the later ones
        old, new = before.values.get(heading, {}), after.values.get(heading, {})
        if names := changed_keys(old, new):
            return _name_of_list_change(heading.removesuffix("s"), list(old), list(new), names[0])
    if before.scene != after.scene:
        return f"go to the scene {after.scene}"
    if before.poses != after.poses:
        return f"move the sensor {changed_keys(before.poses, after.poses)[0]}"
    old, new = ({**each.values, **each.scene_edits} for each in (before, after))
    names = changed_keys(old, new)
    if "look" in names:
        return "change the look"
    if "effect" in names:
        if "effect" not in old or "effect" not in new:  # the layers were those of a look or a scene
            return "change the layers"
        old_layers, new_layers = (layer_names(effect_names(each["effect"])) for each in (old, new))
        return _name_of_list_change("layer", old_layers, new_layers, "order")
    if names == ["param"] and len(keys := changed_keys(old.get("param") or {}, new.get("param") or {})) == 1:
        names = keys
    words = [{"param": "the parameters", "animate": "keyframes"}.get(name, name) for name in names[:2]]
    return f"change {' and '.join(words) or 'the settings'}".replace("_", " ").replace(".", " ")


def _name_of_list_change(noun: str, old: list[str], new: list[str], changed: str) -> str:
    """Returns the name of a step that added, removed, renamed or changed one of a list of named things."""
    gone, come = [name for name in old if name not in new], [name for name in new if name not in old]
    if gone and come:
        return f"change the {noun} {gone[0]} to {come[0]}"
    if gone or come:
        return f"remove the {noun} {gone[0]}" if gone else f"add the {noun} {come[0]}"
    return f"change the {noun} {changed}"
