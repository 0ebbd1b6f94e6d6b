# Every joint follows the trajectories on vmc/trajectory/path. The model does the work, and the
# springs correct what it gets wrong.
coordinates:
  path: {type: TrajectoryError}
components:
  weight: {type: GravityCompensation}
  ahead: {type: ComputedTorque, coordinate: path}
  stay:
    type: LinearSpring
    coordinate: path
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_wrist_*": 20, "*_shoulder_yaw": 80}
  settle:
    type: LinearDamper
    coordinate: path
    damping: {default: 8, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_wrist_*": 1, "*_shoulder_yaw": 4, "*_hip_pitch": 25, "*_hip_roll": 25}
  # Switch this on to carry a load of unknown weight in the left hand.
  learn: {type: AdaptivePayload, coordinate: path, frame: l_hand, enabled: false}
