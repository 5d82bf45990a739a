<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="model" default=""
         description="A URDF, xacro, MJCF, bioMod or osim file, or robot_description for that topic; by default the example"/>
    <arg name="params" default="$(find-pkg-share limbwork_bringup)/config/dynamics.yaml"
         description="A parameter file in place of this one. If it is not there, nothing starts"/>
    <arg name="respawn" default="false"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>

    <node pkg="limbwork_ros" exec="dynamics" name="dynamics" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.model" value="$(var model)" type="str"/>
      <param name="argument.xacro_args" value="$(var model_xacro_args)" type="str"/>
      <param name="example.model" value="$(var example_model)" type="str"/>
    </node>

    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto" description="false for a robot that has its own"/>
    <arg name="browser" default="false"/>
    <arg name="draw" default="$(var browser)"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/robot.rviz"/>
    <include file="$(find-pkg-share limbwork_bringup)/launch/view.launch.xml">
      <arg name="drawing_name" value="dynamics_drawing"/>
    </include>
  </group>
</launch>
