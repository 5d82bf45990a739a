"""HDF5 from DeepLabCut, as pandas writes it, and from SLEAP."""

import contextlib
import json
import pickle
import sys

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning
from limbwork._core import CODES, accepting
from limbwork.formats import read_keypoints, read_markers, read_motion
from limbwork.formats.recordings import _hdf5

h5py = pytest.importorskip("h5py")
pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

PARTS, ANIMALS = ("snout", "épaule", "tail base", "ear"), ["m2", "m1"]
POINTS = np.random.default_rng(0).uniform(1, 99, (6, 2, 4, 3))  # frames, animals, parts, axes
POINTS[2, :, 1] = np.nan
READING = {"rate": 50, "units": "m"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trial.h5"


def deeplabcut(path, values, levels, format="table", index=None, **options):
    pytest.importorskip("tables")
    pandas = pytest.importorskip("pandas")
    columns = pandas.MultiIndex.from_product([["DLC_resnet50"], *levels])
    table = pandas.DataFrame(values.reshape(len(values), -1), index, columns)
    table = table.astype({columns[1]: "float32"}) if options.pop("mixed", False) else table
    table.to_hdf(
        path, key=options.pop("key", "df_with_missing"), format=format, mode="w", **options
    )
    return path


def sleap(path, tracks, attributes=(), **datasets):
    with h5py.File(path, "w") as file:
        file.create_dataset("tracks", data=tracks, compression="gzip").attrs.update(attributes)
        for name, value in datasets.items():
            file[name] = [each.encode() for each in value] if name.endswith("names") else value
    return path


@pytest.mark.parametrize("format", ["table", "fixed"])
@pytest.mark.parametrize(
    "options", [{}, {"mixed": True}, {"key": "tracks", "complevel": 5}], ids=str
)
def test_deeplabcut_in_3d_gives_markers(path, format, options):
    frames = [10, 11, 12, 13, 15, 16]
    deeplabcut(path, POINTS[:, 0], [PARTS, [*"xyz"]], format, frames, **options)
    markers = read_markers(path, **READING)
    assert sorted(markers.names) == sorted(PARTS)
    np.testing.assert_allclose(markers.select(PARTS).values, POINTS[:, 0], rtol=1e-7)
    np.testing.assert_allclose(markers.times, [0, 0.02, 0.04, 0.06, 0.1, 0.12])


@pytest.mark.parametrize("format", ["table", "fixed"])
def test_dropped_rows_are_noticed_when_the_index_is_of_floats(path, format):
    frames = np.array([0.0, 1, 2, 7, 8, 9])

    def times(index):
        deeplabcut(path, POINTS[:, 0], [PARTS, [*"xyz"]], format, index)
        return read_markers(path, **READING).times

    np.testing.assert_allclose(times(frames), frames / 50)
    np.testing.assert_allclose(times(np.arange(6) / 50), np.arange(6) / 50)
    with pytest.raises(LimbworkError, match="uneven numbers that are no frames"):
        times(frames / 50)


@pytest.mark.parametrize("format", ["table", "fixed"])
def test_several_animals_are_subjects_and_likelihoods_are_no_axis(path, format):
    scored, expected = np.concatenate([POINTS, np.full((6, 2, 4, 1), 0.9)], 3), POINTS[:, 1].copy()
    scored[4, 1], expected[4] = -1, np.nan
    deeplabcut(path, scored, [ANIMALS, PARTS, [*"xyz", "likelihood"]], format)
    with pytest.warns(LimbworkWarning, match=r"several subjects \(m2, m1\)"):
        read_markers(path, **READING)
    markers = read_markers(path, subject="m1", **READING)
    assert markers.names == PARTS
    np.testing.assert_array_equal(markers.values, expected)
    confidence = read_keypoints(path, subject="m1", **READING).confidence
    np.testing.assert_array_equal(confidence, scored[:, 1, :, 3].clip(0))


@pytest.mark.parametrize("source", ["table", "fixed", "sleap"])
def test_pixels_are_columns_but_no_markers(path, source):
    if source == "sleap":
        stored = POINTS[:, :1].transpose(1, 3, 2, 0)
        sleap(path, stored[:, :2], node_names=PARTS, track_names=[], point_scores=stored[:, 2])
    else:
        deeplabcut(path, POINTS[:, 0], [PARTS, ["x", "y", "likelihood"]], source)
    with pytest.raises(LimbworkError, match=r"one camera's pixels.*triangulate"):
        read_markers(path, **READING)
    columns = read_motion(path, rate=50)
    assert columns.names[:3] == ("snout_x", "snout_y", "snout_likelihood")
    assert columns.units[:3] == ("px", "px", "1")
    np.testing.assert_array_equal(columns.values, POINTS[:, 0].reshape(6, -1))


@pytest.mark.parametrize(
    ("order", "stated"), [((1, 3, 2, 0), False), ((0, 1, 2, 3), False), ((2, 0, 3, 1), True)]
)
def test_sleap_in_every_order_of_axes(path, order, stated):
    dims = {"dims": json.dumps([["frame", "track", "node", "xy"][i] for i in order])}
    sleap(
        path, POINTS.transpose(order), dims if stated else {}, node_names=PARTS, track_names=ANIMALS
    )
    markers = read_markers(path, subject="m1", **READING)
    assert markers.names == PARTS
    np.testing.assert_array_equal(markers.values, POINTS[:, 1])


def test_sleap_anipose_has_no_names_so_they_are_given(path):
    markers = read_markers(sleap(path, POINTS), subject="track_1", names=PARTS, **READING)
    assert markers.names == PARTS
    np.testing.assert_array_equal(markers.values, POINTS[:, 1])


def test_a_pickle_in_the_file_is_never_run(path, tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with h5py.File(deeplabcut(path, POINTS[:, 0], [PARTS, [*"xyz"]]), "r+") as file:
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(
            pickle.dumps(Touch(), 0)
        )
    with pytest.raises(LimbworkError, match="pickled objects, which are never opened"):
        read_markers(path, **READING)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("fill", "cause"),
    [
        (
            lambda f: f.create_dataset("tracks", (10**9, 1, 9, 3), "f8", chunks=True),
            "limit of 2 GiB",
        ),
        (lambda f: f.create_dataset("tracks", (1, 1, 1, 3), "f8", external="x"), "another file"),
        (lambda f: f.update(tracks=h5py.ExternalLink("x.h5", "/tracks")), "holds nothing"),
        (lambda f: f.update(tracks=np.ones((4, 5))), "laid out"),
        (lambda f: f.update(pred_points=[1]), "export its Analysis HDF5"),
        (lambda f: f.update(emg=[1]), "holds emg, and not"),
    ],
    ids=range(6),
)
def test_other_content_is_refused_by_its_cause(path, fill, cause):
    with h5py.File(path, "w") as file:
        fill(file)
    with pytest.raises(LimbworkError, match=cause):
        read_markers(path, **READING)


def test_damage_on_which_hdf5_itself_crashes_or_hangs_gives_a_message(path, monkeypatch):
    monkeypatch.setattr(_hdf5, "_LEAST_SECONDS", 0.2)
    whole = sleap(path, POINTS, {"dims": '["frame", "track", "node", "xy"]'}).read_bytes()
    for place in (whole.index(b"GCOL") + 24, whole.index(b"dims") + 9):  # a text's size and type
        path.write_bytes(whole[:place] + b"\x7f" + whole[place + 1 :])
        with pytest.raises(LimbworkError, match="damaged"):
            read_markers(path, **READING)


def test_without_h5py_the_remedy_is_named(path, monkeypatch):
    sleap(path, POINTS)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(LimbworkError, match=r"extra 'hdf5'.*pip install 'h5py'"):
        read_markers(path)


@pytest.mark.parametrize("source", ["table", "fixed", "sleap"])
@pytest.mark.slow
def test_a_damaged_file_gives_data_or_a_message(path, source, monkeypatch):
    monkeypatch.setattr(_hdf5, "_LEAST_SECONDS", 0.2)
    if source == "sleap":
        sleap(path, np.ones_like(POINTS[:, :1]), node_names=PARTS)
    else:
        deeplabcut(path, POINTS[:, 0], [PARTS, [*"xyz"]], source)
    whole, rng, read = np.fromfile(path, "u1"), np.random.default_rng(0), 0
    for case in range(60):
        data = whole.copy()
        data[rng.choice(np.flatnonzero(whole))] = rng.choice([0, 1, 127, 255])  # few survive more
        data[: None if case % 10 else rng.integers(len(data))].tofile(path)
        with contextlib.suppress(LimbworkError), accepting(*CODES):
            assert not np.isinf(read_markers(path, **READING).values).any()
            read += 1
    assert 3 < read < 60
