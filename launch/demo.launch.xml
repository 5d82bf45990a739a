<!-- Every node on the example data, with simulated motors. The namespace is fixed, so that the
     demo can never command a real robot's motors. -->
<launch>
  <group>
    <include file="$(find-pkg-share limbwork_bringup)/scope.py"/>
    <arg name="readout" default="true" description="Print the live read-out"/>
    <arg name="respawn" default="true" description="Start a node again if it dies"/>
    <arg name="use_sim_time" default="" description="true follows a simulator's /clock"/>
    <arg name="browser" default="true" description="Serve the running system as a web page"/>
    <arg name="rviz" default="false" description="Open rviz"/>
    <arg name="urdf" default="$(find-pkg-share limbwork_bringup)/urdf/limbwork.urdf"/>
    <arg name="xacro_args" default="" description="For a xacro file: name:=value ..."/>
    <arg name="robot_state_publisher" default="true"/>
    <let name="share" value="$(find-pkg-share limbwork_bringup)"/>

    <push-ros-namespace namespace="/limbwork_demo"/>

    <group>
      <!-- The parts share the one view below. -->
      <let name="draw" value="false"/>
      <let name="rviz" value="false"/>
      <let name="robot_state_publisher" value="false"/>

      <!-- Each include has a group of its own, or its arguments would leak into the next. -->
      <group>
        <include file="$(var share)/launch/ankle.launch.xml">
          <arg name="geometry" value="$(var share)/config/geometry/reference.yaml"/>
        </include>
      </group>
      <group>
        <include file="$(var share)/launch/sequential_ik.launch.xml"/>
      </group>
      <group>
        <include file="$(var share)/launch/marker_player.launch.xml">
          <arg name="file" value="$(var share)/config/demo/forelimb_reach.csv"/>
          <arg name="loop" value="true"/>
        </include>
      </group>
      <group>
        <include file="$(var share)/launch/dynamics.launch.xml"/>
      </group>
      <group>
        <include file="$(var share)/launch/muscle_arm.launch.xml">
          <arg name="controller" value="$(var share)/config/demo/writer.npz"/>
          <arg name="params" value="$(var share)/config/demo/muscle_arm.yaml"/>
        </include>
      </group>

      <!-- The figure has markers and joints of its own. -->
      <push-ros-namespace namespace="body"/>
      <group>
        <include file="$(var share)/launch/marker_ik.launch.xml">
          <arg name="model" value="$(var share)/config/demo/figure.osim"/>
          <arg name="params" value="$(var share)/config/demo/marker_ik.yaml"/>
        </include>
      </group>
      <group>
        <include file="$(var share)/launch/marker_player.launch.xml">
          <arg name="file" value="$(var share)/config/demo/figure.trc"/>
          <arg name="loop" value="true"/>
        </include>
      </group>
    </group>

    <node pkg="limbwork_ros" exec="simulated_motors" name="simulated_motors" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0"/>
    <node pkg="limbwork_ros" exec="demo_motion" name="demo_motion" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0">
      <param name="text" value="Limbwork"/>
    </node>
    <node pkg="limbwork_ros" exec="demo_readout" name="demo_readout" output="screen"
          respawn="$(var respawn)" respawn_delay="1.0" if="$(var readout)"/>

    <arg name="rviz_config" default="$(var share)/config/rviz/demo.rviz"/>
    <include file="$(var share)/launch/view.launch.xml">
      <arg name="drawn_nodes" value="ankle_state, sequential_ik, muscle_arm, body/marker_ik"/>
    </include>
  </group>
</launch>
