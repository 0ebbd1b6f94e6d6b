# Limits for the Panda. What is left out has its default, and the bus is not checked.
points:
  hand: {frame: panda_hand_tcp}
contact:
  region: hand
joints:
  torque_rate: 1000 N*m/s
