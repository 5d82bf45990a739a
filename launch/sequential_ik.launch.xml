<!-- Joint angles of limbs from the `markers` topic, on `joint_states`. -->
<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="chains" default=""
         description="The chain file, YAML or JSON, or the name of one that comes with the library; by default the example"/>
    <arg name="params" default="$(find-pkg-share limbwork_bringup)/config/sequential_ik.yaml"
         description="A parameter file in place of this one. If it is not there, nothing starts"/>
    <arg name="respawn" default="false"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>

    <node pkg="limbwork_ros" exec="sequential_ik" name="sequential_ik" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"
          ros_args="--params-file $(var first_params $(var params))">
      <param from="$(var last_params)"/>
      <param name="argument.use_sim_time" value="$(var use_sim_time)"/>
      <param name="argument.chains" value="$(var chains)" type="str"/>
      <param name="example.chains" value="$(find-pkg-share limbwork_bringup)/config/chains/forelimb.yaml" type="str"/>
    </node>

    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto" description="false for a robot that has its own"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/sequential_ik.rviz"/>
    <include file="$(find-pkg-share limbwork_bringup)/launch/view.launch.xml">
      <arg name="drawing_name" value="sequential_ik_drawing"/>
      <arg name="drawn_nodes" value="sequential_ik"/>
    </include>
  </group>
</launch>
