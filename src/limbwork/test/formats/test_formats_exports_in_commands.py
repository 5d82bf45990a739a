"""The commands take capture systems' exports from start to end."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from test_formats_exports import FOLDER, MARKER_FILES, WALK, assert_the_walk, start_of, text_of

from limbwork.formats import read_markers, read_motion
from limbwork.study import write_example

ID = "id --model turntable.urdf --motion stated_degrees.csv -o moments.csv"
PLATE = "--load foot=ground_force_1_v,ground_force_1_p,ground_torque_1_"


@pytest.fixture
def limbwork(call_limbwork, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    return call_limbwork


def moment():
    return read_motion("moments.csv").values[:, -1]


@pytest.mark.parametrize("name", MARKER_FILES)
def test_info_and_convert(limbwork, name):
    flags = " ".join(f"--{key} {value}" for key, value in MARKER_FILES[name].items())
    assert "2: hip, knee" in limbwork(f"info {name}")
    assert "warning" not in limbwork(f"convert {name} out.trc {flags}")
    assert_the_walk(read_markers("out.trc"), start=start_of(name))


def test_motions_are_converted_with_their_units(limbwork):
    assert "warning" not in limbwork("convert body_kinematics.sto a.csv")
    np.testing.assert_allclose(read_motion("a.csv").values[:, :3], WALK[:, 0])
    limbwork("convert stated_deg_suffix.csv a.mot --to radians")
    np.testing.assert_allclose(np.degrees(read_motion("a.mot")["knee_angle"]), [1, 2, 3, 4, 5])
    limbwork("convert nexus_sections.csv b.mot --section model_outputs")
    np.testing.assert_allclose(np.degrees(read_motion("b.mot").values[0]), [10, 2, 3])
    limbwork("convert nexus_sections.csv c.mot --section reactions")
    assert read_motion("c.mot")["ground_force_1_vz"][0] == 600


@pytest.mark.slow
def test_id_takes_the_makers_force_plates(limbwork):
    limbwork(f"{ID} --load-data cortex.forces {PLATE} --time-range 0 0.02")
    np.testing.assert_allclose(moment()[0], 0.25 * 30 + 0.4 * 20 - 1.5, atol=1e-9)
    Path("a.csv").write_text(text_of("nexus_sections.csv").replace(",6000,0,", ",6000,4000,"))
    limbwork(f"{ID} --load-data a.csv {PLATE}")
    np.testing.assert_allclose(moment()[0], 4, atol=1e-9)


@pytest.mark.slow
def test_torques_in_newton_millimetres_are_doubted_and_the_remedy_works(limbwork):
    line = (
        f"{ID} --load-data torque_nmm.mot --load foot=ground_force_v,ground_force_p,ground_torque_"
    )
    output = " ".join(limbwork(line).split())
    assert "ground_torque_z" in output and "N·mm" in output and "ground_torque_x (N*mm)" in output
    text = text_of("torque_nmm.mot")
    for axis in "xyz":
        text = text.replace(f"torque_{axis}", f"torque_{axis} (N*mm)")
    Path("torque_nmm.mot").write_text(text)
    assert "N·mm" not in limbwork(line)
    np.testing.assert_allclose(moment(), -4, atol=1e-9)


def test_loads_with_no_clock_are_not_told_to_take_the_motions_rate(limbwork):
    Path("a.csv").write_text("fx,fy,fz\n0,0,1\n0,0,2\n")
    assert "limbwork convert --rate" in limbwork(f"{ID} --load-data a.csv --load foot=f", status=2)


@pytest.mark.slow
def test_a_study_of_qualisys_exports_gives_what_its_trc_files_give(limbwork):
    for folder in ("trc", "tsv"):
        study = write_example(folder)
        for path in list(Path(folder).rglob("*.trc")) if folder == "tsv" else ():
            markers = read_markers(path)
            header = f"NO_OF_FRAMES\t{len(markers)}\nFREQUENCY\t{markers.rate:.9g}\n"
            header += "\t".join(["MARKER_NAMES", *markers.names])
            rows = np.nan_to_num(1000 * markers.values).reshape(len(markers), -1)
            np.savetxt(path.with_suffix(".tsv"), rows, delimiter="\t", header=header, comments="")
            path.unlink()
        study.write_text(study.read_text().replace(".trc", f".{folder}"))
        limbwork(f"run {study} --jobs 1")
    results = sorted(Path("trc").rglob("*id.sto"))
    assert results
    for path in results:
        ours, theirs = read_motion(Path("tsv", *path.parts[1:])), read_motion(path)
        np.testing.assert_allclose(ours.values, theirs.values, atol=1e-4)


@pytest.mark.slow
def test_seqik_takes_a_long_table_and_an_array_in_any_order(limbwork):
    config = Path(__file__).parents[4] / "config"
    demo = config / "demo" / "forelimb_reach.csv"
    shutil.copy(config / "chains" / "forelimb.yaml", "chain.yaml")
    markers = read_markers(demo, keep_units=True)
    rows = [
        f"{frame},{name},{x!r},{y!r},{z!r}\n"
        for frame, points in enumerate(markers.values.tolist())
        for name, (x, y, z) in zip(markers.names, points, strict=True)
    ]
    Path("long.csv").write_text("frame,keypoint,x,y,z\n" + "".join(rows))
    np.save("pred.npy", markers.values.swapaxes(1, 2))
    shutil.copy(demo, "wide.csv")
    flags = f"--rate {markers.rate} --units {markers.units[0]}"
    for name, more in (
        ("wide.csv", ""),
        ("long.csv", ""),
        ("pred.npy", "--layout frames,xyz,markers"),
    ):
        limbwork(f"seqik chain.yaml {name} -o {name}.csv {flags} {more}")
        np.testing.assert_allclose(
            read_motion(f"{name}.csv").values, read_motion("wide.csv.csv").values, atol=1e-9
        )
