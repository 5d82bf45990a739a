"""C3D markers and force plates, against ezc3d and against loads whose answer is known."""

import contextlib
import struct

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning, Series
from limbwork._core import CODES, accepting
from limbwork.formats import read_markers, read_motion, write_markers

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

INTEL, DEC, MIPS = 84, 85, 86


def pack(values, kind, processor):
    order = ">" if processor == MIPS else "<"
    if kind == 2:
        return np.ravel(values).round().astype(np.int64).astype(f"{order}u2").tobytes()
    if processor != DEC:
        return np.asarray(values, f"{order}f4").tobytes()
    return (np.ravel(values) * 4).astype("<f4").view("<u2").reshape(-1, 2)[:, ::-1].tobytes()


def make_c3d(path, labels, points, *, analogs=None, scale=-1.0, processor=INTEL, **groups):
    """``points`` are (frames, labels, 4) and ``analogs`` (frames, samples, channels), as stored.

    A parameter of None is left out.
    """
    frames, last = len(points), min(len(points), 65535)
    analogs = np.empty((frames, 1, 0)) if analogs is None else analogs
    _, samples, channels = analogs.shape
    point = {"USED": len(labels), "FRAMES": last, "SCALE": scale, "RATE": 100.0, "UNITS": ["mm"]}
    analog = {"USED": channels, "RATE": 100.0 * samples, "GEN_SCALE": 1.0}
    analog |= {"SCALE": np.ones(channels), "OFFSET": np.zeros(channels, int)}
    analog |= {"LABELS": [f"a{i}" for i in range(channels)] or [""]}
    groups["POINT"] = point | {"LABELS": labels, "DATA_START": 12} | groups.get("POINT", {})
    groups["ANALOG"] = analog | groups.get("ANALOG", {})

    def entry(group, name, body):
        link = pack([len(body) + 3], 2, processor)
        return struct.pack("bb", len(name), group) + name.encode() + link + body + b"\0"

    section = bytes([1, 80, 10, processor])
    for number, (group, parameters) in enumerate(groups.items(), 1):
        section += entry(-number, group, b"")
        for name, value in parameters.items():
            if value is None:
                continue
            array = np.asarray(value)
            if array.dtype.kind == "U":
                width = max(map(len, value))
                text = "".join(each.ljust(width) for each in value).encode("latin-1")
                body = bytes([255, 2, width, len(value)]) + text
            else:
                kind = 4 if array.dtype.kind == "f" else 2
                body = bytes([kind, array.ndim, *array.shape[::-1]]) + pack(array, kind, processor)
            section += entry(number, name, body)
    header = bytes([2, 80]) + pack([len(labels), samples * channels, 1, last, 0], 2, processor)
    header += pack([scale], 4, processor) + pack([12, samples], 2, processor)
    header += pack([100.0], 4, processor)
    words = np.hstack([np.reshape(points, (frames, -1)), analogs.reshape(frames, -1)])
    data = pack(words, 4 if scale < 0 else 2, processor)
    path.write_bytes(header.ljust(512, b"\0") + section.ljust(5120, b"\0") + data)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trial.c3d"


@pytest.fixture(scope="module")
def ezc3d():
    return pytest.importorskip("ezc3d")


@pytest.mark.parametrize("processor", [INTEL, DEC, MIPS])
@pytest.mark.parametrize("scale", [-1.0, 0.5])
def test_every_processor_and_number_type_gives_the_same(path, processor, scale):
    stored = np.array([[[10, -20, 30, 5], [1, 2, 3, -1]], [[11, -21, 31, 0], [4, 5, 6, 0]]])
    make_c3d(path, ["hip", "épaule"], stored, scale=scale, processor=processor)
    markers = read_markers(path)
    expected = stored[..., :3] * abs(scale) / 1000
    expected[0, 1] = np.nan  # only its residual says so
    assert markers.names == ("hip", "épaule")
    np.testing.assert_array_equal(markers.values, expected)
    np.testing.assert_array_equal(markers.times, [0, 0.01])


