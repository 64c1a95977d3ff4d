"""The report, in a real browser."""

import shutil

import pytest

from tests.analysis.poses import curl, save, sets_of
from tests.analysis.test_counting import seated, treadmill, wave
from tests.export.people import read_rows
from tests.recording.takes import cli
from tests.support import require, require_module

FLAGS = "gpu quic background-networking component-update sync"
HOSTILE = "</script></svg><img src=x onerror=\"document.title='run'\"><script>document.title='run'</script> $data é"


@pytest.fixture(scope="module")
def browser():
    require_module("playwright")
    require(path := shutil.which("chromium"), "chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[f"--disable-{flag}" for flag in FLAGS.split()])


@pytest.fixture
def open_report(browser, tmp_path):
    page, requests, errors = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.on("console", lambda message: errors.append(message.text))

    def show(take):
        assert cli("export", take, "-o", tmp_path / "a.html") == 0
        page.goto((tmp_path / "a.html").as_uri())
        return page

    yield show
    page.close()
    assert (requests, errors) == ([(tmp_path / "a.html").as_uri()], [])


def picture(page):
    return page.evaluate("document.getElementById('skeleton').toDataURL()")


def test_it_has_curves_and_figures_and_its_skeleton_seeks_turns_and_plays(open_report, curls):
    page = open_report(curls)
    assert page.locator("svg").count() == 10
    rows = page.locator(".figures tr", has_text="elbow flexion right").all_inner_texts()
    assert [row.split("\t")[1:5] for row in rows] == [["10.0", "110.0", "100.0", count] for count in "21"]
    curve = page.locator("#elbow_flexion .curve.right")
    assert curve.get_attribute("d").count("M") == 2

    at_rest, box = picture(page), curve.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 4, box["y"] + 10)
    assert page.inner_text("#clock") == "1.00 s"
    bent, box = picture(page), page.locator("#skeleton").bounding_box()
    page.mouse.move(box["x"] + 50, box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 50)
    page.mouse.up()
    assert len({at_rest, bent, picture(page)}) == 3

    page.click("#play")
    page.locator("#clock", has_not_text="1.00 s").wait_for()


def test_users_text_stays_text(open_report, tmp_path):
    page = open_report(save(tmp_path / "a.mcap", sets_of(curl, range(9)), {HOSTILE: HOSTILE}, [(HOSTILE, 0, 0.2)]))
    assert (page.title(), page.locator("img").count()) == ("a.mcap", 0)
    assert page.inner_text("body").count(HOSTILE) == 4


def test_it_marks_and_lists_what_it_counted_as_the_summary_does(open_report, tmp_path):
    def acting(time):
        return seated(1 - wave(time, 3)) if time < 4.5 else treadmill(max(time - 5, 0) - 0.25)

    take = save(tmp_path / "a.mcap", sets_of(acting, range(270), floor=None), markers=[("walk", 6.1, 9)])
    assert cli("export", take, "--summary", tmp_path / "summary.csv") == 0
    whole, walk = read_rows(tmp_path / "summary.csv")
    page = open_report(take)

    def listed(title, column, start=""):
        rows = page.locator(".counted", has=page.locator("h3", has_text=title)).locator("tr[data-time]")
        return [row.split("\t")[column] for row in rows.all_inner_texts() if row.startswith(start)]

    assert (whole["chair_rises"], page.locator("#chair_rises .rise").count()) == ("2", 2)
    assert listed("Chair rises", 2) == whole["chair_rise_ends_s"].split()
    assert page.locator("#steps circle").count() == int(whole["steps"]) >= 7
    assert listed("Steps", 2) == whole["step_times_s"].split()
    assert listed("Steps", 5).count("the take, walk") == int(walk["steps"])
    peaks = whole["knee_flexion_left_peak_times_s"].split()
    assert page.locator("#knee_flexion circle.left").count() == len(peaks) > 4
    assert listed("Repetitions", 2, "knee flexion left") == peaks
    for text in (page.inner_text("body"), whole["assumed"]):
        assert "The floor was estimated from the feet." in text
    assert f"{float(whole['sensor_height_m']):.2f} m high" in page.inner_text("body")

    page.locator("tr[data-time]").nth(1).click()
    assert page.inner_text("#clock") == f"{whole['chair_rise_starts_s'].split()[1]} s"
