"""A button for each camera that is attached."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

from slimgui import imgui

from kinectviz.drivers.registry import Attached, attached_cameras
from kinectviz.settings.source import SourceOptions
from kinectviz.viewer.gui.layout import button_row, wrapped


@cache
def _search(driver_library: str | None) -> Future[list[Attached]]:
    """On a thread, since a maker's library may take seconds."""
    with_one_job = ThreadPoolExecutor(1, "kinectviz-cameras")
    found = with_one_job.submit(lambda: list(attached_cameras(SourceOptions(driver_library=driver_library))))
    with_one_job.shutdown(wait=False)
    return found


def choose_camera(options: SourceOptions, playing: str) -> str | None:
    """The SOURCE of the one that was pressed."""
    search, pressed = _search(options.driver_library), None
    if not search.done():
        wrapped("Looking for cameras")
        return None
    for camera in search.result():
        label = f"{camera.unit.model or camera.source} ({camera.unit.serial or camera.source})"
        if button_row([label], label if camera.source == playing else None):
            pressed = camera.source
        imgui.set_item_tooltip(f"kinectviz {camera.source}")
    if not search.result():
        wrapped("No camera is attached. `kinectviz devices` says what each make needs.")
    if button_row(["Look for cameras again"]):
        _search.cache_clear()
    return pressed
