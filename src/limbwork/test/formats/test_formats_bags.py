"""ROS 2 bags, in both storages, with every type of message that the nodes take."""

import contextlib
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning
from limbwork._core import CODES, accepting, watching_inputs
from limbwork.cli import main
from limbwork.formats import read_markers, read_motion
from limbwork.formats.recordings import _bag_messages, describe_data

rosbag2 = pytest.importorskip("rosbags.rosbag2")
typesys = pytest.importorskip("rosbags.typesys")
pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

EPOCH = 1_750_000_000_123_456_789
WALK = [[0.1, 0.2, 0.9], [0.15, 0.21, 0.5]] + np.arange(5)[:, None, None] * np.array(
    [0.01, 0, 0.002]
)
STORE = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
for name, text in {
    "limbwork_interfaces/msg/Markers": (
        Path(__file__).parents[3] / "limbwork_interfaces/msg/Markers.msg"
    ).read_text(),
    "mocap4r2_msgs/msg/Marker": "int8 id_type\nint32 marker_index\nstring marker_name\n"
    "geometry_msgs/Point translation",
    "mocap4r2_msgs/msg/Markers": "std_msgs/Header header\nuint32 frame_number\nMarker[] markers",
}.items():
    STORE.register(typesys.get_types_from_msg(text, name))


