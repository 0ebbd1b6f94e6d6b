# The left hand presses down with a bounded force, and slides to its goal along whatever it meets.
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start, goal_speed: 0.1 m/s}
  across: {type: Slice, coordinate: l_hand, indices: [0, 1]}
  height: {type: Projection, coordinate: l_hand, direction: [0, 0, 1]}
  place: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06]}  # so that no moving goal drags it
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  slide: {type: TanhSpring, coordinate: across, stiffness: 2000 N/m, max_force: 15 N}
  # Put the goal below the surface: however deep, the hand presses with no more than this.
  press: {type: TanhSpring, coordinate: height, stiffness: 1000 N/m, max_force: 10 N}
  # It comes down at 10 N / 300 N s/m, gently enough for the tripwire.
  calm: {type: LinearDamper, coordinate: place, damping: [60, 60, 300]}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 8, "l_shoulder_*": 1.5, l_elbow: 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 10, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.8, "*_shoulder_*": 1, "*_elbow": 0.5, "r_shoulder_*": 6, r_elbow: 6}
