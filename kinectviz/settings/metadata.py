"""The kind of value that a take's metadata is."""

from collections.abc import Mapping
from typing import Any

from kinectviz.model.errors import KinectVizError
from kinectviz.model.markers import check_metadata
from kinectviz.settings.kinds import ValueType


class Metadata(ValueType):
    metavar = "KEY=VALUE"
    is_repeatable = True

    def parse(self, value: Any) -> dict[str, str]:
        if not isinstance(value, Mapping):
            pairs = [str(each).partition("=") for each in (value if isinstance(value, list | tuple) else [value])]
            if wrong := [key for key, sign, _ in pairs if not sign]:
                raise ValueError(f"must be KEY=VALUE, as in participant=P07, not {wrong[0]!r}.")
            value = {key: text for key, _, text in pairs}
        table = {str(key).strip(): str(text) for key, text in value.items()}
        if "" in table:
            raise ValueError("needs a key before each =, as in participant=P07.")
        try:
            check_metadata(table)
        except KinectVizError as error:
            raise ValueError(f"is too large. {error}") from None
        return table