def new(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(seconds, frame="world", epoch=EPOCH):
    stamp = new("builtin_interfaces/Time", *divmod(epoch + round(seconds * 1e9), 10**9))
    return new("std_msgs/Header", stamp, frame)


def points(rows):
    return [new("geometry_msgs/Point", *row) for row in rows]


def markers(head, rows, names=("hip", "knee")):
    return new("limbwork_interfaces/Markers", head, list(names), points(rows))


def mocap(head, rows, names=("hip", "knee"), indices=(7, 9)):
    each = zip(indices, names, points(rows), strict=False)
    return new("mocap4r2_msgs/Markers", head, 0, [new("mocap4r2_msgs/Marker", 0, *x) for x in each])


def poses(head, rows):
    turn = new("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
    each = [new("geometry_msgs/Pose", point, turn) for point in points(rows)]
    return new("geometry_msgs/PoseArray", head, each)


def joints(head, **angles):
    none = np.empty(0)
    return new(
        "sensor_msgs/JointState", head, list(angles), np.array([*angles.values()]), none, none
    )


def walk(make=markers, topic="/markers"):
    return [(topic, make(header(i / 100), rows)) for i, rows in enumerate(WALK)]


def record(folder, messages, storage="SQLITE3", compression=None, slack=b"junk"):
    """The recorder takes a message every 10 ms, on a clock of its own."""
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds = {topic: message.__msgtype__ for topic, message in messages}
        topics = {k: writer.add_connection(k, kind, typestore=STORE) for k, kind in kinds.items()}
        for i, (topic, message) in enumerate(messages):
            data = bytes(STORE.serialize_cdr(message, kinds[topic]))
            writer.write(topics[topic], (i + 5) * 10**7, data + slack * (i % 3))  # as rclpy's
    return folder


def stored(folder):
    return next(each for each in folder.iterdir() if each.suffix != ".yaml")


def assert_is_the_walk(series, names=("hip", "knee"), values=WALK):
    assert series.names == names
    np.testing.assert_array_equal(series.values, values)
    np.testing.assert_array_equal(series.times, np.arange(5) / 100)


@pytest.fixture
def bag(tmp_path):
    return tmp_path / "bag"


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
def test_a_folder_or_any_of_its_files_is_read(bag, storage, compression):
    folder = record(bag, walk(), storage, compression).rename(bag.with_name("walk #1? 50%20"))
    for path in (folder, folder / "metadata.yaml", stored(folder)):
        assert_is_the_walk(read_markers(path))
    opened = []
    with watching_inputs(opened.append):
        read_markers(folder)
    assert set(opened) == set(folder.iterdir())
    (folder / "metadata.yaml").unlink()  # as when the recorder is killed
    assert_is_the_walk(read_markers(folder))


def test_a_split_bag_is_read_whole_and_a_part_says_that_it_is_one(bag, tmp_path):
    record(bag, walk()[:3])
    second = stored(record(tmp_path / "more", walk()[3:])).rename(bag / "bag_1.db3")
    index = "rosbag2_bagfile_information: {relative_file_paths: [bag.db3, bag/bag_1.db3]}"
    (bag / "metadata.yaml").write_text(index)
    assert_is_the_walk(read_markers(bag))
    with pytest.warns(LimbworkWarning, match="one of 2 parts of a bag; name its folder"):
        assert len(read_markers(second)) == 2
    second.unlink()
    with pytest.raises(LimbworkError, match=r"bag_1\.db3: can't be read"):
        read_markers(bag)


def test_the_index_of_humble_has_its_qos_as_text_with_escapes(bag):
    record(bag, walk())
    (bag / "metadata.yaml").write_text(
        r"""rosbag2_bagfile_information:
  version: 5
  topics_with_message_count:
    - topic_metadata:
        name: /markers
        offered_qos_profiles: "- history: 3\n  depth: 0\n- history: 3\n  depth: 0"
  relative_file_paths:
    - bag.db3
"""
    )
    assert_is_the_walk(read_markers(bag))


def test_markers_are_told_by_name_and_hidden_as_drivers_hide_them(bag):
    messages, expected = walk(mocap), WALK.copy()
    messages[1] = "/markers", mocap(header(0.01), WALK[1, ::-1], ["knee", "hip"])
    messages[2] = "/markers", mocap(header(0.02), WALK[2, 1:], ["knee"])
    messages[3] = "/markers", mocap(header(0.03), [[0, 0, 0], [np.inf, 1e30, 1]])
    expected[2, 0] = expected[3] = np.nan
    with pytest.warns(LimbworkWarning, match="hidden marker"):
        assert_is_the_walk(read_markers(record(bag, messages)), values=expected)


@pytest.mark.parametrize(
    "make",
    [poses, lambda *x: markers(*x, []), lambda h, rows: mocap(h, rows[::-1], ["", ""], [9, 7])],
)
def test_markers_with_no_names_are_numbered_or_named_in_order(bag, make):
    assert_is_the_walk(read_markers(record(bag, walk(make))), ("marker_1", "marker_2"))
    assert_is_the_walk(read_markers(bag, names=["hip", "knee"]))


@pytest.mark.parametrize("topic", ["/markers/{}", "/leg/{}/pose", "/{}"])
def test_single_points_are_gathered_into_frames(bag, topic):
    messages = [
        (topic.format(name), new("geometry_msgs/PointStamped", header(i / 100 + j / 1e3), point))
        for i, rows in enumerate(WALK)
        for j, (name, point) in enumerate(zip(["hip", "knee"], points(rows), strict=True))
    ]
    expected = WALK.copy()
    expected[2, 1] = np.nan
    del messages[5]
    assert_is_the_walk(read_markers(record(bag, messages)), values=expected)


def test_each_topic_that_a_refusal_offers_can_be_chosen(bag):
    click = new("geometry_msgs/PointStamped", header(0), *points([[1, 2, 3]]))
    others = [(name, click) for name in ("/clicked", "/markers/toe")]
    record(bag, [*walk(), *walk(poses, "/poses"), *others, ("/log", new("std_msgs/String", ""))])
    with pytest.raises(LimbworkError, match=r"\(/, /markers, /markers/, /poses\); .* --topic"):
        read_markers(bag)
    assert_is_the_walk(read_markers(bag, topic="markers"))
    for topic, name in {"/": "clicked", "/markers/": "toe", "/poses": "marker_1"}.items():
        assert read_markers(bag, topic=topic).names[0] == name
    with pytest.raises(LimbworkError, match=r"/log is no topic with .*/poses \(5 × geometry"):
        read_markers(bag, topic="/log")
    with pytest.raises(LimbworkError, match="no topic holds joint states"):
        read_motion(bag)


def test_info_describes_each_topic_of_several(bag, capsys):
    changing = [("/bad", poses(header(0), WALK[0])), ("/bad", poses(header(1), WALK[0, :1]))]
    record(bag, [*walk(), *walk(poses, "/poses"), *changing])
    with pytest.raises(SystemExit, match="0"):
        main(["info", str(bag)])
    output = capsys.readouterr().out
    for fact in ("2: hip, knee", "2: marker_1, marker_2", "/bad can't be read", "with --topic"):
        assert fact in output


def test_joint_states_keep_their_names_and_the_markers_clock(bag, tmp_path):
    states = [joints(header(0.02), a=1.0, b=2.0), joints(header(0.03), b=4.0, a=3.0)]
    states += [joints(header(0.04), a=5.0), joints(header(0.04), b=6.0)]  # from two publishers
    motion = read_motion(record(bag, walk() + [("/joints", x) for x in states]), angular=["a"])
    assert (motion.names, motion.units) == (("a", "b"), ("rad", ""))
    np.testing.assert_array_equal(motion.values, [[1, 2], [3, 4], [5, 6]])
    np.testing.assert_array_equal(motion.times, [0.02, 0.03, 0.04])
    for output, more in {"m.trc": [], "q.sto": [], "q.csv": ["--topic", "/joints"]}.items():
        with pytest.raises(SystemExit, match="0"):
            main(["convert", str(bag), str(tmp_path / output), *more])
    assert_is_the_walk(read_markers(tmp_path / "m.trc"))
    for output in ("q.sto", "q.csv"):
        np.testing.assert_array_equal(read_motion(tmp_path / output).values, motion.values)


def test_stamps_that_are_late_repeated_or_absent(tmp_path):
    assert_is_the_walk(read_markers(record(tmp_path / "a", [walk()[i] for i in (0, 2, 1, 3, 4)])))
    with pytest.warns(LimbworkWarning, match="1 messages of /markers repeat a stamp"):
        assert_is_the_walk(read_markers(record(tmp_path / "b", walk() + walk()[-1:])))
    unstamped = walk(lambda _, rows: markers(header(0, epoch=0), rows))
    with pytest.warns(LimbworkWarning, match="lacks stamps"):
        assert_is_the_walk(read_markers(record(tmp_path / "c", unstamped)))


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (markers(header(-3), WALK[0]), "message 6 of /markers: its stamps go back by 3.04 s"),
        (markers(header(1), WALK[0], ["hip"]), "message 6 of /markers: 2 positions for 1 names"),
        (markers(header(1), WALK[0], ["hip", "hip"]), "has 'hip' twice"),
        (markers(header(1), np.ones((2001, 3)), map(str, range(2001))), "limit of 2,000"),
        (poses(header(1), WALK[0, :1]), "no fixed number of markers"),
    ],
    ids=range(5),
)
def test_messages_that_make_no_frames_are_refused(bag, last, cause):
    before = walk(poses if hasattr(last, "poses") else markers)
    with pytest.raises(LimbworkError, match=cause):
        read_markers(record(bag, [*before, ("/markers", last)]))


