<!-- Included by view.launch.xml: publishes the URDF, and moves it from `joint_states`. -->
<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="urdf" default="$(find-pkg-share limbwork_bringup)/urdf/limbwork.urdf"
         description="The URDF or xacro file to publish"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>
    <!-- Only the drawing needs this package, so its absence must not stop the nodes. -->
    <let name="installed" value="$(eval &quot;'robot_state_publisher' in __import__('ament_index_python').get_packages_with_prefixes()&quot;)"/>
    <log message="not started: robot_state_publisher is not installed" unless="$(var installed)"/>

    <node pkg="robot_state_publisher" exec="robot_state_publisher" name="robot_state_publisher"
          exec_name="robot_state_publisher" launch-prefix="$(var end_with_launch)" if="$(var installed)">
      <param name="robot_description" value="$(command $(var read_urdf) warn)" type="str"/>
      <param name="publish_frequency" value="60.0"/>
      <!-- Relative, so that a namespace keeps its transforms to itself. -->
      <remap from="/tf" to="tf"/>
      <remap from="/tf_static" to="tf_static"/>
    </node>
  </group>
</launch>
