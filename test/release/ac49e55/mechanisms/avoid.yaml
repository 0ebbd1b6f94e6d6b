# The left hand reaches around a ball, and keeps clear of the trunk and of the other hand.
# Like any field of forces it can stall, when the ball lies squarely between hand and goal.
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start}
  left: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06]}  # the same point, without a goal
  right: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.06]}
  chest: {type: FramePoint, frame: torso}
  # Each distance is zero at the surface to keep off; its `goal` is the clearance.
  ball: {type: SphereDistance, coordinate: left, center: [0.36, 0.31, 0.17], radius: 4 cm, goal: 9 cm}
  from_chest: {type: Difference, coordinates: [left, chest]}
  on_chest_axes: {type: InFrame, coordinate: from_chest, frame: torso}
  trunk: {type: BoxDistance, coordinate: on_chest_axes, center: [0, 0, -0.08], half_sizes: [0.10, 0.16, 0.29], goal: 10 cm}
  elbow: {type: FramePoint, frame: l_forearm, offset: [0, 0, -0.06]}
  side: {type: CapsuleDistance, coordinate: elbow, a: [0, 0.06, -0.1], b: [0, 0.06, 0.4], radius: 0.14, goal: 6 cm}
  apart: {type: Difference, coordinates: [left, right]}
  hands: {type: Norm, coordinate: apart, goal: 18 cm}
  clearances: {type: Stack, coordinates: [ball, trunk, side, hands]}
  to_go: {type: Norm, coordinate: l_hand}  # so that the pull points straight at the goal
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  pull: {type: TanhSpring, coordinate: to_go, stiffness: 2000 N/m, max_force: 25 N}
  calm: {type: LinearDamper, coordinate: l_hand, damping: 70 N*s/m}
  keep_off: {type: ContactSpring, coordinate: clearances, stiffness: 3000 N/m}
  cushion: {type: ContactDamper, coordinate: clearances, damping: 60 N*s/m}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 8, "l_shoulder_*": 1.5, l_elbow: 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 10, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.8, "*_shoulder_*": 1, "*_elbow": 0.5, "r_shoulder_*": 6, r_elbow: 6}
