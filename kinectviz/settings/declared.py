"""Declares settings. One declaration gives a setting its flag, its key in a file, its argument and its control."""

import itertools
import logging
from collections.abc import Container, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from kinectviz.model.arrays import check_type
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.model.wording import declare_option
from kinectviz.settings.kinds import ValueType

log = logging.getLogger(__name__)

_revisions = itertools.count(1)


@dataclass(frozen=True)
class Setting:
    """The declaration of one setting: its default, its type, its help text and its section in the panel."""

    default: Any
    kind: ValueType
    help: str
    section: str

    def __set_name__(self, owner: type, name: str) -> None:
        """Registers the setting's name, so that error messages can spell it as the user would type it."""
        declare_option(name, self.kind.metavar)


def setting(default: Any, kind: ValueType, help: str, section: str = "") -> Any:
    """Declares a setting in the body of a `SettingsGroup` class. A default of None allows None as a value."""
    return Setting(default, kind, help, section)


def flag_name(name: str) -> str:
    """Returns a setting's name as flags and settings files spell it, with hyphens."""
    return name.replace("_", "-")


def warn_of_no_effect(names: Iterable[str], given: Container[str], reason: str) -> None:
    """Warns, with `reason`, that those of the named settings that were given do nothing in this command.

    They are not an error, because one settings file serves all commands.
    """
    if flags := [f"--{flag_name(name)}" for name in names if name in given]:
        log.warning("%s %s no effect here: %s", " and ".join(flags), "have" if flags[1:] else "has", reason)


class SettingsGroup:
    """The base of a group of settings, whose values are its attributes. Every assignment is checked.

    A group remembers which values were given. Every other setting reads as its default.
    """

    _given: dict[str, Any]
    _is_frozen = False
    revision = 0
    """A number that changes with every assignment, and that no other group has. Caches use it as their key."""

    def __init__(self, **values: Any) -> None:
        vars(self).update({name: copy(each.default) for name, each in self.declarations().items()}, _given={})
        self.update(values)

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Setting]:
        """Returns the group's declarations by name."""
        return {name: value for name, value in vars(cls).items() if isinstance(value, Setting)}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Returns a group made from those of `values` that belong to it."""
        return cls(**{name: value for name, value in values.items() if name in cls.declarations()})

    @classmethod
    def checked(cls, name: str, value: Any) -> Any:
        """Returns a value in its stored form. Raises KinectVizError if the setting cannot have that value."""
        declared = cls.declarations().get(name)
        if declared is None:
            raise KinectVizError(f"There is no setting '{name}'. {suggestion(name, cls.declarations())}")
        if value is None and declared.default is None:
            return None
        return declared.kind.checked(value, f"--{flag_name(name)}")

    def __setattr__(self, name: str, value: Any) -> None:
        self.update({name: value})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.given().items())})"

    def update(self, values: Mapping[str, Any]) -> None:
        """Assigns several values. If any of them is refused, none is assigned."""
        check_type(values, Mapping, "Settings", "a dict of names and values")
        self._store({name: self.checked(name, value) for name, value in values.items()})

    def forget(self, name: str) -> None:
        """Resets a setting to its default, as if it had never been given."""
        self._store({name: None})

    def restore(self, values: Mapping[str, Any]) -> None:
        """Assigns these values, and resets every other setting of the group to its default.

        If that changes nothing, the group's change counter `revision` stays the same.
        """
        changes = {name: self.checked(name, new) for name, new in values.items() if new != self._given.get(name)}
        changes |= dict.fromkeys(self._given.keys() - values.keys())
        if changes:
            self._store(changes)

    def frozen_with(self, values: Mapping[str, Any]) -> Self:
        """Returns a read-only copy of the group that holds `values` in place of its own. Other groups' keys are
        ignored.

        A read-only group that already has these values returns itself, so that caches keyed on its `revision` stay
        valid.
        """
        own = {name: value for name, value in values.items() if name in self.declarations()}
        if self._is_frozen and own == self._given:
            return self
        frozen = copy(self)
        vars(frozen).update(_is_frozen=False, revision=next(_revisions))
        frozen.restore(own)
        vars(frozen).update(_is_frozen=True)
        return frozen

    def is_given(self, name: str) -> bool:
        """Returns whether this setting was chosen explicitly. Only one left at its default may be adapted to the
        data.
        """
        return name in self._given

    def given(self) -> dict[str, Any]:
        """Returns the values that someone chose, in the order of their declarations."""
        given = self._given
        return {name: given[name] for name in self.declarations() if name in given}

    def _implied(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Returns the values that the explicitly chosen settings imply for other settings. The base class implies
        none.

        An implied value overrides the default, and a chosen value overrides both.
        """
        return {}

    def _store(self, changes: Mapping[str, Any]) -> None:
        """Applies changes that are already checked. None resets a setting. Other threads see all the changes or
        none.
        """
        if self._is_frozen:
            raise AttributeError("The settings of a picture are frozen. Change those of the show or the renderer.")
        given = {name: value for name, value in {**self._given, **changes}.items() if value is not None}
        declarations, implied = self.declarations(), self._implied(given)
        defaults = {name: copy(declarations[name].default) for name in (*changes, *self._implied(self._given))}
        vars(self).update({**defaults, **implied, **given}, _given=given, revision=next(_revisions))
