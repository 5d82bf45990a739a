<?xml version="1.0"?>
<package format="3">
  <name>limbwork_bringup</name>
  <version>0.1.0</version>
  <description>Launch files, parameters and the URDF of Limbwork, and the tests of the running system.</description>
  <maintainer email="maintainers@limbwork.invalid">Limbwork maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>limbwork_ros</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>xacro</exec_depend>

  <test_depend>ament_cmake_pytest</test_depend>
  <test_depend>ament_index_python</test_depend>
  <test_depend>diagnostic_msgs</test_depend>
  <test_depend>geometry_msgs</test_depend>
  <test_depend>limbwork</test_depend>
  <test_depend>limbwork_interfaces</test_depend>
  <test_depend>python3-filelock</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-numpy</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>
  <test_depend>python3-scipy</test_depend>
  <test_depend>rcl_interfaces</test_depend>
  <test_depend>rclpy</test_depend>
  <test_depend>sensor_msgs</test_depend>
  <test_depend>std_msgs</test_depend>
  <test_depend>std_srvs</test_depend>
  <test_depend>visualization_msgs</test_depend>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
