<?xml version="1.0"?>
<package format="3">
  <name>limbwork</name>
  <version>0.1.0</version>
  <description>Limb mechanics without ROS: the library and the limbwork command.</description>
  <maintainer email="maintainers@limbwork.invalid">Limbwork maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- numba, pydantic 2, ikpy, charset-normalizer, chartkick and torch come from pip: see docs/install.md. -->
  <exec_depend>python3-click</exec_depend>
  <exec_depend>python3-filelock</exec_depend>
  <exec_depend>python3-jinja2</exec_depend>
  <exec_depend>python3-lxml</exec_depend>
  <exec_depend>python3-matplotlib</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-tomli</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>
  <exec_depend>python3-transforms3d</exec_depend>
  <exec_depend>python3-ruamel.yaml</exec_depend>

  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-psutil</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>
  <test_depend>python3-yaml</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
