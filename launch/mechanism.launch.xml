<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="mechanisms" default="" if="$(var has_params)"
         description="A mechanism file; or an MJCF, with joints and motors"/>
    <arg name="mechanisms" description="Give it here, or in the params file"/>
    <arg name="names" default="" description="Which of the file's mechanisms to run, as [knee, ankle]; by default all"/>
    <arg name="joints" default="" description="One mechanism's outputs, as [roll, pitch]"/>
    <arg name="motors" default="" description="Its motors, likewise"/>
    <arg name="params" default="$(find-pkg-share limbwork_bringup)/config/mechanism.yaml"
         description="A parameter file in place of this one. If it is not there, nothing starts"/>
    <arg name="respawn" default="false"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>
    <arg name="joint_commands" default="joint_commands"/>
    <arg name="joint_states" default="joint_states"/>
    <arg name="motor_commands" default="motor_commands"/>
    <arg name="motor_pd_commands" default="motor_pd_commands"/>
    <arg name="pd_commands" default="pd_commands"/>
    <arg name="motor_states" default="motor_states"/>

    <node pkg="limbwork_ros" exec="mechanism_command" name="mechanism_command" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.mechanisms" value="$(var mechanisms)" type="str"/>
      <param name="argument.names" value="$(var names)"/>
      <param name="argument.joints" value="$(var joints)"/>
      <param name="argument.motors" value="$(var motors)"/>
      <remap from="joint_commands" to="$(var joint_commands)"/>
      <remap from="pd_commands" to="$(var pd_commands)"/>
      <remap from="motor_commands" to="$(var motor_commands)"/>
      <remap from="motor_pd_commands" to="$(var motor_pd_commands)"/>
      <remap from="motor_states" to="$(var motor_states)"/>
    </node>

    <node pkg="limbwork_ros" exec="mechanism_state" name="mechanism_state" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.mechanisms" value="$(var mechanisms)" type="str"/>
      <param name="argument.names" value="$(var names)"/>
      <param name="argument.joints" value="$(var joints)"/>
      <param name="argument.motors" value="$(var motors)"/>
      <remap from="joint_states" to="$(var joint_states)"/>
      <remap from="motor_states" to="$(var motor_states)"/>
    </node>

    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto" description="false for a robot that has its own"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/mechanism.rviz"/>
    <include file="$(find-pkg-share limbwork_bringup)/launch/view.launch.xml">
      <arg name="drawing_name" value="mechanism_drawing"/>
      <arg name="drawn_nodes" value="mechanism_state"/>
    </include>
  </group>
</launch>
