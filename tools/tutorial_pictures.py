"""Follow the tutorials, keep their figures, and draw the README's picture from their results.

    python tools/tutorial_pictures.py [FOLDER]

A tutorial that has left its figure in FOLDER/NAME is not run again.
"""

import io
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image
from scipy.spatial.transform import Rotation

from limbwork.ankle import linkage, load_ankle
from limbwork.formats import read_motion
from linkage_picture import FAINT, INK, MOTORS, flat
from tutorials import ROOT, TUTORIALS, figure_of, follow

BLUE, ORANGE = MOTORS.values()


def table(path: Path) -> Any:
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")


def draw_ankle(axes: Any, folder: Path) -> None:
    leg = load_ankle(folder / "left.yaml")
    half = [(-0.06, 0.055, 0), (0.11, 0.055, 0), (0.15, 0.025, 0)]
    sole = np.array(half + [(x, -y, z) for x, y, z in half[::-1]])
    for place, pose in enumerate([(0, 0), (-25, 0), (0, -15)]):
        there, shift = linkage(leg, *np.radians(pose)), (0.19 * place, 0)
        foot = Rotation.from_euler("YX", pose, degrees=True).apply(sole)
        axes.fill(*(flat(foot) + shift).T, facecolor="#eef0f3", edgecolor=FAINT)
        axes.plot(*(flat([(0, 0, 0), (0, 0, 0.28)]) + shift).T, color="#d5d9df", lw=6)
        for motor, colour in enumerate(MOTORS.values()):
            points = flat([there.shafts[motor], there.crank_tips[motor], there.anchors[motor]])
            axes.plot(*(points + shift).T, "o-", color=colour, lw=2, ms=4, mfc="white")
        angles = "motors\n{:.0f}°, {:.0f}°".format(*np.degrees(there.angles).round() + 0.0)
        axes.text(shift[0], -0.08, angles, ha="center", va="top", size=9)
    axes.update_datalim([(0, -0.13)])  # room for the angles
    axes.autoscale()
    axes.set_aspect("equal", "datalim")
    axes.set_axis_off()


def draw_gait(axes: Any, folder: Path) -> None:
    curves = table(folder / "walks/results/gait_curves.csv")
    for condition, colour in (("fast", BLUE), ("slow", ORANGE)):
        cycles = curves["ankle_flexion_power_W_kg"][curves["condition"] == condition]
        mean, spread = (measure(cycles.reshape(-1, 101), 0) for measure in (np.nanmean, np.nanstd))
        axes.fill_between(range(101), mean - spread, mean + spread, color=colour, alpha=0.2, lw=0)
        axes.plot(mean, color=colour, label=condition)
    axes.set(xlabel="% of the gait cycle", ylabel="ankle power (W/kg)")
    axes.legend(frameon=False, fontsize=9)


def draw_markerless(axes: Any, folder: Path) -> None:
    for label, path, colour in [
        ("each frame", "frames.mot", ORANGE),
        ("whole trial", "keypoints/results/P2/faulty/faulty_ik.mot", BLUE),
    ]:
        motion = read_motion(folder / path)
        axes.plot(motion.times, np.degrees(motion["knee_flexion_l"]), colour, lw=1.2, label=label)
    stretches = table(folder / "keypoints/results/distrust.csv")
    lost = stretches[(stretches["participant"] == "P2") & (stretches["cause"] == "lost")][0]
    axes.axvspan(lost["start"], lost["end"], color="tab:red", alpha=0.12, lw=0)
    axes.text((lost["start"] + lost["end"]) / 2, 70, "distrusted", ha="center", size=9)
    axes.set(xlabel="time (s)", ylabel="knee flexion (°)", xlim=(0.8, 3.3), ylim=(15, 88))
    axes.legend(frameon=False, fontsize=9, ncols=2, loc="upper center", columnspacing=0.8)


def draw_arm(axes: Any, folder: Path) -> None:
    ink = table(folder / "hello.csv")
    points = np.column_stack([ink["x"], ink["y"]]) * 1000
    strokes = np.stack([points[:-1], points[1:]], axis=1)
    widths = np.where(ink["pressure"] < 0.05, 0, 2.5 * ink["pressure"])[1:]
    axes.add_collection(LineCollection(strokes, linewidths=widths, color=INK, capstyle="round"))
    axes.autoscale()
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel="x (mm)", ylabel="y (mm)")


PANELS = {
    "ankle": ("Robot ankles", draw_ankle),
    "gait": ("Gait studies", draw_gait),
    "markerless": ("Markerless data", draw_markerless),
    "arm": ("A muscle arm that learns", draw_arm),
}


def save_small(picture: Path | io.BytesIO, path: Path) -> None:
    with Image.open(picture) as image:
        image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def main(top: Path) -> None:
    for page in TUTORIALS:
        shown, made = figure_of(page, folder := top / page.stem)
        if not made.exists():
            folder.mkdir(parents=True)
            follow(page, folder)
        save_small(made, shown)
    figure = Figure((12, 2.8), dpi=140, layout="constrained")
    for axes, (name, (title, draw)) in zip(figure.subplots(1, 4), PANELS.items(), strict=True):
        draw(axes, top / name)
        axes.set_title(title, weight="bold", color=INK)
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture := io.BytesIO())
    save_small(picture, ROOT / "docs" / "overview.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