def test_zeros_with_a_good_residual_are_missing_too(path):
    make_c3d(path, ["a", "b"], np.array([[[0, 0, 0, 0], [0, 0, 1, 0]]] * 2))
    with pytest.warns(LimbworkWarning, match="hidden marker, 2 times in a"):
        values = read_markers(path).values
    assert np.isnan(values[:, 0]).all() and np.isfinite(values[:, 1]).all()


def test_computed_points_and_strays_are_no_markers(path):
    labels = ["hip", "KneeAngles", "GRF", "KneeMoment", "KneePower", "Size", "*60", "knee"]
    kinds = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS")
    computed = {kind: [label] for kind, label in zip(kinds, labels[1:], strict=False)}
    points = np.arange(1, 37).reshape(1, 9, 4)
    make_c3d(path, [*labels, ""], points, POINT=computed)
    markers = read_markers(path, keep_units=True)
    assert markers.names == ("hip", "knee")
    np.testing.assert_array_equal(markers.values[0], points[0, [0, 7], :3])


def test_a_declared_prefix_needs_no_colon(path):
    subjects = {"USES_PREFIXES": 1, "LABEL_PREFIXES": ["P1_", "P2_"]}
    make_c3d(path, ["P1_hip", "P2_hip"], np.arange(1, 9).reshape(1, 2, 4), SUBJECTS=subjects)
    np.testing.assert_array_equal(read_markers(path, subject="P2")["hip"], [[0.005, 0.006, 0.007]])


def test_more_than_255_labels_from_and_to_ezc3d(ezc3d, path, tmp_path):
    names = [f"m{i}" for i in range(600)]
    values = np.random.default_rng(0).normal(size=(4, 600, 3)).astype(np.float32).astype(float)
    values[2, 300] = np.nan
    theirs = ezc3d.c3d()
    theirs["parameters"]["POINT"]["RATE"]["value"] = [120]
    theirs["parameters"]["POINT"]["UNITS"]["value"] = ["m"]
    theirs["parameters"]["POINT"]["LABELS"]["value"] = names
    theirs["data"]["points"] = values.T
    theirs.write(str(path))
    markers = read_markers(path)
    assert list(markers.names) == names and markers.rate == pytest.approx(120)
    np.testing.assert_array_equal(markers.values, values)

    write_markers(ours := tmp_path / "ours.c3d", markers)
    read = ezc3d.c3d(str(ours))
    point = read["parameters"]["POINT"]
    assert [name for key in ("", "2", "3") for name in point[f"LABELS{key}"]["value"]] == names
    np.testing.assert_array_equal(read["data"]["points"][:3].T, values)


@pytest.mark.parametrize(("first", "frames"), [(0, 1), (704, 50), (0, 70_000), (100_000, 5)])
def test_what_we_write_reads_back_in_single_precision(path, first, frames):
    values = np.random.default_rng(0).normal(size=(frames, 2, 3))
    values[0, 1] = np.nan
    times = (first + np.arange(frames)) / 59.94
    write_markers(path, Series(times, ["=a b", "膝"], values, "mm"))
    read = read_markers(path, keep_units=True)
    assert (read.names, read.units) == (("=a b", "膝"), ("mm", "mm"))
    np.testing.assert_array_equal(read.values, values.astype(np.float32))
    np.testing.assert_array_equal(read.times, times)


def test_time_that_c3d_cannot_hold_is_refused_or_reported(path):
    values = np.ones((3, 1, 3))
    with pytest.raises(LimbworkError, match="evenly spaced"):
        write_markers(path, Series([0, 0.1, 1], ["a"], values, "m"))
    with pytest.warns(LimbworkWarning, match="starts at 0, not -1 s"):
        write_markers(path, Series([-1, 0, 1], ["a"], values, "m"))


def test_a_file_cut_anywhere_is_refused(path):
    whole = make_c3d(path, ["a"], np.ones((20, 1, 4))).read_bytes()
    for size in [*range(0, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:size])
        with pytest.raises(LimbworkError, match="damaged"):
            read_markers(path)


