# Both hands carry one thing: their middle goes to its goal, and they keep their grip's width.
# Declare half of its mass as each hand's `payload` in the safety file. With no gate, set `load.mass`.
coordinates:
  left: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06]}
  right: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.06]}
  middle: {type: Midpoint, coordinates: [left, right], goal: start, goal_speed: 0.3 m/s}
  span: {type: Difference, coordinates: [left, right], goal: start}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  load: {type: GravityCompensation, coordinate: middle, mass: 0 kg}
  pull: {type: TanhSpring, coordinate: middle, stiffness: 4000 N/m, max_force: 60 N}
  calm: {type: LinearDamper, coordinate: middle, damping: 150 N*s/m}
  grip: {type: LinearSpring, coordinate: span, stiffness: 4000 N/m}
  steady: {type: LinearDamper, coordinate: span, damping: 80 N*s/m}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 8, "*_shoulder_*": 1.5, "*_elbow": 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 10, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.8, "*_shoulder_*": 1, "*_elbow": 0.5}
