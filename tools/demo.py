"""`make demo`: demo.launch.xml in a private DDS domain, with its read-out on this terminal.

Usage: demo.py [SECONDS]. The seconds count from when every part is live.
"""

import contextlib
import ctypes
import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from private_domain import private_domain

ROOT = Path(__file__).resolve().parent.parent
READOUT = ROOT / "install" / "limbwork_ros" / "lib" / "limbwork_ros" / "demo_readout"
PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    """Have Linux interrupt this process when its parent ends, even by SIGKILL."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGINT)


def main(seconds: float) -> int:
    with private_domain() as domain:
        print(f"Starting the demo in ROS_DOMAIN_ID={domain}. Ctrl-C ends it.", flush=True)
        launch = subprocess.Popen(
            [ROOT / "tools" / "launch", "demo.launch.xml", "readout:=false"],
            stdin=subprocess.DEVNULL,  # on a terminal, ros2 launch would not pass our signal on
            start_new_session=True,
            preexec_fn=end_with_parent,
        )
        readout = subprocess.Popen(
            [READOUT, "--ros-args", "-r", "__ns:=/limbwork_demo", "-p", f"duration:={seconds:f}"],
            preexec_fn=end_with_parent,
        )
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: readout.terminate())
        while launch.poll() is None and readout.poll() is None:
            time.sleep(0.1)
        for process in (readout, launch):
            process.send_signal(signal.SIGINT)
        status = max(abs(process.wait()) for process in (readout, launch))
        with contextlib.suppress(ProcessLookupError):
            os.killpg(launch.pid, signal.SIGTERM)  # a launch that fails leaves its nodes running
        return status


if __name__ == "__main__":
    try:
        duration = float(sys.argv[1]) if len(sys.argv) > 1 else 0.0
    except ValueError:
        duration = math.nan
    if not 0 <= duration < math.inf:
        sys.exit(f"DURATION must be a number of seconds, such as 10, not '{sys.argv[1]}'")
    sys.exit(main(duration))
