# A Panda that holds a peg, and may touch the block's top with it.
points:
  tool: {frame: panda_hand_tcp, shape: {radius: 1 cm, length: 6 cm, position: [0, 0, 0.02]}}
surfaces:
  block: {plane: [0, 0, 1], position: [0, 0, 0.3], max_force: 15 N}
joints: {torque_rate: 900 N*m/s}
