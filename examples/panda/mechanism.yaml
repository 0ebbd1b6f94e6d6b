# Franka's Panda arm reaches for a goal. See README.md beside this file.
coordinates:
  hand: {type: FramePoint, frame: panda_hand_tcp, goal: [0.45, 0.15, 0.45], goal_speed: 0.25 m/s}
  posture: {type: Joints, names: "panda_joint*", goal: start}
  fingers: {type: Joints, names: panda_finger_joint1, goal: 2 cm}
components:
  weight: {type: GravityCompensation}
  pull: {type: TanhSpring, coordinate: hand, stiffness: 1500 N/m, max_force: 30 N}
  calm: {type: LinearDamper, coordinate: hand, damping: 40 N*s/m}
  stay: {type: LinearSpring, coordinate: posture, stiffness: 0.5 N*m/rad}
  # This URDF has no rotor inertia, so its wrist is light and bears little damping.
  settle: {type: LinearDamper, coordinate: posture, damping: [2, 2, 2, 2, 0.3, 0.3, 0.1]}
  grip: {type: LinearSpring, coordinate: fingers, stiffness: 100 N/m}
  cushion: {type: LinearDamper, coordinate: fingers, damping: 3 N*s/m}
