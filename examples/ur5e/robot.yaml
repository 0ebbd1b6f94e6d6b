# A UR5e, for Universal Robots' ROS 2 driver. See README.md beside this file.
version: 1
xacro: {name: ur5e, ur_type: ur5e}
ready: {shoulder_lift_joint: -90 deg, elbow_joint: 90 deg, wrist_1_joint: -90 deg, wrist_2_joint: -90 deg}
drives:                 # Low guesses, as the description has no rotor inertia.
  "*": {reflected_inertia: 0.19 kg*m^2}
  "wrist_*": {reflected_inertia: 0.036 kg*m^2}
plant:
  rate: 500 Hz
  controller: arm_effort
  adds_gravity: true    # Our torques are added to the arm's own gravity compensation.
  effort: current       # Of use only once each drive has a torque_constant.
  heartbeat: false
