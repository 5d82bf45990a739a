"""A limb with a gimbal hip, a knee and a coupled kneecap, for paths of any kind; and its oracle."""

import numpy as np

from limbwork.formats import parse_model


def tags(**values):
    def text(value):
        return value if isinstance(value, str) else " ".join(map(str, np.ravel(value)))

    return "".join(f"<{name}>{text(value)}</{name}>" for name, value in values.items())


def _on(body):
    return "/ground" if body == "ground" else f"/bodyset/{body}"


def point(body, location=(0, 0, 0), kind="PathPoint", **more):
    inside = tags(socket_parent_frame=_on(body), location=location, **more)
    return f'<{kind} name="NUMBERED">{inside}</{kind}>'


def conditional(body, location, span, coordinate="/jointset/knee_joint/knee"):
    return point(body, location, "ConditionalPathPoint", range=span, socket_coordinate=coordinate)


def moving(body, start, coordinate="/jointset/knee_joint/knee"):
    more = {}
    for axis, at, bend in zip("xyz", start, (0.01, -0.02, 0.005), strict=True):
        curve = tags(x=[-3, -1, 0, 1, 3], y=at + bend * np.array([1, 0.2, 0, 0.5, -1]))
        more |= {
            f"{axis}_location": tags(SimmSpline=curve),
            f"socket_{axis}_coordinate": coordinate,
        }
    return point(body, kind="MovingPathPoint", **more)


def shape(kind, name="w", translation=(0, 0, 0), **more):
    return f'<{kind} name="{name}">{tags(translation=translation, **more)}</{kind}>'


def muscle(name, *points, wraps=(), kind="Thelen2003Muscle", more="", **wrapping):
    points = [x.replace("NUMBERED", f"p{i}") for i, x in enumerate(points)]
    over = [f'<PathWrap name="{x}">{tags(wrap_object=x, **wrapping)}</PathWrap>' for x in wraps]
    sets = tags(PathPointSet=tags(objects="".join(points)), PathWrapSet=tags(objects="".join(over)))
    return f'<{kind} name="{name}"><GeometryPath name="path">{sets}</GeometryPath>{more}</{kind}>'


def _joint(kind, name, parent, child, drop, coordinates, locked):
    flags = "false", "true"
    listed = "".join(
        f'<Coordinate name="{x}">{tags(range=[-2, 2], locked=flags[x == locked])}</Coordinate>'
        for x in coordinates
    )
    mount = tags(socket_parent=_on(parent), translation=[0, -drop, 0])
    frames = f'<PhysicalOffsetFrame name="mount">{mount}</PhysicalOffsetFrame>'
    parts = tags(socket_parent_frame="mount", socket_child_frame=_on(child), frames=frames)
    return f'<{kind} name="{name}_joint">{parts}{tags(coordinates=listed)}</{kind}>'


def limb_text(*forces, hip="GimbalJoint", locked="", **shapes):
    """``shapes`` holds the wrap objects of "thigh" and "shank"."""
    mass = tags(mass=2, inertia=[0.02, 0.01, 0.02, 0, 0, 0])
    bodies = "".join(
        f'<Body name="{x}">{mass}{tags(WrapObjectSet=tags(objects=shapes.get(x, "")))}</Body>'
        for x in ("thigh", "shank", "cap")
    )
    joints = _joint(hip, "hip", "ground", "thigh", 0, ["hip_x", "hip_y", "hip_z"], locked)
    joints += _joint("PinJoint", "knee", "thigh", "shank", 0.4, ["knee"], locked)
    joints += _joint("PinJoint", "cap", "thigh", "cap", 0.39, ["glide"], locked)
    coupler = tags(
        coupled_coordinates_function=tags(SimmSpline=tags(x=[-2, 0, 1, 2], y=[-1.2, 0, 0.7, 1.2])),
        independent_coordinate_names="knee",
        dependent_coordinate_name="glide",
    )
    coupler = f'<CoordinateCouplerConstraint name="c">{coupler}</CoordinateCouplerConstraint>'
    sets = {"Body": bodies, "Joint": joints, "Constraint": coupler, "Force": "".join(forces)}
    inside = tags(**{f"{name}Set": tags(objects=x) for name, x in sets.items()})
    return f'<OpenSimDocument Version="40000"><Model name="m">{inside}</Model></OpenSimDocument>'


def limb(*forces, **options):
    return parse_model(limb_text(*forces, **options), source="limb.osim")


def poses(model, count, seed=0):
    """Of the reduced model, over its coordinates' ranges."""
    low, high = np.transpose([(x.lower, x.upper) for x in model.reduced().coordinates])
    return np.random.default_rng(seed).uniform(low, high, (count, len(low)))


def shortening(lengths, q, step=1e-6):
    """-dL/dq, (..., muscles, coordinates), by central differences."""
    steps = step * np.eye(q.shape[-1])
    return np.stack([lengths(q - x) - lengths(q + x) for x in steps], axis=-1) / (2 * step)


class Peer:
    """OpenSim's answers for the model in a file."""

    def __init__(self, opensim, path, model):
        self._model = opensim.Model(str(path))
        self.state = self._model.initSystem()
        self._coordinates = {
            x: self._model.getCoordinateSet().get(x) for x in model.coordinate_names
        }
        self.paths = [self._model.getMuscles().get(x).getGeometryPath() for x in model.muscle_names]
        for each in self._coordinates.values():
            each.setClamped(self.state, False)

    def put(self, q):
        for each, value in zip(self._coordinates.values(), q.tolist(), strict=True):
            if not each.getLocked(self.state):
                each.setValue(self.state, value, False)
        self._model.realizePosition(self.state)

    def lengths(self, q):
        if q.ndim > 1:
            return np.array([self.lengths(each) for each in q])
        self.put(q)
        return np.array([each.getLength(self.state) for each in self.paths])

    def moment_arms(self, q, names=None):
        if q.ndim > 1:
            return np.array([self.moment_arms(each, names) for each in q])
        self.put(q)
        columns = [self._coordinates[name] for name in names or self._coordinates]
        return np.array([[x.computeMomentArm(self.state, c) for c in columns] for x in self.paths])

    def speeds(self, q, qd):
        self.put(q)
        for each, value in zip(self._coordinates.values(), qd.tolist(), strict=True):
            each.setSpeedValue(self.state, value)
        self._model.realizeVelocity(self.state)
        return np.array([each.getLengtheningSpeed(self.state) for each in self.paths])
