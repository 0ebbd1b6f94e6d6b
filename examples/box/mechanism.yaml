# The hands grip one thing between them, and move with the torso. It is laid over the balance.
coordinates:
  left: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.08], reference: torso}
  right: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.08], reference: torso}
  middle: {type: Midpoint, coordinates: [left, right], goal: start, goal_speed: 0.3 m/s}
  span: {type: Difference, coordinates: [left, right], goal: start, goal_speed: 0.1 m/s}
  l_turn: {type: FrameOrientation, frame: l_hand, reference: torso, goal: start}
  r_turn: {type: FrameOrientation, frame: r_hand, reference: torso, goal: start}
  turns: {type: Stack, coordinates: [l_turn, r_turn]}
  l_grip: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.08], reference: world}
  r_grip: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.08], reference: world}
  held: {type: Midpoint, coordinates: [l_grip, r_grip]}
  posture: {type: Joints, names: ["trunk_*", "neck_*", "*_shoulder_*", "*_elbow", "*_wrist_*"], goal: start, goal_speed: 0.3 rad/s}
  legs: {type: Joints, names: ["*_hip_*", "*_knee", "*_ankle_*"]}
components:
  weight: {type: GravityCompensation}
  load: {type: GravityCompensation, coordinate: held, mass: 0 kg}
  pull: {type: TanhSpring, coordinate: middle, stiffness: 5000 N/m, max_force: 60 N}
  calm: {type: LinearDamper, coordinate: middle, damping: 150 N*s/m}
  # With its goal inside the box, this squeezes with its max_force.
  grip: {type: TanhSpring, coordinate: span, stiffness: 2000 N/m, max_force: 40 N}
  steady: {type: LinearDamper, coordinate: span, damping: 50 N*s/m}
  aim: {type: LinearSpring, coordinate: turns, stiffness: 40 N*m/rad}
  still: {type: LinearDamper, coordinate: turns, damping: 1.5 N*m*s/rad}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {"trunk_*": 3000, "neck_*": 20, "*_wrist_*": 1, "*_shoulder_*": 1.5, "*_elbow": 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {"trunk_*": 150, "neck_*": 1, "*_wrist_*": 0.5, "*_shoulder_*": 1, "*_elbow": 0.5}
  smooth: {type: LinearDamper, coordinate: legs, damping: 1 N*m*s/rad}
