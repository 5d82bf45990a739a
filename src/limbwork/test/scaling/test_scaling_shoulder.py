"""Scaling what shoulder models have: ellipsoids, natural splines and constraints."""

import numpy as np
import pytest
from model_samples import DEFAULTS, GLIDING, OSIM, SPLINE, STATIONS, TETHER, gcv, osim_arm

from limbwork import LimbworkWarning, load_model
from limbwork.formats import ScaleSetup
from limbwork.kinematics import marker_positions
from limbwork.scaling import read_osim, scale_model

UNEVEN = (("upper", (1.1, 0.9, 1.25)), ("lower", (1.2, 1.05, 0.8)))
MODELS = {name: osim_arm(joint) for name, joint in GLIDING.items()}
MODELS |= {"natural spline": OSIM.replace(SPLINE, gcv(3)), "stations": STATIONS}


def scaled(folder, text, **options):
    (folder / "arm.osim").write_text(text)
    generic = read_osim(folder / "arm.osim", **options)
    return scale_model(generic, setup=ScaleSetup(factors=UNEVEN, mass=5))


@pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")
@pytest.mark.parametrize("name", MODELS)
def test_opensim_scales_alike(tmp_path, assert_alike, scale_in_opensim, name):
    result = scaled(tmp_path, MODELS[name])
    result.osim.save(tmp_path / "ours.osim")
    theirs = scale_in_opensim(tmp_path / "arm.osim", tmp_path / "theirs.osim", UNEVEN, 5, True)
    assert_alike(tmp_path / "ours.osim", theirs)
    q = np.random.default_rng(0).uniform(-1, 1, (5, len(result.model.coordinates)))
    expected = marker_positions(load_model(theirs), q)
    np.testing.assert_allclose(marker_positions(result.model, q), expected, atol=1e-12)


def test_what_the_defaults_supply_is_scaled(tmp_path):
    text = osim_arm(extra=DEFAULTS).replace("<location>0.3 0.1 -0.2</location>", "")
    scaled(tmp_path, text).osim.save(tmp_path / "ours.osim")
    tip = load_model(tmp_path / "ours.osim").markers[0]
    np.testing.assert_allclose(tip.position, np.multiply([0.5, 0.6, 0.7], UNEVEN[1][1]))


def test_a_constraint_is_kept_and_reported(tmp_path):
    with pytest.warns(LimbworkWarning, match="tether") as caught:
        assert TETHER in scaled(tmp_path, osim_arm(extra=TETHER)).osim.text
    assert [each.message.code for each in caught] == ["constraints-ignored", "not-scaled"]


def test_a_marker_set_has_its_defaults_and_the_last_of_a_name(tmp_path):
    markers = (
        '<Marker name="a"><body>upper</body></Marker><Marker name="a"><body>lower</body></Marker>'
    )
    (tmp_path / "set.xml").write_text(
        f"<MarkerSet>{DEFAULTS}<objects>{markers}</objects></MarkerSet>"
    )
    with pytest.warns(LimbworkWarning, match="last marker of each name"):
        model = scaled(tmp_path, osim_arm(), marker_set=tmp_path / "set.xml").model
    assert (model.marker_names, model.markers[2].frame) == (("tip", "side", "a"), "lower")
    np.testing.assert_allclose(model.markers[2].position, [0.6, 0.63, 0.56])
