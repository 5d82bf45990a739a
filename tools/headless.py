"""A page in the machine's own Chromium, for the tests and the README's picture."""

import contextlib
import shutil
from collections.abc import Iterator
from typing import Any

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
INSTALL = "no Chromium; install it with: sudo apt install chromium"

_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # as on a machine with no internet
]
# Drawn in software, sixty frames a second would take every core from what is being looked at.
_FEW_FRAMES = """
window.requestAnimationFrame = (draw) => setTimeout(() => draw(performance.now()), 400);
window.cancelAnimationFrame = clearTimeout;
"""
_NO_NOTICES = ".mantine-Notifications-root { display: none }"  # the one about software rendering


@contextlib.contextmanager
def open_page(address: str, width: int = 900, height: int = 600) -> Iterator[Any]:
    """A playwright page of this many pixels, once the view's readings are on it."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        with contextlib.closing(browser):
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(120_000)
            page.add_init_script(_FEW_FRAMES)
            page.goto(f"{address}/?fixedDpr=1")
            page.add_style_tag(content=_NO_NOTICES)
            page.locator("table").first.wait_for(state="attached")
            yield page
