# Like reach.yaml, for a hanging robot with real drives, whose hands must come within a millimetre.
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start}
  r_hand: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.06], goal: start}
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  # However far its goal, a hand is pulled with at most 40 N per axis.
  l_pull: {type: TanhSpring, coordinate: l_hand, stiffness: 2500 N/m, max_force: 40 N}
  r_pull: {type: TanhSpring, coordinate: r_hand, stiffness: 2500 N/m, max_force: 40 N}
  l_calm: {type: LinearDamper, coordinate: l_hand, damping: 70 N*s/m}
  r_calm: {type: LinearDamper, coordinate: r_hand, damping: 70 N*s/m}
  # Weak where the arms must follow the hands, firm elsewhere.
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 8, "*_shoulder_*": 1.5, "*_elbow": 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 8, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 0.8, "*_shoulder_*": 1, "*_elbow": 0.5, "*_hip_pitch": 25, "*_hip_roll": 25}
  friction: {type: FrictionCompensation, coordinate: posture}
  l_correction: {type: SteadyCorrection, coordinate: l_hand, max_force: 10 N}
  r_correction: {type: SteadyCorrection, coordinate: r_hand, max_force: 10 N}
  l_ahead: {type: GoalFeedforward, coordinate: l_hand}
  r_ahead: {type: GoalFeedforward, coordinate: r_hand}
