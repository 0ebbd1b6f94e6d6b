# The left hand is a spring in position and orientation, and never pulls hard.
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start}
  l_turn: {type: FrameOrientation, frame: l_hand, goal: start}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  pull: {type: TanhSpring, coordinate: l_hand, stiffness: 1500 N/m, max_force: 20 N}
  calm: {type: LinearDamper, coordinate: l_hand, damping: 70 N*s/m}
  aim: {type: LinearSpring, coordinate: l_turn, stiffness: 20 N*m/rad}
  steady: {type: LinearDamper, coordinate: l_turn, damping: 1 N*m*s/rad}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 1, "l_shoulder_*": 1.5, l_elbow: 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 8, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.5, "l_shoulder_*": 1, l_elbow: 0.5}
