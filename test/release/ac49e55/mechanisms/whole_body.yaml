# The mechanism of `gems bench law`: 20 components on all of GEMs, with its pelvis fixed.
coordinates:
  joints: {type: Joints}
  posture: {type: Joints, goal: 0.0}
  l_hand: {type: FramePoint, frame: l_hand, goal: [0.3, 0.2, 0.1]}
  l_hand_obstacle: {type: FramePoint, frame: l_hand, goal: [0.1, 0.25, -0.1]}
  l_hand_turn: {type: FrameOrientation, frame: l_hand, goal: [0.0, 0.0, 0.0]}
  r_hand: {type: FramePoint, frame: r_hand, goal: [0.3, -0.2, 0.1]}
  r_hand_obstacle: {type: FramePoint, frame: r_hand, goal: [0.1, -0.25, -0.1]}
  r_hand_turn: {type: FrameOrientation, frame: r_hand, goal: [0.0, 0.0, 0.0]}
  l_foot: {type: FramePoint, frame: l_foot, goal: [0.05, 0.1, -0.85]}
  l_foot_obstacle: {type: FramePoint, frame: l_foot, goal: [0.1, 0.0, -0.9]}
  l_foot_turn: {type: FrameOrientation, frame: l_foot, goal: [0.0, 0.0, 0.0]}
  r_foot: {type: FramePoint, frame: r_foot, goal: [0.05, -0.1, -0.85]}
  r_foot_obstacle: {type: FramePoint, frame: r_foot, goal: [0.1, 0.0, -0.9]}
  r_foot_turn: {type: FrameOrientation, frame: r_foot, goal: [0.0, 0.0, 0.0]}
components:
  weight: {type: GravityCompensation}
  posture_spring: {type: LinearSpring, coordinate: posture, stiffness: 20}
  posture_damper: {type: LinearDamper, coordinate: joints, damping: 1}
  limits: {type: LimitSpring, coordinate: joints, stiffness: 100, lower: -0.25, upper: 0.25}
  l_hand_pull: {type: TanhSpring, coordinate: l_hand, stiffness: 500 N/m, max_force: 40 N}
  l_hand_calm: {type: LinearDamper, coordinate: l_hand, damping: 30}
  l_hand_avoid: {type: GaussianSpring, coordinate: l_hand_obstacle, strength: 100, sigma: 10 cm}
  l_hand_level: {type: LinearSpring, coordinate: l_hand_turn, stiffness: 10}
  r_hand_pull: {type: TanhSpring, coordinate: r_hand, stiffness: 500 N/m, max_force: 40 N}
  r_hand_calm: {type: LinearDamper, coordinate: r_hand, damping: 30}
  r_hand_avoid: {type: GaussianSpring, coordinate: r_hand_obstacle, strength: 100, sigma: 10 cm}
  r_hand_level: {type: LinearSpring, coordinate: r_hand_turn, stiffness: 10}
  l_foot_pull: {type: TanhSpring, coordinate: l_foot, stiffness: 500 N/m, max_force: 40 N}
  l_foot_calm: {type: LinearDamper, coordinate: l_foot, damping: 30}
  l_foot_avoid: {type: GaussianSpring, coordinate: l_foot_obstacle, strength: 100, sigma: 10 cm}
  l_foot_level: {type: LinearSpring, coordinate: l_foot_turn, stiffness: 10}
  r_foot_pull: {type: TanhSpring, coordinate: r_foot, stiffness: 500 N/m, max_force: 40 N}
  r_foot_calm: {type: LinearDamper, coordinate: r_foot, damping: 30}
  r_foot_avoid: {type: GaussianSpring, coordinate: r_foot_obstacle, strength: 100, sigma: 10 cm}
  r_foot_level: {type: LinearSpring, coordinate: r_foot_turn, stiffness: 10}
