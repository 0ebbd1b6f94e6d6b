# A Panda that holds a peg. A force over the usual 30 N says that contact is intended there.
points:
  tool:
    frame: panda_hand_tcp
    shape: {radius: 1 cm, length: 6 cm, position: [0, 0, 0.02]}
    collision_force: 40 N
joints: {torque_rate: 900 N*m/s}
