"""Comparison of two models as OpenSim itself reads them."""

import numpy as np
import pytest


def _properties(opensim, path):
    """Every size that scaling changes, by kind and then by name."""
    model = opensim.Model(str(path))
    state = model.initSystem()
    found = {kind: {} for kind in ("inertia", "place", "marker", "wrap", "mesh", "rest length")}
    for body in model.getBodySet():
        inertia = [body.get_inertia().get(i) for i in range(6)]
        found["inertia"][body.getName()] = [
            body.getMass(),
            *body.getMassCenter().to_numpy(),
            *inertia,
        ]
        found["place"][body.getName()] = body.getPositionInGround(state).to_numpy()
        for wrap in body.get_WrapObjectSet():
            sizes = [float(x) for x in wrap.getDimensionsString().split() if x[0].isdigit()]
            found["wrap"][wrap.getName()] = [*wrap.get_translation().to_numpy(), *sizes]
    for marker in model.getMarkerSet():
        found["marker"][marker.getName()] = marker.get_location().to_numpy()
    for each in model.getComponentsList():
        point = opensim.AbstractPathPoint.safeDownCast(each)
        if point and each.getConcreteClassName() != "PathWrapPoint":
            found["place"][each.getAbsolutePathString()] = point.getLocation(state).to_numpy()
        elif mesh := opensim.Mesh.safeDownCast(each):
            found["mesh"][each.getAbsolutePathString()] = mesh.get_scale_factors().to_numpy()
    for muscle in model.getMuscles():
        lengths = [muscle.getOptimalFiberLength(), muscle.getTendonSlackLength()]
        found["rest length"][muscle.getName()] = lengths
    return found


@pytest.fixture(scope="session")
def assert_alike(opensim):
    """Compare two .osim files; rest lengths to ``lengths``."""

    def check(ours, theirs, *, lengths=1e-5):
        # OpenSim keeps six digits of an old file's joints and meshes, and prints as many of a wrap.
        tolerances = {"inertia": (1e-6, 1e-15), "place": (0, 2e-6), "rest length": (lengths, 0)}
        tolerances["wrap"] = tolerances["mesh"] = (1e-5, 1e-12)
        found, expected = _properties(opensim, ours), _properties(opensim, theirs)
        for kind in found:
            assert found[kind].keys() == expected[kind].keys(), kind
            for name, values in found[kind].items():
                tolerance = tolerances.get(kind, (1e-9, 1e-12))
                np.testing.assert_allclose(values, expected[kind][name], *tolerance, err_msg=name)

    return check


@pytest.fixture(scope="session")
def scale_in_opensim(opensim):
    """Scale a model by manual factors with OpenSim."""

    def scale(source, target, factors, mass, preserve):
        model, scales = opensim.Model(str(source)), opensim.ScaleSet()
        for body, values in factors:
            one = opensim.Scale()
            one.setSegmentName(body)
            one.setScaleFactors(opensim.Vec3(*values))
            scales.cloneAndAppend(one)
        model.scale(model.initSystem(), scales, preserve, mass)
        model.printToXML(str(target))
        return target

    return scale
