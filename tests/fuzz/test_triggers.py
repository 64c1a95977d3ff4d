"""The tables of triggers, regions and zones."""

import re

from kinectviz.outputs.osc.packets import datagrams
from kinectviz.settings.files import read_config
from kinectviz.show.validation import check_piece
from tests.fuzz.dice import attempt, fuzzed
from tests.fuzz.test_settings import ODD

GOOD = """\
[regions.button]
place = [0.8, 0.3]
size = [0.2, 0.1]
seconds = 1.5
label = "Go"
color = "#ff8800"
[zones.door]
x = [-1, 0.5]
z = [2, 3]
[scenes.night]
on = ["dwell button", "at 18:30", "leave door"]
[triggers.all]
on = ["hands up", "every 10", "people 2-3", "key z", "enter door"]
during = "night"
countdown = 2
cooldown = 5
scene = "night"
set = { dim = 0.5 }
toggle = "mirror"
count = { score = 10 }
reset = "misses"
osc = ["/go", 1, 0.5, "x"]
osc-to = "127.0.0.1:9000"
photo = "photos"
clip = "clips"
seconds = 4
max-files = 10
max-megabytes = 50
when-full = "replace"
"""
_ODD_HERE = [
    *ODD,
    '"\\u001b[2J"',
    '"\\u0000"',
    f'"{"x" * 5000}"',
    '["/a", 1e39]',
    '["/a", 4294967296]',
    '["/a", []]',
]


def checked(path):
    values = read_config(path)
    check_piece(values)
    for trigger in values.get("triggers", {}).values():
        assert trigger.osc is None or list(datagrams([trigger.osc], in_bundles=False))
    assert not re.search(r"[=( ]nan\b[,)]", str([values.get(key) for key in ("triggers", "regions", "zones")]))
    return values


@fuzzed(20)
def test_the_tables_read_the_same_however_they_are_saved(dice, tmp_path):
    path = tmp_path / "a.toml"
    path.write_text(GOOD)
    clean = checked(path)
    path.write_bytes(
        dice.saved(GOOD.replace("\n", dice.one("\n", " # é\n")).replace("max-", dice.one("max-", "max_")))
    )
    assert checked(path) == clean


@fuzzed(500)
def test_an_odd_value_or_word_is_read_or_clearly_refused(dice, tmp_path):
    lines = GOOD.splitlines()
    at = dice.choice([number for number, line in enumerate(lines) if "=" in line])
    key = lines[at].partition(" =")[0]
    lines[at] = dice.one(f"{key} = {dice.choice(_ODD_HERE)}", f"{key}.a = {dice.choice(_ODD_HERE)}", "")
    headless = f"{dice.one('triggers', 'regions', 'zones')}{dice.one('', '.a')} = {dice.choice(_ODD_HERE)}"
    path = tmp_path / "a.toml"
    path.write_text(dice.one("\n".join(lines), "\n".join(lines), dice.reworded(GOOD), headless), encoding="utf-8")
    attempt(lambda: checked(path), is_traced=False)
