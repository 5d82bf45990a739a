"""Trackers' scores and errors, read beside the markers."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from limbwork import LimbworkWarning
from limbwork.formats import read_keypoints, read_markers

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

NAN = np.nan
READING = {"rate": 10, "units": "m"}


def read(path, **options):
    keypoints, alone = (f(path, **READING | options) for f in (read_keypoints, read_markers))
    assert keypoints.markers.names == alone.names
    assert_array_equal(keypoints.markers.values, alone.values)
    return keypoints


def scored(save, scores, heading="a_score"):
    return save(f"a_x,a_y,a_z,{heading}\n" + "".join(f"1,2,3,{each}\n" for each in scores))


def test_it_takes_the_arguments_of_read_markers():
    assert (
        inspect.signature(read_keypoints).parameters == inspect.signature(read_markers).parameters
    )


def test_a_point_that_anipose_did_not_triangulate_is_trusted_less(save):
    text = """a_x,a_y,a_z,a_error,a_ncams,a_score,b_x,b_y,b_z,M_00,center_0,fnum
1,2,3,4.5,3,0.9,1,1,1,1,0,0
1,2,3,0.5,1,0.8,1,1,1,1,0,1
1,2,3,,0,,1,1,1,1,0,2
,,,,,,1,1,1,1,0,3
"""
    keypoints = read(save(text))
    assert_array_equal(keypoints.confidence.T, [[0.9, 0.4, 0, 0], [NAN] * 4])
    assert_array_equal(keypoints.reprojection.T, [[4.5, 0.5, NAN, NAN], [NAN] * 4])


def test_likelihoods_follow_the_chosen_animal(save):
    text = """scorer,s,s,s,s,s,s,s,s
individuals,m1,m1,m1,m1,m2,m2,m2,m2
bodyparts,ear,ear,ear,ear,ear,ear,ear,ear
coords,x,y,z,likelihood,x,y,z,likelihood
0,1,2,3,0.1,4,5,6,0.7
1,1,2,3,0.2,4,5,6,-1
"""
    keypoints = read(save(text), subject="m2")
    assert_array_equal(keypoints.confidence, [[0.7], [0]])
    assert keypoints.reprojection is None


@pytest.mark.parametrize("heading", ["A.Confidence", "a visibility", "score_a", "a[conf]"])
def test_other_spellings(save, heading):
    assert_array_equal(read(scored(save, [0.5, 1.2, ""], heading)).confidence.T, [[0.5, 1, NAN]])


def test_what_is_no_score_is_none(save):
    assert read(scored(save, [0, 0, 0], "a_visibility")).confidence is None
    assert read(scored(save, [1, 2], "a_error (mm)")).reprojection is None
    assert read(scored(save, [1, 1], "b_score"))[1:3] == (None, None)


def test_percentages_are_scaled_and_other_scales_are_not_used(save):
    with pytest.warns(LimbworkWarning, match="taken for per cent"):
        assert_allclose(read(scored(save, [95, 0.5, 60])).confidence.T, [[0.95, 0.005, 0.6]])
    for scores in ([3, 7, 5], [-4.2, 0.3, 1], [255, 100, 30]):
        with pytest.warns(LimbworkWarning, match="no known scale"):
            assert read(scored(save, scores)).confidence is None


def test_a_long_table_has_them_in_columns_that_may_hold_anything(save):
    text = """frame,keypoint,visibility,x,y,z,Reprojection Error
0,hip,0.9,1,2,3,2.5
0,knee,0.8,1,2,4,-1
1,knee,low,1,2,5,7
"""
    keypoints = read(save(text))
    assert_array_equal(keypoints.confidence, [[0.9, 0.8], [NAN, NAN]])
    assert_array_equal(keypoints.reprojection, [[2.5, NAN], [NAN, 7]])


@pytest.mark.parametrize("turned", [False, True])
def test_an_archive_has_them_either_way_round(tmp_path, turned):
    rng, path = np.random.default_rng(0), tmp_path / "trial.npz"
    scores = rng.random((5, 2))
    arrays = {"names": ["a", "b"], "values": rng.random((5, 2, 3)), "error": np.ones((4, 4))}
    np.savez(path, confidence=scores.T if turned else scores, **arrays)
    assert_array_equal(read(path).confidence, scores)
    assert read(path).reprojection is None


def test_sleap_in_3d_has_its_point_scores(tmp_path):
    h5py, rng = pytest.importorskip("h5py"), np.random.default_rng(0)
    scores = rng.random((6, 1, 4))
    with h5py.File(tmp_path / "trial.h5", "w") as file:
        file["tracks"], file["point_scores"] = rng.random((6, 1, 4, 3)), scores
    assert_array_equal(read(tmp_path / "trial.h5").confidence, scores[:, 0])


def test_filled_samples_are_marked(save):
    rows = ["1,1,1", ",,", "3,1,1", ",,", ",,", "6,1,1"]
    path = save("frame,a_x,a_y,a_z\n" + "".join(f"{i},{row}\n" for i, row in enumerate(rows)))
    assert not read(path).filled.any()
    with pytest.warns(LimbworkWarning, match="filled gaps"):
        assert np.flatnonzero(read(path, fill_gaps=0.1).filled).tolist() == [1]