def test_a_change_of_frame_is_reported(bag):
    with pytest.warns(LimbworkWarning, match=r"several frames \(map, world\)"):
        read_markers(record(bag, [*walk(), ("/markers", markers(header(1, "map"), WALK[0]))]))


def test_reading_stops_at_the_message_that_passes_a_limit(tmp_path, monkeypatch):
    unread = "/markers", markers(header(1), WALK[0], ["hip"])
    crowd = "/markers", markers(header(0), np.ones((2001, 3)), map(str, range(2001)))
    with pytest.raises(LimbworkError, match="limit of 2,000"):
        read_markers(record(tmp_path / "wide", [crowd, unread]))
    monkeypatch.setattr(_bag_messages, "MAX_DATA_BYTES", WALK.nbytes - 1)
    with pytest.raises(LimbworkError, match="the frames of /markers pass the limit"):
        read_markers(record(tmp_path / "long", [*walk(), unread]))


def test_a_lack_of_room_to_unpack_is_not_blamed_on_the_bag(bag):
    record(bag, walk(), compression="FILE")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(LimbworkError, match=r"can't be unpacked in .* set TMPDIR"):
            read_markers(bag)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.slow
def test_a_bag_of_ros_1_is_read_after_the_conversion_that_is_advised(bag, tmp_path):
    def convert(*arguments):
        command = [sys.executable, "-m", "rosbags.convert", *arguments]
        subprocess.run(command, check=True, capture_output=True, timeout=60)

    convert("--src", record(bag, walk(poses), slack=b""), "--dst", old := tmp_path / "old.bag")
    with pytest.raises(LimbworkError, match=r"ROS 1 bag.*rosbags-convert --src FILE --dst FOLDER"):
        read_markers(old)
    convert("--src", old, "--dst", tmp_path / "new")
    assert_is_the_walk(read_markers(tmp_path / "new", names=["hip", "knee"]))


def test_without_rosbags_the_remedy_is_named(bag, monkeypatch):
    record(bag, walk())
    monkeypatch.setitem(sys.modules, "rosbags.rosbag2", None)
    with pytest.raises(LimbworkError, match=r"extra 'bags'.*pip install 'rosbags"):
        read_markers(bag)


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_damaged_bag_gives_data_or_a_message(bag, storage):
    file = stored(record(bag, walk(), storage))
    whole, rng, read = np.fromfile(file, "u1"), np.random.default_rng(0), 0
    for case in range(150):
        data = whole.copy()
        data[rng.choice(np.flatnonzero(whole), 3)] = rng.choice([0, 1, 127, 255], 3)
        data[: None if case % 10 else rng.integers(len(data))].tofile(file)
        with contextlib.suppress(LimbworkError), accepting(*CODES):
            assert not np.isinf(read_markers(file).values).any()
            read += 1
    assert 10 < read < 150


@pytest.mark.parametrize("part", ["index", "packed"])
def test_a_damaged_index_or_packed_file_is_described_or_refused(bag, part):
    record(bag, walk() + walk(poses, "/poses"), "MCAP", "FILE")
    file = bag / "metadata.yaml" if part == "index" else stored(bag)
    whole, rng, refused = np.fromfile(file, "u1"), np.random.default_rng(0), 0
    for _ in range(20):
        data = whole.copy()
        data[rng.integers(len(data), size=2)] = rng.choice(list(b'0A:"[ \n'), 2)
        data.tofile(file)
        try:
            with accepting(*CODES):
                assert describe_data(bag)
        except LimbworkError:
            refused += 1
    assert refused
