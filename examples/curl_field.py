"""Adaptation to a force field, and its after-effects, after Shadmehr and Mussa-Ivaldi (1994).

A network learns straight reaches with the six-muscle arm. A curl field then bends them to one side,
until it has learnt that too. With the field gone, they bend to the other side.

Usage: python curl_field.py [PICTURE.png]
"""

import sys

import torch
from matplotlib.figure import Figure

from limbwork.muscle import Loss, Network, Recording, Simulation, record, train
from limbwork.muscle.tasks import Bump, CentreOut, CurlField, MinimumJerk, Sense, Task

SENSES = Sense("tip", 0.08, 0.0005), Sense("muscle_length", 0.04), Sense("muscle_speed", 0.04)
FIELD = CurlField(13.0)  # N s/m


def reaches(directions: int | None) -> Task:
    """10 cm in half a second. The cost of effort keeps stiffness from standing in for skill."""
    parts = CentreOut(0.1, directions), MinimumJerk(0.5), *SENSES
    return Task(*parts, duration=1.0, arm="arm26", loss=Loss(effort=0.1, speed=0.0))


def deviation(trials: Recording) -> float:
    """The mean of each trial's farthest point from the straight line: mm, to the right."""
    way, path = trials.goal[-1] - trials.start, trials.tip - trials.start
    right = (path[..., 0] * way[:, 1] - path[..., 1] * way[:, 0]) / way.norm(dim=-1)
    return 1e3 * right.gather(0, right.abs().argmax(0, keepdim=True)).mean().item()


def experiment() -> tuple[dict[str, Recording], dict[str, list[float]]]:
    """Eight reaches at each stage, and the deviation in each batch of practice."""
    # Without pushes now and then, it would never learn to correct a reach that goes astray.
    practice, test = reaches(None) + Bump(4.0, 0.2, 0.0, 0.5, share=0.5), reaches(8)
    sizes = Simulation(practice, 1)
    network = Network(sizes.observation_size, sizes.action_size, hidden=64)
    train(practice, network, iterations=1500, batch=32, progress=True)
    optimiser = torch.optim.Adam(network.parameters(), 3e-4)

    def practise(task: Task) -> list[float]:
        curve: list[float] = []
        train(
            task,
            network,
            iterations=500,
            batch=32,
            optimiser=optimiser,
            watch=lambda trials: curve.append(deviation(trials)),
        )
        return curve

    curves = {"baseline": practise(practice)}
    stages = {
        "Baseline": record(test, network),
        "First in the field": record(test + FIELD, network),
    }
    curves["field"] = practise(practice + FIELD)
    stages |= {"Adapted": record(test + FIELD, network), "After-effects": record(test, network)}
    curves["washout"] = practise(practice)
    return stages, curves


def draw(stages: dict[str, Recording], curves: dict[str, list[float]]) -> Figure:
    figure = Figure((11, 5.6), layout="constrained")
    panels = figure.subplot_mosaic([list(stages), ["curve"] * len(stages)], height_ratios=[3, 2])
    for name, trials in stages.items():
        paths, targets = (100 * (each - trials.start) for each in (trials.tip, trials.goal[-1]))
        panels[name].plot(*targets.T, "o", color="0.85", markersize=12)
        panels[name].plot(paths[..., 0], paths[..., 1], ".-", markersize=3, linewidth=1)
        panels[name].set(xlim=(-13, 13), ylim=(-13, 13), aspect="equal", xlabel="x (cm)")
        panels[name].set_title(f"{name}: {round(deviation(trials)):+d} mm")
    panels["Baseline"].set_ylabel("y (cm)")
    first = 0
    for name, curve in curves.items():
        panels["curve"].plot(range(first, first + len(curve)), curve, label=name)
        first += len(curve)
    panels["curve"].set(xlabel="batch of 32 reaches", ylabel="deviation to the right (mm)")
    panels["curve"].grid(alpha=0.3)
    panels["curve"].legend()
    return figure


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    stages, curves = experiment()
    for name, trials in stages.items():
        print(f"{name}: {deviation(trials):+.1f} mm")
    draw(stages, curves).savefig(sys.argv[1] if len(sys.argv) > 1 else "curl_field.png", dpi=90)
