# Limits for GEMs at their defaults, and a mode that lets the hands squeeze and carry 3 kg.
points:
  l_hand: {frame: l_hand, offset: [0, 0, -0.08 m]}
  r_hand: {frame: r_hand, offset: [0, 0, -0.08 m]}
joints:
  torque_rate: {default: 2000 N*m/s, "*_hip_*": 3000 N*m/s, "*_knee": 3000 N*m/s, "trunk_*": 6000 N*m/s}
modes:
  squeeze:
    points:
      l_hand: {collision_force: 90 N}
      r_hand: {collision_force: 90 N}
