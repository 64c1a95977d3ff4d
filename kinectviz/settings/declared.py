"""A setting is declared once; its flag, TOML key, Python argument and panel control all come from that."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any, Self

from kinectviz.model.arrays import check_type
from kinectviz.model.errors import KinectVizError, suggestion
from kinectviz.settings.kinds import ValueType


@dataclass(frozen=True)
class Setting:
    default: Any
    kind: ValueType
    help: str
    section: str


def setting(default: Any, kind: ValueType, help: str, section: str = "") -> Any:
    """Declare a setting in the body of a `SettingsGroup` class. A default of None allows None as a value."""
    return Setting(default, kind, help, section)


def flag_name(name: str) -> str:
    return name.replace("_", "-")


class SettingsGroup:
    """A group of settings. Every assignment is checked."""

    _given: set[str]
    revision = 0
    """Grows with every assignment."""

    def __init__(self, **values: Any) -> None:
        vars(self).update({name: copy(each.default) for name, each in self.declarations().items()}, _given=set())
        self.update(values)

    @classmethod
    @cache
    def declarations(cls) -> dict[str, Setting]:
        return {name: value for name, value in vars(cls).items() if isinstance(value, Setting)}

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """The group made from those of `values` that belong to it."""
        return cls(**{name: value for name, value in values.items() if name in cls.declarations()})

    def __setattr__(self, name: str, value: Any) -> None:
        declared = self.declarations().get(name)
        if declared is None:
            raise KinectVizError(f"There is no setting '{name}'. {suggestion(name, self.declarations())}")
        if value is None and declared.default is None:
            self._given.discard(name)
        else:
            value = declared.kind.checked(value, f"--{flag_name(name)}")
            self._given.add(name)
        vars(self).update({name: value}, revision=self.revision + 1)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.given().items())})"

    def update(self, values: Mapping[str, Any]) -> None:
        check_type(values, Mapping, "Settings", "a dict of names and values")
        for name, value in values.items():
            setattr(self, name, value)

    def forget(self, name: str) -> None:
        """Back to the default, as if never given."""
        setattr(self, name, self.declarations()[name].default)
        self._given.discard(name)

    def restore(self, values: Mapping[str, Any]) -> None:
        """Make these the only values given."""
        for name in self._given - values.keys():
            self.forget(name)
        self.update(values)

    def is_given(self, name: str) -> bool:
        """Whether someone chose this value, so that it must not be adapted to the data."""
        return name in self._given

    def given(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.declarations() if name in self._given}
