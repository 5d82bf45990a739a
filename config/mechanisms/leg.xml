<!-- A leg and a waist with four kinds of closed mechanism. It is no real robot. -->
<mujoco model="leg">
  <compiler angle="radian"/>
  <default>
    <geom type="capsule" size="0.018" contype="0" conaffinity="0" rgba="0.7 0.72 0.75 1"/>
    <joint axis="0 1 0"/>
    <default class="crank">
      <geom size="0.008" rgba="0.85 0.4 0.15 1"/>
      <joint armature="0.01" actuatorfrcrange="-40 40"/>
    </default>
    <default class="rod">
      <geom size="0.004" rgba="0.15 0.4 0.75 1"/>
    </default>
  </default>

  <worldbody>
    <body name="pelvis" pos="0 0 0.9">
      <geom type="box" size="0.08 0.12 0.02"/>

      <!-- Three degrees of freedom: a turntable, and on it two rods that tilt the torso. -->
      <body name="turntable" pos="0 0 0.05">
        <joint name="waist_yaw" axis="0 0 1" range="-1 1" armature="0.01" actuatorfrcrange="-40 40"/>
        <geom fromto="0 0 0 0 0 0.12"/>
        <body name="torso" pos="0 0 0.12">
          <joint name="waist_roll" axis="1 0 0" range="-0.3 0.3"/>
          <joint name="waist_pitch" range="-0.35 0.35"/>
          <geom type="box" pos="0 0 0.14" size="0.07 0.1 0.12"/>
        </body>
        <body name="waist_crank_l" pos="-0.02 0.05 0.02">
          <joint name="waist_motor_l" class="crank" range="-1.2 1.2"/>
          <geom class="crank" fromto="0 0 0 -0.05 0 0"/>
          <body name="waist_rod_l" pos="-0.05 0 0">
            <joint name="waist_rod_l" type="ball"/>
            <geom class="rod" fromto="0 0 0 0.01 0 0.12"/>
          </body>
        </body>
        <body name="waist_crank_r" pos="-0.02 -0.05 0.02">
          <joint name="waist_motor_r" class="crank" range="-1.2 1.2"/>
          <geom class="crank" fromto="0 0 0 -0.05 0 0"/>
          <body name="waist_rod_r" pos="-0.05 0 0">
            <joint name="waist_rod_r" type="ball"/>
            <geom class="rod" fromto="0 0 0 0.01 0 0.12"/>
          </body>
        </body>
      </body>

      <!-- A linear actuator swings the thigh. -->
      <body name="cylinder" pos="0.08 0.1 -0.02">
        <joint name="cylinder"/>
        <geom class="crank" size="0.012" fromto="0 0 0 -0.015 0 -0.1"/>
        <body name="piston">
          <joint name="hip_motor" type="slide" axis="-0.15 0 -1" range="-0.08 0.08" armature="20"
                 actuatorfrcrange="-2000 2000"/>
          <geom class="rod" fromto="-0.015 0 -0.1 -0.039 0 -0.26"/>
        </body>
      </body>

      <body name="thigh" pos="0 0.1 -0.06">
        <joint name="hip" range="-0.8 0.5"/>
        <geom fromto="0 0 0 0 0 -0.36"/>

        <!-- A four-bar knee. It is drawn straight, which is outside its range. -->
        <body name="knee_crank" pos="0 0.04 -0.16">
          <joint name="knee_motor" class="crank" range="-0.2 2.6"/>
          <geom class="crank" fromto="0 0 0 0.025 0 0.04"/>
          <body name="knee_rod" pos="0.025 0 0.04">
            <joint name="knee_rod"/>
            <geom class="rod" fromto="0 0 0 -0.003 0 -0.204"/>
          </body>
        </body>
        <body name="shin" pos="0 0 -0.36">
          <joint name="knee" range="0.1 2.1"/>
          <geom fromto="0 0 0 0 0 -0.38"/>

          <!-- An ankle that rolls first, by a motor of its own; a rod gives its pitch. -->
          <body name="ankle_crank" pos="0 0 -0.14">
            <joint name="ankle_motor" class="crank" range="-1.3 1.3"/>
            <geom class="crank" fromto="0 0 0 -0.05 0 0"/>
            <body name="ankle_rod" pos="-0.05 0 0">
              <joint name="ankle_rod_x" axis="1 0 0"/>
              <joint name="ankle_rod_y"/>
              <geom class="rod" fromto="0 0 0 0.005 0 -0.23"/>
            </body>
          </body>
          <body name="foot" pos="0 0 -0.38">
            <joint name="ankle_roll" axis="1 0 0" range="-0.35 0.3" armature="0.004"
                   actuatorfrcrange="-15 15"/>
            <joint name="ankle_pitch" range="-0.8 0.6"/>
            <geom type="box" pos="0.04 0 -0.03" size="0.11 0.04 0.01"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <equality>
    <connect name="waist_l" body1="waist_rod_l" body2="torso" anchor="0.01 0 0.12"/>
    <connect name="waist_r" body1="waist_rod_r" body2="torso" anchor="0.01 0 0.12"/>
    <connect name="hip" body1="piston" body2="thigh" anchor="-0.039 0 -0.26"/>
    <connect name="knee" body1="knee_rod" body2="shin" anchor="-0.003 0 -0.204"/>
    <connect name="ankle" body1="ankle_rod" body2="foot" anchor="0.005 0 -0.23"/>
  </equality>
</mujoco>