# A plate whose z points down and whose x is the lab's y, with its centre at (1000, 300, 0) mm.
AXES = np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])
CENTRE = np.array([1000.0, 300, 0])
CORNERS = np.array([[200, 300, 0], [-200, 300, 0], [-200, -300, 0], [200, -300, 0]]) @ AXES + CENTRE
FORCE, POINT, TORQUE = np.array([30.0, -50, 700]), np.array([1100.0, 250, 0]), np.array([0, 0, 4e3])


def plate_with_known_load(path, kind, *, newton_metres=False, origin_sign=1, **options):
    """The first sample bears the load; the second none."""
    force, torque, point = AXES @ FORCE, AXES @ TORQUE, AXES @ (POINT - CENTRE)
    origin = np.array([5.0, -3, -40])  # from the sensors to the surface's centre
    moment = np.cross(origin + point, force) + torque
    plate = {"USED": 1, "TYPE": [kind], "CORNERS": CORNERS[None], "ZERO": [0, 0]}
    signals, units = np.concatenate([force, moment]), ["V"] * 8
    if newton_metres:
        signals, units = np.concatenate([force, moment / 1000]), ["N"] * 3 + ["N.m"] * 3
    if kind == 1:
        signals = np.array([*force, *point[:2], torque[2]])
    if kind == 3:
        origin = np.array([120.0, 200, -40])
        sensors = np.array([[120, 200, 40], [-120, 200, 40], [-120, -200, 40], [120, -200, 40]])
        readings = zip([0, 2, 0, 1, 0, 1, 2, 3], np.eye(3)[[0, 0, 1, 1, 2, 2, 2, 2]], strict=True)
        wrenches = np.array([[*axis, *np.cross(sensors[i], axis)] for i, axis in readings])
        signals = np.linalg.pinv(wrenches.T) @ [*force, *(np.cross(point, force) + torque)]
    plate["CAL_MATRIX"] = (np.eye(6) + np.random.default_rng(0).normal(size=(6, 6)) / 20)[None]
    if kind == 4:
        signals = np.linalg.solve(plate["CAL_MATRIX"][0].T, signals)
    count = len(signals)
    plate |= {"ORIGIN": origin_sign * origin[None], "CHANNEL": np.arange(count, 0, -1)[None]}
    gains = np.abs(signals[::-1]) / 20_000
    stored = np.array([[signals[::-1] / gains, np.zeros(count)]])
    analog = {"SCALE": gains / 2, "GEN_SCALE": 2.0, "UNITS": units[:count][::-1]}
    analog |= options.pop("ANALOG", {})
    plate |= options.pop("FORCE_PLATFORM", {})
    stored += analog.get("OFFSET", 0)
    points = np.ones((1, 1, 4))
    return make_c3d(
        path, ["a"], points, analogs=stored, ANALOG=analog, FORCE_PLATFORM=plate, **options
    )


