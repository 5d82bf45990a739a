"""``calibrate`` on logs as people save them, and ``serial``."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from mechanism_logs import as_csv, error, record
from mechanism_samples import EXAMPLE, example, four_bar

from limbwork.ankle import LEFT_LEG, as_mechanism, load_ankle, save_ankle
from limbwork.mechanism import load_mechanisms, read_log

GEOMETRY = EXAMPLE.parents[1] / "geometry" / "reference.yaml"
RANGES = [[-0.4, 0.4], [-0.3, 0.3]]
TRUE = replace(LEFT_LEG, a=replace(LEFT_LEG.a, zero_offset=0.05))


@pytest.fixture
def run(call_limbwork):
    return lambda *arguments, status=0: call_limbwork(arguments, status)


@pytest.fixture(scope="module")
def log():
    """Times, motors and joints."""
    motors, joints = record(as_mechanism(TRUE), RANGES, seconds=8)
    return motors.times, motors.values, joints.values


def assert_found(path):
    leg = load_ankle(path)
    assert (leg.a.zero_offset, leg.b.zero_offset) == pytest.approx((0.05, 0), abs=4e-4)
    assert leg.a.crank_tip == LEFT_LEG.a.crank_tip and leg.max_tilt == LEFT_LEG.max_tilt


@pytest.mark.parametrize(
    ("header", "scales", "flags"),
    [
        ("time,a,b,pitch,roll", (1, 1), ""),
        ("t,left_ankle_motor_a,left_ankle_motor_b,left_ankle_pitch,left_ankle_roll", (1, 1), ""),
        ("Time (s);A [rad];B [rad];Pitch (°);Roll (°)", (1, 180 / np.pi), ""),
        ("time,a,b,pitch,roll", (180 / np.pi, 180 / np.pi), "--in-degrees"),
        ("time,a,b,pitch,roll", (1, 180 / np.pi), "--joints-in-degrees"),
        (
            "time,m4,m5,y_deg,x_deg",
            (1, 180 / np.pi),
            "--motor-columns m4,m5 --joint-columns y_deg,x",
        ),
    ],
)
def test_an_ankle_from_a_csv(run, tmp_path, log, header, scales, flags):
    separator = ";" if ";" in header else ","
    columns = log[0], log[1] * scales[0], log[2] * scales[1]
    path = as_csv(tmp_path / "log.csv", header.split(separator), *columns, separator=separator)
    if separator == ";":
        path.write_text(path.read_text("latin-1").replace(".", ","), "latin-1")
    group = "mechanism" if flags else "ankle"
    printed = run(group, "calibrate", GEOMETRY, path, "-o", "new.yaml", *flags.split())
    assert "warning" not in printed and "mrad RMS before" in printed
    assert_found("new.yaml")


def test_two_files_on_two_clocks(run, log):
    as_csv("motors.csv", ["time", "a", "b"], log[0], log[1])
    as_csv("imu.csv", ["time", "roll", "pitch"], log[0][::2] + 500, log[2][::2, ::-1])
    command = (
        "ankle",
        "calibrate",
        GEOMETRY,
        "motors.csv",
        "--joint-log",
        "imu.csv",
        "-o",
        "new.yaml",
    )
    assert "give --lag 500.000" in run(*command, status=2)
    run(*command, "--lag", 500)
    assert_found("new.yaml")


def test_a_bag_with_motors_and_foot_on_two_topics(run, tmp_path):
    rosbag2, typesys = (pytest.importorskip(f"rosbags.{x}") for x in ("rosbag2", "typesys"))
    store, kind = typesys.get_typestore(typesys.Stores.ROS2_JAZZY), "sensor_msgs/msg/JointState"
    motors, joints = record(as_mechanism(TRUE), RANGES, lag=0.025, seconds=8, rates=(150, 90))
    with rosbag2.Writer(tmp_path / "bag", version=8) as writer:
        for topic, series in (("/motors", motors), ("/foot", joints), ("/wanted", joints)):
            connection = writer.add_connection(topic, kind, typestore=store)
            names = [f"left_ankle_{x}" for x in series.names]
            for time, values in zip(series.times, series.values, strict=True):
                now, none = 1_750_000_000 * 10**9 + round(1e9 * time), np.empty(0)
                stamp = store.types["builtin_interfaces/msg/Time"](*divmod(now, 10**9))
                header = store.types["std_msgs/msg/Header"](stamp, "")
                message = store.types[kind](header, names, values.copy(), none, none)
                writer.write(connection, now, store.serialize_cdr(message, kind))
    command = "ankle", "calibrate", GEOMETRY, "bag", "-o", "new.yaml"
    assert "several topics have the joints (/foot, /wanted)" in run(*command, status=2)
    assert "[log-lag]" in run(*command, "--joint-topic", "/foot")
    assert_found("new.yaml")


def test_the_logged_mechanisms_of_a_file_are_fitted_and_the_rest_kept(run, tmp_path):
    logs = [x for name in ("hip", "knee") for x in record(example()[name])]
    names = ["time", "hip_motor (mm)", "hip", "knee_motor", "knee"]
    columns = [x.values for x in logs]
    as_csv(
        "log.csv",
        names,
        logs[0].times,
        1e3 * columns[0] + 2,
        columns[1],
        columns[2] - 0.1,
        columns[3],
    )
    printed = run("mechanism", "calibrate", EXAMPLE, "log.csv", "-o", "out/leg.yaml")
    assert "waist is left as it was" in printed
    saved = {x.name: x for x in load_mechanisms(tmp_path / "out" / "leg.yaml")}
    for name, offset in (("hip", 0.002), ("knee", -0.1), ("ankle", 0), ("waist", 0)):
        ours, drawn = saved[name], example()[name]
        change = ours.joint_to_motor(drawn.home) - drawn.joint_to_motor(drawn.home)
        assert change == pytest.approx(offset, rel=0.005, abs=1e-12)
    assert error(example()["waist"], saved["waist"]) < 1e-10
    assert read_log(example()["hip"], "log.csv")[0].units == ("m",)


@pytest.mark.parametrize(
    ("drive", "flags"),
    [
        ("sign: -1", ""),
        ("zero_offset: 0.5", "--joints-in-degrees"),
        ("sign: -1, zero_offset: 3", "--lag 0.7"),
        ("sign: -1", "--joint-log imu.csv --lag 500"),
    ],
)
def test_a_joint_that_is_its_own_motor_is_read_as_its_drive_counts(run, tmp_path, drive, flags):
    text = EXAMPLE.read_text().replace("leg.xml", str(EXAMPLE.with_suffix(".xml")))
    text = text.replace("ankle_roll: {", f"ankle_roll: {{{drive}, ")
    (tmp_path / "leg.yaml").write_text(text)
    (tmp_path / "true.yaml").write_text(text.replace("_motor: {", "_motor: {zero_offset: 0.05, "))
    true = load_mechanisms("true.yaml")[2]
    motors, joints = record(true, lag=0.7 * ("0.7" in flags), seconds=8)
    pitch = joints.values[:, 1] * (180 / np.pi if "degrees" in flags else 1)
    as_csv("log.csv", ["time", *true.motors, "ankle_pitch"], motors.times, motors.values, pitch)
    as_csv("imu.csv", ["time", "ankle_pitch"], joints.times[::2] + 500, pitch[::2])
    command = "mechanism", "calibrate", "leg.yaml", "log.csv", "-o", "new.yaml"
    if "500" in flags:
        assert "give --lag 500.00" in run(*command, *flags.split()[:2], status=2)
    assert "only its motor measures it" in run(*command, *flags.split())
    assert error(true, load_mechanisms("new.yaml")[2]) < 2e-4


def test_refusals_name_the_file_and_write_nothing(run, tmp_path, log):
    shutil.copy(GEOMETRY, "leg.yaml")
    as_csv("log.csv", ["time", "a", "b", "pitch", "roll"], log[0], log[1] * [-1, 1], log[2])
    as_csv("both.csv", ["time", "l_a", "r_a", "b"], log[0], log[1], log[0])
    for arguments, words in {
        "log.csv -o new.yaml": "log.csv, ankle: the log does not fit the geometry, but would if "
        "the motor 'a' counts the other way",
        "log.csv -o leg.yaml": "leg.yaml: this is an input",
        "log.csv -o log.csv": "log.csv: this is an input",
        "log.csv -o new.yaml --motor-columns a": "one column for each of a, b",
        "log.csv -o new.yaml --joint-columns pitch,rol": "Did you mean 'roll'",
        "both.csv -o new.yaml": "both.csv: the motor 'a' could be l_a, r_a",
    }.items():
        assert words in run("ankle", "calibrate", "leg.yaml", *arguments.split(), status=2)
    assert {x.name for x in tmp_path.iterdir()} == {"leg.yaml", "log.csv", "both.csv"}


def test_a_result_that_fails_its_check_is_saved_but_not_passed(run, log):
    save_ankle("leg.yaml", replace(LEFT_LEG, max_tilt=1.0))
    as_csv("log.csv", ["time", "a", "b", "pitch", "roll"], *log)
    printed = run("ankle", "calibrate", "leg.yaml", "log.csv", "-o", "new.yaml", status=2)
    assert "wrote new.yaml" in printed and "must not be used as it is: the cone" in printed


def test_serial_gives_lines_to_paste_and_a_table(run, tmp_path):
    # A parallelogram passes its motor on as it is.
    (tmp_path / "knee.xml").write_text(
        four_bar(motor='armature="0.02"').replace('"knee"', '"=knee"')
    )
    flags = "--joints", "=knee", "--motors", "motor", "--max-torque", 30, "--max-speed", 12
    printed = run("mechanism", "serial", "knee.xml", *flags, "-o", "table.csv")
    assert '<joint name="=knee" armature="0.02' in printed and 'range="-30 30"' in printed
    assert '<limit effort="30" velocity="12"/>' in printed and "A motor has no" not in printed
    rows = [*csv.DictReader((tmp_path / "table.csv").read_text().splitlines())]
    assert len(rows) > 500 and {(x["joint"], x["effort"]) for x in rows} == {("'=knee", "30")}
    assert "is an input" in run(
        "mechanism", "serial", "knee.xml", *flags, "-o", "knee.xml", status=2
    )


def test_serial_of_an_ankle_says_what_it_lacks_and_what_is_shared(run, tmp_path):
    printed = run("mechanism", "serial", GEOMETRY)
    assert "give --armature, --max-torque, --max-speed" in printed and "<joint" not in printed
    printed = run("mechanism", "serial", GEOMETRY, "--max-torque", 25)
    assert "actuatorfrcrange=" in printed and "armature=" not in printed
    flags = "--armature", "0.01", "--max-torque", "25,25", "-o", "table.csv"
    printed = run("mechanism", "serial", GEOMETRY, *flags)
    assert "Accelerating pitch loads roll" in printed and "has 50% of its effort" in printed
    poses = np.loadtxt("table.csv", delimiter=",", skiprows=1, usecols=3).reshape(-1, 2)
    assert np.cos(poses).prod(axis=1).min() == pytest.approx(np.cos(LEFT_LEG.max_tilt), abs=1e-3)
    assert "choose it with" in run("mechanism", "serial", EXAMPLE, *flags, status=2)
    assert "give numbers" in run("mechanism", "serial", GEOMETRY, "--armature", "x", status=2)
