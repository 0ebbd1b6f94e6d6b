# A Panda that holds a peg.
points:
  tool: {frame: panda_hand_tcp, shape: {radius: 1 cm, length: 6 cm, position: [0, 0, 0.02]}}
modes:
  insert:
    points:
      tool: {collision_force: 40 N}
joints: {torque_rate: 900 N*m/s}
