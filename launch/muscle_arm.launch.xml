<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="params" default="$(find-pkg-share limbwork_bringup)/config/muscle_arm.yaml"
         description="A parameter file in place of this one. If it is not there, nothing starts"/>
    <arg name="controller" default="" description="Weights from `limbwork arm train`, to follow `target`, or to write."/>
    <arg name="arm" default="" description="Links and muscles in YAML, or arm26; empty for the controller's arm, or the desk arm."/>
    <arg name="respawn" default="false"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>

    <node pkg="limbwork_ros" exec="muscle_arm" name="muscle_arm" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.controller" value="$(var controller)" type="str"/>
      <param name="argument.arm" value="$(var arm)" type="str"/>
    </node>

    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto" description="false for a robot that has its own"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/muscle_arm.rviz"/>
    <include file="$(find-pkg-share limbwork_bringup)/launch/view.launch.xml">
      <arg name="drawing_name" value="muscle_arm_drawing"/>
      <arg name="drawn_nodes" value="muscle_arm"/>
    </include>
  </group>
</launch>
