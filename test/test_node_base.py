"""What every node shares, tried on the simulated motors."""

import signal
import time

import pytest
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter


@pytest.mark.parametrize("executor", ["events", "single_threaded"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_running_node_cleanly(run_node, probe, number, executor):
    node = run_node("simulated_motors", executor=executor)
    probe.wait_for_nodes("/simulated_motors")
    node.stop(number)


def test_a_signal_ends_a_starting_node_cleanly(run_node, probe):
    node = run_node("simulated_motors")
    time.sleep(0.3)
    process = node.node_process("simulated_motors")
    probe.wait_until(lambda: any("rclpy" in mapped.path for mapped in process.memory_maps()))
    node.stop(signal.SIGTERM)


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"rate": -5}, "parameter 'rate' is -5.0; make it a number, at least 1"),
        ({"time_constnat": 0.1}, "Did you mean 'time_constant'?"),
        ({"use_sim_time": 1}, "'use_sim_time'"),
        ({"argument.use_sim_time": "soon"}, "'use_sim_time' is 'soon'; make it true or false"),
        ({"motor_names": ["a", 1]}, "ROS refused the arguments or a parameter file"),
    ],
)
def test_bad_configuration_stops_the_start(run_node, parameters, complaint):
    node = run_node("simulated_motors", **parameters)
    assert node.wait() == 2
    assert complaint in node.log and "Traceback" not in node.log


def test_only_a_settable_parameter_changes_and_only_to_a_valid_value(run_node, probe):
    run_node("simulated_motors")
    probe.wait_for_nodes("/simulated_motors")
    changes = [("time_constant", 1), ("time_constant", -1.0), ("rate", 50.0)]
    request = SetParameters.Request(
        parameters=[Parameter(name, value=value).to_parameter_msg() for name, value in changes]
    )
    results = probe.call(SetParameters, "/simulated_motors/set_parameters", request).results
    assert [result.successful for result in results] == [True, False, False]
    probe.wait_until(lambda: probe.values("/simulated_motors")["time_constant"] == "1.0")
