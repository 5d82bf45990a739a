"""Write docs/demo.png, of the running demo, or docs/viewer.png, of the gait example.

Usage, after `make test` has set up playwright: . tools/env.sh; python tools/demo_picture.py
For the second, add the word: viewer
"""

import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
from PIL import Image

from headless import CHROMIUM, INSTALL, open_page

ROOT = Path(__file__).resolve().parent.parent
LIMBWORK = sys.executable, "-m", "limbwork"
PATIENCE = 600_000  # ms


def demo() -> bytes:
    """At a moment when the arm has written its word."""
    running = subprocess.Popen(
        [sys.executable, ROOT / "tools" / "demo.py"], stdout=subprocess.PIPE, text=True
    )
    try:
        found = (re.search(r"see it at +(\S+)", line) for line in running.stdout)
        with open_page(next(filter(None, found))[1], 1200, 700) as page:
            page.set_default_timeout(PATIENCE)
            ours = psutil.Process(running.pid).children(recursive=True)
            drawing = next(x for x in ours if any(y.endswith("/drawing") for y in x.cmdline()))
            finished = page.get_by_text("finished", exact=True)
            while True:  # the first word was begun before the page was open
                for state in ("finished", "writing", "finished"):
                    page.get_by_text(state, exact=True).wait_for()
                drawing.suspend()  # a picture takes longer than the word stays
                try:
                    page.wait_for_timeout(2000)
                    if finished.count():
                        return page.screenshot()
                finally:
                    drawing.resume()
    finally:
        running.terminate()
        running.communicate()


def viewer() -> bytes:
    """A trial with muscles, while one foot stands on a plate."""
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "gait", "study.yaml")
        subprocess.run([*LIMBWORK, "example", study.parent, "--gait"], check=True)
        text = study.read_text().replace("model: figure.osim", "model: figure_muscles.osim")
        study.write_text(f"{text}analyze: true\n")
        subprocess.run([*LIMBWORK, "run", study, "--no-report"], check=True)
        command = [*LIMBWORK, "view", study, "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
            try:
                address = re.search(r"http://\S+", running.stdout.readline())[0]
                with open_page(address, 1200, 860) as page:
                    page.locator(".mantine-NumberInput-input").fill("184")
                    page.get_by_text("2.040 s", exact=True).wait_for()
                    page.wait_for_timeout(4000)
                    return page.screenshot()
            finally:
                running.terminate()


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit(INSTALL)
    take = viewer if sys.argv[1:] == ["viewer"] else demo
    picture = Image.open(io.BytesIO(take())).convert("RGB")
    picture.quantize(method=Image.Quantize.FASTOCTREE).save(
        ROOT / "docs" / f"{take.__name__}.png", optimize=True
    )
