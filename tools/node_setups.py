"""Ways to start each node that show its whole interface, for the tests and the manual."""

from typing import Any

from ament_index_python import get_package_share_path

SHARE = get_package_share_path("limbwork_bringup")
ANKLE = {"geometry": SHARE / "config/geometry/reference.yaml"}
LIMBS = {"chains": SHARE / "config/chains/forelimb.yaml"}
LEG = {"mechanisms": SHARE / "config/mechanisms/leg.yaml"}
BODY = {"model": SHARE / "config/demo/figure.osim"}
DRAWN = ("ankle_state", "sequential_ik", "marker_ik", "muscle_arm", "marker_player")

# Each node as it starts by default, and with every setting that changes its topics.
SETUPS: list[tuple[str, dict[str, Any]]] = [
    ("ankle_command", ANKLE),
    *(
        ("ankle_command", {**ANKLE, "mode": mode, "forward_commands": True})
        for mode in ("position", "velocity", "effort", "pd")
    ),
    ("ankle_state", ANKLE),
    ("demo_motion", {}),
    ("demo_readout", {}),
    ("drawing", {}),
    ("drawing", {"nodes": ",".join(DRAWN)}),
    ("dynamics", {}),
    ("dynamics", {"model": SHARE / "urdf/limbwork.urdf", "publish_efforts": True}),
    ("marker_ik", BODY),
    ("marker_ik", {**BODY, "marker_type": "pose_array", "torques": True}),
    ("marker_player", {"file": SHARE / "config/demo/figure.trc"}),
    *(("mechanism_command", {**LEG, "mode": mode}) for mode in ("position", "impedance")),
    ("mechanism_state", LEG),
    ("muscle_arm", {}),
    ("sequential_ik", LIMBS),
    *(("sequential_ik", {**LIMBS, "marker_type": kind}) for kind in ("mocap4r2", "points")),
    ("simulated_motors", {}),
]
