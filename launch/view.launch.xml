<!-- The drawing node, the URDF and rviz, none of which is in the control path. The other files
     include this one, and take its arguments. -->
<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="rviz_config" default="$(find-pkg-share limbwork_bringup)/config/rviz/robot.rviz"
         description="rviz's configuration"/>
    <arg name="fixed_frame" default="world" description="rviz's fixed frame: your robot's base, or the frame of your markers"/>
    <arg name="urdf" default="" description="The robot's URDF or xacro file; with rviz, by default the example"/>
    <arg name="xacro_args" default="" description="For a urdf or model that is xacro: name:=value ..."/>
    <arg name="robot_state_publisher" default="auto"
         description="false for a robot that has its own; auto starts it for rviz or a urdf"/>
    <arg name="draw" default="true" description="Start the drawing node"/>
    <arg name="drawn_nodes" default="" description="What the drawing node draws. The files that include this one set it"/>
    <arg name="drawing_name" default="drawing" description="The drawing node's name, which they also set"/>
    <arg name="browser" default="false" description="Serve the drawings as a web page"/>
    <arg name="browser_host" default="127.0.0.1" description="The page's address. There is no password"/>
    <arg name="browser_port" default="8080" description="The page's port. If it is busy, the next is taken"/>
    <arg name="respawn" default="false" description="Start a node again when it dies"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock, in rviz and robot_state_publisher too"/>

    <let name="no_urdf" value="$(eval &quot;len(r''' $(var urdf) ''') == 2&quot;)"/>
    <let name="describe" value="$(var rviz)"/>
    <let name="describe" value="true" unless="$(var no_urdf)"/>
    <let name="describe" value="$(var robot_state_publisher)"
         unless="$(eval &quot;'$(var robot_state_publisher)' == 'auto'&quot;)"/>
    <let name="example" value="$(var describe)"/>
    <let name="example" value="false" unless="$(var no_urdf)"/>
    <let name="urdf" value="$(find-pkg-share limbwork_bringup)/urdf/limbwork.urdf" if="$(var example)"/>
    <!-- Our robot_state_publisher keeps its transforms inside the namespace. -->
    <let name="tf" value="/tf"/>
    <let name="tf" value="tf" if="$(var describe)"/>

    <include file="$(find-pkg-share limbwork_bringup)/launch/description.launch.xml" if="$(var describe)"/>

    <node pkg="limbwork_ros" exec="drawing" name="$(var drawing_name)" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0" if="$(var draw)">
      <param name="nodes" value="$(var drawn_nodes)" type="str"/>
      <param name="urdf" value="$(var urdf)" type="str"/>
      <param name="xacro_args" value="$(var urdf_xacro_args)" type="str"/>
      <param name="browser" value="$(var browser)"/>
      <param name="host" value="$(var browser_host)" type="str"/>
      <param name="port" value="$(var browser_port)"/>
      <param name="end_alone" value="true"/>
    </node>

    <node pkg="rviz2" exec="rviz2" args="-d $(var rviz_config) -f $(var fixed_frame)"
          exec_name="rviz2" launch-prefix="$(var end_with_launch)" if="$(var rviz)">
      <remap from="/tf" to="$(var tf)"/>
      <remap from="/tf_static" to="$(var tf)_static"/>
    </node>
  </group>
</launch>
