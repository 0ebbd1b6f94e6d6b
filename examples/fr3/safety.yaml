# Limits for the FR3. What is left out has its default. They are a start, not a risk assessment.
version: 1
points:
  tool: {frame: fr3_hand_tcp, payload: 0 kg}
contact: {region: chest, clamped: true}
joints:
  torque_rate: 900 N*m/s  # The arm accepts 1000.
