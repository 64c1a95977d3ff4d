"""Holds the rules of docs/architecture.md on which thread of a running show does what."""

import threading
from dataclasses import replace
from pathlib import Path

import pytest

from kinectviz.recording.annotations import Annotations
from kinectviz.show import source_loader
from kinectviz.show.show import Show
from tests.show.conftest import packet, send_to
from tests.show.takes import write_take
from tests.sources.fakes import eventually


@pytest.fixture
def threads_of(monkeypatch):
    """Returns a function that watches a function, and returns the list of the threads that have called it."""

    def watch(owner, name):
        threads, original = [], getattr(owner, name)

        def watched(*arguments, **options):
            threads.append(threading.current_thread())
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)
        return threads

    return watch


def test_a_source_is_opened_on_a_worker_and_switched_to_on_the_thread_that_draws(start_stage, threads_of, tmp_path):
    stage = start_stage()
    old = stage.show.pipeline
    opened_on, switched_on = threads_of(source_loader, "open_pipeline"), threads_of(stage.show.sources, "switch_to")
    stage.loop.commands.run("open", str(write_take(tmp_path / "b.mcap", numbers=range(3))))
    stage.show.opening.result.result(30)
    assert stage.show.pipeline is old
    stage.until(lambda: stage.show.pipeline is not old)
    assert switched_on == [threading.current_thread()] != opened_on
    assert len(opened_on) == 1


@pytest.mark.parametrize("command", ["mark", "stretch"])
def test_a_marker_is_made_on_its_inputs_thread_while_other_messages_wait(start_stage, threads_of, command):
    stage = start_stage(record=True)
    stage.until(lambda: stage.show.recording.newest_ns is not None)
    marked_on, changed_on = threads_of(Annotations, command), threads_of(stage.show.stack, "change")
    send_to(stage.port, packet("dim", 0.5), packet(f"command/{command}", "jump"))
    eventually(lambda: marked_on)  # with no step of the loop
    assert threading.current_thread() not in marked_on
    assert not changed_on
    stage.until(lambda: stage.settings.dim == 0.5)
    assert set(changed_on) == {threading.current_thread()}


def test_the_sources_thread_offers_images_but_never_calls_opengl(start_stage, monkeypatch):
    attach, called = Show.attach, set()

    def attach_as_to_hardware(show, gpu):
        gpu.info = replace(gpu.info, is_software=False)  # only then do the buffers stay mapped
        attach(show, gpu)

    def note(frame, event, argument):
        path = Path(frame.f_code.co_filename)
        called.add((path.parent.name, path.stem, frame.f_code.co_name))
        if event == "c_call" and type(getattr(argument, "__self__", None)).__module__ == "mgl":
            called.add(("moderngl", "mgl", argument.__name__))

    monkeypatch.setattr(Show, "attach", attach_as_to_hardware)
    monkeypatch.setattr("kinectviz.show.scene_mixer.can_rehearse", lambda _: False)  # that has its own context
    threading.setprofile(note)  # for every thread that starts from now on, and so not for this one
    try:
        stage = start_stage(view="depth")
    finally:
        threading.setprofile(None)
    stage.until(lambda: stage.loop.pictures > 5 and ("gl", "uploads", "offer") in called)
    assert [each for each in called.copy() if each[0] == "moderngl" or each[1] == "raw_gl"] == []
