"""`limbwork view` as a process, and in a real browser that can reach nothing else."""

import contextlib
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from limbwork import Series, load_model
from limbwork.ankle import clamp_pose, joint_to_motor, load_ankle
from limbwork.formats import read_markers, write_markers, write_motion
from limbwork.mechanism import load_mechanisms
from limbwork.study import run_study
from limbwork.view import Browser, fit_scene

pytestmark = pytest.mark.slow

pytest.importorskip("viser")
psutil = pytest.importorskip("psutil")
expect = pytest.importorskip("playwright.sync_api").expect

CONFIG = Path(__file__).resolve().parents[4] / "config"
GEOMETRY = CONFIG / "geometry" / "reference.yaml"
PATIENCE = 120_000  # ms
BANNER = "getComputedStyle(document.body, '::after').content"
AT_REST = """async (element) => {  // for four of the page's frames
  for (let last, same = 0; same < 4; ) {
    await new Promise(requestAnimationFrame);
    const box = JSON.stringify(element.getBoundingClientRect());
    [last, same] = [box, box === last ? same + 1 : 0];
  }
}"""


@contextlib.contextmanager
def viewer(*arguments, port=0, stop=signal.SIGINT):
    """The address and the process of a running command, which must end cleanly."""
    command = [sys.executable, "-m", "limbwork", "view", *arguments, "--port", str(port)]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    try:
        announced = re.search(r"http://\S+", process.stdout.readline())
        assert announced, process.communicate(timeout=30)
        yield announced[0], psutil.Process(process.pid)
        process.send_signal(stop)
        assert process.communicate(timeout=30) == ("", "") and process.returncode == 0
    finally:
        process.kill()
        process.wait()


def reading(page, name):
    return page.locator("tr", has=page.get_by_text(name, exact=True)).locator("td").last


def test_a_slider_moves_the_ankle_and_the_motor_angles_shown_are_the_library_s(open_page):
    def expect_angles(pitch, roll):
        leg = load_ankle(GEOMETRY)
        angles = joint_to_motor(leg, *clamp_pose(leg, *np.radians([pitch, roll]))[:2])
        for name, angle in zip("ab", np.degrees(angles), strict=True):
            expect(reading(page, f"Motor {name}")).to_have_text(f"{angle:+.2f}°", timeout=PATIENCE)

    with viewer(GEOMETRY) as (address, _), open_page(address) as page:
        thumb = page.get_by_role("slider").first
        box = thumb.bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + 25, y)
        expect(thumb).to_have_attribute("aria-valuenow", re.compile(r"^\d\d"), timeout=PATIENCE)
        page.mouse.up()
        pitch = float(thumb.get_attribute("aria-valuenow"))
        assert 10 <= pitch < 30
        expect_angles(pitch, 0.0)

        page.get_by_role("textbox").nth(1).fill("40")
        expect_angles(pitch, 40.0)
        assert reading(page, "Command").inner_text() == "clamped to the limits"
        assert reading(page, "Nearest limit").inner_text() == "cone, 100%"
        fetched = page.evaluate("performance.getEntriesByType('resource').map(each => each.name)")
        assert [url for url in fetched if url.startswith("http") and address not in url] == []


def test_sliders_move_a_robots_mechanisms_and_the_motors_shown_are_the_library_s(open_page):
    path = CONFIG / "mechanisms" / "leg.yaml"
    knee = load_mechanisms(path)[1]
    with viewer(path) as (address, _), open_page(address) as page:
        for typed, pose in ((30, np.radians(30)), (135, knee.joint_ranges[0, 1])):
            page.get_by_role("textbox").nth(1).fill(str(typed))
            angle = np.degrees(knee.joint_to_motor([pose])[0])
            expect(reading(page, "knee")).to_contain_text(
                f"knee_motor {angle:.2f}°", timeout=PATIENCE
            )
        assert reading(page, "knee's command").inner_text() == "clamped to its limit (box)"


