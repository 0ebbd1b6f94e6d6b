# For `--mount floor`: follows /cmd_vel, and steps out of a push. The gait has the legs, and the rest
# is the upper body of stand.yaml. Any arm mechanism walks once it has a `gait` section.
gait:
  swing_time: 0.4 s
  transfer_time: 0.08 s
  extra_width: 3 cm
  lift: 5 cm
  forward_speed: 0.8 m/s
coordinates:
  l_hand: {type: FramePoint, frame: l_hand, offset: [0, 0, -0.06], goal: start}
  r_hand: {type: FramePoint, frame: r_hand, offset: [0, 0, -0.06], goal: start}
  posture: {type: Joints, names: ["trunk_*", "neck_*", "*_shoulder_*", "*_elbow", "*_wrist_*"], goal: start}
components:
  weight: {type: GravityCompensation}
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
