# Franka's FR3 with its hand, for franka_ros2. See README.md beside this file.
version: 1
xacro: {hand: true}
joints: ["fr3_joint*"]  # The hand has no ros2_control interface, so its fingers are passive.
ready: {fr3_joint2: -45 deg, fr3_joint4: -135 deg, fr3_joint6: 90 deg, fr3_joint7: 45 deg}
drives:                 # Low guesses, as the description has no rotor inertia.
  "fr3_joint[1-4]": {reflected_inertia: 0.13 kg*m^2}
  "fr3_joint[5-7]": {reflected_inertia: 0.01 kg*m^2}
plant:
  rate: 1000 Hz
  controller: arm_effort
  adds_gravity: true    # At zero torque the arm holds its weight.
  effort: link
  heartbeat: false
