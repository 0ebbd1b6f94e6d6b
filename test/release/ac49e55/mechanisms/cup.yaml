# The left hand carries a cup as it was handed over, without spilling.
# A cup of radius R, filled to h below its rim, spills past a tilt of h / R or an acceleration of
# g h / R: 14 degrees or 2.5 m/s^2 for 4 cm and 1 cm. A goal accelerates at goal_speed / blend_time.
tuning: {blend_time: 0.5 s}
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start, goal_speed: 0.3 m/s}
  cup: {type: FrameOrientation, frame: l_hand, goal: start}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  pull: {type: TanhSpring, coordinate: l_hand, stiffness: 1500 N/m, max_force: 40 N}
  calm: {type: LinearDamper, coordinate: l_hand, damping: 70 N*s/m}
  level: {type: LinearSpring, coordinate: cup, stiffness: 60 N*m/rad}
  steady: {type: LinearDamper, coordinate: cup, damping: 2 N*m*s/rad}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 0.5, "l_shoulder_*": 1.5, l_elbow: 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 10, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.8, "*_shoulder_*": 1, "*_elbow": 0.5, "r_shoulder_*": 6, r_elbow: 6}
