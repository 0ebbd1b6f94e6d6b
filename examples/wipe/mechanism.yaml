# The left hand holds its orientation and follows its goal, and can press down with a set force.
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start}
  l_turn: {type: FrameOrientation, frame: l_hand, goal: start}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  pull: {type: LinearSpring, coordinate: l_hand, stiffness: [6000 N/m, 6000 N/m, 1500 N/m]}
  calm: {type: LinearDamper, coordinate: l_hand, damping: [90, 90, 30]}
  press: {type: ForceRegulator, coordinate: l_hand, point: l_hand, direction: [0, 0, -1], force: 15 N, damping: 30, enabled: false}
  aim: {type: LinearSpring, coordinate: l_turn, stiffness: 80 N*m/rad}
  steady: {type: LinearDamper, coordinate: l_turn, damping: 2 N*m*s/rad}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 1, "l_shoulder_*": 1.5, l_elbow: 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 8, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.5, "l_shoulder_*": 1, l_elbow: 0.5}
