"""Start every node, and stop it by a signal at a random moment, over and over.

Usage, after `. tools/env.sh`: start_and_stop.py [ROUNDS [CASE ...]]
A round tries each case once, with the next of its signals. The status is 1 if any went wrong.
"""

import contextlib
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil
from ament_index_python import get_package_prefix, get_package_share_path

from private_domain import private_domain

NODES = Path(get_package_prefix("limbwork_ros"), "lib", "limbwork_ros")
CONFIG = get_package_share_path("limbwork_bringup") / "config"
GEOMETRY, MISSING = f"geometry:={CONFIG}/geometry/reference.yaml", "geometry:=/no/such.yaml"
MECHANISMS = f"mechanisms:={CONFIG}/mechanisms/leg.yaml"
SETTINGS = {
    "ankle_command": GEOMETRY,
    "ankle_state": GEOMETRY,
    "dynamics": f"model:={CONFIG}/demo/figure.osim",
    "marker_ik": f"model:={CONFIG}/demo/figure.osim",
    "marker_player": f"file:={CONFIG}/demo/figure.trc",
    "mechanism_command": MECHANISMS,
    "mechanism_state": MECHANISMS,
    "sequential_ik": f"chains:={CONFIG}/chains/forelimb.yaml",
}
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SECONDS_TO_START, SECONDS_TO_END = 400, 30
CLEAN, EARLY = "clean", "ended by the signal before our code ran"
LOST = "dropped by Python before our code ran, and ended by a second"
FINE = CLEAN, EARLY, LOST
# Python can't raise from the callback that ends each import, so it prints this and goes on.
_DROPPED = re.compile(r"Exception ignored .*^KeyboardInterrupt.*\]: ready", re.DOTALL | re.M)


@dataclass
class Case:
    command: Sequence[object]
    signals: Sequence[signal.Signals | None] = STOPS
    statuses: Sequence[int] | None = (0,)  # None for a launch, whose own status is not ours
    readies: int = 1
    start_seconds: float = 0.0  # as last seen


def cases() -> dict[str, Case]:
    def node(name: str, setting: str) -> list[object]:
        return [NODES / name, "--ros-args", *["-p", setting] * bool(setting)]

    launch = [Path(__file__).with_name("launch"), "ankle.launch.xml"]
    found = {x.name: Case(node(x.name, SETTINGS.get(x.name, ""))) for x in sorted(NODES.iterdir())}
    found["refusal"] = Case(node("ankle_command", MISSING), (None, *STOPS), (2, 0))
    found["launch"] = Case([*launch, GEOMETRY], (*STOPS, signal.SIGKILL), None, readies=3)
    found["launch_refusal"] = Case([*launch, MISSING], (None,), None)
    return found


def living(session: int) -> list[psutil.Process]:
    """The processes that one start gave rise to, orphans included."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError, psutil.Error, ValueError):
            state, _, _, its_session = path.read_bytes().rpartition(b")")[2].split()[:4]
            if int(its_session) == session and state != b"Z":
                found.append(psutil.Process(int(path.parent.name)))
    return found


def wait_for_moment(case: Case, process: subprocess.Popen[bytes], log: Path, share: float) -> None:
    """Wait for a ``share`` of the start; for one above 1, until a little after it."""
    began = time.monotonic()
    if share < 1 and case.start_seconds:
        time.sleep(share * case.start_seconds)
        return
    while log.read_text().count("]: ready") < case.readies and process.poll() is None:
        if time.monotonic() - began > SECONDS_TO_START:
            return
        time.sleep(0.01)
    case.start_seconds = time.monotonic() - began
    time.sleep(max(share - 1, 0) / 2)


def attempt(case: Case, number: signal.Signals | None, share: float, log: Path) -> str:
    """Start once and stop, and say how that went."""
    with log.open("w") as file:
        process = subprocess.Popen(
            list(map(str, case.command)),
            stdin=subprocess.DEVNULL,  # on a terminal, ros2 launch would not pass our signal on
            stdout=file,
            stderr=file,
            start_new_session=True,
            preexec_fn=lambda: [signal.signal(each, signal.SIG_DFL) for each in STOPS],  # nohup
        )
    is_early = is_lost = False
    try:
        if number:
            wait_for_moment(case, process, log, share)
            with contextlib.suppress(psutil.Error):
                is_early = psutil.Process(process.pid).num_threads() == 1  # none waits for signals
            process.send_signal(number)
        deadline = time.monotonic() + (SECONDS_TO_END if number else SECONDS_TO_START)
        while process.poll() is None or living(process.pid):
            if time.monotonic() > deadline:
                return "did not end" if process.poll() is None else "left a process running"
            if is_early and number and not is_lost and _DROPPED.match(log.read_text()):
                is_lost = True
                process.send_signal(number)
            time.sleep(0.02)
    finally:
        for each in living(process.pid):
            with contextlib.suppress(psutil.Error):
                each.kill()
        process.wait()
    text = log.read_text(errors="replace")
    if any(f"exit code {-crash}" in text for crash in (signal.SIGSEGV, signal.SIGABRT)):
        return "a node crashed"
    if f"exit code {-signal.SIGKILL}" in text:
        return "a node had to be killed"
    if case.statuses is None:
        return CLEAN
    if process.returncode in case.statuses[: None if number else 1] and "Traceback" not in text:
        return CLEAN
    if number and is_early and (process.returncode == -number or "KeyboardInterrupt" in text):
        return LOST if is_lost else EARLY
    return f"status {process.returncode}" + " with a traceback" * ("Traceback" in text)


def attempts(rounds: int, names: Sequence[str] = ()) -> Iterator[tuple[str, str, str, str]]:
    """For each start: its case, its signal, the outcome and what it printed."""
    known, chance = cases(), random.Random(0)
    with private_domain(), tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        for turn in range(rounds):
            for name in names or known:
                case = known[name]
                number = case.signals[turn % len(case.signals)]
                outcome = attempt(case, number, chance.uniform(0, 1.4), log)
                yield name, number.name if number else "-", outcome, log.read_text(errors="replace")


def main(rounds: str = "200", *names: str) -> int:
    if not rounds.isdecimal() or set(names) - cases().keys():
        sys.exit(f"{__doc__}The cases: {', '.join(cases())}")
    counts: Counter[tuple[str, str, str]] = Counter()
    for name, number, outcome, text in attempts(int(rounds), names):
        counts[name, number, outcome] += 1
        if outcome not in FINE:
            print(f"{name}, {number}: {outcome}\n{text}", flush=True)
    for (name, number, outcome), count in sorted(counts.items()):
        print(f"{name:18}{number:9}{count:5} {outcome}")
    return int(any(outcome not in FINE for *_, outcome in counts))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
