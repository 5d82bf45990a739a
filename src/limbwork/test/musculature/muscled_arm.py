"""A two-link arm with five muscles, as the text of an osim file."""

import pytest

from limbwork.formats import parse_model

THELEN, MILLARD = "Thelen2003Muscle", "Millard2012EquilibriumMuscle"
DE_GROOTE = "DeGrooteFregly2016Muscle"

# Each muscle's force, fibre and tendon length, pennation, origin and insertion.
_MUSCLES = {
    "front": (900, 0.10, 0.06, 0.30, ("ground", "0.05 0.04 0"), ("upper", "0.01 -0.13 0")),
    "back": (700, 0.11, 0.07, 0.00, ("ground", "-0.05 0.03 0"), ("upper", "-0.01 -0.13 0")),
    "flexor": (800, 0.09, 0.10, 0.45, ("upper", "0.02 -0.12 0"), ("lower", "0.02 -0.04 0")),
    "extensor": (600, 0.08, 0.13, 0.15, ("upper", "-0.03 -0.1 0"), ("lower", "-0.03 0.02 0")),
    "long": (500, 0.14, 0.20, 0.10, ("ground", "0.03 0.01 0"), ("lower", "0.02 -0.05 0")),
}
CURVED_COUPLER = """<CoordinateCouplerConstraint name="tie">
<coupled_coordinates_function><SimmSpline><x>-1 0 1 2</x><y>0.1 0.5 1.2 1.5</y></SimmSpline>
</coupled_coordinates_function><independent_coordinate_names>shoulder</independent_coordinate_names>
<dependent_coordinate_name>elbow</dependent_coordinate_name></CoordinateCouplerConstraint>"""


def tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def _path_of(body):
    return "/ground" if body == "ground" else f"/bodyset/{body}"


def _muscle(name, kind, more):
    force, fiber, tendon, angle, *ends = _MUSCLES[name]
    points = "".join(
        f'<PathPoint name="{name}_{body}">{tags(socket_parent_frame=_path_of(body), location=at)}'
        "</PathPoint>"
        for body, at in ends
    )
    sizes = tags(
        max_isometric_force=force,
        optimal_fiber_length=fiber,
        tendon_slack_length=tendon,
        pennation_angle_at_optimal=angle,
    )
    path = f'<GeometryPath name="path">{tags(PathPointSet=tags(objects=points))}</GeometryPath>'
    return f'<{kind} name="{name}">{path}{sizes}{more}</{kind}>'


def _joint(name, parent, child, drop, default, locked):
    mount = tags(socket_parent=_path_of(parent), translation=f"0 {-drop} 0")
    settings = tags(default_value=default, locked=str(name == locked).lower())
    parts = tags(
        socket_parent_frame="mount",
        socket_child_frame=_path_of(child),
        coordinates=f'<Coordinate name="{name}">{settings}</Coordinate>',
        frames=f'<PhysicalOffsetFrame name="mount">{mount}</PhysicalOffsetFrame>',
    )
    return f'<PinJoint name="{name}_joint">{parts}</PinJoint>'


def arm_text(kind=THELEN, more="", *, forces="", constraints="", locked="", muscles=_MUSCLES):
    """``more`` goes into every muscle, and ``locked`` names a coordinate."""
    inertia = tags(mass=2, mass_center="0 -0.15 0", inertia="0.02 0.002 0.02 0 0 0")
    places = [(body, at) for body in ("upper", "lower") for at in ("0 -0.28 0", "0.03 -0.1 0.04")]
    sets = {
        "BodySet": "".join(f'<Body name="{x}">{inertia}</Body>' for x in ("upper", "lower")),
        "JointSet": _joint("shoulder", "ground", "upper", 0, 0.2, locked)
        + _joint("elbow", "upper", "lower", 0.3, 0.6, locked),
        "ForceSet": "".join(_muscle(name, kind, more) for name in muscles) + forces,
        "ConstraintSet": constraints,
        "MarkerSet": "".join(
            f'<Marker name="m{i}">{tags(socket_parent_frame=_path_of(body), location=at)}</Marker>'
            for i, (body, at) in enumerate(places)
        ),
    }
    parts = "".join(f'<{k} name="{k.lower()}">{tags(objects=v)}</{k}>' for k, v in sets.items())
    return f'<OpenSimDocument Version="40000"><Model name="arm">{parts}</Model></OpenSimDocument>'


def fresh_opensim():
    """The peer, rid of the defaults that every file it has read leaves for the whole process."""
    opensim = pytest.importorskip("opensim")
    for kind in (THELEN, MILLARD, DE_GROOTE, "CoordinateActuator"):
        opensim.OpenSimObject.registerType(getattr(opensim, kind)())
    return opensim


def arm(*arguments, **options):
    return parse_model(arm_text(*arguments, **options))
