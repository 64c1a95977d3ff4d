"""The types of the API's keyword arguments say what the declarations of the settings do."""

import inspect
import types
import typing
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

import kinectviz
from kinectviz.model import arguments
from kinectviz.settings.cues import CueOptions
from kinectviz.settings.drawing import RenderSettings
from kinectviz.settings.groups import GROUPS
from kinectviz.settings.kinds import Choice, Number, Numbers, Size, Switch, Text
from kinectviz.settings.source import SourceOptions
from kinectviz.settings.tracking import TrackingOptions

TAKES = {
    "open": (SourceOptions, TrackingOptions),
    "Tracker": (TrackingOptions,),
    "Renderer": (RenderSettings, CueOptions),
    "view": GROUPS,
}


def declarations(groups):
    return {name: declared for group in groups for name, declared in group.declarations().items()}


def alternatives(hint):
    return set(get_args(hint)) if get_origin(hint) in (types.UnionType, typing.Union) else {hint}


def type_for(kind):
    """None for a kind that reads values of a shape of its own."""
    if isinstance(kind, Choice):
        return Literal[kind.names]
    if isinstance(kind, Number):
        return int if kind.whole else float
    if type(kind) is Text:
        return arguments.FilePath if kind.is_path else str
    return {Switch: bool, Numbers: arguments.Numbers, Size: arguments.Size}.get(type(kind))


@pytest.mark.parametrize("name", TAKES)
def test_each_function_is_typed_with_the_options_that_it_takes(name):
    *_, options = inspect.signature(getattr(kinectviz, name)).parameters.values()
    assert get_origin(options.annotation) is typing.Unpack
    (typed,) = get_args(options.annotation)
    assert typed.__optional_keys__ == declarations(TAKES[name]).keys(), "update kinectviz/model/arguments.py"
    assert not typed.__required_keys__


def test_each_option_has_the_type_of_its_kind():
    hints = get_type_hints(arguments.ViewArguments)
    for name, declared in declarations(GROUPS).items():
        own = alternatives(hints[name])
        assert (types.NoneType in own) == (declared.default is None), name
        if expected := type_for(declared.kind):
            assert own - {types.NoneType} >= alternatives(expected), name
        if isinstance(declared.kind, Choice):
            assert own - {types.NoneType} == {expected}, name