def test_a_recording_scrubs_and_plays_and_its_names_stay_text(open_page, tmp_path):
    name = "<b>wrist&lt"
    for file in ("chains/forelimb.yaml", "demo/forelimb_reach.csv"):
        text = (CONFIG / file).read_text().replace("L_wrist", name).replace("L_elbow", name + "2")
        (tmp_path / Path(file).name).write_text(text)
    files = tmp_path / "forelimb.yaml", "--markers", tmp_path / "forelimb_reach.csv"
    with viewer(*files) as (address, _), open_page(address) as page:
        page.get_by_role("textbox").first.fill("90")
        expect(reading(page, "Time")).to_have_text("1.500 s", timeout=PATIENCE)
        assert reading(page, "Worst marker").inner_text().startswith(name)
        page.get_by_role("button", name="Play").dispatch_event("click")
        expect(reading(page, "Time")).not_to_have_text("1.500 s", timeout=PATIENCE)
        expect(page.get_by_role("button", name="Pause")).to_be_visible(timeout=PATIENCE)


@pytest.mark.parametrize("width", [1100, 420])
def test_a_trial_s_curves_and_marks_go_with_its_time_line(open_page, swing, tmp_path, width):
    model, motion, markers, _ = swing
    (events := tmp_path / "events.csv").write_text("time,side,event\n0.2,left,strike\n0.6,left,off")
    files = model, "--motion", motion, "--markers", markers, "--events", events
    with contextlib.ExitStack() as running:
        address, _ = running.enter_context(viewer(*files))
        with open_page(address, width, 700) as page:
            page.get_by_role("button", name="Play").dispatch_event("click")
            expect(reading(page, "Time")).not_to_have_text("0.000 s", timeout=PATIENCE)
            assert page.get_by_role("textbox").first.input_value().isdecimal()
            # viser opens its panel over a few frames, and its parts move until then.
            page.locator(".u-over").first.wait_for()
            page.locator(".mantine-Slider-track").evaluate(AT_REST)
            page.locator(".mantine-Slider-track").hover()
            track = page.locator(".mantine-Slider-track").bounding_box()
            page.mouse.move(track["x"], track["y"] + 2)
            page.mouse.down()
            page.mouse.move(track["x"] + 0.7 * track["width"], track["y"] + 2, steps=4)
            # The slider moves with the page's frames, which are few.
            expect(page.get_by_role("button", name="Play")).to_be_visible(timeout=PATIENCE)
            thumb = page.get_by_role("slider")
            expect(thumb).to_have_attribute("aria-valuenow", "7", timeout=PATIENCE)
            expect(reading(page, "Time")).to_have_text("0.700 s", timeout=PATIENCE)
            page.mouse.up()
            expect(thumb).to_have_attribute("aria-valuenow", "7", timeout=PATIENCE)
            angle = f"upper_RotZ: {np.degrees(np.sin(0.7)):.1f}°"
            expect(page.locator(".lw-caption").first).to_contain_text(angle, timeout=PATIENCE)

            stance = page.locator(".lw-stance").bounding_box()
            place = (stance["x"] - track["x"]) / track["width"], stance["width"] / track["width"]
            assert place == pytest.approx((0.2, 0.4), abs=0.02)
            share = "x => parseFloat(getComputedStyle(x, '::after').left) / x.clientWidth"
            assert page.locator(".u-over").first.evaluate(share) == pytest.approx(0.7, abs=0.01)
            for chart in page.locator(".uplot").all():
                box = chart.bounding_box()
                assert box["width"] > 300 and box["x"] >= 0 and box["x"] + box["width"] <= width
            page.get_by_role("tab", name="Joints").click(force=True)
            row = page.locator(".lw-joint", has_text="lower_RotZ")
            expect(row).to_have_text("lower_RotZ-40.1°", timeout=PATIENCE)

            assert page.evaluate(BANNER) == "none"
            running.close()
            expect(page.get_by_text("Ended at")).to_be_attached(timeout=PATIENCE)
            page.wait_for_function(f"{BANNER}.includes('has ended')", polling=200)


def test_a_study_s_trials_are_chosen_from_a_list(open_page, swing, tmp_path):
    markers = read_markers(swing[2])
    (tmp_path / "Ann").mkdir()
    for name, start in (("a", 0), ("b", 5)):
        later = Series(markers.times + start, markers.names, markers.values, "m")
        write_markers(tmp_path / "Ann" / f"{name}.trc", later)
    study = tmp_path / "study.yaml"
    study.write_text("version: 1\nmodel: pendulum.bioMod\ntrials: '{participant}/{trial}.trc'\n")
    run_study(study, jobs=1, report=False)
    with viewer(study) as (address, _), open_page(address) as page:
        expect(reading(page, "Time")).to_have_text("0.000 s", timeout=PATIENCE)
        page.locator("input[role=combobox][value='Ann/a']").click(force=True)
        page.get_by_role("option", name="Ann/b").dispatch_event("click")
        expect(reading(page, "Time")).to_have_text("5.000 s", timeout=PATIENCE)
        expect(page.locator(".uplot")).to_have_count(3, timeout=PATIENCE)
        expect(page.get_by_role("slider")).to_have_count(1, timeout=PATIENCE)


