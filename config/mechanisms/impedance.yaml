# The left hand is a spring and damper in position and orientation: soft across, firm up and down.
# A weak posture takes up the joints that the hand leaves free.
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start}
  l_turn: {type: FrameOrientation, frame: l_hand, goal: start}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  pull: {type: LinearSpring, coordinate: l_hand, stiffness: [500 N/m, 500 N/m, 1500 N/m]}
  calm: {type: LinearDamper, coordinate: l_hand, damping: [60, 60, 100]}
  aim: {type: LinearSpring, coordinate: l_turn, stiffness: 20 N*m/rad}
  steady: {type: LinearDamper, coordinate: l_turn, damping: 1 N*m*s/rad}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 1, "l_shoulder_*": 1.5, l_elbow: 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 10, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.8, "*_shoulder_*": 1, "*_elbow": 0.5, "r_shoulder_*": 6, r_elbow: 6}
