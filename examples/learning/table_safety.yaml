# A Panda that may touch the table on which it stands.
points:
  tool: {frame: panda_hand_tcp}
surfaces:
  table: {plane: [0, 0, 1], position: [0, 0, 0], max_force: 30 N}
joints: {torque_rate: 900 N*m/s}
