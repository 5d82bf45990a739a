<!-- A marker file replayed on the `markers` topic. -->
<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="file" default="" if="$(var has_params)"
         description="Any file of markers, or a bag"/>
    <arg name="file" description="Give it here, or in the params file"/>
    <arg name="rate" default="" description="Frames per second; 0 takes the file's times"/>
    <arg name="units" default="" description="m, cm or mm; empty takes the file's length unit"/>
    <arg name="loop" default="" description="Start again at the end, instead of exiting"/>
    <arg name="params" default="$(find-pkg-share limbwork_bringup)/config/marker_player.yaml"
         description="A parameter file in place of this one. If it is not there, nothing starts"/>
    <arg name="respawn" default="false"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>

    <node pkg="limbwork_ros" exec="marker_player" name="marker_player" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.file" value="$(var file)" type="str"/>
      <param name="argument.rate" value="$(var rate)"/>
      <param name="argument.units" value="$(var units)" type="str"/>
      <param name="argument.loop" value="$(var loop)"/>
    </node>

    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto" description="false for a robot that has its own"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/marker_player.rviz"/>
    <include file="$(find-pkg-share limbwork_bringup)/launch/view.launch.xml">
      <arg name="drawing_name" value="marker_player_drawing"/>
      <arg name="drawn_nodes" value="marker_player"/>
    </include>
  </group>
</launch>
