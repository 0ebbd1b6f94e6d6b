# The arms float: a light hand moves them, and they stay where they are left.
# Pushed with more than the tripwire's collision force, the gate stops as ever.
coordinates:
  posture: {type: Joints, goal: start}
components:
  weight: {type: GravityCompensation}
  stay:
    type: LinearSpring
    coordinate: posture
    stiffness: {default: 150, "trunk_*": 3000, "neck_*": 20, "*_ankle_*": 40, "*_shoulder_*": 0, "*_elbow": 0, "*_wrist_*": 0}
  settle:
    type: LinearDamper
    coordinate: posture
    damping: {default: 10, "trunk_*": 150, "neck_*": 1, "*_ankle_*": 3, "*_shoulder_*": 2, "*_elbow": 1, "*_wrist_*": 0.3}
