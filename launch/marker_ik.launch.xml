<!-- Joint angles of a whole model from the `markers` topic, on `joint_states`. -->
<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="model" default="" if="$(var has_params)"
         description="The model with its markers: URDF, xacro, MJCF, bioMod or osim"/>
    <arg name="model" description="Give it here, or in the params file"/>
    <arg name="tasks" default="" description="An OpenSim IK task set or setup; by default all markers count equally"/>
    <arg name="params" default="$(find-pkg-share limbwork_bringup)/config/marker_ik.yaml"
         description="A parameter file in place of this one. If it is not there, nothing starts"/>
    <arg name="respawn" default="false"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>

    <node pkg="limbwork_ros" exec="marker_ik" name="marker_ik" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.model" value="$(var model)" type="str"/>
      <param name="argument.xacro_args" value="$(var model_xacro_args)" type="str"/>
      <param name="argument.tasks" value="$(var tasks)" type="str"/>
    </node>

    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto" description="false for a robot that has its own"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/marker_ik.rviz"/>
    <include file="$(find-pkg-share limbwork_bringup)/launch/view.launch.xml">
      <arg name="drawing_name" value="marker_ik_drawing"/>
      <arg name="drawn_nodes" value="marker_ik"/>
    </include>
  </group>
</launch>
