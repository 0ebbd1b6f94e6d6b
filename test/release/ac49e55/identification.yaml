#
# SI units. inertia is xx, xy, xz, yy, yz, zz, about the centre and in the link's axes.
version: 1
links:
  l_hand:
    mass: 1.0772
    centre: [0.0, 0.0, -0.0573208318]
    inertia: [0.000665667921, 0.0, 0.0, 0.000936230421, 0.0, 0.0004244825]
drives:
  trunk_yaw: {reflected_inertia: 0.07, coulomb_friction: 1.065, viscous_friction: 0.05, load_friction: 0.0}
  trunk_pitch: {reflected_inertia: 0.07, coulomb_friction: 2.505, viscous_friction: 0.05, load_friction: 0.0}
  trunk_roll: {reflected_inertia: 0.07, coulomb_friction: 1.365, viscous_friction: 0.05, load_friction: 0.0}
  neck_yaw: {reflected_inertia: 0.02, coulomb_friction: 0.075, viscous_friction: 0.05, load_friction: 0.0}
  neck_pitch: {reflected_inertia: 0.02, coulomb_friction: 0.075, viscous_friction: 0.05, load_friction: 0.0}
  l_shoulder_pitch: {reflected_inertia: 0.07, coulomb_friction: 0.52, viscous_friction: 0.05, load_friction: 0.0}
  l_shoulder_roll: {reflected_inertia: 0.07, coulomb_friction: 0.4, viscous_friction: 0.05, load_friction: 0.0}
  l_shoulder_yaw: {reflected_inertia: 0.07, coulomb_friction: 0.3, viscous_friction: 0.05, load_friction: 0.0}
  l_elbow: {reflected_inertia: 0.07, coulomb_friction: 0.25, viscous_friction: 0.05, load_friction: 0.0}
  l_wrist_yaw: {reflected_inertia: 0.02, coulomb_friction: 0.1, viscous_friction: 0.05, load_friction: 0.0}
  l_wrist_pitch: {reflected_inertia: 0.02, coulomb_friction: 0.1, viscous_friction: 0.05, load_friction: 0.0}
  l_wrist_roll: {reflected_inertia: 0.02, coulomb_friction: 0.1, viscous_friction: 0.05, load_friction: 0.0}
  r_shoulder_pitch: {reflected_inertia: 0.07, coulomb_friction: 0.52, viscous_friction: 0.05, load_friction: 0.0}
  r_shoulder_roll: {reflected_inertia: 0.07, coulomb_friction: 0.4, viscous_friction: 0.05, load_friction: 0.0}
  r_shoulder_yaw: {reflected_inertia: 0.07, coulomb_friction: 0.3, viscous_friction: 0.05, load_friction: 0.0}
  r_elbow: {reflected_inertia: 0.07, coulomb_friction: 0.25, viscous_friction: 0.05, load_friction: 0.0}
  r_wrist_yaw: {reflected_inertia: 0.02, coulomb_friction: 0.1, viscous_friction: 0.05, load_friction: 0.0}
  r_wrist_pitch: {reflected_inertia: 0.02, coulomb_friction: 0.1, viscous_friction: 0.05, load_friction: 0.0}
  r_wrist_roll: {reflected_inertia: 0.02, coulomb_friction: 0.1, viscous_friction: 0.05, load_friction: 0.0}
  l_hip_roll: {reflected_inertia: 0.07, coulomb_friction: 0.59, viscous_friction: 0.05, load_friction: 0.0}
  l_hip_pitch: {reflected_inertia: 0.07, coulomb_friction: 0.85, viscous_friction: 0.05, load_friction: 0.0}
  l_hip_yaw: {reflected_inertia: 0.07, coulomb_friction: 0.3, viscous_friction: 0.05, load_friction: 0.0}
  l_knee: {reflected_inertia: 0.07, coulomb_friction: 0.85, viscous_friction: 0.05, load_friction: 0.0}
  l_ankle_pitch: {reflected_inertia: 0.07, coulomb_friction: 0.675, viscous_friction: 0.05, load_friction: 0.0}
  l_ankle_roll: {reflected_inertia: 0.07, coulomb_friction: 0.26, viscous_friction: 0.05, load_friction: 0.0}
  r_hip_roll: {reflected_inertia: 0.07, coulomb_friction: 0.59, viscous_friction: 0.05, load_friction: 0.0}
  r_hip_pitch: {reflected_inertia: 0.07, coulomb_friction: 0.85, viscous_friction: 0.05, load_friction: 0.0}
  r_hip_yaw: {reflected_inertia: 0.07, coulomb_friction: 0.3, viscous_friction: 0.05, load_friction: 0.0}
  r_knee: {reflected_inertia: 0.07, coulomb_friction: 0.85, viscous_friction: 0.05, load_friction: 0.0}
  r_ankle_pitch: {reflected_inertia: 0.07, coulomb_friction: 0.675, viscous_friction: 0.05, load_friction: 0.0}
  r_ankle_roll: {reflected_inertia: 0.07, coulomb_friction: 0.26, viscous_friction: 0.05, load_friction: 0.0}
