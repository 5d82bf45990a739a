# The closed mechanisms of leg.xml. docs/mechanisms.md explains each key.
version: 1
model: leg.xml
mechanisms:
  hip: {joints: [hip], motors: [hip_motor]}
  knee: {joints: [knee], motors: [knee_motor]}
  ankle: {joints: [ankle_roll, ankle_pitch], motors: [ankle_roll, ankle_motor]}
  waist:
    joints: [waist_yaw, waist_roll, waist_pitch]
    motors: [waist_yaw, waist_motor_l, waist_motor_r]
drives:  # an MJCF has no speed limits
  hip_motor: {max_speed: 0.5}
  knee_motor: {max_speed: 20}
  ankle_roll: {max_speed: 20}
  ankle_motor: {max_speed: 20}
  waist_yaw: {max_speed: 10}
  waist_motor_l: {max_speed: 10}
  waist_motor_r: {max_speed: 10}
