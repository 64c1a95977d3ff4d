"""Settings files that would keep a parser busy are refused before it sees them."""

import pytest

from kinectviz import KinectVizError
from kinectviz.settings.files import read_config, save_config
from kinectviz.settings.rig_file import save_sensors

CHAIN = "a." * 200_000 + "a"
SLOW = {
    "dotted key": f"{CHAIN} = 1",
    "spaced and quoted key": "'a' . \"b\"\t." * 50_000 + "c = 1",
    "table header": f"[{CHAIN}]",
    "array header": f"[[{CHAIN}]]",
    "key in an inline table": f"param = {{ {CHAIN} = 1 }}",
    "key in a sensor": f"[sensors.a]\nsource = 'demo'\n{CHAIN} = 1",
    "key after strings": "\n".join([r"""a = '''it's # "'''''""", r'b = "\\" # "', r'c = """\""" """', CHAIN]),
    "many deep headers": "".join(f"[k{number}{'.a' * 15}]\n" for number in range(20_000)),
    "arrays": "zone = " + "[\n" * 200_000,
    "inline tables": "param = " + "{a=" * 200_000,
    "values": "zone = [" + "1," * 400_000 + "]",
}


@pytest.mark.parametrize("name", SLOW)
def test_it_is_refused_unparsed_wherever_it_is_read(name, tmp_path, monkeypatch):
    for parser in ("tomllib.loads", "tomlkit.parse"):
        monkeypatch.setattr(parser, lambda _: pytest.fail("it was parsed"))
    (path := tmp_path / "a.toml").write_text(SLOW[name], encoding="utf-8")
    for read in (
        read_config,
        lambda path: save_config(path, {"dim": 0.5}, ()),
        lambda path: save_sensors(path, {}),
    ):
        with pytest.raises(KinectVizError, match=r"a\.toml.*the limit of (16 levels|100,000 values)"):
            read(path)
    assert path.read_text(encoding="utf-8") == SLOW[name]


def test_dots_and_brackets_in_text_and_comments_count_for_nothing(tmp_path):
    noise = "a.[{" * 40
    lines = [f"# {noise}", f"meta.'{noise}' = '{noise}'", f'meta.b = "\\"{noise}"', f'meta.c = """\n"{noise}"""']
    (path := tmp_path / "a.toml").write_text("\n".join(lines), encoding="utf-8")
    assert read_config(path)["meta"] == {noise: noise, "b": f'"{noise}', "c": f'"{noise}'}


def test_the_most_scenes_and_keyframes_still_open(tmp_path):
    keyframes = ",".join(f"{{time = {time}, camera = [1.5, 2.5, 3.5, 0, 0, 0], fov = 50}}" for time in range(1000))
    scenes = "".join(f"[scenes.s{number}]\nfollow.param.a.b.from = 'level'\n" for number in range(256))
    (path := tmp_path / "a.toml").write_text(f"keyframes = [{keyframes}]\n{scenes}", encoding="utf-8")
    assert [len(read_config(path)[name]) for name in ("keyframes", "scenes")] == [1000, 256]


@pytest.mark.parametrize("text", ["a" * 800_000 + " = 1", f"view = '{'a' * 800_000}'"], ids=["key", "value"])
def test_a_refusal_does_not_repeat_a_huge_line(text, tmp_path):
    (path := tmp_path / "a.toml").write_text(text, encoding="utf-8")
    with pytest.raises(KinectVizError) as refusal:
        read_config(path)
    assert len(str(refusal.value)) < 1500


def test_parameters_are_limited_as_every_scene_checks_them_all(tmp_path):
    (path := tmp_path / "a.toml").write_text("".join(f"param.a{number} = 1\n" for number in range(1001)))
    with pytest.raises(KinectVizError, match="param may have up to 1000 entries, not 1001"):
        read_config(path)
