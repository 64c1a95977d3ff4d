"""The file browser, the recent files and the lists of devices, without a window."""

import os
import sys
import threading
from pathlib import Path

import pytest

from kinectviz.model.errors import KinectVizError
from kinectviz.viewer import browsing
from kinectviz.viewer.browsing import Entry, FileBrowser
from kinectviz.viewer.devices import DeviceSearch
from kinectviz.viewer.recent import FILE_VARIABLE, MAX_RECENT, RecentFiles
from tests.sources.fakes import eventually


@pytest.fixture
def browser(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("b.PNG", "A.png", "写真.png", "notes.txt", ".hidden.png", "piece.toml", "piece-2.toml"):
        Path(name).touch()
    Path("demo").mkdir()
    return FileBrowser()


def settled(browser):
    eventually(lambda: browser.update() or not browser.is_waiting)
    return browser.listing


def test_a_folder_lists_its_folders_and_then_the_wanted_files(browser):
    picked = []
    browser.ask("Image", picked.append, (".png",))
    assert [entry.name for entry in settled(browser).entries] == ["demo", "A.png", "b.PNG", "写真.png"]
    browser.open_entry(Entry("写真.png", is_folder=False))
    assert (picked, browser.request) == (["写真.png"], None)


def test_a_folder_called_demo_is_not_taken_for_the_demo(browser, tmp_path):
    picked = []
    browser.ask("Open", picked.append, takes_folders=True)
    browser.pick(browser.folder / "demo")
    assert picked == [str(tmp_path / "demo")]


def test_a_typed_path_is_entered_or_picked(browser, tmp_path):
    picked = []
    browser.ask("Open", picked.append)
    browser.enter('"demo"')
    settled(browser)
    assert (browser.folder, picked) == (tmp_path / "demo", [])
    browser.enter("../A.png")
    settled(browser)
    browser.ask("Open", picked.append)
    browser.enter("udp://127.0.0.1:9")
    assert picked == ["A.png", "udp://127.0.0.1:9"]


def test_saving_offers_a_free_name_and_knows_a_taken_one(browser):
    browser.ask("Save as", print, (".toml",), "piece.toml")
    settled(browser)
    assert (browser.file_name, browser.is_name_taken) == ("piece-3.toml", False)
    browser.new_name = "Piece"
    assert (browser.file_name, browser.is_name_taken) == ("Piece.toml", True)


def test_a_missing_folder_says_so_and_a_slow_one_blocks_nothing(browser, tmp_path, monkeypatch):
    browser.ask("Open", print)
    browser.go_to(tmp_path / "gone")
    assert "cannot be read" in settled(browser).problem
    answers = threading.Event()
    monkeypatch.setattr(browsing, "_read", lambda *_, read=browsing._read: answers.wait(30) and read(*_))
    browser.go_to(tmp_path)
    browser.update()
    assert (browser.is_waiting, browser.listing) == (True, None)
    answers.set()
    assert settled(browser).entries


def test_recent_files_are_kept_newest_first_and_without_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv(FILE_VARIABLE, str(stored := tmp_path / "state/recent.json"))
    monkeypatch.chdir(tmp_path)
    recent = RecentFiles()
    for number in (*range(MAX_RECENT + 2), 5):
        Path(f"{number}.mcap").touch()
        recent.add(f"{number}.mcap")
    secret = ("rtsp://me:hunter2@127.0.0.1/a", "http://127.0.0.1/a?key=hunter2", "me:hunter2@127.0.0.1/a")
    for name in ("udp://127.0.0.1:9", "missing.mcap", *secret):
        recent.add(name)
    names = RecentFiles().names
    assert names[:3] == ["udp://127.0.0.1:9", str(tmp_path / "5.mcap"), str(tmp_path / "11.mcap")]
    assert len(set(names)) == MAX_RECENT
    assert "hunter2" not in stored.read_text()
    for damaged in ("{", "7", "[7]"):
        stored.write_text(damaged)
        assert RecentFiles().names == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows such a name")
def test_a_name_that_the_panel_cannot_show_is_not_remembered(tmp_path, monkeypatch):
    monkeypatch.setenv(FILE_VARIABLE, str(tmp_path / "recent.json"))
    (take := tmp_path / os.fsdecode(b"caf\xe9.mcap")).touch()
    RecentFiles().add(str(tmp_path))
    RecentFiles().add(str(take))
    assert RecentFiles().names == [str(tmp_path)]


def test_devices_are_looked_for_on_another_thread_and_only_when_asked():
    threads = []

    def find():
        threads.append(threading.current_thread())
        if len(threads) > 1:
            raise KinectVizError("It is unplugged.")
        return ["microphone"]

    search = DeviceSearch(find)
    assert (search.is_running, threads) == (False, [])
    assert eventually(search.found) == ["microphone"]
    search.restart()
    assert eventually(lambda: search.found() or search.problem) == "It is unplugged."
    assert (len(threads), threading.current_thread() in threads) == (2, False)
