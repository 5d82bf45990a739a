"""Two ankles as closed linkages in MuJoCo, with their drives. Nothing here uses our mapping."""

import mujoco
import numpy as np

from ankle_rig import JOINTS, MOTORS

STEP = 0.00025  # s
POSITION_LOOP, VELOCITY_LOOP = (150.0, 2.0), 4.0  # the drives' own gains, in those modes


def _numbers(values):
    return " ".join(map(repr, map(float, values)))


def _leg(leg, joints, motors):
    """The bodies of one leg, and the constraints that close its two loops."""
    cranks = anchors = loops = ""
    for motor, name in zip((leg.a, leg.b), motors, strict=True):
        arm = np.subtract(motor.crank_tip, motor.shaft_point)
        rod = np.add(leg.roll_offset, motor.foot_anchor) - motor.crank_tip
        cranks += f"""
        <body pos="{_numbers(motor.shaft_point)}">
          <joint name="{name}" axis="{_numbers(motor.shaft_axis)}" armature="0.01" damping="0.02"/>
          <geom type="capsule" fromto="0 0 0 {_numbers(arm)}" size="0.006" mass="0.03"/>
          <body pos="{_numbers(arm)}">
            <joint type="ball" armature="1e-5" damping="1e-4"/>
            <geom type="capsule" fromto="0 0 0 {_numbers(rod)}" size="0.004" mass="0.03"/>
            <site name="{name}_rod" pos="{_numbers(rod)}"/>
          </body>
        </body>"""
        anchors += f'<site name="{name}_foot" pos="{_numbers(motor.foot_anchor)}"/>'
        loops += f'<connect site1="{name}_rod" site2="{name}_foot"/>'
    foot = f"""
        <body>
          <joint name="{joints[0]}" axis="{_numbers(leg.pitch_axis)}"/>
          <geom size="0.01" mass="0.05"/>
          <body pos="{_numbers(leg.roll_offset)}">
            <joint name="{joints[1]}" axis="{_numbers(leg.roll_axis)}"/>
            <geom type="box" pos="0.03 0 -0.04" size="0.1 0.04 0.01" mass="0.6"/>{anchors}
          </body>
        </body>"""
    return cranks + foot, loops


class Ankles:
    """The shins are fixed. Each drive holds its last command for ever, as the worst drives do."""

    def __init__(self, legs):
        parts = [
            _leg(leg, JOINTS[i : i + 2], MOTORS[i : i + 2])
            for i, leg in zip((0, 2), legs, strict=True)
        ]
        self.model = mujoco.MjModel.from_xml_string(f"""
        <mujoco>
          <option timestep="{STEP}" integrator="implicitfast"><flag contact="disable"/></option>
          <default><equality solref="0.0005 1" solimp="0.9999 0.9999 0.001"/></default>
          <worldbody>{"".join(bodies for bodies, _ in parts)}</worldbody>
          <equality>{"".join(loops for _, loops in parts)}</equality>
        </mujoco>""")
        self.data = mujoco.MjData(self.model)
        joints, motors = ([self.model.joint(name) for name in names] for names in (JOINTS, MOTORS))
        self._joint_q, self._motor_q = ([x.qposadr[0] for x in xs] for xs in (joints, motors))
        self._joint_v, self._motor_v = ([x.dofadr[0] for x in xs] for xs in (joints, motors))
        self.command = np.zeros((5, 4))  # position, velocity, torque, stiffness and damping
        self.powered = True
        self.load = np.zeros(4)  # N·m on the joints

    poses = property(lambda self: self.data.qpos[self._joint_q])
    velocities = property(lambda self: self.data.qvel[self._joint_v])
    angles = property(lambda self: self.data.qpos[self._motor_q])
    speeds = property(lambda self: self.data.qvel[self._motor_v])

    def slack(self):
        """How far the simulator's soft constraints let a rod's end stray from the foot, m."""
        mujoco.mj_kinematics(self.model, self.data)
        ends = [[self.data.site(f"{x}_{end}").xpos for x in MOTORS] for end in ("rod", "foot")]
        return np.linalg.norm(np.subtract(*ends), axis=1).max()

    def take(self, message):
        """Work in whichever mode the message's fields ask for."""
        fields = ("position", "velocity", "effort", "stiffness", "damping")
        given = [getattr(message, field, [])[:4] for field in fields]
        self.command[:] = [each or [0.0] * 4 for each in given]
        if given[0] and not given[3]:
            self.command[3:] = np.reshape(POSITION_LOOP, (2, 1))
        elif given[1] and not given[3]:
            self.command[4] = VELOCITY_LOOP

    def run(self, seconds):
        position, velocity, torque, stiffness, damping = self.command
        for _ in range(round(seconds / STEP)):
            own = stiffness * (position - self.angles) + damping * (velocity - self.speeds)
            self.data.qfrc_applied[self._motor_v] = self.powered * (own + torque)
            self.data.qfrc_applied[self._joint_v] = self.load
            mujoco.mj_step(self.model, self.data)