@pytest.mark.parametrize(
    "options",
    [
        *({"kind": kind} for kind in (1, 2, 3, 4)),
        {"kind": 2, "newton_metres": True},
        {"kind": 2, "origin_sign": -1},
        {"kind": 2, "scale": 1.0, "processor": DEC, "ANALOG": {"OFFSET": np.full(6, -2048)}},
        {"kind": 2, "scale": 1.0, "ANALOG": {"OFFSET": np.full(6, 32768), "FORMAT": ["UNSIGNED"]}},
    ],
    ids=str,
)
def test_a_known_load_is_recovered_in_the_labs_axes(path, options):
    loads = read_motion(plate_with_known_load(path, **options), angular=())
    assert loads.names[::3] == ("ground_force_1_vx", "ground_force_1_px", "ground_torque_1_x")
    assert loads.units[::3] == ("N", "m", "N*m")
    np.testing.assert_array_equal(loads.times, [0, 0.005])
    expected = [[*FORCE, *POINT / 1000, *TORQUE / 1000], [0, 0, 0, *CENTRE / 1000, 0, 0, 0]]
    np.testing.assert_allclose(loads.values, expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("kind", [1, 2, 3, 4])
def test_plates_agree_with_ezc3d(ezc3d, path, kind):
    bending = {"FPCOPPOLY": np.tile([1e-17, 1e-12, 1e-7, 1e-11, 1e-7, 1e-2], (1, 2, 1))}
    plate_with_known_load(path, kind, FORCE_PLATFORM=bending)
    theirs = ezc3d.c3d(str(path), extract_forceplat_data=True)["data"]["platform"][0]
    ours = read_motion(path).values[0]
    np.testing.assert_allclose(ours[:3], theirs["force"][:, 0], rtol=1e-9)
    np.testing.assert_allclose(ours[3:6] * 1000, theirs["center_of_pressure"][:, 0], atol=1e-6)
    np.testing.assert_allclose(ours[8] * 1000, theirs["Tz"][2, 0], rtol=1e-9)


def test_moments_in_another_unit_than_stated_are_noticed(path):
    plate_with_known_load(path, 2, ANALOG={"UNITS": ["Nm"] * 3 + ["N"] * 3})
    with pytest.warns(LimbworkWarning, match="plate 1 is mostly outside"):
        read_motion(path)


def test_a_plate_that_was_never_set_up_is_left_out_by_name(path):
    plate_with_known_load(path, 2, FORCE_PLATFORM={"USED": 2, "TYPE": [2, 2]})
    with pytest.warns(LimbworkWarning, match="plate 2 is left out: FORCE_PLATFORM:CHANNEL"):
        assert len(read_motion(path).names) == 9
    plate_with_known_load(path, 2, FORCE_PLATFORM={"TYPE": [11]})
    with pytest.raises(LimbworkError, match="type 11 are not supported"):
        read_motion(path)


def walk(frames=5):
    """(frames, 2, 4) in millimetres, with residuals of 0."""
    i = np.arange(frames)[:, None, None] % 5
    return [[100.0, 200, 900, 0], [150, 210, 500, 0]] + i * np.array(
        [[10, 1, -2, 0], [20, 1, 3, 0]]
    )


def assert_is_the_walk(markers, frames=5):
    np.testing.assert_allclose(markers.values, walk(frames)[..., :3] / 1000, rtol=1e-7)
    np.testing.assert_allclose(markers.times, np.arange(frames) / 100)


def padded(path, then=b""):
    data = path.read_bytes()
    path.write_bytes(data + bytes(-len(data) % 512) + then + bytes(-len(then) % 512))
    return path


def with_header(path, word, format, value):
    """Change a word of the header, counted from 1."""
    data = bytearray(path.read_bytes())
    struct.pack_into(format, data, 2 * word - 2, value)
    path.write_bytes(data)


def pushed(path, frames=5, offset=0, scale=-1.0, **groups):
    """The walk, on a plate that bears (20, -30, 600 + 10 j) N at (0.21, 0.32, 0) in sample j."""
    push = 600.0 + 10 * (np.arange(2 * frames) % 10).reshape(frames, 2, 1)
    load = push * [0, 0, 1, 2, -1, 0] + [20, -30, 0, 0, 0, -70]
    corners = [[[400.0, 600, 0], [0, 600, 0], [0, 0, 0], [400, 0, 0]]]
    plate = {"USED": 1, "TYPE": [2], "CHANNEL": [range(1, 7)], "ORIGIN": [[0.0] * 3]}
    analog = {"SCALE": [1.0] * 3 + [10.0] * 3, "OFFSET": [offset] * 6} | groups.pop("ANALOG", {})
    groups |= {"ANALOG": analog, "FORCE_PLATFORM": plate | {"CORNERS": corners}}
    points = walk(frames) / (scale if scale > 0 else 1)
    return padded(make_c3d(path, ["a", "b"], points, analogs=load + offset, scale=scale, **groups))


def assert_is_the_push(loads, frames=5):
    expected = [[20, -30, 600 + 10 * (j % 10), 0.21, 0.32, 0, 0, 0, 0] for j in range(2 * frames)]
    np.testing.assert_allclose(loads.values, expected, atol=1e-9)
    np.testing.assert_allclose(loads.times, np.arange(2 * frames) / 200)


@pytest.mark.parametrize("frames", [5, 100])
@pytest.mark.parametrize(
    "slips",
    [
        [(3, "<H", 6)],  # the channels, in place of the analog words
        [(3, "<H", 6), (10, "<H", 1)],
        [(3, "<H", 0)],
        [(10, "<H", 12)],
        [(10, "<H", 0)],
        [(2, "<H", 1)],
        [(5, "<H", 3)],
        [(7, "<f", 1.0)],
        [(7, "<f", 0.0)],
        [(9, "<H", 11)],
        [(11, "<f", 0.0)],
    ],
    ids=str,
)
def test_the_size_of_a_file_overrules_a_wrong_header(path, slips, frames):
    pushed(path, frames)
    for slip in slips:
        with_header(path, *slip)
    assert_is_the_walk(read_markers(path), frames)
    assert_is_the_push(read_motion(path), frames)


@pytest.mark.parametrize("frames", [5, 100])
@pytest.mark.parametrize(
    "groups",
    [
        *({"POINT": each} for each in ({"USED": 3}, {"FRAMES": 4}, {"SCALE": 1.0})),
        *({"POINT": each} for each in ({"DATA_START": 9}, {"FRAMES": 6})),
        *({"ANALOG": each} for each in ({"USED": 8}, {"RATE": 1000.0}, {"GEN_SCALE": 0.0})),
    ],
    ids=str,
)
def test_the_size_of_a_file_overrules_a_wrong_parameter(path, groups, frames):
    pushed(path, frames, **groups)
    assert_is_the_walk(read_markers(path), frames)
    assert_is_the_push(read_motion(path), frames)


def test_what_the_size_cannot_settle_is_said(path):
    with pytest.warns(LimbworkWarning, match="scale of 0.1 is used, but POINT:SCALE is 0.04"):
        assert_is_the_walk(read_markers(pushed(path, scale=0.1, POINT={"SCALE": 0.04})))
    with_header(pushed(path), 11, "<f", 60.0)
    with pytest.warns(LimbworkWarning, match="100 Hz is used, not 60"):
        assert_is_the_walk(read_markers(path))
    with pytest.warns(LimbworkWarning, match="disagree on how much it holds"):
        assert_is_the_walk(read_markers(padded(pushed(path, ANALOG={"USED": 8}), b"x" * 2000)))
    with pytest.raises(LimbworkError, match="disagree on how its points are stored"):
        read_markers(padded(pushed(path, POINT={"USED": 3}), b"x" * 2000))


@pytest.mark.parametrize("scale", [-1.0, 0.1])
@pytest.mark.parametrize("offset", [32768, 32767, 32700, 33000, 50000, 2048, 0, -2048, -20000])
def test_analog_data_may_be_unsigned_without_saying_so(path, scale, offset):
    assert_is_the_push(read_motion(pushed(path, offset=offset, scale=scale)))


def test_points_with_no_labels_are_numbered_or_named_in_order(path):
    make_c3d(path, ["", ""], walk(), POINT={"LABELS": None})
    assert read_markers(path).names == ("marker_1", "marker_2")
    assert_is_the_walk(named := read_markers(path, names=["hip", "knee"]))
    assert named.names == ("hip", "knee")
    with pytest.raises(LimbworkError, match="2 markers have no names, and 3 are expected"):
        read_markers(path, names=["a", "b", "c"])
    data = path.read_bytes()
    path.write_bytes(data[:516] + bytes(5116) + data[5632:])  # no parameters at all
    with pytest.raises(LimbworkError, match="give --units"):
        read_markers(path)
    assert_is_the_walk(read_markers(path, units="mm"))


@pytest.mark.parametrize(("unit", "per_mm"), [("mete", 1e-3), ("MILL", 1), ("cent", 0.1)])
def test_a_unit_may_be_cut_to_four_letters(path, unit, per_mm):
    make_c3d(path, ["a", "b"], walk() * per_mm, POINT={"UNITS": [unit]})
    assert_is_the_walk(read_markers(path))


def test_habits_of_motion_analysis(path):
    points = np.array([[[1, 2, 3, 0], [9999999] * 3 + [0], [4, 5, 6, 65535]]])
    whole = {"DESCRIPTIONS": ["r.hip", "r.thigh.front", "r.thigh.rear"]}
    markers = read_markers(make_c3d(path, ["RHIP", "RTHI", "RTHI"], points, POINT=whole))
    assert markers.names == ("RHIP", "r.thigh.front", "r.thigh.rear")
    assert np.isnan(markers.values[0]).all(axis=1).tolist() == [False, True, True]


def test_parameters_that_run_into_the_frames_lose_only_themselves(path):
    make_c3d(path, ["a", "b"], walk(), NOTES={"TEXT": ["x" * 200] * 30})
    data = path.read_bytes()
    path.write_bytes(data[:5632] + data[-160:])
    with pytest.warns(LimbworkWarning, match="parameters run into its frames"):
        assert_is_the_walk(read_markers(path, units="mm", names=["a", "b"]))


@pytest.mark.parametrize("frames", [65534, 65535, 65536, 70001])
@pytest.mark.parametrize("after", ["padding", "poses"])
def test_what_follows_the_frames_of_a_long_file_is_not_frames(path, frames, after):
    poses = {"USED": 1, "RATIO": 1, "DATA_START": 12 + -(-frames * 32 // 512)}
    make_c3d(path, ["a", "b"], walk(frames), ROTATION=poses if after == "poses" else {})
    padded(path, np.ones((frames, 17), "<f4").tobytes() if after == "poses" else b"")
    assert_is_the_walk(read_markers(path), frames)


def test_segment_poses_from_ezc3d_give_origins_and_angles(ezc3d, path):
    from scipy.spatial.transform import Rotation

    angles = np.random.default_rng(0).uniform(-1.5, 1.5, (10, 3))
    poses = np.tile(np.eye(4), (5, 3, 1, 1))  # the first segment is the lab
    poses[:, 1:, :3, :3] = Rotation.from_euler("XYZ", angles).as_matrix().reshape(5, 2, 3, 3)
    poses[:, 1:, :3, 3] = walk()[..., :3]
    poses[2, 2] = np.nan
    theirs = ezc3d.c3d()
    theirs["parameters"]["POINT"]["RATE"]["value"] = [100]
    theirs["parameters"]["POINT"]["UNITS"]["value"] = ["mm"]
    theirs.add_parameter("ROTATION", "RATE", [100.0])
    theirs.add_parameter("ROTATION", "LABELS", ["world", "thigh", "shank"])
    theirs["data"]["points"] = np.empty((3, 0, 5))
    theirs["data"]["rotations"] = poses.transpose(2, 3, 1, 0)
    theirs.write(str(path))
    expected = np.dstack([walk()[..., :3] / 1000, angles.reshape(5, 2, 3)])
    expected[2, 1] = np.nan
    markers, motion = read_markers(path), read_motion(path)
    assert markers.names == ("thigh", "shank") and motion.names[2:4] == ("thigh_Z", "thigh_Ox")
    np.testing.assert_allclose(markers.values, expected[..., :3], atol=1e-7)
    np.testing.assert_allclose(motion.values, expected.reshape(5, 12), atol=1e-6)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_header_and_parameters_give_data_or_a_message(path):
    poses = {"USED": 1, "RATIO": 1, "RATE": 100.0, "DATA_START": 13}
    whole = padded(pushed(path, ROTATION=poses), np.ones((5, 17), "<f4").tobytes()).read_bytes()
    places, rng, read = np.flatnonzero(np.frombuffer(whole, "u1")), np.random.default_rng(0), 0
    for _ in range(400):
        data = np.frombuffer(whole, "u1").copy()
        data[[rng.integers(24), *rng.choice(places, 2)]] = rng.choice([0, 1, 2, 127, 128, 255], 3)
        path.write_bytes(data.tobytes())
        for reader in (read_markers, read_motion):
            with contextlib.suppress(LimbworkError), accepting(*CODES):
                assert not np.isinf(reader(path).values).any()
                read += 1
    assert 50 < read < 800
