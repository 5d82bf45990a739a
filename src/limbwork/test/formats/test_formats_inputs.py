"""Every file that can change a reader's result is announced, each time that it is read."""

import numpy as np
import pytest

from limbwork import Series, formats
from limbwork._core import watching_inputs
from limbwork.formats.config import load_config
from limbwork.scaling import read_osim

pytestmark = pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")

MARKER = '<Marker name="a"><socket_parent_frame>/ground</socket_parent_frame></Marker>'
OSIM = {
    "m.osim": """<Model><MarkerSet file="sets/first.xml"/>
        <BodySet><objects><Body name="b"><mass>1</mass><Joint><WeldJoint name="j">
        <parent_body>ground</parent_body></WeldJoint></Joint></Body></objects></BodySet></Model>""",
    "sets/first.xml": '<MarkerSet file="second.xml"/>',
    "sets/second.xml": f"<MarkerSet><objects>{MARKER}</objects></MarkerSet>",
}
TASKS = {
    "tasks.xml": '<IKTaskSet><objects><IKMarkerTask file="task.xml"/></objects></IKTaskSet>',
    "task.xml": '<IKMarkerTask name="a"/>',
}
IK = {"ik.xml": '<InverseKinematicsTool><IKTaskSet file="tasks.xml"/></InverseKinematicsTool>'}
SCALE = {
    "scale.xml": """<ScaleTool><MarkerPlacer><IKTaskSet file="tasks.xml"/></MarkerPlacer>
        <ModelScaler><MeasurementSet file="pairs.xml"/><ScaleSet file="factors.xml"/></ModelScaler>
        </ScaleTool>""",
    "pairs.xml": "<MeasurementSet/>",
    "factors.xml": "<ScaleSet/>",
}
LOADS = {
    "loads.xml": '<ExternalLoads><objects><ExternalForce file="f.xml"/></objects></ExternalLoads>',
    "f.xml": "<ExternalForce><applied_to_body>b</applied_to_body></ExternalForce>",
}
ROBOT = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
XACRO = {
    "r.xacro": ROBOT.format('<xacro:include filename="my parts/*.xacro"/>'),
    "my parts/link.xacro": ROBOT.format("""<link name="${xacro.load_yaml('é.yaml')['name']}"/>"""),
    "my parts/é.yaml": "name: base",
}


def announced(folder, read):
    heard = set()
    read()  # a cache would be filled by now
    with watching_inputs(heard.add):
        read()
    return {path.resolve().relative_to(folder.resolve()).as_posix() for path in heard}


@pytest.mark.parametrize(
    ("read", "files"),
    [
        (formats.load_model, OSIM),
        (formats.load_model, XACRO),
        (
            lambda path: read_osim(path, marker_set="more.xml"),
            OSIM | {"more.xml": OSIM["sets/second.xml"]},
        ),
        (formats.read_ik_setup, IK | TASKS),
        (formats.read_task_set, TASKS),
        (formats.read_scale_setup, SCALE | TASKS),
        (formats.read_external_loads, LOADS),
        (lambda path: load_config(path, dict), {"a.yaml": "a: 1"}),
    ],
)
def test_included_files_are_announced(tmp_path, monkeypatch, read, files):
    if files is XACRO:
        pytest.importorskip("xacro")
    monkeypatch.chdir(tmp_path)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    assert announced(tmp_path, lambda: read(next(iter(files)))) == set(files)


@pytest.mark.parametrize("name", ["a.trc", "a.c3d", "a.csv", "a.npy", "a.npz"])
def test_a_recording_and_its_times_are_announced(tmp_path, name):
    markers = Series(np.arange(5) / 50, ["a"], np.ones((5, 1, 3)), "m")
    formats.write_markers(path := tmp_path / name, markers)
    np.savetxt(times := tmp_path / "times.txt", markers.times)
    heard = announced(tmp_path, lambda: formats.read_markers(path, times=times, units="m"))
    assert heard == {name, "times.txt"}
