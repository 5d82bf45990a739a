"""`limbwork mechanism export`, and its headers inside whole programs."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from exported_c import COMPILERS, Exported, compile_in
from mechanism_samples import EXAMPLE, example, four_bar, names, parallel

from limbwork import LimbworkError, ankle
from limbwork.mechanism import c_header, load_mechanism

ROOT = EXAMPLE.parents[2]
KNEE = "--joints knee --motors knee_motor"


@pytest.fixture
def export(call_limbwork, tmp_path):
    for path in (EXAMPLE, EXAMPLE.with_suffix(".xml"), ROOT / "config/geometry/reference.yaml"):
        shutil.copy(path, tmp_path)
    return lambda line, status=0: call_limbwork(f"mechanism export {line}", status)


def output_of(folder, language, *arguments):
    compile_in(folder, language, *arguments, "-o", "program")
    return subprocess.run([folder / "program"], capture_output=True, check=True, timeout=60).stdout


@pytest.mark.parametrize("file", ["leg.xml", "leg.yaml"])
def test_a_model_and_a_mechanism_file_give_the_named_mechanism(export, tmp_path, file):
    assert export(f"{file} {KNEE} --name it -o out/knee.h") == "wrote out/knee.h\n"
    it = Exported(tmp_path, (tmp_path / "out/knee.h").read_text())
    assert it("joint_to_motor", [1.2])[0] == pytest.approx(example()["knee"].joint_to_motor([1.2]))


@pytest.mark.parametrize("flag", ["", "--mirror"])
def test_an_ankle_geometry_gives_either_leg(export, tmp_path, flag):
    export(f"reference.yaml {flag} -o it.h")
    leg = ankle.load_ankle(tmp_path / "reference.yaml")
    expected = ankle.joint_to_motor(ankle.mirror_leg(leg) if flag else leg, 0.3, 0.1)
    it = Exported(tmp_path, (tmp_path / "it.h").read_text())
    assert it("joint_to_motor", [0.3, 0.1])[0] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("leg.yaml -o it.h", "leg.yaml: this holds several mechanisms"),
        ("leg.xml -o it.h", "give --joints and --motors"),
        ("leg.xml --joints nee --motors knee_motor -o it.h", "Did you mean 'knee'"),
        ("none.yaml -o it.h", "none.yaml: can't be read"),
        (f"leg.xml {KNEE} --mirror -o it.h", "--mirror is for an ankle's geometry file"),
        ("reference.yaml --joints roll,pitch -o it.h", "leave out --joints and --motors"),
        (f"leg.xml {KNEE} -o left-knee.h", "'left-knee' is not a C identifier"),
        (f"leg.xml {KNEE} --name 2knees -o it.h", "not a C identifier"),
        (f"leg.xml {KNEE} --name genoué -o it.h", "not a C identifier"),
        (f"leg.yaml {KNEE} --name it -o leg.xml", "leg.xml: this is an input"),
        ("reference.yaml -o reference.yaml", "reference.yaml: this is an input"),
    ],
)
def test_bad_input_is_named_and_changes_no_file(export, tmp_path, line, words):
    (tmp_path / "it.h").write_text("an earlier header")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert words in export(line, 2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_geometry_that_fails_its_check_is_warned_of(export, tmp_path):
    text = (tmp_path / "reference.yaml").read_text()
    (tmp_path / "long.yaml").write_text(
        re.sub(r"rod_length: \S+", "rod_length: 0.26", text, count=1)
    )
    assert "[failed-check]" in export("long.yaml -o it.h")
    assert "MUST NOT DRIVE A ROBOT" in (tmp_path / "it.h").read_text()


def test_each_function_takes_its_own_kind():
    with pytest.raises(LimbworkError, match="expected a Mechanism"):
        c_header(ankle.LEFT_LEG, "it")
    with pytest.raises(LimbworkError, match="expected a Leg"):
        ankle.c_header(example()["knee"], "it")


@pytest.mark.parametrize("language", COMPILERS)
def test_names_from_a_file_stay_text(tmp_path, language):
    name = 'é */ oops /* "??/ @guard@ {{ 1 }} %s\n#error\\'
    written = name.replace('"', "&quot;").replace("\n", "&#10;")
    xml = (
        four_bar()
        .replace('"knee"', f'"{written}"')
        .replace('ct name="rod"', f'ct name="{written}"')
    )
    (tmp_path / "robot.xml").write_text(xml, encoding="utf-8")
    header = c_header(load_mechanism(tmp_path / "robot.xml", joints=[name], motors=["motor"]), "it")
    (tmp_path / "it.h").write_text(header, encoding="ascii")
    main = "int main(void) { const char *x[] = it_JOINT_NAMES; return fputs(x[0], stdout) < 0; }"
    (tmp_path / "main.c").write_text(f'#include <stdio.h>\n#include "it.h"\n{main}\n')
    assert output_of(tmp_path, language, "main.c").decode() == name


@pytest.mark.slow
@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_headers_live_together_in_several_units(tmp_path, language, level):
    (tmp_path / "robot.xml").write_text(parallel(2, "offset"))
    mechanisms = {**example(), "offset": load_mechanism(tmp_path / "robot.xml", **names(2))}
    headers = {name: c_header(each, name) for name, each in mechanisms.items()}
    headers["left"] = ankle.c_header(ankle.LEFT_LEG, "left")
    for name, text in headers.items():
        (tmp_path / f"{name}.h").write_text(text)
        assert re.findall("#include.*", text) == ["#include <math.h>"]
    top = "".join(f'#include "{name}.h"\n' for name in headers) * 2
    calls = "".join(
        f"{{ double x[3] = {{0.2, 0.1, 0.1}}; bad |= {name}_clamp(x, x, 0);"
        f" bad |= {name}_joint_to_motor(x, x); bad |= {name}_motor_to_joint(x, x);"
        " bad |= fabs(x[0] - 0.2) > 1e-10; }\n"
        for name in headers
    )
    (tmp_path / "a.c").write_text(f"{top}int other(void) {{ int bad = 0; {calls} return bad; }}\n")
    main = f"int other(void);\nint main(void) {{ int bad = other(); {calls} return bad; }}\n"
    (tmp_path / "b.c").write_text(top + main)
    assert output_of(tmp_path, language, level, "a.c", "b.c") == b""


def test_two_headers_of_one_name_and_fast_math_do_not_compile(tmp_path):
    for file in ("hip", "knee"):
        (tmp_path / f"{file}.h").write_text(c_header(example()[file], "it"))
    (tmp_path / "both.c").write_text('#include "hip.h"\n#include "knee.h"\n')
    (tmp_path / "one.c").write_text('#include "hip.h"\n')
    assert "redefin" in compile_in(tmp_path, "c", "-c", "both.c", succeeds=False)
    said = compile_in(tmp_path, "c", "-c", "-ffast-math", "one.c", succeeds=False)
    assert "needs its tests for NaN" in said


SYSTEM_INTERFACE = """
#include <map>
#include <string>
namespace rclcpp { struct Time {}; struct Duration {}; }
namespace hardware_interface {
enum class return_type { OK, ERROR };
struct SystemInterface {
  virtual ~SystemInterface() = default;
  virtual return_type read(const rclcpp::Time &, const rclcpp::Duration &) = 0;
  virtual return_type write(const rclcpp::Time &, const rclcpp::Duration &) = 0;
  void set_state(const std::string &name, const double &value) { states[name] = value; }
  double get_command(const std::string &name) const { return commands.at(name); }
  std::map<std::string, double> states, commands;
};
}
"""
DRIVES = """
static double sent[4], damped;
struct Drives {  // they go at once where they are sent
  bool receive(double *angles, double *speeds, double *torques) {
    for (int i = 0; i < 2; i++) angles[i] = sent[i], speeds[i] = 0, torques[i] = sent[2 + i];
    return true;
  }
  bool send(const double *angles, const double *torques) {
    for (int i = 0; i < 2; i++) sent[i] = angles[i], sent[2 + i] = torques[i];
    return true;
  }
  void damp() { damped++; }
};
"""
LOOP = """
#include <cstdio>
int main() {
  LeftAnkle it;
  for (double pitch : {double(NAN), 0.9, 0.9, 0.9}) {
    it.commands = {{"left_ankle_pitch/position", pitch}, {"left_ankle_roll/position", 0.2},
                   {"left_ankle_pitch/effort", 5}, {"left_ankle_roll/effort", -2}};
    if (int(it.read({}, {})) || int(it.write({}, {}))) return 1;
  }
  sent[0] = 7;
  const int failed = int(it.read({}, {}));
  for (const auto &each : it.states) std::printf("%.17g ", each.second);
  std::printf("%d %g", failed, damped);
}
"""


def test_the_manuals_hardware_interface_runs_against_stand_ins(tmp_path):
    page = (ROOT / "docs" / "export.md").read_text(encoding="utf-8")
    (tmp_path / "hardware_interface").mkdir()
    for name, text in {
        "hardware_interface/system_interface.hpp": SYSTEM_INTERFACE,
        "drives.hpp": DRIVES,
        "left.h": ankle.c_header(ankle.LEFT_LEG, "left"),
        "main.cpp": re.search("```cpp\n(.*?)```", page, re.DOTALL)[1] + LOOP,
    }.items():
        (tmp_path / name).write_text(text)
    printed = np.array(output_of(tmp_path, "c++", "-std=c++17", "main.cpp").split(), float)
    pitch, roll, _ = ankle.clamp_pose(ankle.LEFT_LEG, 0.9, 0.2)
    assert printed == pytest.approx([5, pitch, 0, -2, roll, 0, 1, 2], abs=1e-10)
