"""Settings files, and the parameters that an effect's file declares."""

import json
import re

from kinectviz.render.effects.effect_file import EffectFile
from kinectviz.settings.cues import PLAYABLE
from kinectviz.settings.files import GROUPS, read_config
from kinectviz.settings.kinds import Choice, Number, Numbers, Switch
from tests.fuzz.dice import attempt, fuzzed

KINDS = {name: each.kind for group in GROUPS for name, each in group.declarations().items()}
PLAIN = [name for name, kind in KINDS.items() if type(kind) in (Switch, Number, Choice, Numbers)]
ODD = [
    *[
        "nan",
        "-inf",
        "1e308",
        "-1",
        "0",
        "0.5",
        "9" * 400,
        "true",
        '""',
        '"x"',
        "1979-05-27",
        "07:32:00",
    ],
    *["[]", "[[]]", "[1, 'x']", "[nan, 1, 2]", "{}", "{a = 1}", "{a = {b = []}}", "[{}]", "[{time = nan}]"],
]


def spelled(dice, name):
    """A value that the setting can have, and a way to write it."""
    kind = KINDS[name]
    if isinstance(kind, Switch):
        return (value := dice.maybe()), json.dumps(value)
    if isinstance(kind, Choice):
        return (value := dice.choice(kind.names)), dice.one(f'"{value}"', f"' {value.upper()}'")
    if isinstance(kind, Numbers):
        values = [dice.uniform(kind.low, kind.high) for _ in kind.labels]
        return tuple(values), dice.one(str(values), f'"{str(values)[1:-1]}"')
    value = dice.one(kind.low, kind.high, (round if kind.whole else float)(dice.uniform(kind.low, kind.high)))
    return value, dice.one(f"{value}", f"{value:_}", f"{value:.17e}", f'"{value}"')


@fuzzed(100)
def test_settings_come_back_however_they_are_written(dice, tmp_path):
    chosen, path = {name: spelled(dice, name) for name in dice.sample(PLAIN, 8)}, tmp_path / "a.toml"
    lines = {
        name: f"{dice.one(name, name.replace('_', '-'), repr(name))}{dice.one('=', ' = ')}{text}"
        for name, (_, text) in chosen.items()
    }
    path.write_bytes(
        dice.saved(
            dice.one("\n", " # é\n").join(
                [*lines.values(), "[scenes.a]", *(lines[n] for n in lines if n in PLAYABLE)]
            )
        )
    )
    values = read_config(path)
    assert values.pop("scenes")["a"].values == {name: values[name] for name in values if name in PLAYABLE}
    assert values == {name: value for name, (value, _) in chosen.items()}


@fuzzed(400)
def test_an_odd_setting_is_refused_or_costs_no_other(dice, tmp_path):
    table, keys = dice.one(
        ("", [*KINDS, "source", "scenes", "sensors"]),
        ("", sorted(KINDS.keys() - PLAIN)),
        ("[scenes.a]", ["on", "hold", "then", "follow", *PLAYABLE]),
        ("[sensors.a]\nsource = 'demo'\n[sensors.b]\nsource = 'demo'", ["pose", "offset", "streams", "intrinsics"]),
    )
    name, path = dice.choice(keys), tmp_path / "a.toml"
    path.write_text(f"mirror = true\n{table}\n{name}{dice.one('', '', '.a')} = {dice.choice(ODD)}\n")
    if (values := attempt(lambda: read_config(path), path.name, is_traced=False)) is not None:
        assert values["mirror"] is True
        assert not re.search(r"\b(nan|inf)\b", str(values | {"meta": None}))
        if name in PLAIN and name in values:
            assert KINDS[name].parse(values[name]) == values[name]


def declaration(dice, name):
    """What a parameter is, and a line that declares it."""
    kind, (low, default, high) = dice.one("float", "int", "bool", "vec3"), sorted(dice.sample(range(-50, 50), 3))
    if kind != "int":
        low, default, high = low / 4, default / 4, high / 4
    number = dice.one(str(default), f"{default}f", f"{default:e}") if kind != "int" else str(default)
    forms = {
        "bool": ((default > 0, 0, 1), json.dumps(default > 0)),
        "vec3": (((default,) * 3, low, high), dice.one(f"vec3({number})", f"vec3( {number},{number}, {number} )")),
    }
    facts, text = forms.get(kind, ((default, low, high), number))
    gap, span = dice.one(" ", "\t", "  ", " /* a */ "), f"[{low},{dice.one('', ' ')}{high}]" * (kind != "bool")
    return (
        kind,
        *facts,
        "é [1]",
    ), f"{dice.one('', '  ')}uniform{gap}{kind} {name}{gap}={gap}{text}; // {span} é [1]"


def parameters_in(path, data):
    path.write_bytes(data)
    found = EffectFile(path, lambda _: None).parameters
    assert all(each.fitted(each.default) is not None for each in found.values() if each.kind != "image")
    return {name: (each.kind, each.default, each.low, each.high, each.help) for name, each in found.items()}


@fuzzed(150)
def test_an_effects_parameters_are_read_and_a_spoiled_one_costs_no_other(dice, tmp_path):
    path, declared = tmp_path / "a.glsl", {name: declaration(dice, name) for name in ("one", "two", "three")}
    expected, (first, second, third) = {name: each[0] for name, each in declared.items()}, declared.values()
    (tmp_path / "more.glsl").write_bytes(dice.saved(f'#include "a.glsl"\n{first[1]}'))
    start = (
        f'#include "more.glsl"\n/*\nuniform int two = 1;\n*/\n// uniform x\n{second[1]}\nvec4 paint(vec2 uv) {{}}\n'
    )
    assert parameters_in(path, dice.saved(start + third[1])).items() >= expected.items()
    spoiled = start + dice.one(dice.reworded(third[1]), third[1][: dice.randrange(len(third[1]))])
    if got := attempt(lambda: parameters_in(path, spoiled.encode()), "a.glsl:", is_traced=False):
        assert (got["one"], got["two"]) == (expected["one"], expected["two"])
