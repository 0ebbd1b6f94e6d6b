# Limits for the UR5e. What is left out has its default. They are a start, not a risk assessment.
version: 1
points:
  tool: {frame: tool0, payload: 0 kg}
contact: {region: chest, clamped: true}
timing:
  plant_delay: 3 ms
