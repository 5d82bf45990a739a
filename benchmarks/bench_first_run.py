"""Each command's first use, with an empty kernel cache, beside its second."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import duration

CONFIG = Path(__file__).resolve().parents[1] / "config"
WALK = "walks/data/P1/fast_1.c3d"
LOADED = f"--model P1.osim --motion walk.mot --load-data {WALK}"
COMMANDS = {
    "scale": "scale walks/scale.xml --model walks/figure_muscles.osim"
    " --markers walks/data/P1/static.c3d --up-axis z --mass 58 -o P1.osim",
    "ik": f"ik --model P1.osim --markers {WALK} --up-axis z -o walk.mot",
    "id": f"id {LOADED} --loads auto --cutoff 6 -o moments.sto",
    "analyze": f"analyze {LOADED} -o walk",
    "run": "run walks/study.yaml",
    "seqik": "seqik config/chains/forelimb.yaml config/demo/forelimb_reach.csv -o angles.csv",
    "ankle check": "ankle check config/geometry/reference.yaml",
    "mechanism check": "mechanism check config/mechanisms/leg.xml"
    " --joints knee --motors knee_motor",
    "arm write": "arm write config/demo/writer.npz Hi -o ink.csv",
}


def seconds(folder: Path, cache: str, command: str) -> float:
    shutil.rmtree(folder / "walks" / "results", ignore_errors=True)  # or a study redoes nothing
    start, variables = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": str(folder / cache)}
    words = [sys.executable, "-m", "limbwork", *command.split()]
    subprocess.run(words, cwd=folder, env=variables, capture_output=True, check=True, timeout=900)
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "config").symlink_to(CONFIG)
        seconds(folder, "example", "example --gait walks")
        for name, command in COMMANDS.items():
            first, second = (duration(seconds(folder, f"{name} cache", command)) for _ in range(2))
            print(f"| limbwork {name} | first {first} | then {second} |", flush=True)
