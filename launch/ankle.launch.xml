<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="geometry" default="" if="$(var has_params)"
         description="The left leg's geometry file"/>
    <arg name="geometry" description="Give it here, or in the params file"/>
    <arg name="right_geometry" default="" description="The right leg's; by default the left's mirror"/>
    <arg name="params" default="$(find-pkg-share limbwork_bringup)/config/ankle.yaml"
         description="A parameter file in place of this one. If it is not there, nothing starts"/>
    <arg name="respawn" default="false"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>
    <arg name="joint_commands" default="joint_commands"/>
    <arg name="joint_states" default="joint_states"/>
    <arg name="motor_commands" default="motor_commands"/>
    <arg name="motor_pd_commands" default="motor_pd_commands"/>
    <arg name="pd_commands" default="pd_commands"/>
    <arg name="motor_states" default="motor_states"/>

    <node pkg="limbwork_ros" exec="ankle_command" name="ankle_command" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.geometry" value="$(var geometry)" type="str"/>
      <param name="argument.right_geometry" value="$(var right_geometry)" type="str"/>
      <remap from="joint_commands" to="$(var joint_commands)"/>
      <remap from="pd_commands" to="$(var pd_commands)"/>
      <remap from="motor_commands" to="$(var motor_commands)"/>
      <remap from="motor_pd_commands" to="$(var motor_pd_commands)"/>
      <remap from="motor_states" to="$(var motor_states)"/>
    </node>

    <node pkg="limbwork_ros" exec="ankle_state" name="ankle_state" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.geometry" value="$(var geometry)" type="str"/>
      <param name="argument.right_geometry" value="$(var right_geometry)" type="str"/>
      <remap from="joint_states" to="$(var joint_states)"/>
      <remap from="motor_states" to="$(var motor_states)"/>
    </node>

    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto" description="false for a robot that has its own"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/ankle.rviz"/>
    <include file="$(find-pkg-share limbwork_bringup)/launch/view.launch.xml">
      <arg name="drawing_name" value="ankle_drawing"/>
      <arg name="drawn_nodes" value="ankle_state"/>
    </include>
  </group>
</launch>
