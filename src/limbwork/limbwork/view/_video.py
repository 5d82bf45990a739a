"""A recording as an MP4 video. The page's own browser draws each picture."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from limbwork._core import PathLike, atomic_output, import_extra
from limbwork.errors import FileError

RATE = 30.0
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_FLAGS = (
    *("--headless", "--window-size=1660,860", "--enable-unsafe-swiftshader", "--no-first-run"),
    *("--disable-background-networking", "--disable-dev-shm-usage", "--no-proxy-server"),
)


def check_video(path: PathLike) -> Any:
    """The encoder, or an error if this file can't be made."""
    if Path(path).suffix.lower() != ".mp4":
        raise FileError(path, "a video is written as MP4; end its name in .mp4")
    return import_extra("imageio_ffmpeg", "Writing MP4", "imageio-ffmpeg")


def write_video(path: PathLike, pictures: Iterable[Any], size: tuple[int, int]) -> None:
    """Pictures are (height, width, 3) bytes, and ``size`` their width and height."""
    ffmpeg = check_video(path)
    with atomic_output(path) as scratch:
        writer = ffmpeg.write_frames(
            str(scratch), size, fps=RATE, quality=7, macro_block_size=2, output_params=["-f", "mp4"]
        )
        with contextlib.closing(writer):
            writer.send(None)  # starts the encoder
            for picture in pictures:
                writer.send(picture.tobytes())


@contextlib.contextmanager
def unseen_browser(address: str) -> Iterator[subprocess.Popen[bytes] | None]:
    """A browser of this machine with the page open and no window, if there is one."""
    if (program := next(filter(None, map(shutil.which, _BROWSERS)), None)) is None:
        yield None
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)  # it insists
        command = [program, *_FLAGS, *as_root, f"--user-data-dir={profile}", address]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as own:
            try:
                yield own
            finally:
                own.terminate()
