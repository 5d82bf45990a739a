"""The loop that shows a page, or a study's pages, and films it."""

import contextlib
import logging
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from limbwork._core import PathLike
from limbwork.errors import LimbworkError, LimbworkWarning, option
from limbwork.model import rigid_pose
from limbwork.view._browser import LAST, Browser
from limbwork.view._page import Page, Pages
from limbwork.view._scene import Scene
from limbwork.view._timeline import Timeline
from limbwork.view._video import RATE, check_video, unseen_browser, write_video

_FRAME_PERIOD = 1 / 30
_WIDE_PANEL = 400  # pixels, for curves
_PATIENCE = 120.0  # s for one picture, or for a browser to start
_MOST_LINES = 1080


class Stage:
    """One page on a browser, from its controls' coming to their removal."""

    def __init__(self, browser: Browser, page: Page, title: str) -> None:
        self._browser, self._page, self._title, gui = browser, page, title, browser.gui
        self._shown: Any = None
        self._shift = np.zeros(3)
        self._film_for: list[Any] = []
        self._follows = None
        self.timeline = next(
            (x for x in page.controls if isinstance(x, Timeline) and len(x.times) > 1), None
        )
        self._handles = [gui.add_folder(None)]
        with self._handles[0]:
            self._readers = [control.add_to(gui) for control in page.controls]
            if page.travel is not None:
                self._follows = gui.add_checkbox("Follow", True)
        if self.timeline:
            self._handles += self.timeline.add_curves(gui)
            self._button = gui.add_button("Save video", color="gray", order=LAST + 2)
            self._button.on_click(lambda event: self._film_for.append(event.client))
            self._handles.append(self._button)
        points = page.points.reshape(-1, 3) @ page.upright.T
        reach = 0.0 if page.travel is None else float(np.nanmax(abs(page.travel)))
        browser.hide(page.hidden)
        browser.aim(points, page.toward, reach)

    def update(self) -> None:
        """Draw what the controls say, if that has changed, and make a video that is asked for."""
        values = [read() for read in self._readers]
        state = values, self._browser.outlook, self._follows and self._follows.value
        if self._shown is None or (self._shown != state and self._browser.is_watched):
            self._draw(values)
            self._shown = state
        if self._film_for:
            self._send_video(self._film_for[0])
            self._film_for.clear()

    def film(self, client: Any, path: PathLike) -> None:
        """Write the whole recording, as this client's camera sees it and at the chosen speed."""
        assert self.timeline
        frames, camera = self.timeline.film(RATE), client.camera
        height = min(camera.image_height, _MOST_LINES) // 2 * 2
        width = int(height * camera.aspect) // 2 * 2

        def pictures() -> Iterator[Any]:
            self._draw([frames[0]])
            for _ in range(2):  # a new page loads the scene first, and then its names
                with contextlib.suppress(RuntimeError, TimeoutError):
                    client.get_render(64, 64, timeout=_PATIENCE)
            for done, frame in enumerate(frames):
                self._button.label = f"Filming: {done} of {len(frames)}"
                self._draw([frame])
                try:
                    yield client.get_render(height, width, timeout=_PATIENCE)[..., :3]
                except (RuntimeError, TimeoutError):
                    problem = "the page stopped drawing, and no video was written"
                    raise LimbworkError(f"{problem}; keep it open and in front") from None

        try:
            write_video(path, pictures(), (width, height))
        finally:
            self._button.label, self._shown = "Save video", None

    def close(self) -> None:
        self._browser.show({})
        for handle in self._handles:
            handle.remove()

    def _draw(self, values: list[Any]) -> None:
        page = self._page
        if page.travel is not None and self._follows and self._follows.value:
            self._shift = -page.travel[values[0]]
        scene = Scene(readings=page.notes) | page.scene(*values)
        self._browser.show({"": (scene, rigid_pose(page.upright, self._shift))}, self._shift)

    def _send_video(self, client: Any) -> None:
        try:
            with tempfile.TemporaryDirectory() as folder:
                self.film(client, path := Path(folder, "video.mp4"))
                name = f"{Path(self._title.replace('/', '_')).stem}.mp4"
                client.send_file_download(name, path.read_bytes(), save_immediately=True)
        except LimbworkError as error:
            client.add_notification("No video", str(error), color="red")


def serve(
    shown: Page | Pages, title: str, host: str, port: int, announce: Callable[[str], None]
) -> NoReturn:
    """Show pages until an exception, such as Ctrl-C's, ends it. ``announce`` gets the address."""
    with contextlib.closing(Browser(title, host, port)) as browser:
        if isinstance(shown, Pages) or any(isinstance(x, Timeline) for x in shown.controls):
            browser.gui.main_panel.set_width(_WIDE_PANEL)
        chooser = chosen = None
        if isinstance(shown, Pages):
            chooser = browser.gui.add_dropdown(
                "Trial", tuple(shown.openers), initial_value=shown.first
            )
            chosen = shown.first
            stage = Stage(browser, _opened(shown, chosen), chosen)
        else:
            stage = Stage(browser, shown, title)
        stage.update()
        announce(browser.address)
        while True:
            started = time.monotonic()
            if isinstance(shown, Pages) and chooser and chooser.value != chosen:
                chosen = str(chooser.value)
                page = _opened(shown, chosen)
                stage.close()
                stage = Stage(browser, page, chosen)
            stage.update()
            time.sleep(max(0.001, started + _FRAME_PERIOD - time.monotonic()))


def save_video(
    shown: Page | Pages, path: PathLike, host: str, port: int, announce: Callable[[str], None]
) -> None:
    """Film a recording. If no browser can be started, ``announce`` gets an address to open."""
    check_video(path)
    page = shown.openers[shown.first]() if isinstance(shown, Pages) else shown
    if said := page.notes.get("Warning"):  # the film has no panel to say it on
        logging.getLogger("limbwork").warning("%s", said)
    with contextlib.closing(Browser("Filming", host, port)) as browser:
        stage = Stage(browser, page, "")
        if not stage.timeline:
            remedy = f"give a recording, such as a {option('motion')}"
            raise LimbworkError(f"there is nothing to film; {remedy}")
        stage.update()
        with unseen_browser(browser.address) as own:
            is_announced, late = False, time.monotonic() + _PATIENCE
            while not browser.clients:
                is_gone = own is None or own.poll() is not None or time.monotonic() > late
                if is_gone and not is_announced:
                    announce(browser.address)
                    is_announced = True
                time.sleep(0.1)
            stage.update()
            stage.film(browser.clients[0], path)


def _opened(pages: Pages, name: str) -> Page:
    """A trial's page. What is wrong with one is said on it, and the others can still be seen."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", LimbworkWarning)
        try:
            page = pages.openers[name]()
        except LimbworkError as error:
            return Page([], Scene, np.zeros((1, 3)), notes={"Fault": str(error)})
    said = "; ".join(dict.fromkeys(str(each.message) for each in caught))
    said = "; ".join(filter(None, [page.notes.get("Warning"), said]))
    return replace(page, notes={**page.notes, "Warning": said}) if said else page
