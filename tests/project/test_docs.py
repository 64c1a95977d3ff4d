import re
import shlex
import shutil
import subprocess
import sys

import pytest

import kinectviz
from kinectviz.cli.main import parse
from kinectviz.settings.files import read_config
from tests.support import ROOT, require_module, run_cli

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, pages=PAGES):
    texts = (page.read_text(encoding="utf-8") for page in pages)
    return [block for text in texts for block in re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)]


def test_every_command_shown_is_accepted():
    lines = [shlex.split(line, comments=True) for block in blocks("sh") for line in block.splitlines()]
    commands = [words[1:] for words in lines if words[:1] == ["kinectviz"] and "[options]" not in words]
    assert len(commands) > 20
    for words in commands:
        parse(words)


def test_the_readme_is_one_screen():
    assert len((ROOT / "README.md").read_text(encoding="utf-8").splitlines()) <= 40


def test_the_jobs_in_the_readmes_table_are_accepted():
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"`kinectviz ([^`]+)`", text)
    assert len(commands) > 5
    for command in commands:
        parse(shlex.split(command))
    (loop,) = re.findall(r"`(for frames in [^`]+)`", text)
    subprocess.run([sys.executable, "-c", f"import kinectviz\n{loop}"], cwd=ROOT, check=True)


@pytest.mark.parametrize("page", ["docs/api.md", "docs/tracking.md", "docs/study.md", "docs/geometry.md"])
@pytest.mark.gl
def test_the_python_shown_runs(page, tmp_path):
    shutil.copytree(ROOT / "recordings", tmp_path / "recordings", ignore=shutil.ignore_patterns("20*"))
    code = "\n".join(blocks("python", [ROOT / page])).replace("seconds=10", "seconds=0.1")
    assert "import kinectviz" in code
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_the_settings_and_the_effect_shown_are_real(tmp_path):
    (tmp_path / "a.toml").write_text(blocks("toml", [ROOT / "docs/settings.md"])[0], encoding="utf-8")
    assert read_config(tmp_path / "a.toml")["max_players"] == 2
    examples = {path.read_text(encoding="utf-8") for path in (ROOT / "examples").glob("*.glsl")}
    assert set() < set(blocks("glsl")) <= examples


def links(page):
    """Each link's file, and its heading if it names one."""
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        yield (page.parent / path).resolve() if path else page, heading


def headings(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_lead_somewhere():
    for page in PAGES:
        for target, heading in links(page):
            assert target.exists(), (page.name, target)
            assert not heading or heading in headings(target), (page.name, target.name, heading)


def test_the_files_that_the_architecture_names_exist():
    paths = re.findall(r"`([\w/]+\.(?:py|glsl|frag))`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"))
    assert len(paths) > 40
    places = (ROOT, ROOT / "kinectviz")
    assert [each for each in paths if "NAME" not in each and not any((at / each).exists() for at in places)] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert set(index.parent.glob("*.md")) <= {index, *(target for target, _ in links(index))}


def test_the_pictures_stay_small():
    assert sum(path.stat().st_size for path in (ROOT / "docs/gallery").iterdir()) < 3_000_000


def test_the_python_shown_passes_mypy(tmp_path):
    require_module("mypy")
    pages = [ROOT / "docs/api.md", ROOT / "docs/tracking.md"]
    for number, block in enumerate(blocks("python", pages)):
        (tmp_path / f"shown_{number}.py").write_text(block, encoding="utf-8")
    result = subprocess.run([sys.executable, "-m", "mypy", tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_the_version_is_one_everywhere():
    assert run_cli("--version").stdout == f"kinectviz {kinectviz.__version__}\n"


def test_output_that_nobody_reads_brings_no_traceback():
    command = [sys.executable, "-m", "kinectviz", "info", ROOT / "recordings/demo.mcap"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert "Error" not in process.stderr.read()