def test_a_video_is_saved_from_the_page_and_by_the_command(open_page, swing, tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg")
    model = swing[0]
    fast = tmp_path / "fast.mot"
    write_motion(
        fast, Series([0, 0.1], load_model(model).coordinate_names, [[0, 0], [1, -1]], "rad")
    )
    with viewer(model, "--motion", fast) as (address, _), open_page(address, 700, 400) as page:
        with page.expect_download() as download:
            page.get_by_role("button", name="Save video").dispatch_event("click")
        download.value.save_as(tmp_path / "page.mp4")
    command = "view", model, "--motion", fast, "--port", "0", "--video", tmp_path / "command.mp4"
    subprocess.run([sys.executable, "-m", "limbwork", *command], check=True, timeout=300)
    for name in ("page.mp4", "command.mp4"):
        _, *pictures = ffmpeg.read_frames(str(tmp_path / name))
        # By their colour, since the grey names may load at any time on a busy machine.
        colours = (np.frombuffer(x, np.uint8).astype(int).reshape(-1, 3) for x in pictures)
        first, second, _, last = (rgb[:, 0] - rgb[:, 2] for rgb in colours)
        assert (abs(last - first) > 30).sum() > 10 * (abs(second - first) > 30).sum() + 100


def test_a_xacro_s_arguments_reach_its_joints_and_its_shapes(run_limbwork, tmp_path):
    pytest.importorskip("xacro")
    path = tmp_path / "rod.xacro"
    path.write_text("""<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="rod">
        <link name="rod"><visual><geometry><box size="$(arg long) 1 1"/></geometry></visual></link>
        </robot>""")
    assert "Give long:=VALUE in --xacro-args" in run_limbwork("view", path, status=2).stderr
    with viewer(path, "--xacro-args", "long:=2") as (address, _):  # with no warning of lost shapes
        assert address.startswith("http://127.0.0.1:")


def test_it_listens_on_loopback_alone_and_steps_past_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with viewer(GEOMETRY, port=port, stop=signal.SIGTERM) as (address, process):
            listening = [c.laddr for c in process.net_connections() if c.status == "LISTEN"]
            assert [f"http://{ip}:{number}" for ip, number in listening] == [address]
            assert listening[0].ip == "127.0.0.1" and listening[0].port != port
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert direct.open(address, timeout=30).status == 200


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.osim"], "absent.osim"),
        ([GEOMETRY, "--host", "a..b"], "can't listen on host 'a..b'"),
        ([CONFIG / "ankle.yaml"], "ankle.yaml"),
        ([GEOMETRY, "--xacro-args", "a:=1"], "--xacro-args is for a model"),
    ],
)
def test_bad_input_is_refused_in_one_message(run_limbwork, arguments, words):
    assert words in run_limbwork("view", *arguments, status=2).stderr


@pytest.mark.parametrize(("count", "is_shown"), [(30, True), (31, False)])
def test_a_crowd_of_names_starts_hidden(count, is_shown):
    points = np.random.default_rng(0).normal(size=(count, 3))
    scene = fit_scene([f"m{i}" for i in range(count)], points, points, 1.0)
    with contextlib.closing(Browser("test", "127.0.0.1", 0)) as browser:
        browser.show({"": (scene, np.eye(4))})
        assert browser.switches == (True, True, True, is_shown)


def test_a_camera_that_falls_back_to_its_start_is_aimed_again(open_page):
    points = np.array([[0.0, 0, 0], [0.3, 0.3, 1.8]])
    scenes = {"": (fit_scene(["toe", "head"], points, points, 1.8), np.eye(4))}
    with contextlib.closing(Browser("test", "127.0.0.1", 0)) as browser:
        browser.aim(points, (1.0, -1.0, 0.3))
        browser.show(scenes)
        with open_page(browser.address, 420, 700) as page:
            page.locator("canvas").first.evaluate(AT_REST)
            camera, start = browser.clients[0].camera, browser._server.initial_camera.position
            for place, is_aimed in ((start, True), (start, True), (start + 1, False)):
                camera.position = place
                browser.show(scenes)
                assert np.allclose(camera.position, place) != is_aimed
