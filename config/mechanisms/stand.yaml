# For `--mount floor`: the hands of reach.yaml, over ../balance.yaml, with the legs left free to it.
# A hand's goal moves with the pelvis. Set its `reference` to `torso` or `world`, live too, for those.
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start}
  r_hand: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.06], goal: start}
  l_grip: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], reference: world}
  r_grip: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.06], reference: world}
  posture: {type: Joints, names: ["trunk_*", "neck_*", "*_shoulder_*", "*_elbow", "*_wrist_*"], goal: start}
  legs: {type: Joints, names: ["*_hip_*", "*_ankle_*"]}
  knees: {type: Joints, names: "*_knee"}
components:
  weight: {type: GravityCompensation}
  # What each hand holds beyond the safety file's payloads, which are carried anyway.
  l_load: {type: GravityCompensation, coordinate: l_grip, mass: 0 kg}
  r_load: {type: GravityCompensation, coordinate: r_grip, mass: 0 kg}
  l_pull: {type: TanhSpring, coordinate: l_hand, stiffness: 2500 N/m, max_force: 40 N}
  r_pull: {type: TanhSpring, coordinate: r_hand, stiffness: 2500 N/m, max_force: 40 N}
  l_calm: {type: LinearDamper, coordinate: l_hand, damping: 70 N*s/m}
  r_calm: {type: LinearDamper, coordinate: r_hand, damping: 70 N*s/m}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {"trunk_*": 3000, "neck_*": 20, "*_wrist_*": 8, "*_shoulder_*": 1.5, "*_elbow": 0.5}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {"trunk_*": 150, "neck_*": 1, "*_wrist_*": 0.8, "*_shoulder_*": 1, "*_elbow": 0.5}
  smooth: {type: LinearDamper, coordinate: legs, damping: 1 N*m*s/rad}
  # This keeps the knees from locking, well before the gate has to brake them.
  bent: {type: LimitSpring, coordinate: knees, stiffness: 300 N*m/rad, lower: 10 deg, upper: 135 deg}
  cushion: {type: LinearDamper, coordinate: knees, damping: 2 N*m*s/rad}
